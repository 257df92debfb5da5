package web

import (
	"bufio"
	"cmp"
	"html"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	markup "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxNesting counts the levels of a document's tree. A level of a list takes two.
const maxNesting = 32

// A part is a piece of a Markdown text. The page makes nodes of parts, and is never given markup.
type part struct {
	// Kind is the name of an element, "link" or "image". Plain text has none.
	Kind   string `json:"kind,omitempty"`
	Text   string `json:"text,omitempty"`
	Target string `json:"target,omitempty"`
	Start  *int   `json:"start,omitempty"`
	Parts  []part `json:"parts,omitempty"`
}

// markdown knows no HTML, which therefore stays text.
var markdown = sync.OnceValue(func() parser.Parser {
	isHTML := func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), isHTML)...),
			parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), isHTML)...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify),
	).Parser()
})

// format takes texts, and returns the parts of each. One that is nested too deeply has null.
func format(r *http.Request) (any, error) {
	texts, err := body[[]string](r)
	documents := make([][]part, len(texts))
	for i, source := range texts {
		documents[i] = parse(source)
	}
	return documents, err
}

func parse(source string) []part {
	d := document{source: []byte(strings.ReplaceAll(source, "\r\n", "\n"))}
	if parts := d.partsIn(markdown().Parse(text.NewReader(d.source)), 0); !d.tooDeep {
		return parts
	}
	return nil
}

type document struct {
	source  []byte
	tooDeep bool
}

func (d *document) partsIn(parent ast.Node, depth int) (parts []part) {
	d.tooDeep = d.tooDeep || depth > maxNesting
	for node := parent.FirstChild(); node != nil && !d.tooDeep; node = node.NextSibling() {
		p := d.part(node)
		p.Parts = d.partsIn(node, depth+1)
		parts = append(parts, p)
	}
	return parts
}

var elements = map[ast.NodeKind]string{
	ast.KindParagraph: "p", ast.KindTextBlock: "p", ast.KindBlockquote: "blockquote", ast.KindThematicBreak: "hr", ast.KindListItem: "li", ast.KindCodeSpan: "code",
	gfm.KindStrikethrough: "s", gfm.KindTable: "table", gfm.KindTableHeader: "tr", gfm.KindTableRow: "tr",
}

// part leaves out the node's children.
func (d *document) part(node ast.Node) part {
	switch node := node.(type) {
	case *ast.Text:
		words := string(node.Value(d.source))
		if !node.IsRaw() {
			words = unescape(node.Value(d.source))
		}
		return part{Text: words + either(node.SoftLineBreak() || node.HardLineBreak(), "\n", "")}
	case *ast.String:
		return part{Text: string(node.Value)}
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		return part{Kind: "pre", Text: strings.TrimSuffix(string(node.Lines().Value(d.source)), "\n")}
	case *ast.Heading:
		return part{Kind: either(node.Level < 3, "h3", "h4")}
	case *ast.Emphasis:
		return part{Kind: either(node.Level == 1, "em", "strong")}
	case *ast.List:
		return part{Kind: either(node.IsOrdered(), "ol", "ul"), Start: either(node.IsOrdered(), &node.Start, nil)}
	case *gfm.TableCell:
		return part{Kind: either(node.Parent().Kind() == gfm.KindTableHeader, "th", "td")}
	case *ast.Link:
		return part{Kind: "link", Target: unescape(node.Destination)}
	case *ast.Image:
		return part{Kind: "image", Target: unescape(node.Destination)}
	case *ast.AutoLink:
		scheme := either(node.AutoLinkType == ast.AutoLinkEmail, "mailto:", "")
		return part{Kind: "link", Target: scheme + string(node.URL(d.source)), Text: string(node.Label(d.source))}
	}
	return part{Kind: cmp.Or(elements[node.Kind()], "span")}
}

// unescape resolves backslashes and entities, which goldmark does only as it writes HTML.
func unescape(source []byte) string {
	var escaped strings.Builder
	w := bufio.NewWriterSize(&escaped, len(source))
	markup.DefaultWriter.Write(w, source)
	_ = w.Flush() // A builder cannot fail.
	return html.UnescapeString(escaped.String())
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
