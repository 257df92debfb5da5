package codex

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/acptest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/drift"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

// A protocol is the schema that the pinned Codex generates.
type protocol struct{ drift.Shape }

// unlistedMethod is served, but left out of the schema.
const unlistedMethod = "getAuthStatus"

var generated struct {
	sync.Mutex
	*protocol
}

func pinnedProtocol(t *testing.T) *protocol {
	t.Helper()
	generated.Lock()
	defer generated.Unlock()
	if generated.protocol == nil {
		world := scratchtest.New(t, nil)
		if output, err := world.Command(t.Context(), "codex", "app-server", "generate-json-schema", "--experimental", "--out", ".").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		generated.protocol = &protocol{drift.ReadSchema(t, filepath.Join(world.Workspace, "codex_app_server_protocol.schemas.json"))}
	}
	return generated.protocol
}

func (p *protocol) messages(kind string, methods ...string) drift.Shape {
	return p.Ref("#/definitions/"+kind).Where("method", methods...)
}

// result goes by the name of the parameters' type, as nothing else links the two.
func (p *protocol) result(kind, method string) drift.Shape {
	if method == "configRequirements/read" { // It has no parameters.
		return p.Ref("#/definitions/v2/ConfigRequirementsReadResponse")
	}
	params := strings.Join(p.messages(kind, method).Refs("params"), "")
	return p.Ref(strings.Replace(params, "Params", "Response", 1))
}

func TestWhatIsReadIsInTheSchema(t *testing.T) {
	p, source := pinnedProtocol(t), drift.ReadSource(t)
	notified, requested := source.Values("method", "notified", "translate", "fromAgent"), source.Values("method", "requested")
	notifications, requests := p.messages("ServerNotification", notified...), p.messages("ServerRequest", requested...)
	drift.Check(t, "notifications", notifications, drift.As("method", notified))
	drift.Check(t, "notifications", notifications.Field("params"), source.Type("notification"))
	drift.Check(t, "requests", requests, drift.As("method", requested))
	drift.Check(t, "requests", requests.Field("params"), source.Type("request"))
	drift.Check(t, "statuses", notifications.Field("params"), drift.As("turn.status", source.FieldValues("turn", "status")))
	drift.Check(t, "errors", p.Ref("#/definitions/v2/CodexErrorInfo"), drift.As("", source.Values("name", "outcome")))

	// The schema lists only some keys of config.toml.
	undeclared := map[string][]drift.Use{"config/read": {
		"Config.features", "Config.mcp_servers", "Config.model_providers", "Config.openai_base_url",
		"Config.project_doc_fallback_filenames", "Config.shell_environment_policy",
		"Config.cli_auth_credentials_store",
	}}
	for method, read := range source.Calls() {
		if method == unlistedMethod {
			continue
		}
		drift.Check(t, "calls", p.messages("ClientRequest", method), []drift.Use{"method=" + method})
		if len(read) > 0 {
			drift.Check(t, method, p.result("ClientRequest", method), read, undeclared[method]...)
		}
	}
}

// checkSent fails t if the adapter writes to stream what the schema does not declare.
func (p *protocol) checkSent(t *testing.T, stream io.ReadWriteCloser) io.ReadWriteCloser {
	type frame struct {
		Method     string
		ID, Result json.RawMessage
		Params     json.RawMessage
	}
	var asked sync.Map
	received := func(line []byte) {
		if f := (frame{}); json.Unmarshal(line, &f) == nil && f.Method != "" {
			asked.Store(string(f.ID), f.Method)
		}
	}
	sent := func(line []byte) {
		var f frame
		_ = json.Unmarshal(line, &f) // The connection has just encoded it.
		var missing []drift.Use
		if method, ok := asked.Load(string(f.ID)); f.Method == "" && ok {
			missing = p.result("ServerRequest", method.(string)).Missing(drift.InJSON(f.Result))
		} else if f.ID != nil && f.Method != unlistedMethod {
			missing = p.messages("ClientRequest", f.Method).Field("params").Missing(drift.InJSON(f.Params))
		}
		if len(missing) > 0 {
			t.Errorf("the pinned Codex does not declare %q in %.200s", missing, line)
		}
	}
	return struct {
		io.Reader
		io.Writer
		io.Closer
	}{io.TeeReader(stream, acptest.EachLine(received)), io.MultiWriter(acptest.EachLine(sent), stream), stream}
}
