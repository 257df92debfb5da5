package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// These are far beyond what a configuration needs. The YAML library's cost grows with
// the square of the lines and tokens, and it copies the keys above a value for each one.
const (
	maxLines   = 10_000
	maxTokens  = 10_000
	maxKey     = 128
	maxNesting = 32
)

// overlay lays one file's text over the configuration.
func (c *Config) overlay(file string, text []byte) error {
	d := &decoder{file: file, places: c.places, anchors: map[string]ast.Node{}}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	for i, line := range bytes.Split(text, []byte("\n")) {
		switch {
		case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
			return &Error{Place: fmt.Sprintf("%s:%d", file, i+1), Message: "this is not UTF-8 text; save the file as UTF-8"}
		case i > maxLines:
			return &Error{Place: file, Message: fmt.Sprintf("it has more than %d lines; move some rows to a profile's bundle", maxLines)}
		}
	}
	tokens := lexer.Tokenize(string(text))
	if err := d.checkLimits(tokens); err != nil {
		return err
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

// checkLimits runs before the parser can spend time and memory on the tokens.
func (d *decoder) checkLimits(tokens token.Tokens) error {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t *token.Token) bool { return t.Type == token.CommentType })
	brackets := 0
	var indents []int // the columns at which the open blocks begin
	for i, t := range tokens {
		isKey := i+1 < len(tokens) && tokens[i+1].Type == token.MappingValueType
		switch {
		case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
			brackets++
		case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
			brackets = max(0, brackets-1)
		case t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType || isKey && brackets == 0:
			outer, _ := slices.BinarySearch(indents, t.Position.Column)
			indents = append(indents[:outer], t.Position.Column)
		}
		switch {
		case brackets+len(indents) > maxNesting:
			return d.errorf(t, "this is nested more than %d levels deep; check the brackets and the indentation", maxNesting)
		case isKey && len(t.Value) > maxKey:
			return d.errorf(t, "this key is longer than %d bytes; if it is text, put it in quotes", maxKey)
		case i == maxTokens:
			return d.errorf(t, "the file has more than %d keys, values and marks; move some rows to a profile's bundle", maxTokens)
		}
	}
	return nil
}
