package door

import (
	"cmp"
	"context"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const loginMethodID = "login"

// loginMethod only says what to do. A login stays with its runtime, and never passes through the door.
func loginMethod(provider string, description seam.Description) protocol.AuthMethod {
	how := cmp.Or(description.Login, "Log in with the agent's own program, or set the variable that holds its key.")
	return protocol.AuthMethod{ID: loginMethodID, Name: "Log in to " + provider, Description: how + " A variable goes into this agent's env in the editor's settings."}
}

// authenticate looks whether the person has done it.
func (d *door) authenticate(ctx context.Context, request protocol.AuthenticateRequest) (protocol.Empty, error) {
	if request.MethodID != loginMethodID {
		return protocol.Empty{}, invalid("there is no method %.80q to log in; use %q", request.MethodID, loginMethodID)
	}
	checkup, err := d.service.Checkup(ctx, d.defaults.Provider)
	if err == nil && checkup.NoLogin != "" {
		err = failedTurn(seam.Outcome{Failure: seam.FailureAuth, Diagnostic: checkup.NoLogin})
	}
	return protocol.Empty{}, err
}
