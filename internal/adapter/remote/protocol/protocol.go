// Package protocol is what a remote provider and dsh-gateway serve say to each other:
// JSON-RPC requests, one a line, all from the near side. Each can be sent again without
// harm, which is all that it takes to outlive a link. docs/reference/remote.md describes it.
package protocol

import (
	"errors"
	"time"

	"github.com/creachadair/jrpc2"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Version changes with any message, since the far side refuses a field that it does not know.
const Version = 1

// The methods, in the order of a session.
const (
	MethodHello     = "hello"     // Hello → Welcome; the first on every link
	MethodExamine   = "examine"   // → driver.Checkup
	MethodOpen      = "open"      // Open → Opened
	MethodLacks     = "lacks"     // Objects → Objects
	MethodPut       = "put"       // Chunk →
	MethodUpdate    = "update"    // Update →
	MethodTurn      = "turn"      // Turn →
	MethodPull      = "pull"      // Pull → Pulled
	MethodReply     = "reply"     // Reply →
	MethodSteer     = "steer"     // Turn →
	MethodInterrupt = "interrupt" // Turn, with no message →
	MethodChanges   = "changes"   // Changes → Changed
	MethodClose     = "close"     // →
)

const (
	// Beat is the longest that the far side takes to answer. If it needs more, it answers with CodePending.
	Beat = 10 * time.Second
	// ChunkSize is the most bytes of a file in one message.
	ChunkSize = 512 << 10
	// MaxChange bounds the archive of a change, before it is compressed.
	MaxChange = 1 << 30
)

// The codes of errors.
const (
	// CodeRefused has a driver.Error as its data.
	CodeRefused jrpc2.Code = 1
	// CodePending asks for the same request again. Its message, unless empty, says what is awaited.
	CodePending jrpc2.Code = 2
	// CodeLost says that the session is no longer there.
	CodeLost jrpc2.Code = 3
)

// Refusal returns err as the far side answers with it.
func Refusal(err error) *jrpc2.Error {
	if ready, ok := errors.AsType[*jrpc2.Error](err); ok {
		return ready
	}
	refusal, ok := errors.AsType[*driver.Error](err)
	if !ok {
		refusal = &driver.Error{Code: driver.CodeStartFailed, Message: err.Error()}
	}
	return jrpc2.Errorf(CodeRefused, "%s", refusal.Message).WithData(refusal)
}

// Mismatch is the refusal of two sides that speak different versions. Either may be a stranger.
func Mismatch(near int, nearProgram string, far int, farProgram string) error {
	return driver.Errorf(driver.CodeStartFailed, "this side speaks version %d of the remote protocol (dsh-gateway %.40q), and the far side version %d (dsh-gateway %.40q); upgrade the older one",
		near, nearProgram, far, farProgram)
}
