package conversations

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// Claude Code writes a call to its transcript within a moment of making it.
	writePatience = 2 * time.Second
	writePoll     = 25 * time.Millisecond
	// maxLine bounds one entry of a transcript, in bytes.
	maxLine = 128 << 20
)

// untilWritten looks until it sees what it wants, or has waited long enough.
func untilWritten(ctx context.Context, look func() (done bool, err error)) error {
	for deadline := time.Now().Add(writePatience); ; {
		if done, err := look(); done || err != nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(writePoll):
		}
	}
}

// recallClaude reads the transcript that holds the call. That may be one of a sub-agent's.
func recallClaude(ctx context.Context, dir, session, call string) ([]driver.Event, error) {
	projects := filepath.Join(dir, "projects")
	var chosen transcript
	found := false
	err := untilWritten(ctx, func() (bool, error) {
		own, others := paths.Glob(projects, "*/"+session+".jsonl"), paths.Glob(projects, "*/"+session+"/subagents/*.jsonl")
		if call == "" || call == AnyCall {
			others = nil
		}
		for i, file := range slices.Concat(own, others) {
			t, err := readTranscript(file)
			if err != nil {
				return false, err
			}
			if i < len(own) {
				chosen, found = t.thread(""), true
			}
			if call == "" {
				continue
			}
			if upTo := t.thread(call); upTo.awaits(call) {
				chosen, found = upTo, true
				return true, nil
			}
		}
		return call == "", nil
	})
	if err == nil && !found {
		err = driver.Errorf(driver.CodeNotFound, "Claude Code has saved no session %s in %s; check the id, and that the session is saved at all", session, projects)
	}
	return chosen.events(), err
}

// A transcript holds a session's entries in the order of its file. They form a tree, since
// the user can go back to an earlier prompt.
type transcript []*entry

type entry struct {
	UUID, ParentUUID, Type string
	IsAPIErrorMessage      bool
	IsCompactSummary       bool
	Message                struct {
		ID      string
		Content content
	}
	// An attachment is mostly the product's own words. One kind is a prompt typed in mid-turn.
	Attachment struct {
		Type   string
		Prompt content
	}
	CompactMetadata struct{ PreservedMessages struct{ UUIDs []string } }
}

func readTranscript(path string) (t transcript, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		// The last line may be half written, and other kinds of entry give these names other types.
		e := new(entry)
		if _ = json.Unmarshal(lines.Bytes(), e); e.UUID != "" {
			t = append(t, e)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, driver.Errorf(driver.CodeInvalidRequest, "an entry of %s is larger than %d MiB; put what the child needs in the prompt", path, maxLine>>20)
	} else if lines.Err() != nil {
		return nil, fmt.Errorf("reading %s: %w", path, lines.Err())
	}
	return t, nil
}

// thread returns the entries that the model had seen when it made the call, or else those that it
// sees now. It ends at the latest summary, as the model's own memory does.
func (t transcript) thread(call string) (seen transcript) {
	byID, onPath := map[string]*entry{}, map[string]bool{}
	var leaf *entry
	for _, e := range t {
		if byID[e.UUID] = e; (e.Type == "user" || e.Type == "assistant") && (leaf == nil || !leaf.makes(call)) {
			leaf = e
		}
	}
	// Each block of a response is an entry, and parallel calls and their results branch off the path.
	responses, calls := map[string]bool{}, map[string]bool{}
	for e := leaf; e != nil && !onPath[e.UUID]; e = byID[e.ParentUUID] {
		onPath[e.UUID], responses[e.Message.ID] = true, e.Message.ID != ""
		for _, kept := range e.CompactMetadata.PreservedMessages.UUIDs {
			onPath[kept] = true
		}
	}
	for _, e := range t {
		answers := slices.ContainsFunc(e.Message.Content, func(b block) bool { return calls[b.ToolUseID] })
		if byID[e.UUID] != e || !onPath[e.UUID] && !responses[e.Message.ID] && !answers {
			continue
		}
		for _, b := range e.Message.Content {
			calls[b.ID] = b.ID != ""
		}
		if e.IsCompactSummary { // It is written after the entries that it does not cover.
			seen = slices.Insert(seen, 0, e)
		} else {
			seen = append(seen, e)
		}
	}
	return seen
}

func (e *entry) makes(call string) bool {
	return slices.ContainsFunc(e.Message.Content, func(b block) bool { return b.Type == "tool_use" && b.ID == call })
}

// answered returns the ids of the calls that have a result.
func (t transcript) answered() map[string]bool {
	ids := map[string]bool{}
	for _, e := range t {
		for _, b := range e.Message.Content {
			ids[b.ToolUseID] = true
		}
	}
	return ids
}

// awaits reports whether the call has been written down.
func (t transcript) awaits(call string) bool {
	answered := t.answered()
	return slices.ContainsFunc(t, func(e *entry) bool {
		return slices.ContainsFunc(e.Message.Content, func(b block) bool {
			return b.Type == "tool_use" && (b.ID == call || call == AnyCall && !answered[b.ID])
		})
	})
}

func (t transcript) events() (events []driver.Event) {
	answered := t.answered()
	say := func(kind driver.EventType, blocks ...block) {
		// What a command such as /compact prints is for the terminal.
		if text := content(blocks).text(); text != "" && !strings.HasPrefix(text, "<local-command-") {
			events = append(events, driver.Event{Type: kind, Text: text})
		}
	}
	for _, e := range t {
		if e.Attachment.Type == "queued_command" {
			say(driver.EventMessage, e.Attachment.Prompt...)
		}
		for _, b := range e.Message.Content {
			switch {
			case b.Type == "tool_use" && answered[b.ID]:
				events = append(events, driver.Event{Type: driver.EventToolCall, Tool: &driver.ToolCall{Name: b.Name, Input: b.Input}})
			case b.Type == "tool_result":
				events = append(events, driver.Event{Type: driver.EventToolResult, Text: b.Content.text(), Tool: &driver.ToolCall{Failed: b.IsError}})
			case e.Type == "user":
				say(driver.EventMessage, b)
			case e.Type == "assistant" && !e.IsAPIErrorMessage:
				say(driver.EventText, b)
			}
		}
	}
	return events
}
