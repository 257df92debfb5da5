package drift

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Source is the code of the package under test, without its tests and imports.
type Source struct {
	t     testing.TB
	files []*ast.File
	info  types.Info
	scope *types.Scope
	// values has the strings that each variable or field is compared with or given.
	values map[types.Object][]string
}

// ReadSource reads the package in the working directory.
func ReadSource(t testing.TB) *Source {
	t.Helper()
	s := &Source{t: t, values: map[types.Object][]string{}, info: types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}}
	positions := token.NewFileSet()
	names, _ := filepath.Glob("*.go") // The pattern is valid.
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(positions, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		s.files = append(s.files, file)
	}
	// Imported types stay unknown, which is an error, and makes them opaque.
	checked, _ := (&types.Config{Error: func(error) {}}).Check("", positions, s.files, &s.info)
	s.scope = checked.Scope()
	s.inspect(s.noteValues)
	return s
}

func (s *Source) inspect(visit func(ast.Node)) {
	for _, file := range s.files {
		for n := range ast.Preorder(file) {
			visit(n)
		}
	}
}

func (s *Source) noteValues(n ast.Node) {
	note := func(variable, value ast.Expr) {
		if object, text := s.object(variable), s.text(value); object != nil && text != "" {
			s.values[object] = append(s.values[object], text)
		}
	}
	switch n := n.(type) {
	case *ast.BinaryExpr:
		if n.Op == token.EQL || n.Op == token.NEQ {
			note(n.X, n.Y)
		}
	case *ast.KeyValueExpr:
		note(n.Key, n.Value)
	case *ast.AssignStmt:
		for i, value := range n.Rhs {
			note(n.Lhs[i], value)
		}
	case *ast.SwitchStmt:
		for _, clause := range n.Body.List {
			for _, value := range clause.(*ast.CaseClause).List {
				note(n.Tag, value)
			}
		}
	}
}

func (s *Source) object(e ast.Expr) types.Object {
	switch e := e.(type) {
	case *ast.Ident:
		return s.info.ObjectOf(e)
	case *ast.SelectorExpr:
		return s.info.ObjectOf(e.Sel)
	}
	return nil
}

// text returns the value of a constant string, or "".
func (s *Source) text(e ast.Expr) string {
	if value := s.info.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// Type returns the fields of a type, and the values that the code looks for in them.
func (s *Source) Type(name string) []Use {
	s.t.Helper()
	object := s.scope.Lookup(name)
	if object == nil {
		s.t.Fatalf("the package has no %s", name)
	}
	return s.fields("", object.Type(), nil)
}

// Local is Type for a variable of a function.
func (s *Source) Local(function, variable string) []Use {
	return s.fields("", s.local(function, variable).Type(), nil)
}

// Values returns the strings that these functions look for in their variable of one name.
func (s *Source) Values(variable string, functions ...string) (values []string) {
	for _, function := range functions {
		values = append(values, s.values[s.local(function, variable)]...)
	}
	return values
}

// FieldValues is Values for a field of a type.
func (s *Source) FieldValues(typeName, field string) []string {
	owner := s.scope.Lookup(typeName)
	object, _, _ := types.LookupFieldOrMethod(owner.Type(), true, owner.Pkg(), field)
	return s.values[object]
}

func (s *Source) local(function, variable string) types.Object {
	for _, object := range s.info.Defs {
		if f, ok := object.(*types.Func); ok && f.Name() == function && f.Scope() != nil && f.Scope().Lookup(variable) != nil {
			return f.Scope().Lookup(variable)
		}
	}
	s.t.Fatalf("the package has no function %s with a variable %s", function, variable)
	return nil
}

// Constants returns the package's constant strings whose names have this prefix.
func (s *Source) Constants(prefix string) (values []string) {
	for _, name := range s.scope.Names() {
		if c, ok := s.scope.Lookup(name).(*types.Const); ok && strings.HasPrefix(name, prefix) && c.Val().Kind() == constant.String {
			values = append(values, constant.StringVal(c.Val()))
		}
	}
	return values
}

// Calls returns each method that is given to a Call(ctx, method, params, result),
// with what is read from its result.
func (s *Source) Calls() map[string][]Use {
	calls := map[string][]Use{}
	s.inspect(func(n ast.Node) {
		call, ok := n.(*ast.CallExpr)
		if !ok || len(call.Args) != 4 || !strings.HasSuffix(types.ExprString(call.Fun), ".Call") {
			return
		}
		for _, method := range append([]string{s.text(call.Args[1])}, s.values[s.object(call.Args[1])]...) {
			if method != "" {
				calls[method] = append(calls[method], s.fields("", s.info.TypeOf(call.Args[3]), nil)...)
			}
		}
	})
	return calls
}

func (s *Source) fields(path string, t types.Type, enclosing []types.Type) (uses []Use) {
	if t == nil || slices.Contains(enclosing, t) {
		return nil
	}
	enclosing = append(enclosing, t)
	switch t := t.Underlying().(type) {
	case *types.Map:
		return s.fields(join(path, "*"), t.Elem(), enclosing)
	case interface{ Elem() types.Type }:
		return s.fields(path, t.Elem(), enclosing)
	case *types.Struct:
		for i := range t.NumFields() {
			field := t.Field(i)
			name, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
			if field.Embedded() {
				uses = append(uses, s.fields(path, field.Type(), enclosing)...)
			} else if field.Exported() && name != "-" {
				below := join(path, cmp.Or(name, field.Name()))
				uses = append(append(uses, below), s.fields(below, field.Type(), enclosing)...)
				for _, value := range s.values[field] {
					uses = append(uses, below+"="+value)
				}
			}
		}
	}
	return uses
}

// As makes each value a use of the field at path.
func As(path string, values []string) (uses []Use) {
	for _, value := range values {
		uses = append(uses, path+"="+value)
	}
	return uses
}
