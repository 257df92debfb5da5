package driver

import (
	"errors"
	"fmt"
)

// A Code says why the seam refused a call.
type Code string

// The reasons for a refusal.
const (
	CodeNoProvider            Code = "NO_PROVIDER"
	CodeDuplicateProvider     Code = "DUPLICATE_PROVIDER"
	CodeUnsupportedCapability Code = "UNSUPPORTED_CAPABILITY"
	CodeUnsupportedSchema     Code = "UNSUPPORTED_SCHEMA"
	CodeDepthExceeded         Code = "DEPTH_EXCEEDED"
	CodeActivationLimit       Code = "ACTIVATION_LIMIT_REACHED"
	CodeBudgetExceeded        Code = "BUDGET_EXCEEDED"
	CodeConflict              Code = "CONFLICT"
	CodeUnauthorized          Code = "UNAUTHORIZED"
	CodeNotFound              Code = "NOT_FOUND"
	CodeNotResumable          Code = "NOT_RESUMABLE"
	CodeInvalidRequest        Code = "INVALID_REQUEST"
	CodeStartFailed           Code = "START_FAILED"
	// CodeGatewayFailed is how doors report an error that is no refusal, such as
	// a full disk.
	CodeGatewayFailed Code = "GATEWAY_FAILED"
)

// An Error is a refusal: the call had no effect. Its message names the cause
// and the remedy.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// CodeOf returns the code of the *Error in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// Errorf returns an *Error with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
