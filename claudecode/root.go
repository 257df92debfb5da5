package claudecode

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const todoTool = "TodoWrite"

// rootTools are the built-in tools that only a person's own agent has.
var rootTools = []string{"Agent", "Skill", todoTool}

// rootVariables choose the to-do tool that states the whole list at each call.
var rootVariables = map[string]string{"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1", "CLAUDE_CODE_ENABLE_TASKS": "0"}

// userPlugin prefixes the names of the user's skills and agents in a bounded root.
const userPlugin = "user"

// addUserFiles gives a bounded root the user's skills and agents.
// Claude Code would load them itself only together with their allow rules and hooks.
func (p *plan) addUserFiles(spec driver.Spec) error {
	config := rules.ClaudeHome(spec.Env)
	plugin := filepath.Join(spec.Scratch, userPlugin)
	if err := os.MkdirAll(plugin, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"skills", "agents", "commands"} {
		if err := os.Symlink(filepath.Join(config, name), filepath.Join(plugin, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	p.Options.Plugins = []object{{"type": "local", "path": plugin}}
	return nil
}

var notInServerName = regexp.MustCompile(`[^\w-]`)

// mcpServers returns the servers that a person has asked for, as the SDK's option.
func mcpServers(wanted []driver.MCPServer) object {
	servers := object{}
	for _, server := range wanted {
		name := notInServerName.ReplaceAllString(server.Name, "_")
		for name == gatewayServer || servers[name] != nil {
			name += "-session"
		}
		entry := struct {
			Type    string            `json:"type"`
			Command string            `json:"command,omitempty"`
			Args    []string          `json:"args,omitempty"`
			Env     map[string]string `json:"env,omitempty"`
			URL     string            `json:"url,omitempty"`
			Headers map[string]string `json:"headers,omitempty"`
		}{Type: "http", Env: server.Env, URL: server.URL, Headers: server.Headers}
		if len(server.Command) > 0 {
			entry.Type, entry.Command, entry.Args = "stdio", server.Command[0], server.Command[1:]
		}
		servers[name] = entry
	}
	return servers
}

// todoList reads the input of a call of todoTool that Claude Code has accepted.
func todoList(input json.RawMessage) []driver.PlanStep {
	var list struct {
		Todos []struct{ Content, Status string }
	}
	_ = json.Unmarshal(input, &list) // Claude Code has checked it.
	steps := make([]driver.PlanStep, len(list.Todos))
	for i, todo := range list.Todos {
		steps[i] = driver.PlanStep{Text: todo.Content, Status: todo.Status}
	}
	return steps
}
