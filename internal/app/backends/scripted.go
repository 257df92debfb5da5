package backends

import (
	"maps"
	"net/http"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/inprocess"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
)

// Scripted returns an in-process row for the conformance suite. Its two endpoints
// have no address but the one that a scratch world gives them.
func Scripted(row config.Provider) config.Provider {
	own := inprocess.Endpoints{}.All()[inprocess.DeepSeek]
	own.BaseURL = ""
	other := own
	other.Header = http.Header{scratch.ProviderHeader: {scratch.OtherCodexProvider}}
	row.BaseURL, row.ModelProvider = "", ""
	row.Endpoints = inprocess.Endpoints{Configured: map[string]inprocess.Endpoint{inprocess.DeepSeek: own, scratch.OtherCodexProvider: other}}
	row.AutoReview = false // The script of every other check would have to play the reviewer.

	env := map[string]string{own.KeyVariable: scratch.DeepSeekKey}
	maps.Copy(env, row.Env)
	row.Env = env
	return row
}
