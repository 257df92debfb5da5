package yamlfile

import "github.com/goccy/go-yaml/ast"

// Aliases returns what each alias stands for: the value of the last anchor of
// its name before it. An alias with no such anchor stands for nil.
func Aliases(documents []ast.Node) map[*ast.AliasNode]ast.Node {
	b := binder{anchors: map[string]ast.Node{}, aliases: map[*ast.AliasNode]ast.Node{}}
	for _, document := range documents {
		ast.Walk(b, document)
	}
	return b.aliases
}

type binder struct {
	anchors map[string]ast.Node
	aliases map[*ast.AliasNode]ast.Node
}

func (b binder) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.AnchorNode:
		b.anchors[node.Name.GetToken().Value] = node.Value
	case *ast.AliasNode:
		b.aliases[node] = b.anchors[node.Value.GetToken().Value]
	}
	return b
}
