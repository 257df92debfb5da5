package inprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/excerpt"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Shell says where commands run. The model sees the same tool either way.
type Shell string

// The shells.
const (
	ShellLocal   Shell = "local"
	ShellSandbox Shell = "sandbox"
)

// An executor is what comes before a command's own arguments. The local one is empty.
type executor []string

func newExecutor(ctx context.Context, shell Shell, bounds sandbox.Bounds, env []string) (executor, error) {
	switch unbounded := bounds.Level == driver.FullAccess; {
	case unbounded && shell != ShellSandbox:
		return nil, nil
	case shell == ShellLocal:
		return nil, driver.Errorf(driver.CodeUnsupportedCapability,
			"shell: local has no sandbox, so it cannot run commands at %s; set shell: sandbox, or deny the shell tools", bounds.Level)
	}
	prefix, err := bounds.Prefix(ctx, env)
	if err != nil {
		return nil, driver.Errorf(driver.CodeUnsupportedCapability, "commands cannot run at %s: %v, or else deny the shell tools", bounds.Level, err)
	}
	return prefix, nil
}

// argv puts a second shell above the command's. It keeps the output open until
// the command has ended, even one that redirects its own.
func (e executor) argv(command string) []string {
	return slices.Concat(e, []string{"/bin/sh", "-c", `bash -c "$1" </dev/null 2>&1; exit`, "sh", command})
}

const (
	toolBash = "bash"
	// commandLimit is below the silence deadline, which would end the whole turn.
	commandLimit = 10 * time.Minute
	// maxCommand is below what Linux takes in one argument, in bytes.
	maxCommand = 127 << 10

	bashParameters = `"command":{"type":"string"},"timeout_seconds":{"type":"integer","description":"The default is 600."}`
	bashPurpose    = "Run a bash command in the working directory, and get its output. Each call has a new shell with no input, and whatever it starts ends with it."
)

var bashTool = tool{
	name: toolBash, group: driver.GroupShell, acts: true, run: taking((*use).bash), description: bashPurpose,
	parameters: json.RawMessage(`{"type":"object","required":["command"],"properties":{` + bashParameters + `}}`),
}

// rootBashTool is for an agent that has a person to ask.
var rootBashTool = tool{
	name: toolBash, group: driver.GroupShell, acts: true, run: taking((*use).bash), description: bashPurpose,
	parameters: json.RawMessage(`{"type":"object","required":["command"],"properties":{` + bashParameters + `,
		"escalate":{"type":"string","description":"Only if the command needs more than your permission allows, such as the network: the reason, for the user to approve."}}}`),
}

type bashArguments struct {
	Command  string
	Timeout  int32 `json:"timeout_seconds"`
	Escalate string
}

func (u *use) bash(ctx context.Context, arguments bashArguments) (string, error) {
	if strings.TrimSpace(arguments.Command) == "" {
		return "", errors.New("give a command")
	}
	if len(arguments.Command) > maxCommand {
		return "", fmt.Errorf("the command is longer than %d KiB; put its text in a file with write", maxCommand>>10)
	}
	shell, bounded := u.shell, u.spec.Permission != driver.FullAccess
	if arguments.Escalate != "" && bounded && u.spec.Root {
		if !u.spec.Approve(ctx, u.approval(arguments.Command, "To run outside the sandbox: "+arguments.Escalate)) {
			return "", errors.New("denied: the command was not approved")
		}
		shell, bounded = nil, false
	}
	limit := cmp.Or(time.Duration(max(arguments.Timeout, 0))*time.Second, commandLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the command was stopped after %s", limit))
	defer cancel()
	output, err := u.execute(ctx, shell.argv(arguments.Command))
	if err != nil && bounded && strings.Contains(strings.ToLower(output), sandbox.Denial) {
		u.deny(arguments.Command, "The sandbox stopped a write.")
		err = fmt.Errorf("%w; the permission %s does not allow that write", err, u.spec.Permission)
	}
	return output, err
}

// execute returns when the program and all that it started are gone.
func (u *use) execute(ctx context.Context, argv []string) (string, error) {
	process, err := u.spec.Launch(argv)
	if err != nil {
		return "", err
	}
	end := func() { _ = process.Close() }
	defer end()
	defer context.AfterFunc(ctx, end)()
	output := excerpt.Writer{Limit: maxOutput}
	_, err = io.Copy(io.MultiWriter(&output, signOfLife(u.emit)), process)
	return output.String(), cmp.Or(context.Cause(ctx), err)
}

// A signOfLife holds off the silence deadline for as long as it is written to.
type signOfLife func(driver.Event)

func (emit signOfLife) Write(p []byte) (int, error) {
	emit(driver.Event{Type: driver.EventProgress})
	return len(p), nil
}
