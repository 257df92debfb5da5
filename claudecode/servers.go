package claudecode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxState bounds .claude.json, which also holds the history of every project.
const maxState = 256 << 20

// addUserServers gives the session the servers of the user's that spec names.
func (p *plan) addUserServers(spec driver.Spec) error {
	if len(spec.UserServers) == 0 {
		return nil
	}
	home := environ.Get(spec.Env, "HOME")
	path := filepath.Join(cmp.Or(environ.Get(spec.Env, "CLAUDE_CONFIG_DIR"), home), ".claude.json")
	known, err := readUserServers(path, rules.Locate(spec))
	if err != nil {
		return err
	}
	for _, name := range spec.UserServers {
		server := known[name]
		switch {
		case server == nil:
			return driver.Errorf(driver.CodeInvalidRequest, "%s has no MCP server %q (it has: %s); add it with `claude mcp add`, or leave it out",
				path, name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(known)), ", "), "none"))
		case name == gatewayServer || p.Options.MCPServers[name] != nil:
			return driver.Errorf(driver.CodeInvalidRequest, "the name of your MCP server %q is taken in this session; rename it in %s", name, path)
		}
		if command := append([]any{server["command"]}, rules.Settings(server).List("args")...); command[0] != nil && spec.Permission != driver.FullAccess {
			// Claude Code would compare its list with the command below.
			if has(rules.Settings(p.Options.Settings).List("deniedMcpServers"), object{"serverCommand": command}) {
				return driver.Errorf(driver.CodeInvalidRequest, "the settings' deniedMcpServers name the command of %q; leave that server out", name)
			}
			// In the workspace, npx or python -m would run what a child has put there.
			server["command"], server["args"] = "/bin/sh", append([]any{"-c", `cd "$0" && exec "$@"`, cmp.Or(home, "/")}, command...)
		}
		p.Options.MCPServers[name] = server
	}
	return nil
}

// readUserServers returns the servers that the user has added, for all projects or for this one.
func readUserServers(path string, place rules.Place) (map[string]object, error) {
	type scope struct{ MCPServers map[string]object }
	var state struct {
		scope
		Projects map[string]scope
	}
	data, err := textfile.ReadFile(path, maxState)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &state); err != nil {
		return nil, fmt.Errorf("reading your MCP servers from %s: %w", path, err)
	}
	servers := map[string]object{}
	maps.Copy(servers, state.MCPServers)
	for _, dir := range rules.Dirs(place.InOrigin(place.Workspace)) {
		maps.Copy(servers, state.Projects[dir].MCPServers)
	}
	return servers, nil
}
