// Package stress holds only tests. They kill real gateway processes, keepers and
// runtimes that share one store, and check what docs/reference/crashes.md
// promises.
package stress
