package inprocess

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const effortOff = "off"

// A client asks one endpoint. It takes only the stream reader from openai-go. That
// library's client reads OPENAI_* from this process, and importing it would slow
// the start of every keeper.
type client struct {
	route
	http *http.Client
	// trace, unless nil, gets each request's body and each line of its response.
	trace func(sent bool, message string)
}

func newClient(r route, trace func(bool, string)) *client {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 30 * time.Second, IdleConnTimeout: time.Minute,
		// Every child has a pair, and a body that is larger goes past them.
		ReadBufferSize: 1 << 10, WriteBufferSize: 1 << 10,
	}
	return &client{r, &http.Client{Transport: transport, CheckRedirect: stayPut}, trace}
}

// stayPut keeps a redirect from taking a key, or the conversation, elsewhere.
func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (c *client) isDeepSeek(model string) bool {
	return c.name == DeepSeek || strings.HasPrefix(model, "deepseek-")
}

type object = map[string]any

type message struct {
	Role string `json:"role"`
	// Content is a string, or a list of parts.
	Content   any        `json:"content"`
	Thought   *string    `json:"reasoning_content,omitempty"`
	Reasoning string     `json:"reasoning,omitempty"`
	Calls     []toolCall `json:"tool_calls,omitempty"`
	CallID    string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function function        `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// A question is one request to a model.
type question struct {
	model, effort string
	maxTokens     int
	messages      []message
	tools         []tool
	// taken, unless nil, is called before the first event of each try at a response.
	taken func()
}

func (c *client) body(q question) ([]byte, error) {
	body := object{"model": q.model, "messages": q.messages, "stream": true, "stream_options": object{"include_usage": true}}
	var tools []object
	for _, t := range q.tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.name, "description": t.description, "parameters": t.parameters}})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if q.effort == effortOff && c.isDeepSeek(q.model) {
		body["thinking"] = object{"type": "disabled"}
	} else if q.effort != "" {
		body["reasoning_effort"] = q.effort
	}
	// OpenAI's reasoning models reject the name that the other servers know.
	if q.maxTokens > 0 && strings.HasPrefix(c.url, "https://api.openai.com/") {
		body["max_completion_tokens"] = q.maxTokens
	} else if q.maxTokens > 0 {
		body["max_tokens"] = q.maxTokens
	}
	return encode(body)
}

// encode leaves <, > and & as they are, for a model to read.
func encode(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return encoded.Bytes(), err
}

// ask streams a response to emit. It tries again after a passing fault, unless
// some of the answer has been shown.
func (c *client) ask(ctx context.Context, q question, emit func(driver.Event)) (*reply, driver.Outcome) {
	body, err := c.body(q)
	if err != nil {
		return &reply{}, driver.Failed(driver.FailureModel, "The request cannot be encoded: %v", err)
	}
	waits, thought := newPoliteBackOff(), false
	r, err := backoff.RetryNotifyWithData(func() (*reply, error) {
		r := &reply{emit: emit, taken: q.taken}
		f := c.try(ctx, body, r)
		if f == nil {
			return r, nil
		}
		if !r.begun {
			r.refusal = f
		}
		if !f.passing() || r.text.Len() > 0 || ctx.Err() != nil {
			return r, backoff.Permanent(f)
		}
		waits.latest, thought = f, r.thought.Len() > 0
		return r, f
	}, backoff.WithContext(waits, ctx), func(_ error, wait time.Duration) {
		if thought {
			emit(memo{Retracted: true}.notice("The response broke off, so its thoughts are left out of the conversation."))
		}
		emit(driver.Event{Type: driver.EventProgress, Text: "The model's server failed; trying again in " + wait.Round(time.Second/10).String() + "."})
	})
	if f, failed := errors.AsType[*fault](err); failed {
		return r, f.outcome(c.route)
	}
	if err != nil { // ctx ended during a wait.
		return r, driver.Outcome{StopReason: driver.Aborted}
	}
	return r, r.outcome()
}

func (c *client) try(ctx context.Context, body []byte, r *reply) *fault {
	if c.trace != nil {
		c.trace(true, string(bytes.TrimSpace(body)))
	}
	response, err := c.send(ctx, http.MethodPost, "/chat/completions", body)
	if err != nil {
		return &fault{message: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	if c.trace != nil {
		response.Body = &tracedBody{ReadCloser: response.Body, trace: c.trace}
	}
	if response.StatusCode != http.StatusOK {
		return rejection(response)
	}
	return r.listen(response)
}

func (c *client) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, c.header)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", version.Name)
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	return c.http.Do(request)
}

// models returns the ones that the server lists, if it does so promptly.
func (c *client) models(ctx context.Context) (ids []string) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, "/models", nil)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	var list struct{ Data []struct{ ID string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 8<<20)).Decode(&list) // Not every server has a list.
	for _, model := range list.Data {
		ids = append(ids, model.ID)
	}
	return ids
}
