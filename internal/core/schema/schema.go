// Package schema judges answers by the JSON Schema that a caller asked for, in
// bounded time and memory whatever the two hold.
package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxCheckTime ends the check of one answer. Validation is exponential in general.
	maxCheckTime = 20 * time.Second
	// maxReasonLength clips, in characters, the library's reason to refuse a schema.
	maxReasonLength = 4000

	schemaAddress = "mem:///schema.json"
)

// ErrUnchecked marks an answer that could not be judged, so that a repair is of no use.
var ErrUnchecked = errors.New("the answer cannot be checked against the schema")

var errTooSlow = fmt.Errorf("%w: the check takes more than %v; use fewer alternatives, conditions and patterns, or ask for less in one answer",
	ErrUnchecked, maxCheckTime)

// A Schema judges answers by the caller's schema as it was written.
type Schema struct {
	compiled *jsonschema.Schema
	// check is what the hooks in compiled report to. It serves whoever has filled busy.
	check                 check
	busy                  chan struct{}
	timeLimit, matchLimit time.Duration
	byteLimit             int
}

// Compile returns an error that names the cause and the remedy.
func Compile(source json.RawMessage) (_ *Schema, err error) {
	if len(source) > maxSchemaBytes {
		return nil, errors.New("the schema is larger than 256 KiB; ask for less in one answer")
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	if root, _ := document.(map[string]any); root["type"] != "object" {
		return nil, errors.New(`the schema needs "type": "object" at its root; wrap any other value in a property`)
	}
	if err := checkSize(source, document); err != nil {
		return nil, err
	}
	defer func() {
		if reason := recover(); reason != nil {
			err = unusable(reason)
		}
	}()
	s := &Schema{busy: make(chan struct{}, 1), timeLimit: maxCheckTime, matchLimit: maxMatchTime, byteLimit: maxHeldBytes}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	compiler.UseRegexpEngine(patternCompiler(&s.check))
	if err = compiler.AddResource(schemaAddress, document); err == nil {
		s.compiled, err = compiler.Compile(schemaAddress)
	}
	if err != nil {
		return nil, unusable(err)
	}
	installGuards(compiler, &s.check)
	return s, nil
}

func unusable(reason any) error {
	said := []rune(strings.ReplaceAll(fmt.Sprint(reason), schemaAddress, "schema"))
	if half := maxReasonLength / 2; len(said) > maxReasonLength { // The cause follows the value that it quotes.
		said = slices.Concat(said[:half], []rune(" … "), said[len(said)-half:])
	}
	return fmt.Errorf("the schema is not usable: %s", string(said))
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("references to other documents are not followed; copy what they name into $defs")
}

// Accept returns the answer as compact JSON. Its error wraps the cause of ctx if
// that ended the check, or ErrUnchecked if a limit did. Any other error is a
// miss: it says where and by which keyword, and quotes no value of the answer.
func (s *Schema) Accept(ctx context.Context, answer []byte) (json.RawMessage, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, unfenced(answer)) != nil {
		return nil, errors.New("it is not one JSON value")
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(compact.Bytes()))
	if err == nil {
		err = s.validate(ctx, value)
	}
	if err != nil {
		return nil, err
	}
	return compact.Bytes(), nil
}

func (s *Schema) validate(ctx context.Context, value any) (err error) {
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeLimit, errTooSlow)
	defer cancel()
	s.check = check{ctx: ctx, byteLimit: s.byteLimit, matchLimit: s.matchLimit, verdicts: map[visit][]miss{}}
	// A panic is the only way out of the library before its end.
	defer func() {
		s.check = check{}
		switch reason := recover(); {
		case reason == nil:
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		default:
			err = fmt.Errorf("%w: %v", ErrUnchecked, reason)
		}
	}()
	if failure := s.compiled.Validate(value); failure != nil {
		return describe(missesOf(failure))
	}
	return nil
}

var openingFence = regexp.MustCompile("^\\s*```\\w*\\s*\n")

func unfenced(answer []byte) []byte {
	opening := openingFence.Find(answer)
	if inside, closed := bytes.CutSuffix(bytes.TrimSpace(answer[len(opening):]), []byte("```")); closed && opening != nil {
		return inside
	}
	return answer
}
