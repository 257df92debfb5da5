package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A turnError is Codex's account of a failed model request.
type turnError struct {
	Message           string
	AdditionalDetails string
	// CodexErrorInfo is a name, or an object whose one key is the name.
	CodexErrorInfo json.RawMessage
}

func (e turnError) outcome() driver.Outcome {
	name, status := e.kind()
	text := e.text()
	switch {
	case strings.HasPrefix(text, "Missing environment variable"):
		return driver.Failed(driver.FailureAuth, "%s %s", text, passEnvAdvice)
	case name == "unauthorized", status == http.StatusUnauthorized, status == http.StatusForbidden:
		return driver.Failed(driver.FailureAuth, "%s. To log in to OpenAI, run `codex login`.", strings.TrimSuffix(text, "."))
	case strings.HasSuffix(name, "LimitExceeded"), name == "sessionBudgetExceeded", status == http.StatusTooManyRequests:
		return driver.Failed(driver.FailureRateLimit, "%s", text)
	case name == "contextWindowExceeded":
		return driver.Failed(driver.FailureContext, "%s", text)
	case strings.HasSuffix(text, "reason: max_output_tokens"):
		return driver.Outcome{StopReason: driver.MaxTokens, Diagnostic: text}
	case name == "cyberPolicy", name == "bioPolicy", name == "misalignmentPolicyViolation",
		strings.HasSuffix(text, "reason: content_filter"):
		return driver.Outcome{StopReason: driver.Refusal, Diagnostic: text}
	}
	return driver.Failed(driver.FailureModel, "%s", text)
}

// kind returns the error's name or, if it has one, its HTTP status.
func (e turnError) kind() (name string, status int) {
	if json.Unmarshal(e.CodexErrorInfo, &name) == nil {
		return name, 0
	}
	var variants map[string]struct{ HTTPStatusCode int }
	_ = json.Unmarshal(e.CodexErrorInfo, &variants) // An unknown shape is an unknown kind.
	for name, details := range variants {
		return name, details.HTTPStatusCode
	}
	return "", 0
}

// text is the message for a person. Codex passes on the server's body: alone for
// a 400, and otherwise between the status and the address.
func (e turnError) text() string {
	start := max(0, strings.Index(e.Message, "{"))
	decoder := json.NewDecoder(strings.NewReader(e.Message[start:]))
	var body struct {
		Error  struct{ Message string } // from the API
		Detail string                   // from ChatGPT
	}
	_ = decoder.Decode(&body) // Any other body has no sentence, and is shown whole.
	if sentence := cmp.Or(body.Error.Message, body.Detail); sentence != "" {
		return e.Message[:start] + sentence + e.Message[start+int(decoder.InputOffset()):]
	}
	return e.Message
}
