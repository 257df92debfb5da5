// Package order is the protocol by which one gateway process has another start or
// resume a child. Every process reads and writes the store for itself, so only what
// needs a runtime is handed over: to a detached owner, or from inside a child to its
// owner. The two may be of different releases.
package order

import (
	"github.com/creachadair/jrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The methods. A change to what one means takes a new version. A new field does not,
// since an owner refuses an order with a field that it does not know.
const (
	methodStart   = "v2.start"
	methodDeliver = "v2.deliver"
	// methodFirst is the one method of the first release, which drops unknown fields.
	methodFirst = "order"
)

// codeRefused is the JSON-RPC error whose data is a driver.Error.
const codeRefused jrpc2.Code = 1

// From says who gives an order.
type From struct {
	// Token identifies a child to its owner.
	Token string `json:"token,omitempty"`
	// Caller identifies a root to the owner that it started. Of a child's, only the
	// Bounds count.
	policy.Caller
}

type start struct {
	From
	Request task.Request `json:"request"`
}

type deliver struct {
	From
	Delivery task.Delivery `json:"delivery"`
}

// firstOrder and firstReply are those of methodFirst.
type firstOrder struct {
	From
	Start   *task.Request  `json:"start,omitempty"`
	Deliver *task.Delivery `json:"deliver,omitempty"`
}

type firstReply struct {
	Receipt task.Receipt  `json:"receipt"`
	Refusal *driver.Error `json:"refusal,omitempty"`
}
