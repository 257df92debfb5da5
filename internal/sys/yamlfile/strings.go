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
		node = bare(node, aliases)
		if seen[place{node, depth}] {
			return
		}
		seen[place{node, depth}] = true
		switch node := node.(type) {
		case *ast.SequenceNode:
			for _, entry := range node.Values {
				look(entry, depth)
			}
		case ast.MapNode:
			for entries := node.MapRange(); depth < len(path) && entries.Next(); {
				key, isText := bare(entries.Key(), aliases).(*ast.StringNode)
				if entries.Key().IsMergeKey() {
					look(entries.Value(), depth)
				} else if path[depth] == AnyKey || isText && path[depth] == key.Value {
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

// bare returns the value behind any aliases, anchors, tags and marks, or nil if
// they lead in a circle.
func bare(node ast.Node, aliases map[*ast.AliasNode]ast.Node) ast.Node {
	for range maxNesting {
		switch wrapper := node.(type) {
		case *ast.AliasNode:
			node = aliases[wrapper]
		case *ast.AnchorNode:
			node = wrapper.Value
		case *ast.TagNode:
			node = wrapper.Value
		case *ast.MappingKeyNode:
			node = wrapper.Value
		case *ast.LiteralNode:
			node = wrapper.Value
		default:
			return node
		}
	}
	return nil
}
