package bridge_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/released"
)

func TestReleasedTools(t *testing.T) {
	r := newRig(t)
	var lines []string
	for _, options := range []bridge.MCPOptions{{}, provider("codex"), {Compat: "codex"}} {
		listed, err := r.connect(options).ListTools(r.ctx, nil)
		r.must(err)
		for _, tool := range listed.Tools {
			if tool.Name == "subagent_able" || tool.Name == "subagent_plain" { // These are the rig's.
				continue
			}
			var schema struct {
				Properties map[string]struct{ Type any }
				Required   []string
			}
			text, err := json.Marshal(tool.InputSchema)
			r.must(err)
			r.must(json.Unmarshal(text, &schema))
			// On one line, since one more required argument is a break.
			lines = append(lines, fmt.Sprintf("%s requires %v", tool.Name, slices.Sorted(slices.Values(schema.Required))))
			for name, property := range schema.Properties {
				lines = append(lines, fmt.Sprintf("%s takes %s %v", tool.Name, name, property.Type))
			}
		}
	}
	released.Hold(t, "tools.txt", lines)
}
