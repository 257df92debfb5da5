// Package bench measures what the gateway costs over the bare runtimes, and how
// it compares with its peers. It holds only benchmarks, which scripts/bench runs
// and docs/internals/performance.md describes.
package bench
