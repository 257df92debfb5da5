package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/schema"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A form is the schema that an answer must match. With the zero form, any answer does.
type form struct {
	written  json.RawMessage
	compiled *schema.Schema
}

// adoptForm readies the runtime for a turn with this schema, which may be nil. A runtime
// is given its schema as it opens, so a change opens it again.
func (r *Runner) adoptForm(written json.RawMessage) (err error) {
	if text.JSON(written) == text.JSON(r.form.written) {
		return nil
	}
	next := form{written: written}
	if written != nil {
		if next.compiled, err = schema.Compile(written); err != nil {
			return err
		}
	}
	r.Close()
	r.form = next
	return r.Open(context.Background())
}

// reminder goes after a message to a child that has other turns too. A runtime may keep
// the system prompt of its first opening, so that is not enough.
func (t *turn) reminder() string {
	if t.form.written == nil || t.Request.Mode == task.OneShot {
		return ""
	}
	return fmt.Sprintf("\n\n%s Your answer to this message, and to no later one, must match this JSON Schema:\n%s", text.Mark, t.form.written)
}

// answer gets an answer that fits the form, with one repair.
func (r *Runner) answer(t *turn, message driver.Message) (driver.Outcome, error) {
	for repaired := false; ; repaired = true {
		outcome, err := r.outlastLimits(t, message)
		t.mu.Lock()
		t.endStreamLocked()
		answered, said := t.sum.Answered(), t.sum.Output()
		t.mu.Unlock()
		if t.form.compiled == nil {
			outcome.Structured = nil
		}
		switch {
		case err != nil, outcome.StopReason != driver.Completed:
			return outcome, err
		case !answered && outcome.Structured == nil && !t.isChat():
			return driver.Failed(driver.FailureEmpty, "The model ended its turn with no answer."), nil
		case t.form.compiled == nil:
			return outcome, nil
		case outcome.Structured != nil:
			said = t.secrets.Replace(string(outcome.Structured))
		}
		var miss error
		switch outcome.Structured, miss = t.form.compiled.Accept(t.ctx, []byte(said)); {
		case miss == nil:
			return outcome, nil
		case errors.Is(miss, schema.ErrUnchecked):
			return driver.Failed(driver.FailureSchema, "%v", miss), nil
		case repaired || t.ctx.Err() != nil:
			return driver.Failed(driver.FailureSchema, "The answer still missed the schema after one repair: %v", miss), nil
		}
		message = t.say(fmt.Sprintf("Your answer does not match the required JSON Schema: %s.\n\nAnswer again, with only a JSON object that matches it:\n%s",
			text.Clip(miss.Error(), fault.MaxDiagnostic), t.form.written))
	}
}
