// Package runtimes installs the pinned versions of the agent runtimes from npm.
//
// Each pin is a package.json and its lockfile under pins/. The packages
// themselves are never embedded: the Claude Agent SDK's licence forbids it.
package runtimes

import (
	"path/filepath"
	"runtime"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// RootVariable names the variable that overrides where runtimes are installed.
const RootVariable = "DSH_GATEWAY_RUNTIMES"

// A Runtime is an npm package at the version that the gateway is tested with.
type Runtime struct {
	Name    string
	Version string
	// Package is its name on npm.
	Package string

	// binary matches the program, below node_modules. npm installs only the
	// platform package that suits the machine.
	binary string
	// oldestNode is the first major and minor version of Node.js that runs it.
	oldestNode []int
}

// The pinned runtimes.
var (
	Codex = Runtime{
		Name: "codex", Version: "0.177.3", Package: "@openai/codex",
		binary: "@openai/codex-" + runtime.GOOS + "-*/vendor/*/bin/codex",
	}
	ClaudeSDK = Runtime{
		Name: "claude-code", Version: "0.3.358", Package: "@anthropic-ai/claude-agent-sdk",
		binary: "@anthropic-ai/claude-agent-sdk-" + runtime.GOOS + "-*/claude",
	}
	// The program of Dsh is a script, for the Node.js that Dsh.Node returns.
	Dsh = Runtime{
		Name: "dsh", Version: "0.1.0-rc.8", Package: "@deepseek-ai/dsh",
		binary: "@deepseek-ai/dsh/lib/bin.js", oldestNode: []int{22, 19},
	}
	All = []Runtime{Codex, ClaudeSDK, Dsh}
)

// Root returns the directory that holds the runtimes. An empty gatewayHome means
// the default one. Root is empty if env names no home at all.
func Root(env []string, gatewayHome string) string {
	if root := environ.Get(env, RootVariable); root != "" {
		root, _ = environ.Abs(env, root)
		return root
	}
	if gatewayHome == "" {
		var err error
		if gatewayHome, err = environ.Home(env); err != nil {
			return ""
		}
	}
	return filepath.Join(gatewayHome, "runtimes")
}

// Dir returns the directory that holds this version's node_modules.
func (r Runtime) Dir(root string) string { return filepath.Join(root, r.Name+"-"+r.Version) }

// Installed reports whether the runtime is complete under root.
func (r Runtime) Installed(root string) bool { return r.Executable(root) != "" }

// Executable returns the path of the program, or "" if it is not installed.
func (r Runtime) Executable(root string) string {
	// An empty root would mean the working directory, where a repository could plant one.
	if root == "" {
		return ""
	}
	return r.binaryIn(r.Dir(root))
}

func (r Runtime) binaryIn(dir string) string {
	matches := paths.Glob(filepath.Join(dir, "node_modules"), r.binary)
	if len(matches) == 0 {
		return ""
	}
	return matches[0]
}
