package inprocess

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A fault is why a request got no whole response.
type fault struct {
	// status is 0 unless the server rejected the request.
	status        int
	code, message string
	retryAfter    time.Duration
}

func rejection(response *http.Response) *fault {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status is enough to go on.
	f := faultIn(body)
	f.status = response.StatusCode
	after := response.Header.Get("Retry-After")
	if wait, err := time.ParseDuration(after + "s"); err == nil {
		f.retryAfter = wait
	} else if at, err := http.ParseTime(after); err == nil {
		f.retryAfter = time.Until(at)
	}
	return f
}

// faultIn reads an error as the servers write it: an object or a text under
// "error", or a message at the top.
func faultIn(body []byte) *fault {
	var outer struct {
		Error   json.RawMessage
		Message string
	}
	var inner struct{ Code, Type, Message string }
	// Whatever does not fit stays empty.
	_ = json.Unmarshal(body, &outer)
	_ = json.Unmarshal(outer.Error, &inner)
	_ = json.Unmarshal(outer.Error, &inner.Message)
	return &fault{code: cmp.Or(inner.Code, inner.Type), message: cmp.Or(inner.Message, outer.Message)}
}

var overflow = regexp.MustCompile(`(?i)context[ _](length|size|window)|prompt is too long`)

func (f *fault) class() seam.Failure {
	switch {
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden:
		return seam.FailureAuth
	case f.status == http.StatusTooManyRequests, f.status == http.StatusPaymentRequired:
		return seam.FailureRateLimit
	case f.status == http.StatusRequestEntityTooLarge, overflow.MatchString(f.code + " " + f.message):
		return seam.FailureContext
	}
	return seam.FailureModel
}

// passing reports whether the same request might succeed soon.
func (f *fault) passing() bool {
	if f.class() == seam.FailureContext || f.code == "insufficient_quota" {
		return false
	}
	return f.status == 0 || f.status == http.StatusRequestTimeout || f.status == http.StatusTooManyRequests || f.status >= http.StatusInternalServerError
}

func (f *fault) outcome(r route) seam.Outcome {
	what := "failed"
	if f.status != 0 {
		what = "answered " + strconv.Itoa(f.status)
	}
	outcome := failed(f.class(), "The endpoint %s %s: %s", r.name, what, clip(cmp.Or(f.message, http.StatusText(f.status), f.code), 1000))
	switch {
	case outcome.Failure == seam.FailureAuth && r.keyVariable == "":
		outcome.Diagnostic += " (it was sent no key; give its row an apiKeyEnv)"
	case outcome.Failure == seam.FailureAuth:
		outcome.Diagnostic += " (its key is taken from " + r.keyVariable + ")"
	case f.status == http.StatusNotFound:
		outcome.Diagnostic += " (a baseURL often ends in /v1)"
	case f.retryAfter > 0:
		outcome.RetryAt = time.Now().Add(f.retryAfter)
	}
	return outcome
}

func failed(class seam.Failure, format string, args ...any) seam.Outcome {
	return seam.Outcome{StopReason: seam.Errored, Failure: class, Diagnostic: fmt.Sprintf(format, args...)}
}
