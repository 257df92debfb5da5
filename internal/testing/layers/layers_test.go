package layers

import (
	"go/ast"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// layers says what each package may import of this module, from the top down. The first
// row that matches a package is its own. Every package may also import what is in
// "everywhere". A trailing * matches any rest of a path. Tests may import anything.
var layers = []struct{ packages, mayImport string }{
	{"internal/testing/*", "*"},
	{"examples/*", "cli"},

	// Above the seam.
	{"cmd/dsh-fleet", "internal/adapter/remote/protocol"},
	{"cmd/dsh-gateway", "cli"},
	{"cli", "bridge conformance acp sdkrpc internal/app/* internal/adapter/runtimes internal/adapter/conversations " + theSeam},
	{"bridge", "internal/app/backends internal/app/config internal/app/display internal/app/review internal/app/wake internal/app/workflow* internal/adapter/* " + theSeam},
	{"internal/app/backends", "internal/app/config internal/sim/scratch acp sdkrpc codex claudecode internal/adapter/* " + theSeam},
	{"internal/app/report", "conformance internal/app/display " + theSeam},
	{"conformance", "internal/app/display internal/sim/* " + theSeam},
	{"internal/app/serve", "internal/app/backends internal/app/config internal/adapter/remote/protocol internal/core/home " + theSeam},
	{"internal/app/*", "internal/app/* internal/sim/* internal/adapter/* " + theSeam},

	// A protocol's package is a provider, and also the way to its door.
	{"acp", "acp/internal/* internal/adapter/* seam"},
	{"sdkrpc", "sdkrpc/internal/* internal/adapter/* seam"},
	{"acp/internal/* sdkrpc/internal/*", "acp/internal/protocol " + theSeam},

	// Providers know only the contract.
	{"codex claudecode internal/adapter/*", "internal/adapter/*"},
	{"internal/sim/*", "internal/sim/* internal/adapter/runtimes"},

	// The seam, and below it.
	{"seam", core("inner", "owner", "admit", "prune", "registry", "workspace", "ledger") + pure},
	{core("inner"), core("owner", "runner", "ledger") + pure},
	{core("owner"), core("order", "admit", "runner", "command", "workspace", "ledger") + pure},
	{core("admit"), core("registry", "workspace", "ledger") + pure},
	{core("registry"), core("runner") + pure},
	{core("runner", "prune"), core("command", "workspace", "ledger") + pure},
	{core("workspace"), core("worktree", "ledger") + pure},
	{core("ledger"), core("store") + pure},
	{core("order", "command") + pure, pure},
	{core("store", "worktree") + "internal/sys/*", ""},
	{"seam/driver", ""},
}

const (
	everywhere = "seam/driver internal/sys/*"
	// theSeam is all that a door sees of the core: the front with its inner part, the one mapping of errors, and the policy.
	theSeam = "seam internal/core/inner internal/core/fault internal/core/policy"
)

// pure are the parts of the core that touch neither the store nor a runtime.
var pure = core("policy", "plan", "fork", "transcript", "obstacle", "schema", "fault", "task", "home", "text")

func core(names ...string) string {
	return "internal/core/" + strings.Join(names, " internal/core/") + " "
}

func matches(patterns, dir string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return dir == pattern || open && strings.HasPrefix(dir, prefix)
	})
}

func TestImportsPointDown(t *testing.T) {
	for _, file := range source(t) {
		row := slices.IndexFunc(layers, func(l struct{ packages, mayImport string }) bool { return matches(l.packages, file.dir) })
		if row < 0 {
			t.Errorf("%s has no row in the table of layers", file.dir)
			continue
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if ours && (file.dir == "seam/driver" || !matches(layers[row].mayImport+" "+everywhere, imported)) {
				t.Errorf("%s may not import %s", file.name, imported)
			}
		}
	}
}

// Others may compare an error's code with CodeUnauthorized, but only the policy makes one.
func TestOnlyThePolicyAuthorizes(t *testing.T) {
	isCode := func(e ast.Expr) bool {
		name, ok := e.(*ast.SelectorExpr)
		return ok && name.Sel.Name == "CodeUnauthorized"
	}
	var found []string
	for _, file := range source(t) {
		for node := range ast.Preorder(file.File) {
			call, isCall := node.(*ast.CallExpr)
			field, isField := node.(*ast.KeyValueExpr)
			if isCall && len(call.Args) > 1 && isCode(call.Args[0]) || isField && isCode(field.Value) {
				found = append(found, file.dir)
			}
		}
	}
	if found = slices.Compact(found); !slices.Equal(found, []string{"internal/core/policy"}) {
		t.Errorf("refusals for want of authority are made in %q", found)
	}
}

func TestTheCoreNamesNoCommandLineAndNoTool(t *testing.T) {
	var names []string
	for record, pattern := range map[string]string{"commands.txt": `(?m)^dsh-gateway [a-z]+\b|--[a-z-]+`, "tools.txt": `(?m)^[a-z]+_[a-z_]+`} {
		promises, err := os.ReadFile(filepath.Join(root, "api", record))
		expect.NoError(t, err)
		names = append(names, regexp.MustCompile(pattern).FindAllString(string(promises), -1)...)
	}
	slices.Sort(names)
	named := regexp.MustCompile(`(` + strings.Join(slices.Compact(names), "|") + `)\b`)
	for _, file := range source(t) {
		// Some of git's options are spelled as ours are.
		if !matches("seam* internal/core/*", file.dir) || file.dir == "internal/core/worktree" {
			continue
		}
		for node := range ast.Preorder(file.File) {
			if literal, ok := node.(*ast.BasicLit); ok && named.MatchString(literal.Value) {
				t.Errorf("%s names %s, which belongs to a door", file.name, named.FindString(literal.Value))
			}
		}
	}
}
