package inprocess

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// inMemory is a transport with no socket, which a fake clock could not wait on.
type inMemory http.HandlerFunc

func (serve inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	serve(w, r)
	return w.Result(), nil
}

func TestHowLongAServerIsWaitedFor(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		status             int
		retryAfter, body   string
		lasts, least, most time.Duration
		failure            seam.Failure
	}{
		"a model that loads":        {503, "", `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`, 45 * s, 45 * s, 56 * s, ""},
		"one that never does":       {503, "", "", time.Hour, 60 * s, 71 * s, seam.FailureModel},
		"a limit that lifts":        {429, "", "", 20 * s, 20 * s, 31 * s, ""},
		"one that does not":         {429, "", "", time.Hour, 60 * s, 71 * s, seam.FailureRateLimit},
		"one that names its time":   {429, "5", "", time.Hour, 15 * s, 15 * s, seam.FailureRateLimit},
		"one that names a far time": {429, "61", "", time.Hour, 0, 0, seam.FailureRateLimit},
		"an empty quota":            {429, "", `{"error":{"code":"insufficient_quota","message":"Pay."}}`, time.Hour, 0, 0, seam.FailureRateLimit},
		"a used-up plan":            {429, "", `{"error":{"type":"usage_limit_reached","message":"Wait."}}`, time.Hour, 0, 0, seam.FailureRateLimit},
		"a broken server":           {500, "", "", time.Hour, s, 2 * s, seam.FailureModel},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, client := time.Now(), newClient(route{url: "http://model.invalid"}, nil)
				client.http.Transport = inMemory(func(w http.ResponseWriter, _ *http.Request) {
					body := `data: {"choices":[{"delta":{"content":"Done."},"finish_reason":"stop"}]}` + "\n\n"
					if time.Since(began) < c.lasts {
						w.Header().Set("Retry-After", c.retryAfter)
						w.WriteHeader(c.status)
						body = c.body
					}
					_, _ = w.Write([]byte(body))
				})
				_, outcome := client.ask(t.Context(), question{}, func(seam.Event) {})
				expect.Equal(t, "the failure", outcome.Failure, c.failure)
				if took := time.Since(began); took < c.least || took > c.most {
					t.Errorf("it took %v, want %v to %v", took, c.least, c.most)
				}
			})
		})
	}
}
