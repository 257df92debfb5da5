package schema

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxPatternCost bounds all the patterns of a schema, or one in an answer. It is
// about the bytes that they take when compiled, and the other costs are parts of it.
const (
	maxPatternCost  = 128 << 20
	instructionCost = 40
	runeCost        = 4
	sourceByteCost  = 256
	// Each thread of a match has room for every group.
	groupCost = 8
	// To ignore case in a range, the parser visits every character of it.
	foldedSourceByteCost = 64 << 10
)

var (
	errLargePatterns = errors.New("its regular expressions are too large; shorten them, and use maxLength in place of counted repeats")
	foldsWideRange   = regexp.MustCompile(`(?s)\(\?[a-zA-Z]*i.*-([^[:ascii:]]|\\x\{)`)
)

type patternBudget struct{ spent int }

func (b *patternBudget) spend(cost int) {
	if b.spent += cost; b.spent > maxPatternCost {
		panic(errLargePatterns)
	}
}

func (b *patternBudget) parse(source string) (*syntax.Regexp, error) {
	b.spend(len(source) * sourceByteCost)
	if foldsWideRange.MatchString(source) {
		b.spend(len(source) * foldedSourceByteCost)
	}
	return syntax.Parse(source, syntax.Perl)
}

// patternCompiler compiles the patterns of one schema, each once.
func patternCompiler(c *check) jsonschema.RegexpEngine {
	var budget patternBudget
	known := map[string]*regexp.Regexp{}
	return func(source string) (jsonschema.Regexp, error) {
		if known[source] == nil {
			parsed, err := budget.parse(source)
			if err != nil {
				return nil, err
			}
			program, err := syntax.Compile(parsed.Simplify())
			if err != nil {
				return nil, err
			}
			for _, instruction := range program.Inst {
				budget.spend(instructionCost + len(instruction.Rune)*runeCost + program.NumCap*groupCost)
			}
			known[source] = regexp.MustCompile(source)
		}
		return pattern{known[source], c}, nil
	}
}

// regexFormat stands in for the library's, which would compile and keep what an answer holds.
var regexFormat = &jsonschema.Format{Name: "regex", Validate: func(value any) (err error) {
	if source, ok := value.(string); ok {
		_, err = new(patternBudget).parse(source)
	}
	return err
}}

// A pattern can be interrupted: a match takes its size times the text's.
type pattern struct {
	*regexp.Regexp
	check *check
}

func (p pattern) MatchString(text string) bool {
	return p.MatchReader(watchedText{strings.NewReader(text), p.check})
}

type watchedText struct {
	text  *strings.Reader
	check *check
}

func (w watchedText) ReadRune() (rune, int, error) {
	w.check.step()
	return w.text.ReadRune()
}
