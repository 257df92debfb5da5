package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// settlePatience bounds the command of onSettle.
const settlePatience = 30 * time.Second

// onSettle returns nil if there is no command. A failure changes nothing for the child.
func (g *Gateway) onSettle(argv []string) func(seam.Result) {
	if len(argv) == 0 {
		return nil
	}
	return func(result seam.Result) {
		if err := g.runOnSettle(argv, result); err != nil {
			_, _ = fmt.Fprintf(g.progress, "onSettle failed for %s: %v\n", result.ID, err)
		}
	}
}

// runOnSettle is not sandboxed, so it keeps out of the project, where a child can write.
// What a model has written reaches the command only on its standard input.
func (g *Gateway) runOnSettle(argv []string, result seam.Result) error {
	path, _ := environ.OutsidePath(g.env)
	env := environ.Policy{Pass: []string{"*"}, Set: map[string]string{
		"PATH": path, "PWD": g.home, "DSH_GATEWAY_HOME": g.home, "DSH_GATEWAY_ID": result.ID, "DSH_GATEWAY_STOP_REASON": string(result.StopReason),
	}}.Apply(g.env)
	program, err := environ.LookPath(env, argv[0])
	if err != nil {
		return err
	}
	input, err := json.Marshal(result)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), settlePatience, fmt.Errorf("it ran for more than %v", settlePatience))
	defer cancel()
	command := proc.Command{Argv: append([]string{program}, argv[1:]...), Dir: g.home, Env: env}
	status, err := proc.Run(ctx, command, proc.Streams{Stdin: bytes.NewReader(append(input, '\n'))})
	if err == nil && status != 0 {
		err = fmt.Errorf("%s exited with status %d", argv[0], status)
	}
	return err
}
