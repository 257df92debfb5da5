// Package stress holds only tests. They kill real gateway processes, keepers and
// runtimes that share one store, and check what docs/faults.md promises.
package stress
