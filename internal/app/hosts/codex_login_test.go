package hosts

import (
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestSettingsOfCodexsLoginAreForwarded(t *testing.T) {
	for _, name := range []string{"AZURE_TENANT_ID", "CODEX_CA_CERTIFICATE", "DBUS_SESSION_BUS_ADDRESS"} {
		env := []string{"HOME=" + t.TempDir(), name + "=made-up"}
		logins := codex.New(codex.Options{}).Describe(env).Credentials
		expect.Equal(t, name+" is forwarded", slices.Contains(Setup{Env: env, Logins: logins}.forwarded(), any(name)), true)
		expect.Equal(t, "kept from commands", len(environ.Policy{Own: logins}.Logins(env)), 0)
	}
}
