package acp

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ACP has one error code for every failure of a model, so most are known only
// by their words.
var (
	saysAuth      = regexp.MustCompile(`(?i)(status|error|http):? 40[13]\b|unauthori[sz]ed|authenticat|api.?key|missing environment variable`)
	saysRateLimit = regexp.MustCompile(`(?i)\b429\b|rate.?limit|usage.?limit|too many requests|quota`)
	saysContext   = regexp.MustCompile(`(?i)context.?(window|length|limit|overflow)|prompt is too long|input token count`)
)

func stopped(reason string) driver.Outcome {
	switch reason {
	case protocol.StopEndTurn:
		return driver.Outcome{StopReason: driver.Completed}
	case protocol.StopMaxTokens:
		return driver.Outcome{StopReason: driver.MaxTokens}
	case protocol.StopMaxTurnRequests:
		return driver.Outcome{StopReason: driver.MaxTokens, Diagnostic: "The agent reached its limit of model requests for one turn."}
	case protocol.StopRefusal:
		return driver.Outcome{StopReason: driver.Refusal}
	case protocol.StopCancelled:
		return driver.Outcome{StopReason: driver.Aborted, Diagnostic: "The agent cancelled its own turn."}
	}
	return driver.Failed(driver.FailureProtocol, "The agent ended the turn with the unknown reason %q", reason)
}

// guardAttempts ends OpenCode when the model's answers keep breaking off. It
// would ask again at once and for ever, each time in a new message.
func (s *session) guardAttempts(head protocol.Head) {
	if s.handshake.AgentInfo.Name != "OpenCode" {
		return
	}
	switch t := s.turn; head.Kind {
	case protocol.UpdateToolCall:
		t.attempts = 0
	case protocol.UpdateAgentMessage, protocol.UpdateAgentThought:
		if head.MessageID != t.latest {
			t.latest, t.attempts = head.MessageID, t.attempts+1
		}
		if t.attempts > maxAttempts {
			t.cancel(haltError{driver.FailureModel, "The model's answer broke off again and again, so the agent was ended."})
		}
	}
}

// refused explains an error response.
func (s *session) refused(refusal *wire.Error) driver.Outcome {
	var data struct {
		protocol.ErrorData
		ErrorKind, ErrorName, CodexErrorInfo string
		Message, Details                     string
	}
	if refusal.Data != nil {
		_ = json.Unmarshal(*refusal.Data, &data) // Each agent has a shape of its own.
	}
	if data.Failure != "" {
		return driver.Outcome{StopReason: driver.Errored, Failure: data.Failure, Diagnostic: refusal.Message, RetryAt: data.RetryAt}
	}
	text := cmp.Or(data.Message, data.Details, strings.TrimPrefix(refusal.Message, "Internal error: "))
	return s.diagnose(refusal.Code, data.ErrorKind+" "+data.ErrorName+" "+data.CodexErrorInfo, text)
}

// diagnose classifies a failure by its code, which may be an HTTP status, by the
// agent's name for it, and by its text.
func (s *session) diagnose(code int64, name, text string) driver.Outcome {
	var body struct{ Error struct{ Message string } }
	_ = json.Unmarshal([]byte(text), &body) // Agents pass on the body that the model's server sent.
	clues := name + " " + text
	text = cmp.Or(body.Error.Message, strings.TrimSpace(text), "The agent reported a failure, and no cause")
	switch {
	case code == http.StatusTooManyRequests, saysRateLimit.MatchString(clues):
		return driver.Failed(driver.FailureRateLimit, "%s", text)
	case code == protocol.CodeAuthRequired, code == http.StatusUnauthorized, code == http.StatusForbidden, saysAuth.MatchString(clues):
		return driver.Failed(driver.FailureAuth, "%s. %s", strings.TrimSuffix(text, "."), s.login())
	case saysContext.MatchString(clues):
		return driver.Failed(driver.FailureContext, "%s", text)
	case strings.HasSuffix(text, "reason: max_output_tokens"), strings.Contains(name, "max_output_tokens"):
		return driver.Outcome{StopReason: driver.MaxTokens, Diagnostic: text}
	case strings.HasSuffix(text, "reason: content_filter"):
		return driver.Outcome{StopReason: driver.Refusal, Diagnostic: text}
	}
	return driver.Failed(driver.FailureModel, "%s", text)
}
