// Package yamlfile parses YAML that people have saved, at a bounded cost.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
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
	MaxKey     = 128
	maxNesting = 32
)

// A Fault says why a text was refused, and the remedy.
type Fault struct {
	Message string
	// At is nil if no one token is to blame.
	At *token.Token
	// Line is set instead of At for a line that is not text.
	Line int
}

func faultf(at *token.Token, format string, args ...any) *Fault {
	return &Fault{At: at, Message: fmt.Sprintf(format, args...)}
}

// Parse returns the body of each document that has one. Whoever follows its
// aliases must bound that too.
func Parse(text []byte) (bodies []ast.Node, _ *Fault) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	for i, line := range bytes.Split(text, []byte("\n")) {
		switch {
		case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
			return nil, &Fault{Line: i + 1, Message: "this is not UTF-8 text; save the file as UTF-8"}
		case i > maxLines:
			return nil, faultf(nil, "it has more than %d lines; shorten it", maxLines)
		}
	}
	tokens := lexer.Tokenize(string(text))
	if fault := checkLimits(tokens); fault != nil {
		return nil, fault
	}
	parsed, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, faultf(syntax.GetToken(), "this is not valid YAML: %s", syntax.GetMessage())
	} else if err != nil {
		return nil, faultf(nil, "this is not valid YAML: %v", err)
	}
	for _, document := range parsed.Docs {
		if document.Body != nil && document.Body.Type() != ast.DirectiveType {
			bodies = append(bodies, document.Body)
		}
	}
	return bodies, nil
}

// checkLimits runs before the parser can spend time and memory on the tokens.
func checkLimits(tokens token.Tokens) *Fault {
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
			return faultf(t, "this is nested more than %d levels deep; check the brackets and the indentation", maxNesting)
		case isKey && len(t.Value) > MaxKey:
			return faultf(t, "this key is longer than %d bytes; if it is text, put it in quotes", MaxKey)
		case i == maxTokens:
			return faultf(t, "the file has more than %d keys, values and marks; shorten it", maxTokens)
		}
	}
	return nil
}
