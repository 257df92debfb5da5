package codex

import (
	"fmt"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestKeyOfTheMachinesModelProviderArrives(t *testing.T) {
	for _, file := range []string{"config.toml", managedFile, requirementsFile} {
		t.Run(file, func(t *testing.T) {
			b := newBench(t, seam.FullAccess)
			dir := b.administer(file, fmt.Sprintf("[model_providers.firm]\nname = 'Firm'\nbase_url = '%s/v1'\nenv_key = 'FIRM_KEY'", b.Model.URL))
			usual := systemDir
			systemDir = dir
			t.Cleanup(func() { systemDir = usual })
			b.spec.ModelProvider = "firm"
			b.spec.Env = environ.Policy{Own: New(Options{}).Describe(b.Env).Credentials}.Apply(append(b.spec.Env, "FIRM_KEY=made-up-key"))
			b.run()
			expect.Equal(t, "authorization", b.lastRequest().Header.Get("Authorization"), "Bearer made-up-key")
		})
	}
}
