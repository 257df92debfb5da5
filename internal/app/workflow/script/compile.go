package script

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
)

// A script is the body of the inner function, so it may declare the outer one's names anew.
// The opening has no line break, which keeps the numbers of the lines.
const opening, closing = "(args, workflow) => async () => {", "\n}"

// compile returns a program whose value is the outer function.
func compile(source Source) (*goja.Program, Meta, error) {
	text, hasMeta := source.Text, source.Dialect() == ClaudeCode
	if hasMeta {
		export := leadingMeta.FindStringSubmatchIndex(text)[2:]
		text = text[:export[0]] + text[export[1]:]
	}
	// A comment that names a source map would have the parser read that file.
	tree, err := parser.ParseFile(nil, source.Name, opening+text+closing, 0, parser.WithDisableSourceMaps)
	if problems, ok := errors.AsType[parser.ErrorList](err); ok {
		return nil, Meta{}, source.syntaxFault(problems[0].File.Position(problems[0].Offset).Line, problems[0].Message)
	} else if err != nil {
		return nil, Meta{}, err
	}
	body := bodyOf(tree)
	if body == nil {
		return nil, Meta{}, &Fault{Place: source.Name, Message: "SyntaxError: it closes more braces than it opens"}
	}
	var meta Meta
	if hasMeta {
		if meta, err = readMeta(body.List[0]); err != nil {
			return nil, Meta{}, source.faultAt(tree.File.Position(int(body.List[0].Idx0())).Line, err.Error())
		}
		body.List = body.List[1:]
	}
	markLoops(reflect.ValueOf(body))
	program, err := goja.CompileAST(tree, hasMeta)
	if problem, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && problem.File != nil {
		err = source.syntaxFault(problem.File.Position(problem.Offset).Line, problem.Message)
	}
	return program, meta, err
}

func (s Source) faultAt(line int, message string) *Fault {
	return &Fault{Place: fmt.Sprintf("%s:%d", s.Name, line), Message: message}
}

func (s Source) syntaxFault(line int, problem string) *Fault {
	lines := strings.Split(strings.TrimRight(s.Text, "\n"), "\n")
	if line > len(lines) { // What the parser met is the closing.
		return s.faultAt(len(lines), "SyntaxError: the script ends halfway, or its brackets do not match")
	}
	if word, _, _ := strings.Cut(strings.TrimSpace(lines[line-1]), " "); word == "import" || word == "export" {
		problem += "; a script imports nothing, and exports only a meta that comes first"
	}
	return s.faultAt(line, "SyntaxError: "+problem)
}

// bodyOf returns nil unless the tree is still the two functions of the opening.
func bodyOf(tree *ast.Program) *ast.BlockStatement {
	if len(tree.Body) != 1 {
		return nil
	}
	// The parser has read the opening, and a list would have begun before it.
	outer, ok := tree.Body[0].(*ast.ExpressionStatement).Expression.(*ast.ArrowFunctionLiteral)
	if !ok {
		return nil
	}
	inner, ok := outer.Body.(*ast.ExpressionBody).Expression.(*ast.ArrowFunctionLiteral)
	if !ok {
		return nil
	}
	return inner.Body.(*ast.BlockStatement)
}

// markLoops puts a name before each loop below node. The engine knows the lines of expressions
// only, so it would blame a loop that has none on an earlier line.
func markLoops(node reflect.Value) {
	switch node.Kind() {
	case reflect.Pointer, reflect.Interface:
		markLoops(node.Elem())
	case reflect.Struct:
		for field, value := range node.Fields() {
			if field.IsExported() && field.Name != "DeclarationList" { // That repeats parts of the body.
				markLoops(value)
			}
		}
	case reflect.Slice:
		for _, item := range node.Seq2() {
			markLoops(item)
		}
		if statements, ok := reflect.TypeAssert[[]ast.Statement](node); ok {
			node.Set(reflect.ValueOf(withMarks(statements)))
		}
	}
}

func withMarks(statements []ast.Statement) (marked []ast.Statement) {
	for _, statement := range statements {
		switch statement.(type) {
		case *ast.ForStatement, *ast.WhileStatement, *ast.DoWhileStatement, *ast.LabelledStatement:
			marked = append(marked, &ast.ExpressionStatement{Expression: &ast.Identifier{Name: "NaN", Idx: statement.Idx0()}})
		}
		marked = append(marked, statement)
	}
	return marked
}

func readMeta(statement ast.Statement) (meta Meta, _ error) {
	bindings := statement.(*ast.LexicalDeclaration).List // It begins with const.
	object, ok := bindings[0].Initializer.(*ast.ObjectLiteral)
	if !ok || len(bindings) > 1 || !isLiteral(object) {
		return Meta{}, errors.New("meta is one object of plain values, with no variable, call or sum in it")
	}
	for _, property := range object.Value {
		switch keyed := property.(*ast.PropertyKeyed); textOf(keyed.Key) {
		case "name":
			meta.Name = textOf(keyed.Value)
		case "description":
			meta.Description = textOf(keyed.Value)
		}
	}
	if meta.Name == "" || meta.Description == "" {
		return Meta{}, errors.New("meta needs a name and a description, both as text")
	}
	return meta, nil
}

func isLiteral(e ast.Expression) bool {
	switch e := e.(type) {
	case *ast.StringLiteral, *ast.NumberLiteral, *ast.BooleanLiteral, *ast.NullLiteral:
		return true
	case *ast.TemplateLiteral:
		return e.Tag == nil && len(e.Expressions) == 0
	case *ast.UnaryExpression:
		return e.Operator == token.MINUS && isLiteral(e.Operand)
	case *ast.ArrayLiteral:
		return !slices.ContainsFunc(e.Value, func(item ast.Expression) bool { return !isLiteral(item) })
	case *ast.ObjectLiteral:
		return !slices.ContainsFunc(e.Value, func(p ast.Property) bool {
			keyed, ok := p.(*ast.PropertyKeyed)
			return !ok || keyed.Computed || !isLiteral(keyed.Value)
		})
	}
	return false
}

// textOf returns "" for a literal that is no text.
func textOf(e ast.Expression) string {
	switch e := e.(type) {
	case *ast.StringLiteral:
		return e.Value.String()
	case *ast.TemplateLiteral:
		return e.Elements[0].Parsed.String()
	}
	return ""
}
