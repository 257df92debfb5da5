package bridge

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// controlTools are the names that no row may take.
var controlTools = []string{"wait_agent", "send_message", "interrupt_agent", "list_agents", "read_result", "read_changes", "apply_changes"}

type agentArgument struct {
	AgentID string `json:"agent_id"`
}

type sendArguments struct {
	agentArgument
	Message string `json:"message"`
	Wait    bool   `json:"wait,omitempty" jsonschema_description:"Also wait for its answer."`
}

const reportAdvice = `With agent_id "parent" it tells your parent something that cannot wait; your final answer reaches it anyway, so do not send that.`

func (b *toolbox) sendTool(hasParent bool) seam.Tool {
	tool := seam.Tool{Name: "send_message", Description: "Steer a running gateway agent, or give a finished one more work. It remembers all that it knew."}
	if hasParent {
		tool.Description += " " + reportAdvice
	}
	return define(b, tool, nil, send)
}

// reportTool is send_message for a child that can have no children.
func (b *toolbox) reportTool() seam.Tool {
	return define(b, seam.Tool{Name: "send_message", Description: "Send a short message. " + reportAdvice},
		func(schema *jsonschema.Schema) { schema.Properties.Delete("wait") }, send)
}

func send(ctx context.Context, c call, arguments sendArguments) (seam.ToolResult, error) {
	if arguments.Wait && arguments.AgentID == seam.Parent {
		return seam.ToolResult{}, policy.NoWaitForParent()
	}
	receipt, err := c.tell(ctx, arguments.AgentID, arguments.Message)
	switch {
	case err != nil:
		return seam.ToolResult{}, err
	case receipt.ID == seam.Parent:
		return receiptResult(receipt, "Sent to your %s."), nil
	}
	c.remember(receipt.ID)
	if arguments.Wait {
		return c.foreground(ctx, receipt)
	}
	return receiptResult(receipt, "Agent %s has the message. The gateway's wait_agent returns its answer."), nil
}

func (c call) tell(ctx context.Context, id, text string) (seam.Receipt, error) {
	return bounded(c, func(caller *seam.Caller) (seam.Receipt, error) {
		return caller.Send(ctx, id, seam.Message{Text: text}, seam.SendOptions{})
	})
}

func (b *toolbox) interruptTool() seam.Tool {
	tool := seam.Tool{Name: "interrupt_agent", Description: "End what a gateway agent is doing now. It keeps its memory."}
	return define(b, tool, nil, func(ctx context.Context, c call, arguments agentArgument) (seam.ToolResult, error) {
		if err := c.Interrupt(ctx, arguments.AgentID); err != nil {
			return seam.ToolResult{}, err
		}
		child, err := c.Get(arguments.AgentID)
		if child.State == seam.Settled && child.StopReason == seam.Aborted {
			c.wake.Ends(child.ID)
		}
		return seam.ToolResult{Text: fmt.Sprintf("Agent %s has no turn running now.", child.ID), Structured: child.Child}, err
	})
}

type listArguments struct {
	Scope seam.Scope `json:"scope,omitempty" jsonschema:"enum=children,enum=descendants"`
}

// maxListed keeps a listing within what a host shows whole.
const maxListed = 50

func (b *toolbox) listTool() seam.Tool {
	tool := seam.Tool{Name: "list_agents", ReadOnly: true,
		Description: "List the gateway's agents, also those of other conversations. It does not wait."}
	return define(b, tool, nil, func(_ context.Context, c call, arguments listArguments) (seam.ToolResult, error) {
		children, err := c.List(cmp.Or(arguments.Scope, seam.ScopeChildren))
		return listResult(children, c.conversation), err
	})
}

// listResult shows the latest children, and older ones that still need attention.
func listResult(children []seam.Child, conversation string) seam.ToolResult {
	shown, lines := []seam.Child{}, []string{}
	for i, child := range children {
		if i < len(children)-maxListed && child.State == seam.Settled && !child.Unread {
			continue
		}
		line := fmt.Sprintf("%s %q: %s, %s, depth %d, %s", child.ID, child.Label, child.Provider, child.Mode, child.Depth, display.State(child))
		if child.State == seam.Settled {
			line += " (" + string(child.StopReason) + ")"
		} else if child.Activity != "" {
			line += fmt.Sprintf(" %q", child.Activity)
		}
		if child.Unread {
			line += ", unread"
		}
		if child.HostConversation != "" && child.HostConversation != conversation {
			line += ", started in another conversation"
		}
		shown, lines = append(shown, child), append(lines, strings.TrimSpace(line+" "+child.Diagnostic))
	}
	omitted := len(children) - len(shown)
	if omitted > 0 {
		lines = append(lines, fmt.Sprintf("%d older agents, all settled and read, are left out.", omitted))
	}
	return seam.ToolResult{
		Text:       cmp.Or(strings.Join(lines, "\n"), "You have no agents."),
		Structured: map[string]any{"agents": shown, "omitted": omitted},
	}
}

type readArguments struct {
	agentArgument
	Offset int `json:"offset,omitempty"`
}

func (b *toolbox) readTool() seam.Tool {
	tool := seam.Tool{Name: "read_result", ReadOnly: true, Description: "Read an agent's latest answer again, or from a byte offset. It does not wait."}
	return define(b, tool, nil, func(ctx context.Context, c call, arguments readArguments) (seam.ToolResult, error) {
		child, err := c.Get(arguments.AgentID)
		if err != nil {
			return seam.ToolResult{}, err
		}
		// This takes the child's mail, so that its result counts as read.
		waited, err := c.Wait(ctx, []string{child.ID}, seam.WaitOptions{Timeout: time.Nanosecond})
		if arguments.Offset == 0 || err != nil {
			return singleResult(seam.Receipt{ID: child.ID}, c.withVerdicts(ctx, waited)), err
		}
		if child.Result != nil {
			*child.Result = c.withVerdict(ctx, *child.Result)
		}
		// A later page goes on with the last ended turn, even if another has begun.
		if child.Result == nil || arguments.Offset < 0 || arguments.Offset > len(answerOf(*child.Result)) {
			return seam.ToolResult{}, invalid("offset %d is outside the answer of agent %s; start at 0", arguments.Offset, child.ID)
		}
		return newAnswer(*child.Result, arguments.Offset, sharePage(1, waited.Mail)).withMail(waited.Mail), nil
	})
}
