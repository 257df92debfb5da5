package runner

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/fork"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// owesRetelling reports whether the chat has moved to a runtime that has yet to hear of its
// past. The store knows, so that the debt outlasts a restart.
func (r *Runner) owesRetelling() bool {
	return r.setup.isChat() && !r.setup.InProcess && r.config.Journal.LeftConversation()
}

// retell has the next message begin with the chat's past, if that is owed.
func (r *Runner) retell() error {
	if !r.owesRetelling() {
		return nil
	}
	past, err := r.config.Journal.Past()
	if err != nil {
		return err
	}
	seed := fork.New(past, r.setup.Descriptor)
	if r.setup.Preface = seed.Preface(); seed.Cut != "" {
		r.config.Journal.Add(transcript.Scrub(driver.Event{Type: driver.EventNotice, From: transcript.FromGateway, Text: seed.Cut}, r.setup.secrets))
	}
	return nil
}
