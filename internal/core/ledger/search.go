package ledger

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Filter selects the children that fit each of its fields that is set.
type Filter struct {
	// State is a State, or the StopReason of a settled child.
	State    string
	Provider string
	// Text is looked for in the child's label, the messages that it was given and the
	// answers of its turns. Case is ignored, and no character has a special meaning.
	Text string
}

// states are the values of Filter.State.
var states = []string{
	string(Running), string(Waiting), string(Settled),
	string(driver.Completed), string(driver.Errored), string(driver.Aborted), string(driver.MaxTokens), string(driver.Refusal),
}

// Search is List for the children that the filter selects.
func (v View) Search(ctx context.Context, scope Scope, filter Filter) ([]Child, error) {
	if filter.State != "" && !slices.Contains(states, filter.State) {
		return nil, driver.Errorf(driver.CodeInvalidRequest, "there is no state %q; use one of: %s", filter.State, strings.Join(states, ", "))
	}
	children, err := v.List(scope)
	if err != nil {
		return nil, err
	}
	if children = slices.DeleteFunc(children, filter.excludes); filter.Text == "" {
		return children, nil
	}
	wanted := fold(filter.Text)
	// A few at a time, since this process's own children need the connection too.
	for batch := range slices.Chunk(children, 50) {
		err := v.ledger.db.View(func(tx *store.Tx) error {
			for i, child := range batch {
				batch[i].Match = firstMatch(tx, child, wanted)
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(children, func(child Child) bool { return child.Match == "" }), nil
}

func (f Filter) excludes(child Child) bool {
	inState := f.State == "" || f.State == string(child.State) || child.State == Settled && f.State == string(child.StopReason)
	return !inState || f.Provider != "" && f.Provider != child.Provider
}

// firstMatch passes over the gateway's notices, which repeat what other children said.
func firstMatch(tx *store.Tx, child Child, wanted string) string {
	var said []string
	for _, stored := range tx.Dialogue(child.ID) {
		if event := decodeEvent(stored); event.Result != nil {
			said = append(said, event.Result.Output, string(event.Result.Structured))
		} else if event.From != transcript.FromGateway {
			said = append(said, event.Text)
		}
	}
	for _, envelope := range undelivered(tx, child.ID) {
		said = append(said, unseal(tx, envelope).Text)
	}
	for _, words := range append(said, child.Label) {
		if before, _, found := strings.Cut(fold(words), wanted); found {
			return excerpt(words, utf8.RuneCountInString(before))
		}
	}
	return ""
}

// fold takes away case, and keeps the number of characters.
func fold(words string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, words)
}

// excerpt returns a line, never an empty one, that starts a little before the character at.
func excerpt(words string, at int) string {
	const lead = 24
	if at > lead {
		words = "…" + string([]rune(words)[at-lead:])
	}
	return cmp.Or(text.OneLine(words), "…")
}
