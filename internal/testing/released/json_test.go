package released

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// The shapes are read from the source, since no one run shows every optional field.

// TestReleasedJSON covers what each file of the command prints, which includes
// the keys of config.yaml, and the structured results of the tools.
func TestReleasedJSON(t *testing.T) {
	all := source(t)
	lines := shape("review: ", all["internal/app/review"].Types.Scope().Lookup("Report").Type()) // It prints itself.
	command := all["cli"]
	for _, file := range command.Syntax {
		name := strings.TrimSuffix(filepath.Base(command.Fset.File(file.Pos()).Name()), ".go")
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && prints(call) {
				lines = append(lines, shapeOf(command, name+": ", call.Args[0])...)
			}
		}
	}
	isResult := func(e ast.Expr) bool {
		return slices.Contains([]string{"Structured", "result.Structured"}, types.ExprString(e))
	}
	for _, file := range all["bridge"].Syntax {
		for node := range ast.Preorder(file) {
			if pair, ok := node.(*ast.KeyValueExpr); ok && isResult(pair.Key) {
				lines = append(lines, shapeOf(all["bridge"], "tool result: ", pair.Value)...)
			} else if set, ok := node.(*ast.AssignStmt); ok && isResult(set.Lhs[len(set.Lhs)-1]) {
				lines = append(lines, shapeOf(all["bridge"], "tool result: ", set.Rhs[len(set.Rhs)-1])...)
			}
		}
	}
	Hold(t, "json.txt", lines)
}

// readers maps the name under which a stored record was released to the type that
// reads it now. When a type moves, change only the right side.
var readers = map[string]string{
	"seam.descriptor":                "internal/core/task.Descriptor",
	"seam.Event":                     "internal/core/ledger.joined",
	"seam.Message":                   "internal/core/ledger.letter",
	"seam.Question":                  "seam.Question",
	"seam.seed":                      "internal/core/fork.Seed",
	"internal/worktree.State":        "internal/core/worktree.State",
	"internal/worktree.intent":       "internal/core/worktree.storedIntent",
	"workflow.Job":                   "internal/app/workflow.Job",
	"workflow.note":                  "internal/app/workflow.note",
	"codex.resumeState":              "codex.resumeState",
	"acp.resumeState":                "acp.resumeState",
	"sdkrpc.resumeState":             "sdkrpc.resumeState",
	"internal/inprocess.resumeState": "internal/adapter/inprocess.resumeState",
}

// TestReleasedRecords covers the JSON that the store and the worktrees keep.
func TestReleasedRecords(t *testing.T) {
	all := source(t)
	var lines []string
	for record, reader := range readers {
		dir, name, _ := strings.Cut(reader, ".")
		if all[dir] == nil || all[dir].Types.Scope().Lookup(name) == nil {
			t.Fatalf("%s is gone; name the type that now reads the records of %s", reader, record)
		}
		lines = append(lines, shape(record+": ", all[dir].Types.Scope().Lookup(name).Type())...)
	}
	Hold(t, "stored.txt", lines)
}

// prints leaves out the one call by which report passes on any value.
func prints(call *ast.CallExpr) bool {
	return slices.Contains([]string{"printJSON", "a.report"}, types.ExprString(call.Fun)) && types.ExprString(call) != "printJSON(value)"
}

// shapeOf is shape for an expression, which may be a map with fixed keys.
func shapeOf(p *packages.Package, path string, value ast.Expr) (lines []string) {
	literal, ok := value.(*ast.CompositeLit)
	if _, isMap := p.TypesInfo.TypeOf(value).(*types.Map); !ok || !isMap {
		return shape(path, p.TypesInfo.TypeOf(value))
	}
	for _, element := range literal.Elts {
		pair := element.(*ast.KeyValueExpr)
		lines = append(lines, shapeOf(p, path+"."+constant.StringVal(p.TypesInfo.Types[pair.Key].Value), pair.Value)...)
	}
	return lines
}

// shape lists the leaves of a type's JSON, each with its path and kind. A "?"
// marks a field that may be absent, and a "!" one that may be null.
func shape(path string, t types.Type) (lines []string) {
	t = types.Unalias(t)
	if pointer, ok := t.(*types.Pointer); ok {
		return shape(path, pointer.Elem())
	}
	for _, method := range []string{"MarshalJSON", "MarshalText"} {
		if found, _, _ := types.LookupFieldOrMethod(t, true, nil, method); found != nil {
			return []string{path + " " + types.TypeString(t, (*types.Package).Name)}
		}
	}
	switch t := t.Underlying().(type) {
	case *types.Slice:
		return shape(path+"[]", t.Elem())
	case *types.Map:
		return shape(path+".*", t.Elem())
	case *types.Struct:
		for i := range t.NumFields() {
			lines = append(lines, fieldShape(path, t.Field(i), reflect.StructTag(t.Tag(i)).Get("json"))...)
		}
		return lines
	case *types.Basic:
		if t.Info()&types.IsNumeric != 0 && t.Name() != "byte" {
			return []string{path + " number"}
		}
		return []string{path + " " + t.Name()}
	}
	return []string{path + " any"}
}

func fieldShape(path string, field *types.Var, tag string) []string {
	name, options, _ := strings.Cut(tag, ",")
	_, nullable := field.Type().(*types.Pointer)
	switch {
	case field.Embedded() && name == "":
		return shape(path, field.Type())
	case !field.Exported() || name == "-":
		return nil
	}
	name = cmp.Or(name, field.Name())
	if strings.Contains(options, "omit") {
		name += "?"
	} else if nullable {
		name += "!"
	}
	return shape(path+"."+name, field.Type())
}
