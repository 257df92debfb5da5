package drift

import (
	"bytes"
	_ "embed"
	"os/exec"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

//go:embed typings.mjs
var typingsScript string

// ReadTypings compiles a TypeScript module as if it lay in a runtime's installation,
// and returns a shape with a field for each type that it exports. A function's
// fields are its parameters, as "(0)", and its result, as "()".
func ReadTypings(t testing.TB, runtime runtimes.Runtime, module string) Shape {
	t.Helper()
	dir := runtime.Dir(scratchtest.Runtimes(t))
	node := exec.CommandContext(t.Context(), scratchtest.Programs(t)["node"], "--input-type=module", "--eval", typingsScript, dir)
	var complaints bytes.Buffer
	node.Dir, node.Env = scratchtest.TypeScript(t), []string{"HOME=" + t.TempDir()}
	node.Stdin, node.Stderr = strings.NewReader(module), &complaints
	schema, err := node.Output()
	if err != nil {
		t.Fatalf("reading the typings of %s: %v\n%s", runtime.Name, err, &complaints)
	}
	return parseSchema(t, schema)
}
