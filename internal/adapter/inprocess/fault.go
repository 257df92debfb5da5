package inprocess

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A fault is why a request got no whole response.
type fault struct {
	// status is 0 unless the server rejected the request.
	status        int
	code, message string
	retryAfter    time.Duration
	// timed is set if the server said when to come back.
	timed bool
}

func (f *fault) Error() string { return f.message }

func rejection(response *http.Response) *fault {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status is enough to go on.
	f := faultIn(body)
	f.status = response.StatusCode
	after := response.Header.Get("Retry-After")
	if wait, err := time.ParseDuration(after + "s"); err == nil {
		f.retryAfter, f.timed = wait, true
	} else if at, err := http.ParseTime(after); err == nil {
		f.retryAfter, f.timed = time.Until(at), true
	}
	return f
}

// faultIn reads an error as the servers write it: an object or a text, by itself,
// under "error" or in a list. Anything else but a web page is its own message.
func faultIn(body []byte) *fault {
	if list := []json.RawMessage(nil); json.Unmarshal(body, &list) == nil && len(list) == 1 && list[0][0] == '{' {
		body = list[0]
	}
	var report struct {
		Error         *json.RawMessage
		Code          textOrJSON
		Type, Message string
	}
	// Whatever does not fit stays empty.
	_ = json.Unmarshal(body, &report)
	_ = json.Unmarshal(body, &report.Message)
	if report.Message == "" && report.Error != nil {
		return faultIn(*report.Error)
	}
	f := &fault{code: cmp.Or(string(report.Code), report.Type), message: report.Message}
	if text := strings.Join(strings.Fields(string(body)), " "); f.message == "" && !strings.HasPrefix(text, "<") {
		f.message = text
	}
	// Within a stream, the code is the status that it was too late to send.
	if status, err := strconv.Atoi(f.code); err == nil && status >= http.StatusBadRequest && http.StatusText(status) != "" {
		f.status = status
	}
	return f
}

var overflow = regexp.MustCompile(`(?i)context[ _](length|size|window)|prompt is too long|maximum prompt length|input token count.*exceeds|reduce the length of the messages`)

func (f *fault) class() driver.Failure {
	switch {
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden:
		return driver.FailureAuth
	case f.status == http.StatusTooManyRequests, f.status == http.StatusPaymentRequired, f.code == "rate_limit_exceeded":
		return driver.FailureRateLimit
	case f.status == http.StatusRequestEntityTooLarge, overflow.MatchString(f.code + " " + f.message):
		return driver.FailureContext
	}
	return driver.FailureModel
}

// passing reports whether the same request might succeed soon.
func (f *fault) passing() bool {
	if f.class() == driver.FailureContext || f.code == "insufficient_quota" || f.code == "usage_limit_reached" {
		return false
	}
	return f.status == 0 || f.status == http.StatusRequestTimeout || f.status == http.StatusTooManyRequests || f.status >= http.StatusInternalServerError
}

// busy reports whether the server is loading or crowded, and has not said for how long.
func (f *fault) busy() bool {
	return !f.timed && (f.status == http.StatusTooManyRequests || f.status == http.StatusServiceUnavailable)
}

func (f *fault) outcome(r route) driver.Outcome {
	what := "failed"
	if f.status != 0 {
		what = "answered " + strconv.Itoa(f.status)
	}
	outcome := driver.Failed(f.class(), "The endpoint %s %s: %s", r.name, what, clip(cmp.Or(f.message, http.StatusText(f.status), f.code), 1000))
	switch {
	case outcome.Failure == driver.FailureAuth && r.keyVariable == "":
		outcome.Diagnostic += " (it was sent no key; give its row an apiKeyEnv)"
	case outcome.Failure == driver.FailureAuth:
		outcome.Diagnostic += " (its key is taken from " + r.keyVariable + ")"
	case f.status == http.StatusNotFound, f.status == http.StatusOK:
		outcome.Diagnostic += " (a baseURL often ends in /v1)"
	case f.retryAfter > 0:
		outcome.RetryAt = time.Now().Add(f.retryAfter)
	}
	return outcome
}
