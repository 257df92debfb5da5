// Package tier sorts tests by how long they take. A test that needs a real runtime is
// left out of -short by scratchtest, and needs no mark for that.
package tier

import (
	"os"
	"testing"
)

// variable is set by scripts/test --all.
const variable = "DSH_GATEWAY_TEST_ALL"

// Default skips a test that takes too long for go test -short, though it needs no runtime.
func Default(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

// IsAll reports whether scripts/test --all is running the test.
func IsAll() bool { return os.Getenv(variable) != "" }

// All skips a test that takes too long for CI, unless IsAll.
func All(t testing.TB) {
	t.Helper()
	if !IsAll() {
		t.Skip("only with scripts/test --all")
	}
}
