package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"time"

	"github.com/dlclark/regexp2/v2"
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

// Limits on the patterns that backtrack. Their size says little about the time to compile them.
const (
	maxBacktrackingBytes = 8 << 10
	maxCompileTime       = 5 * time.Second
)

var (
	errLongPattern   = errors.New("it is neither in RE2's syntax nor within 8 KiB; split it with allOf or anyOf")
	errSlowPatterns  = errors.New("the regular expressions take too long to compile; nest fewer groups and alternatives in them")
	errLargePatterns = errors.New("its regular expressions are too large; shorten them, and use maxLength in place of counted repeats")
	foldsWideRange   = regexp.MustCompile(`(?s)\(\?[a-zA-Z]*i.*-([^[:ascii:]]|\\x\{|\\u)`)
)

// A patternBudget compiles patterns until they cost too much.
type patternBudget struct {
	spent  int
	waited time.Duration
}

func (b *patternBudget) spend(cost int) {
	if b.spent += cost; b.spent > maxPatternCost {
		panic(errLargePatterns)
	}
}

// linear returns nil if Go cannot read the source.
func (b *patternBudget) linear(source string) *regexp.Regexp {
	b.spend(len(source) * sourceByteCost)
	if foldsWideRange.MatchString(source) {
		b.spend(len(source) * foldedSourceByteCost)
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil
	}
	program, _ := syntax.Compile(parsed.Simplify()) // It fails for nothing that parses.
	for _, instruction := range program.Inst {
		b.spend(instructionCost + len(instruction.Rune)*runeCost + program.NumCap*groupCost)
	}
	return regexp.MustCompile(source)
}

// backtracking leaves a compilation that takes too long to itself, as nothing can end it.
func (b *patternBudget) backtracking(source string, flags regexp2.RegexOptions) (*regexp2.Regexp, error) {
	if len(source) > maxBacktrackingBytes {
		return nil, errLongPattern
	}
	if b.waited >= maxCompileTime {
		return nil, errSlowPatterns
	}
	var compiled *regexp2.Regexp
	began, done := time.Now(), make(chan error, 1)
	defer func() { b.waited += time.Since(began) }()
	go func() {
		var err error
		defer func() {
			if reason := recover(); reason != nil {
				err = fmt.Errorf("%v", reason)
			}
			done <- err
		}()
		compiled, err = regexp2.Compile(source, regexp2.ECMAScript|flags, regexp2.OptionMaxBacktrackingStackSize(maxBacktrackSlots))
	}()
	select {
	case err := <-done:
		return compiled, err
	case <-time.After(maxCompileTime - b.waited):
		return nil, errSlowPatterns
	}
}
