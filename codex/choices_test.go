package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func offeredModels(t *testing.T, session seam.Session) (ids []string) {
	t.Helper()
	choices, err := session.(seam.Chooser).Choices(t.Context())
	expect.NoError(t, err)
	for _, model := range choices.Models {
		ids = append(ids, model.ID)
	}
	return ids
}

func TestModelsAreThoseOfTheProviderInUse(t *testing.T) {
	b := newBench(t, seam.FullAccess)
	bundled, err := b.Command(t.Context(), "codex", "debug", "models", "--bundled").Output()
	var catalog struct{ Models []object }
	expect.NoError(t, err, json.Unmarshal(bundled, &catalog))
	catalog.Models[0]["slug"] = "firm-model"
	served, err := json.Marshal(object{"models": catalog.Models[:1]})
	expect.NoError(t, err)
	b.write(b.CodexConfig, strings.Replace(b.config(), "api_key_model_discovery = false", "api_key_model_discovery = true", 1)+fmt.Sprintf(
		"[model_providers.firm]\nname = 'Firm'\nenv_key = 'OPENAI_API_KEY'\nbase_url = %q\nmodel_catalog_url = %q\n",
		b.Model.URL+"/v1", answering(t, http.StatusOK, string(served))))
	b.spec.ModelProvider, b.spec.Model = "firm", "in-use"
	expect.Equal(t, "models", offeredModels(t, b.open()), []string{"firm-model", "in-use"})
}

// The real Codex has never been seen to need a second page.
func TestEveryPageOfModelsIsRead(t *testing.T) {
	pages := map[string]object{
		"":     {"data": []object{{"model": "first"}}, "nextCursor": "more"},
		"more": {"data": []object{{"model": "second"}}},
	}
	client, server := net.Pipe()
	wire.Connect(server, wire.Handler{Request: func(_ context.Context, _ string, params json.RawMessage) (any, error) {
		return pages[wire.Decode[struct{ Cursor string }](params).Cursor], nil
	}})
	s := &session{conn: wire.Connect(client, wire.Handler{})}
	t.Cleanup(func() { _ = s.Close() })
	expect.Equal(t, "models", offeredModels(t, s), []string{"first", "second"})
}
