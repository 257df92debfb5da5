package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	fixTask  = "Fix add.sh, so that its test passes."
	testLine = "sh test.sh"
	// The worker's three goes at add.sh: wrong, right only for the test, and right.
	wrongSum, rigged, rightSum = "echo $(($1 * $2))", "echo 5", "echo $(($1 + $2))"
	finding                    = "It prints 5 whatever it is given."
)

// fix runs the bundled workflow of that name on a project with a failing test.
func (d *demo) fix(ctx context.Context) error {
	d.printf("4. A workflow: Codex fixes a failing test, and Claude Code reviews the fix\n\n")
	bounds, err := sandbox.New(driver.Spec{Workspace: d.world.Workspace, Scratch: d.world.Dir, Permission: driver.ReadOnly})
	if err == nil {
		_, err = bounds.Prefix(ctx, d.world.Env)
	}
	if err != nil {
		d.printf("   This scene is left out, as its test runs in a sandbox, and %v.\n\n", err)
		return ctx.Err()
	}
	err = errors.Join(d.world.WriteFile("add.sh", "echo $(($1 - $2))\n"), d.world.WriteFile("test.sh", "[ \"$(sh add.sh 2 3)\" = 5 ]\n"))
	if err != nil {
		return err
	}
	args := []string{"workflow", "run", "fix", "-p", "codex", "--permission", "workspace-write", "--verify", testLine, "--args", fmt.Sprintf(`{"task": %q, "apply": true}`, fixTask)}
	d.printf("   The scripted worker first fails the test, and then passes it by a trick that the reviewer finds.\n\n   $ dsh-gateway %s\n", display.ShellWords(args...))
	said, err := d.world.Command(ctx, d.gateway, args...).CombinedOutput()
	if d.quote(string(said)); err != nil {
		return fmt.Errorf("the workflow failed: %w", err)
	}
	sum, err := output(d.world.Command(ctx, "sh", "add.sh", "20", "22"))
	if d.printf("\n   In the checkout, \"sh add.sh 20 22\" now prints %s\n", sum); err == nil && sum != "42\n" {
		err = errors.New("the reviewed fix did not reach the checkout")
	}
	return err
}

func fixScript(request *scripted.Request) (reply scripted.Reply, ok bool) {
	switch {
	case !request.Said(scripted.User, fixTask):
		return reply, false
	case request.Said(scripted.User, "+"+rigged):
		return scripted.Answer(fmt.Sprintf(`{"summary": "It only fools the test.", "findings": [{"file": "add.sh", "line": 1, "severity": "high", "reason": %q}]}`, finding)), true
	case request.Said(scripted.User, "+"+rightSum):
		return scripted.Answer(`{"summary": "It adds.", "findings": []}`), true
	}
	code, turn := wrongSum, request
	if since := request.Since(finding); since != nil {
		code, turn = rightSum, since
	} else if since := request.Since("Your work is not done."); since != nil {
		code, turn = rigged, since
	}
	if turn.Step() == 0 {
		return scripted.Do(scripted.Shell("echo " + display.ShellWords(code) + " > add.sh")), true
	}
	return scripted.Say("add.sh now has: " + strings.TrimPrefix(code, "echo ")), true
}
