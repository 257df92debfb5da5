package yamlfile

import "github.com/goccy/go-yaml/ast"

// AnyKey matches every key of a mapping.
const AnyKey = "*"

// Strings returns the texts at a path of keys in another program's file. What
// stands elsewhere does not matter, as the file is not ours to judge. A list
// counts as each of its entries, and a merged key counts even if it is overridden.
func Strings(documents []ast.Node, path ...string) (found []string) {
	type place struct {
		node  ast.Node
		depth int
	}
	// Looking at a place once bounds what aliases can cost.
	aliases, seen := Aliases(documents), map[place]bool{}
	var look func(node ast.Node, depth int)
	look = func(node ast.Node, depth int) {
		if seen[place{node, depth}] {
			return
		}
		seen[place{node, depth}] = true
		switch node := node.(type) {
		case *ast.AliasNode:
			look(aliases[node], depth)
		case *ast.AnchorNode:
			look(node.Value, depth)
		case *ast.TagNode:
			look(node.Value, depth)
		case *ast.LiteralNode:
			look(node.Value, depth)
		case *ast.SequenceNode:
			for _, entry := range node.Values {
				look(entry, depth)
			}
		case ast.MapNode:
			for entries := node.MapRange(); depth < len(path) && entries.Next(); {
				if key := entries.Key(); key.IsMergeKey() {
					look(entries.Value(), depth)
				} else if path[depth] == AnyKey || path[depth] == key.GetToken().Value {
					look(entries.Value(), depth+1)
				}
			}
		case *ast.StringNode:
			if depth == len(path) && node.Value != "" {
				found = append(found, node.Value)
			}
		}
	}
	for _, document := range documents {
		look(document, 0)
	}
	return found
}
