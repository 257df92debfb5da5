package yamlfile

import (
	"errors"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
)

// maxExpansions bounds how often aliases are followed, those inside anchors included.
const maxExpansions = 500

// Unmarshal decodes the first document of another program's file into v.
func Unmarshal(text []byte, v any) error {
	documents, fault := Parse(text)
	switch {
	case fault != nil:
		return errors.New(fault.Message)
	case len(documents) == 0:
		return nil
	case multiplies(documents[0]):
		return errors.New("its aliases expand too often")
	}
	return yaml.NodeToValue(documents[0], v)
}

func multiplies(document ast.Node) bool {
	anchors := map[string][]ast.Node{}
	for name, value := range Anchors(document) {
		anchors[name] = append(anchors[name], value)
	}
	expanded := []ast.Node{document}
	for i := 0; i < len(expanded) && len(expanded) <= maxExpansions; i++ {
		for _, node := range ast.Filter(ast.AliasType, expanded[i]) {
			if alias, ok := node.(*ast.AliasNode); ok {
				expanded = append(expanded, anchors[alias.Value.GetToken().Value]...)
			}
		}
	}
	return len(expanded) > maxExpansions
}
