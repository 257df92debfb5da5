package sdkrpc

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// modelRows are the rows of dsh's bundle that the user's own patch file may
// change. The rest of that file could add tools or lift the sandbox.
var modelRows = []string{"agent-default-model", "credentials", "llm-deepseek", "llm-pi-ai", "settings"}

// The rows of dsh's base bundle that are turned off, by reason.
var (
	unusedRows = []string{
		// They serve dsh's own interface, or cost a model request.
		"hmr", "typert", "typert-loader", "typert-gateway", "session-title-llm", "plan-mode",
		"session-telemetry-otel", "command-feedback",
		// They would start turns that nobody is watching.
		"goal", "goal-round-driver", "command-goal", "tool-goal",
		"tool-subagent-control", "tool-subagent-list-agents", "tool-subagent-report",
		// The gateway sets the permission and enforces it.
		"permission", "bash-sandbox", "fs-sandbox",
		// It both reads and writes, so no filter group fits it, and other tools do its work.
		"tool-str-replace-editor",
	}
	rootOnlyRows = []string{"tool-subagent", "tool-subagent-fork", "tool-skill", "skill-filesystem"}
	// A workflow is a script that runs inside dsh, beyond the sandbox.
	workflowRows = []string{"workflow-worker-thread", "tool-workflow", "tool-ralph"}
)

// bundlePatches fits dsh's base bundle to a session. A config replaces the row's own.
func bundlePatches(spec driver.Spec) []object {
	inserted := []object{{"id": "fs-local", "name": "@deepseek-ai/dsh-fs-local"}}
	for _, server := range spec.MCPServers {
		inserted = append(inserted, mcpRow(server, spec.Workspace))
	}
	patches := []object{
		{"insert": inserted},
		{"id": "sandbox-policy", "config": object{"mode": spec.Permission}},
		{"id": "approval", "config": object{"policy": "ask"}},
		// In the background, a job or a sub-agent would wake the agent between turns.
		{"id": "tool-jobs", "config": object{"completionDelivery": "quiet"}},
		{"id": "tool-subagent", "config": object{"provider": "spawn", "toolName": spawnToolName(spec), "enableRunInBackground": false}},
		{"id": "tool-subagent-fork", "config": object{"provider": "fork", "toolName": "subagent_fork", "enableRunInBackground": false}},
	}
	if !spec.Persist {
		patches = append(patches,
			object{"id": "session-persistence-jsonl", "config": object{"root": filepath.Join(spec.Scratch, "sessions")}},
			object{"id": "attachment-local", "config": object{"dshHome": spec.Scratch}})
	}
	for _, id := range disabledRows(spec) {
		patches = append(patches, object{"id": id, "disabled": true})
	}
	return patches
}

func disabledRows(spec driver.Spec) []string {
	rows := slices.Clone(unusedRows)
	if !spec.Root {
		rows = append(rows, rootOnlyRows...)
	}
	if !spec.Root || spec.Permission != driver.FullAccess || !spec.Filter.IsZero() {
		rows = append(rows, workflowRows...)
	} else if hasGatewayTool(spec, "workflow") { // It takes the same scripts.
		rows = append(rows, "tool-workflow")
	}
	if spec.NoInstructionFiles {
		rows = append(rows, "agent-instructions")
	}
	return rows
}

func hasGatewayTool(spec driver.Spec, name string) bool {
	return slices.ContainsFunc(spec.Tools, func(tool driver.Tool) bool { return tool.Name == name })
}

// spawnToolName gives way to a tool of the gateway that has dsh's usual name.
func spawnToolName(spec driver.Spec) string {
	if hasGatewayTool(spec, toolSpawn) {
		return "subagent_spawn"
	}
	return toolSpawn
}

// mcpCallLimit replaces dsh's one minute. The seam has deadlines of its own.
const mcpCallLimit = 24 * time.Hour

func mcpRow(server driver.MCPServer, workspace string) object {
	name := mcpName(server.Name)
	config := object{"serverName": name, "toolCallTimeoutMs": mcpCallLimit.Milliseconds()}
	if len(server.Command) == 0 {
		maps.Copy(config, object{"transport": "streamable-http", "url": server.URL, "headers": server.Headers})
	} else {
		maps.Copy(config, object{"transport": "stdio", "command": server.Command[0], "args": server.Command[1:], "env": server.Env, "cwd": workspace})
	}
	return object{"id": "mcp-" + name, "name": "@deepseek-ai/dsh-mcp-client", "config": config}
}

var notInMCPName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// mcpName returns a name that dsh takes, and keeps different names apart.
func mcpName(name string) string {
	const longest = 32
	clean := notInMCPName.ReplaceAllString(name, "_")
	if clean == name && name != "" && len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.25s_%x", clean, sum[:3])
}
