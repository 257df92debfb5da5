package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits on one match that backtracks, which nothing else can interrupt.
const (
	maxMatchTime      = 2 * time.Second
	maxBacktrackSlots = 8 << 20
)

// A pattern is ECMAScript's, as JSON Schema says. Go's engine cannot run away and can be
// interrupted, so it judges whatever the two read alike, and patterns that only it can read.
type pattern struct {
	source string
	check  *check
	// linear is nil if Go cannot read the pattern, and backtracking fails only if Go can.
	linear       *regexp.Regexp
	backtracking func() (*regexp2.Regexp, error)
}

// misreadByGo finds the empty classes and the backreferences that Go takes for something else.
var misreadByGo = regexp.MustCompile(`\[\^?\]|\\[1-9]`)

// dialectsDifferOn holds for the characters that only one of the two takes for \s or for a dot.
func dialectsDifferOn(r rune) bool {
	return r == '\v' || r == '\r' || r == '\uFEFF' || r > unicode.MaxASCII && unicode.Is(unicode.Z, r)
}

func compilePattern(source string, budget *patternBudget) (*pattern, error) {
	p := &pattern{source: source, linear: budget.linear(source)}
	p.backtracking = sync.OnceValues(func() (*regexp2.Regexp, error) {
		compiled, err := budget.backtracking(source, regexp2.Unicode)
		if err != nil && p.linear == nil { // The loose syntax would take Go's \pL or \z for letters.
			return budget.backtracking(source, regexp2.None)
		}
		return compiled, err
	})
	if p.linear != nil && !misreadByGo.MatchString(source) {
		return p, nil
	}
	if _, err := p.backtracking(); err == nil {
		p.linear = nil
	} else if p.linear == nil {
		return nil, err
	}
	return p, nil
}

// patternCompiler compiles the patterns of one schema, each once.
func patternCompiler(c *check) jsonschema.RegexpEngine {
	var budget patternBudget
	known := map[string]*pattern{}
	return func(source string) (jsonschema.Regexp, error) {
		if known[source] == nil {
			p, err := compilePattern(source, &budget)
			if err != nil {
				return nil, err
			}
			p.check, known[source] = c, p
		}
		return known[source], nil
	}
}

// regexFormat stands in for the library's, which would keep what an answer holds.
var regexFormat = &jsonschema.Format{Name: "regex", Validate: func(value any) (err error) {
	if source, ok := value.(string); ok {
		_, err = compilePattern(source, new(patternBudget))
	}
	return err
}}

func (p *pattern) String() string { return p.source }

func (p *pattern) MatchString(text string) bool {
	if p.linear == nil || strings.ContainsFunc(text, dialectsDifferOn) {
		if compiled, err := p.backtracking(); err == nil {
			return p.backtrack(compiled, text)
		}
	}
	return p.linear.MatchReader(watchedText{strings.NewReader(text), p.check})
}

func (p *pattern) backtrack(compiled *regexp2.Regexp, text string) bool {
	p.check.step()
	compiled.MatchTimeout = p.check.matchLimit
	matched, err := compiled.MatchString(text)
	if errors.Is(err, regexp2.ErrMatchTimeout) || errors.Is(err, regexp2.ErrBacktrackingStackLimit) {
		err = fmt.Errorf("the pattern %.100q backtracks too much; take out its nested repeats, or ask for a shorter text", p.source)
	}
	if err != nil {
		panic(err)
	}
	return matched
}

// A watchedText lets a match be interrupted: it takes the pattern's size times the text's.
type watchedText struct {
	text  *strings.Reader
	check *check
}

func (w watchedText) ReadRune() (rune, int, error) {
	w.check.step()
	return w.text.ReadRune()
}
