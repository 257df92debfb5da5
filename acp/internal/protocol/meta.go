package protocol

import (
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Meta holds the extensions in use.
type Meta struct {
	Steering Steering    `json:"steering,omitzero"`
	Gateway  GatewayMeta `json:"dsh-gateway,omitzero"`
}

// Steering is the extension behind MethodSteer. An agent sets Supported in its
// handshake, and a client sets IdleBehavior in its request.
type Steering struct {
	Supported    bool   `json:"supported,omitempty"`
	IdleBehavior string `json:"idleBehavior,omitempty"`
}

// GatewayMeta is what the gateway's door adds to its handshake.
type GatewayMeta struct {
	// Provider is the name of the provider behind the door.
	Provider string `json:"provider"`
	// Permissions are the levels that are really enforced. Each is the id of a mode.
	Permissions []driver.Permission `json:"permissions"`
	// Caveats are those of the provider.
	Caveats map[driver.Caveat]string `json:"caveats,omitempty"`
}

// ErrorData is the data of the door's errors: Code for a refusal, Failure for a
// turn that failed.
type ErrorData struct {
	Code    driver.Code    `json:"code,omitempty"`
	Failure driver.Failure `json:"failure,omitempty"`
	RetryAt time.Time      `json:"retryAt,omitzero"`
}
