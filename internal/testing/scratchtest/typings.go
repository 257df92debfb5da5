package scratchtest

import "testing"

// TypeScript returns the directory whose node_modules holds the TypeScript compiler.
func TypeScript(t testing.TB) string {
	t.Helper()
	return peers(t, "typings")
}
