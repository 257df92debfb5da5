package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxNesting is far beyond what any key needs.
const maxNesting = 32

// overlay lays one file's text over the configuration.
func (c *Config) overlay(file string, text []byte) error {
	d := &decoder{file: file, places: c.places, anchors: map[string]ast.Node{}}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return &Error{Place: fmt.Sprintf("%s:%d", file, i+1), Message: "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	tokens := lexer.Tokenize(string(text))
	if deep := tooDeep(tokens); deep != nil {
		return d.errorf(deep, "this is nested more than %d levels deep; check the brackets", maxNesting)
	}
	parsed, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return d.errorf(syntax.GetToken(), "this is not valid YAML: %s", syntax.GetMessage())
	} else if err != nil {
		return &Error{Place: file, Message: "this is not valid YAML: " + err.Error()}
	}
	// Several documents in a file are layers like any others.
	for _, document := range parsed.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		for _, node := range ast.Filter(ast.AnchorType, document.Body) {
			if anchor, ok := node.(*ast.AnchorNode); ok {
				d.anchors[anchor.Name.GetToken().Value] = anchor.Value
			}
		}
		if err := d.decode(document.Body, reflect.ValueOf(c).Elem(), "", ""); err != nil {
			return err
		}
	}
	return nil
}

// tooDeep returns the token that passes maxNesting, before the parser can spend
// time and memory on it.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		dashes++
		if t.Type != token.SequenceEntryType && t.Type != token.MappingKeyType {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		if brackets+dashes > maxNesting {
			return t
		}
	}
	return nil
}
