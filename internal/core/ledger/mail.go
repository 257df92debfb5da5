package ledger

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The kinds of mail.
const (
	kindMessage = "message" // from a person or a parent
	kindReport  = "report"  // from a child
	kindNotice  = "notice"  // from the gateway, about a child that settled
)

// maxMailText bounds a report, and what a notice repeats of an answer.
const maxMailText = 16 << 10

// Mail is a report from a child, or the gateway's notice that it has settled.
type Mail struct {
	// Child is the id of the child concerned.
	Child string `json:"id"`
	// Kind is "report" or "notice".
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// String returns the mail as a model reads it, saying whose words it holds.
func (m Mail) String() string {
	if m.Kind == kindReport {
		return fmt.Sprintf("%s Your child %s reports:\n%s", text.Mark, m.Child, m.Text)
	}
	return m.Text
}

// A letter is a message as the mailbox keeps it.
type letter struct {
	driver.Message
	// Schema is what the answer must match, or nil.
	Schema  json.RawMessage `json:"outputSchema,omitempty"`
	Recheck *Recheck        `json:"recheck,omitempty"`
	// Bounds are the sender's, if this is a workflow's orders. They hold for all that it starts.
	Bounds []policy.Bounds `json:"bounds,omitempty"`
}

// post accepts a message, and gives its envelope an id.
func post(tx *store.Tx, envelope *store.Message, message letter) {
	envelope.ID, message.ID = uuid.NewString(), ""
	tx.Post(envelope, text.JSON(message))
}

// unseal reads a posted message. A damaged one is delivered as it stands, which
// beats blocking the mailbox or dropping it.
func unseal(tx *store.Tx, envelope *store.Message) (message letter) {
	if body := tx.Body(envelope); json.Unmarshal([]byte(body), &message) != nil {
		message = letter{Message: driver.Message{Text: body}}
	}
	message.ID = envelope.ID
	return message
}

func mailOf(tx *store.Tx, envelope *store.Message) Mail {
	return Mail{Child: envelope.Sender, Kind: envelope.Kind, Text: unseal(tx, envelope).Text}
}

// forModel returns a posted message as its recipient's model reads it.
func forModel(tx *store.Tx, envelope *store.Message) letter {
	message := unseal(tx, envelope)
	message.Text = Mail{Child: envelope.Sender, Kind: envelope.Kind, Text: message.Text}.String()
	return message
}

// takeIn moves a message from its recipient's mailbox to its transcript.
func takeIn(tx *store.Tx, envelope *store.Message) letter {
	message := forModel(tx, envelope)
	envelope.EventSeq = record(tx, envelope.Recipient, driver.Event{
		Type: driver.EventMessage, ID: message.ID, From: authorOf(envelope), Text: message.Text, Images: withoutData(message.Message).Images,
	})
	tx.Mark(envelope, store.Taken)
	return message
}

func authorOf(envelope *store.Message) string {
	if envelope.Kind == kindNotice {
		return transcript.FromGateway
	}
	return envelope.Sender
}

func withoutData(m driver.Message) driver.Message {
	images := m.Images
	m.Images = nil
	for _, image := range images {
		m.Images = append(m.Images, driver.Image{MediaType: image.MediaType})
	}
	return m
}

func noticeText(tx *store.Tx, child *store.Child) string {
	result := latestResult(tx, child)
	var notice strings.Builder
	fmt.Fprintf(&notice, "%s Your child %s (%q) has settled: %s.", text.Mark, child.ID, child.Label, result.StopReason)
	if result.Diagnostic != "" {
		notice.WriteString(" " + result.Diagnostic)
	}
	if result.Agents != nil && result.Agents.Failed > 0 {
		fmt.Fprintf(&notice, "\nOf its agents, %d failed; its result gives the causes.", result.Agents.Failed)
	}
	if check := result.Verification; check != nil && check.Passed {
		fmt.Fprintf(&notice, "\nIts work passed the check %q.", text.OneLine(check.Command))
	}
	if tree := result.Worktree; tree != nil && len(tree.Files) > 0 {
		fmt.Fprintf(&notice, "\nFiles changed in its worktree: %d. You can read its changes, and apply them to bring them in.", len(tree.Files))
	}
	switch size := len(result.Output); {
	case size == 0:
		notice.WriteString("\nIt left no closing message.")
	case size > maxMailText:
		fmt.Fprintf(&notice, "\nIts closing message has %d bytes, so read its result for all of it. It starts:\n%s", size, text.Clip(result.Output, maxMailText))
	default:
		notice.WriteString("\nIts closing message, in its own words:\n" + result.Output)
	}
	return notice.String()
}
