package released

import (
	"fmt"
	"go/types"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/dsh-gateway/dsh-gateway/"

var load = sync.OnceValues(func() ([]*packages.Package, error) {
	mode := packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	return packages.Load(&packages.Config{Mode: mode}, module+"...")
})

// source returns the module's packages by their directories.
func source(t *testing.T) map[string]*packages.Package {
	t.Helper()
	loaded, err := load()
	if err != nil {
		t.Fatal(err)
	}
	byDir := map[string]*packages.Package{}
	for _, p := range loaded {
		if p.Errors != nil {
			t.Fatal(p.Errors)
		}
		byDir[strings.TrimPrefix(p.PkgPath, module)] = p
	}
	return byDir
}

func TestReleasedGoNames(t *testing.T) {
	var lines []string
	for dir, p := range source(t) {
		if p.Name == "main" || strings.Contains(dir, "internal/") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			lines = append(lines, declare(p.Name, p.Types.Scope().Lookup(name))...)
		}
	}
	for _, line := range lines {
		if strings.Contains(line, "internal/") {
			t.Errorf("no other module can name the type in: %s", line)
		}
	}
	Hold(t, "go.txt", lines)
}

// declare describes an object if it is exported, with its fields and methods. An
// interface is one line, since a new method would break those who implement it.
func declare(owner string, object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	name := owner + "." + object.Name()
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s %s = %s", name, spell(object.Type()), constant.Val().ExactString())}
	}
	named, ok := object.Type().(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !ok {
		return []string{name + " " + spell(object.Type())}
	}
	lines := []string{name + " type " + spell(named.Underlying())}
	if fields, ok := named.Underlying().(*types.Struct); ok {
		lines[0] = name + " type struct"
		for field := range fields.Fields() {
			lines = append(lines, declare(name, field)...)
		}
	}
	for method := range named.Methods() {
		lines = append(lines, declare(name, method)...)
	}
	return lines
}

// spell leaves out the names of a function's parameters, which no caller depends on.
func spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	if contract, ok := t.(*types.Interface); ok && !contract.Empty() {
		var methods []string
		for method := range contract.Methods() {
			methods = append(methods, method.Name()+" "+spell(method.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	}
	return types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) })
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(0, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}
