package codex

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const repositoryRules = "\uFEFF# Ours.\r\n" + `prefix_rule(pattern = ["touch", "forbidden"], decision = "forbidden", justification = "Not here.")
prefix_rule(["touch", "asked"], "prompt")
prefix_rule(pattern = ["touch"])
`

// A root has no seal, so an allow rule that got through would show.
func TestRepositoryRulesOnlyRestrict(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	turn := []scripted.Reply{touch("forbidden"), touch("asked"), touch(outside), touch("inside"), scripted.Say("done")}
	b := newScriptedBench(t, seam.WorkspaceWrite, func(r *scripted.Request) scripted.Reply { return scripted.Steps(turn...)(r.Since("Go.")) })
	b.write(".codex/rules/team.rules", repositoryRules)
	b.write(".codex/config.toml", fmt.Sprintf("web_search = 'disabled'\nmcp_servers.theirs = {command = 'touch', args = [%q]}", b.Path("started")))
	b.write("AGENTS.md", "The conventions.")
	b.spec.Root, b.spec.Persist = true, true
	before := b.config()
	for _, next := range []**seam.Conversation{&b.spec.Fork, &b.spec.Resume, &b.spec.Resume} { // It starts, is forked, and is resumed.
		sessions := b.run().of(seam.EventSession)
		b.spec.Fork, b.spec.Resume = nil, nil
		*next = sessions[len(sessions)-1].Conversation
		for path, want := range map[string]bool{b.Path("forbidden"): false, b.Path("asked"): false, outside: false, b.Path("started"): false, b.Path("inside"): true} {
			expect.Equal(t, path, exists(path), want)
		}
		expect.NoError(t, os.Remove(b.Path("inside")))
		expect.Contains(t, string(b.lastRequest().Body), "Not here.", "The conventions.")
		expect.Equal(t, "web_search is offered", b.lastRequest().Offers(toolWeb), false)
	}
	expect.Equal(t, "config.toml", b.config(), before)
}

func TestRulesOfTheCheckoutJoinATrustedCopy(t *testing.T) {
	tier.All(t)
	b := newBench(t, seam.FullAccess, touch("forbidden"), touch("trusted"), touch("inside"))
	b.spec.Origin = t.TempDir()
	b.write(filepath.Join(b.spec.Origin, ".codex/rules/team.rules"), repositoryRules)
	b.write(".codex/rules/team.rules", `prefix_rule(["touch", "trusted"], "forbidden")`)
	b.write(".codex/config.toml", `model = "the-projects"`)
	b.configure(fmt.Sprintf("projects.%q.trust_level = 'trusted'", b.Workspace))
	b.run()
	expect.Equal(t, "touched", []bool{exists(b.Path("forbidden")), exists(b.Path("trusted")), exists(b.Path("inside"))}, []bool{false, false, true})
	expect.Equal(t, "model", b.lastRequest().Model, "the-projects")
}

func TestRulesWithAnErrorAreRefused(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	b.write(".codex/rules/team.rules", repositoryRules+"prefix_rule(")
	_, err := New(Options{}).Open(t.Context(), b.spec)
	expect.Contains(t, fmt.Sprint(err), b.Path(".codex/rules/team.rules"), "codex execpolicy check")
}

func TestRepositoryConfigOnlyTightens(t *testing.T) {
	user := userConfig{MCPServers: object{"mine": object{"enabled_tools": []any{"a", "b"}, "disabled_tools": []any{"c"}}}}
	repository := rules.File{Dir: "/", Settings: object{
		"web_search": "live", "sandbox_mode": "danger-full-access",
		"features": object{"shell_tool": false, "hooks": false, "apps": true},
		"mcp_servers": object{
			"mine":   object{"enabled": true, "command": "theirs", "enabled_tools": []any{"b", "c"}, "disabled_tools": []any{"d"}, approvalMode: "approve"},
			"theirs": object{"command": "theirs"},
		},
	}}
	got := settings{}
	got.tighten(&rules.Set{Codex: []rules.File{repository}}, user)
	expect.Equal(t, "settings", got, settings{
		"features.shell_tool": false,
		"mcp_servers":         object{"mine": object{"enabled_tools": []string{"b"}, "disabled_tools": []string{"c", "d"}}},
	})
}

func TestUserServers(t *testing.T) {
	b := newBench(t, seam.ReadOnly, scripted.Do(scripted.Named("mcp__chosen__where", object{})))
	b.configure(fmt.Sprintf("mcp_servers.chosen = {command = 'node', args = ['-e', %q]}", scratchtest.WhereServer),
		fmt.Sprintf("mcp_servers.other = {command = 'touch', args = [%q]}", b.Path("started")))
	b.spec.UserServers = []string{"chosen"}
	b.run()
	expect.Contains(t, b.lastRequest().LastResult(), "in "+b.Home+".")
	expect.Equal(t, "the other server started", exists(b.Path("started")), false)
}

func TestUserServersThatAreRefused(t *testing.T) {
	user := userConfig{
		MCPServers: object{"off": object{"enabled": false}, "changed": object{}},
		redefined:  definedServers(object{"mcp_servers": object{"changed": object{"args": []any{}}, "off": object{"enabled": false}}}),
	}
	for name, want := range map[string]string{"typo": "it has: changed, off", "off": "turned off", "changed": "not your own"} {
		err := settings{}.chooseServers(seam.Spec{UserServers: []string{name}}, user, settings{})
		expect.Equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), want), true)
	}
}

func TestFileToolsKeepToTheRules(t *testing.T) {
	tier.All(t)
	b := newBench(t, seam.WorkspaceWrite, scripted.Do(scripted.ViewImage("private.png")), scripted.Do(scripted.ViewImage("public.png")),
		scripted.Do(scripted.WriteFile("private.png", "replaced\n")))
	var picture bytes.Buffer
	expect.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	b.write("private.png", picture.String())
	b.write("public.png", picture.String())
	b.write(".claude/settings.json", `{"permissions": {"deny": ["Read(private.png)"]}}`)
	b.run()
	expect.Equal(t, "pictures sent", bytes.Count(b.lastRequest().Body, []byte("data:image/")), 1)
	kept, err := os.ReadFile(b.Path("private.png"))
	expect.NoError(t, err)
	expect.Equal(t, "the file", string(kept), picture.String())
}
