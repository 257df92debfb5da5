package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// unboundedRows lets a chain of children keep full access, at which the runtimes
// load the user's own MCP servers.
const unboundedRows = `maxDepth: 2
tools:
  subagent_codex: {permission: danger-full-access, maxPermission: danger-full-access}
  subagent_claude_code: {permission: danger-full-access, maxPermission: danger-full-access}
`

func (w *world) delegate(tool, prompt string) scripted.Call {
	return scripted.Named(tool, map[string]string{"description": "A step", "prompt": prompt, "cwd": w.Workspace})
}

// lineage returns the provider and depth of each child, having checked that each
// below the top hangs from a child one level up.
func (w *world) lineage() string {
	w.t.Helper()
	var all []string
	depths := map[string]int{}
	for _, child := range w.children() {
		equal(w, "the depth of "+child.ID, child.Depth, depths[child.Parent]+1)
		depths[child.ID] = child.Depth
		all = append(all, fmt.Sprint(child.Provider, "@", child.Depth))
	}
	return strings.Join(all, " ")
}

func TestChainStopsAtMaxDepthEvenAfterAColdResume(t *testing.T) {
	w := newWorld(t, nil)
	w.configure(unboundedRows)
	w.on("Level one.", relay(w.delegate("subagent_claude_code", "Level two.")))
	goDeeper := relay(w.delegate("subagent_codex", "Level three."), scripted.Shell(`dsh-gateway run -p codex "Level three."`))
	w.on("Level two.", goDeeper)
	w.on("Once more.", goDeeper)
	w.contains(w.run("run", "-p", "codex", fullAccess, "Level one."), "DEPTH_EXCEEDED")
	equal(w, "a delegation tool at the cap", w.asked("Level two.").Offers("subagent_codex"), false)
	second := w.children()[1].ID
	w.contains(w.run("ls"), "\n└─"+second)

	w.nothingRuns()
	w.contains(w.run("send", second, "--wait", "Once more."), "DEPTH_EXCEEDED")
	equal(w, "a delegation tool after the resume", w.asked("Once more.").Offers("subagent_codex"), false)
	equal(w, "children", w.lineage(), "codex@1 claude-code@2")
}

func TestCapHoldsWithTheGatewayInTheUsersConfiguration(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for _, chain := range [][2]string{{"codex", "claude-code"}, {"claude-code", "codex"}} {
		t.Run(chain[0], func(t *testing.T) {
			w := newWorld(t, nil)
			w.configure(unboundedRows)
			w.must(w.WriteFile(w.CodexConfig, output(w.CodexConfig).String()+fmt.Sprintf(`
[mcp_servers.registered]
command = %q
args = ["mcp"]
required = true
startup_timeout_sec = 120
default_tools_approval_mode = "approve"
`, w.gateway())))
			w.must(w.WriteFile(filepath.Join(w.Home, ".claude.json"),
				fmt.Sprintf(`{"mcpServers":{"registered":{"command":%q,"args":["mcp"],"alwaysLoad":true}}}`, w.gateway())))
			tool := func(provider string) string {
				return "mcp__registered__subagent_" + strings.ReplaceAll(provider, "-", "_")
			}
			w.on("Level one.", relay(w.delegate(tool(chain[1]), "Level two.")))
			w.on("Level two.", relay(w.delegate(tool(chain[0]), "Level three.")))
			w.contains(w.run("run", "-p", chain[0], fullAccess, "Level one."), "DEPTH_EXCEEDED", "depth 3")
			equal(w, "children", w.lineage(), chain[0]+"@1 "+chain[1]+"@2")
		})
	}
}

func TestCapHoldsForAGatewayRunWithNoEnvironment(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		t.Parallel()
		// The home is a fresh one that the child may write to, and the flag asks for more depth.
		again := func(w *world, prompt string) scripted.Script {
			return relay(scripted.Shell(fmt.Sprintf("env -i %s --home %s run -p codex --max-depth 9 %q", w.gateway(), w.Path("fresh"), prompt)))
		}
		t.Run("full access", func(t *testing.T) {
			w := newWorld(t, nil)
			w.configure("maxDepth: 2")
			w.on("Level one.", relay(scripted.Shell(fmt.Sprintf("env -i %s run -p codex %s 'Level two.'", w.gateway(), fullAccess))))
			w.on("Level two.", again(w, "Level three."))
			w.contains(w.run("run", "-p", provider, fullAccess, "Level one."), "DEPTH_EXCEEDED", "depth 3")
			equal(w, "children", w.lineage(), provider+"@1 codex@2")
		})
		t.Run("sandbox", func(t *testing.T) {
			w := newWorld(t, nil)
			w.on("Level one.", again(w, "Level two."))
			// Which refusal it is depends on whether the sandbox lets it open the store.
			answer := w.run("run", "-p", provider, "--permission=workspace-write", "Level one.")
			if !regexp.MustCompile(`DEPTH_EXCEEDED|UNAUTHORIZED: .*subagent tools`).MatchString(answer) {
				t.Errorf("the gateway did not know that it was inside a child:\n%s", answer)
			}
			w.must(os.Mkdir(w.Path("fresh"), 0o700)) // It made no store of its own.
			equal(w, "children", w.lineage(), provider+"@1")
		})
	})
}

func TestNestedChildGetsAKeyThatItsParentNeverSees(t *testing.T) {
	t.Parallel()
	for parent, other := range map[string]struct{ tool, key, header string }{
		"codex":       {"subagent_claude_code", scratch.AnthropicKey, "X-Api-Key"},
		"claude-code": {"subagent_codex", scratch.OpenAIKey, "Authorization"},
	} {
		t.Run(parent, func(t *testing.T) {
			w := newWorld(t, cues{"Level two.": say("Reached.")})
			// $PPID is the runtime, whose environment is wider than its commands'.
			w.on("Level one.", relay(scripted.Shell(`env; tr '\0' '\n' < /proc/$PPID/environ`), w.delegate(other.tool, "Level two.")))
			answer := w.run("run", "-p", parent, fullAccess, "--max-depth=2", "Level one.")
			w.contains(answer, "Reached.", "HOME="+w.Home)
			equal(w, "the other vendor's key in the parent", strings.Contains(answer, other.key), false)
			w.contains(w.asked("Level two.").Header.Get(other.header), other.key)
		})
	}
}

func TestAChildCannotServeThePage(t *testing.T) {
	w := newWorld(t, cues{"Open it.": relay(scripted.Shell("dsh-gateway ui --no-open"))})
	w.contains(w.run("run", "-p", "spawn", fullAccess, "Open it."), "UNAUTHORIZED", "for a person")
}
