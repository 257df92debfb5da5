// Package fault words what went wrong: the one mapping from errors to codes, and the
// advice that comes with a turn that did not complete.
package fault

import (
	"errors"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Of returns any error as every door reports it. What is no refusal is a failure of
// the gateway. An error of another type becomes a refusal by wrapping one.
func Of(err error) *driver.Error {
	if refusal, ok := errors.AsType[*driver.Error](err); ok {
		return refusal
	}
	return &driver.Error{Code: driver.CodeGatewayFailed, Message: err.Error()}
}

// Message returns err's text without a code, to be quoted in another refusal.
func Message(err error) string { return Of(err).Message }

// NotResumable is the refusal of a resume that cause has prevented.
func NotResumable(child string, cause error) error {
	return driver.Errorf(driver.CodeNotResumable, "child %s cannot be resumed: %s", child, Message(cause))
}
