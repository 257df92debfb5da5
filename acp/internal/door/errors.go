package door

import (
	"cmp"
	"errors"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func invalid(format string, args ...any) error {
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}

// codes are those of the refusals that a client can mend.
var codes = map[seam.Code]int64{
	seam.CodeInvalidRequest:        protocol.CodeInvalidParams,
	seam.CodeUnsupportedCapability: protocol.CodeInvalidParams,
	seam.CodeNotFound:              protocol.CodeNotFound,
}

// onWire gives any error its JSON-RPC form.
func onWire(err error) error {
	if _, done := errors.AsType[*wire.Error](err); done || err == nil {
		return err
	}
	refusal := fault.Of(err)
	return wireError(cmp.Or(codes[refusal.Code], protocol.CodeInternal), refusal.Message, protocol.ErrorData{Code: refusal.Code})
}

func failedTurn(outcome seam.Outcome) error {
	code := int64(protocol.CodeInternal)
	if outcome.Failure == seam.FailureAuth {
		code = protocol.CodeAuthRequired
	}
	return wireError(code, outcome.Diagnostic, protocol.ErrorData{Failure: outcome.Failure, RetryAt: outcome.RetryAt})
}

// wireError puts the message on one line, as clients show it.
func wireError(code int64, message string, data protocol.ErrorData) error {
	err := &wire.Error{Code: code, Message: strings.Join(strings.Fields(message), " ")}
	err.SetError(data)
	return err
}
