package runtimes

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// NodeVariable names the variable that picks a Node.js other than the one on PATH.
const NodeVariable = "DSH_GATEWAY_NODE"

const versionLimit = 30 * time.Second

// Node returns the path of the Node.js that env names, or else has on its PATH.
// It starts no process.
func Node(env []string) (string, error) {
	named := environ.Get(env, NodeVariable)
	if named == "" {
		path, err := environ.LookPath(env, "node")
		if err != nil {
			return "", fmt.Errorf("node is not on PATH; install Node.js (https://nodejs.org), or set %s to its path", NodeVariable)
		}
		return path, nil
	}
	path, err := environ.LookPath(env, environ.ExpandTilde(env, named))
	if err != nil {
		return "", fmt.Errorf("%s names no program (%w); set it to the path of node, or unset it", NodeVariable, err)
	}
	return environ.Abs(env, path)
}

// Node is like the function Node, and refuses one that is too old for r. To know
// that, it may run node --version.
func (r Runtime) Node(ctx context.Context, env []string) (string, error) {
	path, err := Node(env)
	if err != nil || r.oldestNode == nil {
		return path, err
	}
	needs := fmt.Sprintf("%s needs Node.js %d.%d or later", r.Name, r.oldestNode[0], r.oldestNode[1])
	remedy := "install a newer one (https://nodejs.org), and put it first on PATH or set " + NodeVariable + " to its path"

	ctx, cancel := context.WithTimeout(ctx, versionLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env, cmd.WaitDelay = append([]string{}, env...), time.Second // A nil Env would be this process's.
	output, err := cmd.Output()
	var major, minor int
	if err == nil {
		_, err = fmt.Sscanf(string(output), "v%d.%d", &major, &minor)
	}
	if err != nil {
		return "", fmt.Errorf("%s, and %s does not tell its version (%w); %s", needs, path, err, remedy)
	}
	if slices.Compare([]int{major, minor}, r.oldestNode) < 0 {
		return "", fmt.Errorf("%s, and %s is %d.%d; %s", needs, path, major, minor, remedy)
	}
	return path, nil
}
