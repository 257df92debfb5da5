package conformance

import (
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// What the origin is told and says.
const (
	originName   = "conformance-origin"
	originPrompt = "Which bird is that?"
	originAnswer = "That is a curlew."
	originBusy   = "Count the waves."
)

// origin is an agent of the suite's own, to fork from and to be a parent. It
// has no process and no model, so it adds nothing to what the checks count.
type origin struct{}

func (origin) Describe([]string) seam.Description {
	return seam.Description{Kind: originName, GatewayTools: true, Capabilities: seam.Capabilities{Continuable: true, DepthLimit: true}}
}

func (o origin) Open(context.Context, seam.Spec) (seam.Session, error) { return o, nil }

func (origin) Close() error { return nil }

func (origin) Turn(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	emit(seam.Event{Type: seam.EventSession, Conversation: &seam.Conversation{}})
	emit(seam.Event{Type: seam.EventMessage, ID: message.ID})
	if message.Text == originBusy {
		<-ctx.Done()
		return seam.Outcome{StopReason: seam.Aborted}, nil
	}
	emit(seam.Event{Type: seam.EventText, ID: "answer", Text: originAnswer})
	return seam.Outcome{StopReason: seam.Completed}, nil
}

// runOrigin returns the id of an origin that has ended one turn.
func (t *trial) runOrigin() string {
	result, err := t.caller.Run(t.ctx, seam.Request{Provider: originName, Prompt: originPrompt, Mode: seam.Continuable})
	t.must(err)
	t.completed(result)
	return result.ID
}

// sourced gives a request the trial's trace, and a source if it names the origin as that,
// or if the backend cannot start from a root without one.
func (t *trial) sourced(request seam.Request) seam.Request {
	if request.Fork == originName || request.Fork == "" && t.declared.Capabilities.InheritsParentContext {
		request.Fork = t.runOrigin()
	}
	request.Trace = t.tracePath()
	return request
}

// A driver is who starts a trial's children.
type driver struct{ *seam.Caller }

// List leaves out the origins, which are not the backend's.
func (d driver) List(scope seam.Scope) ([]seam.Child, error) {
	children, err := d.Caller.List(scope)
	return slices.DeleteFunc(children, func(child seam.Child) bool { return child.Provider == originName }), err
}
