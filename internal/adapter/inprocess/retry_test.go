package inprocess

import (
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
)

func TestRetryAfterLengthensAWaitButAddsNoRetry(t *testing.T) {
	waits := newPoliteBackOff()
	for i, step := range []struct{ retryAfter, least, most time.Duration }{
		{time.Millisecond, 150 * time.Millisecond, 251 * time.Millisecond},
		{maxRetryAfter, maxRetryAfter, maxRetryAfter},
		{0, 600 * time.Millisecond, 1001 * time.Millisecond},
		{time.Second, backoff.Stop, backoff.Stop},
	} {
		waits.retryAfter = step.retryAfter
		if wait := waits.NextBackOff(); wait < step.least || wait > step.most {
			t.Errorf("wait %d is %v, want %v to %v", i+1, wait, step.least, step.most)
		}
	}
}
