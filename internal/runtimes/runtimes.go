// Package runtimes installs the pinned versions of the agent runtimes from npm.
//
// Each pin is a package.json and its lockfile under pins/. The packages
// themselves are never embedded: the Claude Agent SDK's licence forbids it.
package runtimes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/dsh-gateway/dsh-gateway/internal/environ"
)

// RootVariable names the variable that overrides where runtimes are installed.
const RootVariable = "DSH_GATEWAY_RUNTIMES"

// A Runtime is an npm package at the version that the gateway is tested with.
type Runtime struct {
	Name    string
	Version string
	// Package is its name on npm.
	Package string

	// binary matches the native program, below node_modules. npm installs only
	// the platform package that suits the machine.
	binary string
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
	All = []Runtime{Codex, ClaudeSDK}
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

// Executable returns the path of the native program, or "" if it is not installed.
func (r Runtime) Executable(root string) string {
	// An empty root would mean the working directory, where a repository could plant one.
	if root == "" {
		return ""
	}
	return r.binaryIn(r.Dir(root))
}

func (r Runtime) binaryIn(dir string) string {
	modules := filepath.Join(dir, "node_modules")
	matches, _ := fs.Glob(os.DirFS(modules), r.binary) // The pattern is well formed.
	if len(matches) == 0 {
		return ""
	}
	return filepath.Join(modules, matches[0])
}

// Node returns the path of Node.js on env's PATH.
func Node(env []string) (string, error) {
	path, err := environ.LookPath(env, "node")
	if err != nil {
		return "", errors.New("node is not on PATH; install Node.js 20 or later (https://nodejs.org)")
	}
	return path, nil
}
