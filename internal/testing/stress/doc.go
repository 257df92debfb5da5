// Package stress holds only tests. They kill and suspend real gateway processes, keepers
// and runtimes, fill their disk and replace their program, and check what
// docs/reference/crashes.md promises.
package stress
