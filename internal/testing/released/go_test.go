package released

import (
	"cmp"
	"fmt"
	"go/types"
	"regexp"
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
	var public []*types.Package
	for dir, p := range source(t) {
		if p.Name != "main" && !strings.Contains(dir, "internal/") {
			public = append(public, p.Types)
		}
	}
	names := releasedNames(public)
	var lines []string
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			lines = append(lines, names.declare(p.Name(), p.Scope().Lookup(name))...)
		}
	}
	for _, line := range lines {
		if strings.Contains(line, "internal/") {
			t.Errorf("no other module can name the type in: %s", line)
		}
	}
	Hold(t, "go.txt", lines)
}

// A naming maps the full name of a type that has moved to the alias that it left
// behind. The record knows it by that alias, wherever it is declared now.
type naming map[string]string

func releasedNames(public []*types.Package) naming {
	names := naming{}
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			if alias, ok := p.Scope().Lookup(name).(*types.TypeName); ok && alias.IsAlias() && alias.Exported() {
				names[types.Unalias(alias.Type()).String()] = p.Name() + "." + name
			}
		}
	}
	return names
}

// declare describes an object if it is exported, with its fields and methods. An
// interface is one line, since a new method would break those who implement it.
func (n naming) declare(owner string, object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	name := owner + "." + object.Name()
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s %s = %s", name, n.spell(object.Type()), constant.Val().ExactString())}
	}
	named, ok := types.Unalias(object.Type()).(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !ok {
		return []string{name + " " + n.spell(object.Type())}
	}
	if alias := n[named.String()]; alias != "" && alias != name {
		return []string{name + " = " + alias}
	}
	lines := []string{name + " type " + n.spell(named.Underlying())}
	if fields, ok := named.Underlying().(*types.Struct); ok {
		if lines[0] = name + " type struct"; types.Comparable(named) {
			lines = append(lines, name+" is comparable")
		}
		for field := range fields.Fields() {
			lines = append(lines, n.declare(name, field)...)
		}
	}
	for method := range named.Methods() {
		lines = append(lines, n.declare(name, method)...)
	}
	return lines
}

var ourType = regexp.MustCompile(regexp.QuoteMeta(module) + `[\w/]+\.\w+`)

// spell leaves out the names of a function's parameters, which no caller depends on.
func (n naming) spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	if contract, ok := t.(*types.Interface); ok && !contract.Empty() {
		var methods []string
		for method := range contract.Methods() {
			methods = append(methods, method.Name()+" "+n.spell(method.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	}
	return ourType.ReplaceAllStringFunc(t.String(), func(name string) string { return cmp.Or(n[name], strings.TrimPrefix(name, module)) })
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(0, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}
