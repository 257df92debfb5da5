package door

import (
	"context"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var stopReasons = map[seam.StopReason]string{
	seam.Completed: protocol.StopEndTurn,
	seam.Aborted:   protocol.StopCancelled,
	seam.MaxTokens: protocol.StopMaxTokens,
	seam.Refusal:   protocol.StopRefusal,
}

func (s *session) prompt(ctx context.Context, request protocol.PromptRequest) (protocol.PromptResponse, error) {
	result, err := s.turn(ctx, request.Prompt)
	response := protocol.PromptResponse{StopReason: stopReasons[result.StopReason], Usage: usageOf(result.Usage)}
	switch {
	case ctx.Err() != nil: // However it ended: the protocol allows no other answer to a cancel.
		response.StopReason, err = protocol.StopCancelled, nil
	case err == nil && response.StopReason == "":
		err = failedTurn(result.Outcome)
	}
	return response, err
}

func (s *session) turn(ctx context.Context, blocks []protocol.ContentBlock) (seam.Result, error) {
	message, err := messageOf(blocks)
	if err != nil || ctx.Err() != nil {
		return seam.Result{}, err
	}
	defer s.sendTitle()
	defer s.view.begin(s.send)()
	if s.handedOver {
		s.handedOver = false
		s.view.show(seam.Event{Type: seam.EventNotice, Text: fmt.Sprintf("This session has been handed over to %s. To bring it back, send /%s %s.", s.settings.Provider, handOver.Name, s.door.defaults.Provider)})
	}
	return s.dispatch(ctx, message)
}

// sendTitle names the session in the client, once the seam has named it.
func (s *session) sendTitle() {
	if s.titled {
		return
	}
	if chat, err := s.door.service.Person("").Get(s.id); err == nil && chat.Label != "" {
		s.titled = true
		s.send(protocol.InfoUpdate{Kind: protocol.UpdateSessionInfo, Title: chat.Label})
	}
}

func usageOf(usage seam.Usage) *protocol.Usage {
	if usage.InputTokens == nil || usage.OutputTokens == nil {
		return nil
	}
	input, output := *usage.InputTokens, *usage.OutputTokens
	counted := &protocol.Usage{TotalTokens: input + output, InputTokens: input, OutputTokens: output, CachedReadTokens: usage.CachedInputTokens}
	if cached := usage.CachedInputTokens; cached != nil {
		counted.InputTokens = max(0, input-*cached)
	}
	return counted
}
