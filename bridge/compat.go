package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/invopop/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// codexArguments are those of Codex 0.153. The ones that cannot be honoured are
// here so that their refusal can give the remedy.
type codexArguments struct {
	Prompt                string          `json:"prompt" jsonschema_description:"The whole task, with the context it needs and what to return."`
	Model                 string          `json:"model,omitempty" jsonschema_description:"Only if the user named a model."`
	Cwd                   string          `json:"cwd,omitempty" jsonschema_description:"The directory to work in."`
	Sandbox               seam.Permission `json:"sandbox,omitempty" jsonschema:"enum=read-only,enum=workspace-write,enum=danger-full-access" jsonschema_description:"What the agent may do. To edit files or run tests it needs workspace-write."`
	ApprovalPolicy        string          `json:"approval-policy,omitempty" jsonschema:"enum=on-request,enum=never" jsonschema_description:"Only never is supported, and it is the default."`
	Config                map[string]any  `json:"config,omitempty" jsonschema_description:"Only the keys model and model_reasoning_effort are supported."`
	DeveloperInstructions string          `json:"developer-instructions,omitempty" jsonschema_description:"Added to the agent's system prompt."`
	BaseInstructions      string          `json:"base-instructions,omitempty" jsonschema_description:"Not supported; use developer-instructions."`
	CompactPrompt         string          `json:"compact-prompt,omitempty" jsonschema_description:"Not supported."`
}

type codexReplyArguments struct {
	Prompt         string `json:"prompt" jsonschema_description:"The next message."`
	ThreadID       string `json:"threadId,omitempty" jsonschema_description:"The threadId that the codex tool returned. Always give it."`
	ConversationID string `json:"conversationId,omitempty" jsonschema_description:"An older name for threadId."`
}

type codexResult struct {
	ThreadID string `json:"threadId"`
	Content  string `json:"content"`
}

const codexResultSchema = `{"type":"object","properties":{"threadId":{"type":"string"},"content":{"type":"string"}},"required":["threadId","content"]}`

// addCodexTools offers the two tools of "codex mcp-server".
func (b *toolbox) addCodexTools(server *mcp.Server) error {
	mcpserve.Add(server, []seam.Tool{
		define(b, seam.Tool{Name: "codex", Description: "Give a task to a separate coding agent, and wait for its answer. " +
			"It sees the workspace but nothing of this conversation. For a follow-up, pass its threadId to codex-reply."}, openConfig, startThread),
		define(b, seam.Tool{Name: "codex-reply", Description: "Send a follow-up to an agent that the codex tool started, and wait for its answer."}, nil, replyToThread),
	})
	server.AddReceivingMiddleware(withCodexResults)
	return nil
}

func openConfig(schema *jsonschema.Schema) {
	schema.Properties.Value("config").AdditionalProperties = jsonschema.TrueSchema
}

// withCodexResults declares the shape of a result. A refusal has another, which a
// host that checks would reject unread, so it goes as text alone.
func withCodexResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if err != nil {
			return result, err
		}
		switch result := result.(type) {
		case *mcp.ListToolsResult:
			for i, tool := range result.Tools {
				declared := *tool
				declared.OutputSchema, result.Tools[i] = json.RawMessage(codexResultSchema), &declared
			}
		case *mcp.CallToolResult:
			if _, fits := result.StructuredContent.(codexResult); !fits {
				result.StructuredContent = nil
			}
		}
		return result, nil
	}
}

// translate returns the same call to the gateway's own delegation tool.
func (a codexArguments) translate(workspace string) (delegateArguments, error) {
	d := delegateArguments{Prompt: a.Prompt, Cwd: paths.From(workspace, a.Cwd), Permission: a.Sandbox}
	switch {
	case cmp.Or(a.ApprovalPolicy, "never") != "never":
		return d, unsupported("approval-policy "+a.ApprovalPolicy, "nobody can be asked, so use never, with a sandbox that allows the work")
	case a.BaseInstructions != "":
		return d, unsupported("base-instructions", "use developer-instructions, which add to the system prompt")
	case a.CompactPrompt != "":
		return d, unsupported("compact-prompt", "leave it out")
	}
	settings := map[string]*string{"model": &d.Model, "model_reasoning_effort": &d.Effort}
	for _, key := range slices.Sorted(maps.Keys(a.Config)) {
		value, isText := a.Config[key].(string)
		if settings[key] == nil || !isText {
			return d, unsupported("config."+key, "config takes only model and model_reasoning_effort, as strings")
		}
		*settings[key] = value
	}
	d.Model = cmp.Or(a.Model, d.Model)
	return d, nil
}

func unsupported(argument, remedy string) error {
	return &seam.Error{Code: seam.CodeUnsupportedCapability, Message: "the gateway cannot honour " + argument + "; " + remedy}
}

func startThread(ctx context.Context, c call, arguments codexArguments) (seam.ToolResult, error) {
	translated, err := arguments.translate(c.Workspace())
	if err != nil {
		return seam.ToolResult{}, err
	}
	receipt, err := c.start(ctx, "subagent", translated, arguments.DeveloperInstructions)
	if err != nil {
		return seam.ToolResult{}, err
	}
	return c.threadResult(ctx, receipt.ID)
}

func replyToThread(ctx context.Context, c call, arguments codexReplyArguments) (seam.ToolResult, error) {
	id := cmp.Or(arguments.ThreadID, arguments.ConversationID)
	if id == "" {
		return seam.ToolResult{}, invalid(`the argument "threadId" is missing; call again with the one that the codex tool returned`)
	}
	receipt, err := c.tell(ctx, id, arguments.Prompt)
	if err != nil {
		return seam.ToolResult{}, err
	}
	return c.threadResult(ctx, receipt.ID)
}

// threadResult waits for the whole answer, since the host has no tool to wait
// again or to read another page. The child's reports come before it.
func (c call) threadResult(ctx context.Context, id string) (seam.ToolResult, error) {
	var reports []seam.Mail
	for {
		waited, err := c.waitForOwn(ctx, id)
		if err != nil {
			return seam.ToolResult{}, err
		}
		reports = append(reports, slices.DeleteFunc(waited.Mail, func(m seam.Mail) bool { return m.Kind != "report" })...)
		if len(waited.Results) == 0 {
			continue
		}
		result := waited.Results[0]
		text, failed := answerOf(result), result.StopReason != seam.Completed
		if failed {
			text = answer{Result: result}.String()
		}
		if tree := result.Worktree; tree != nil && (tree.Files == nil || len(tree.Files) > 0) {
			text += fmt.Sprintf("\n\n[It worked in %s, a copy of the checkout. To bring its changes in, run: dsh-gateway apply %s]", tree.Path, id)
		}
		text = paragraphs(reports, text)
		return seam.ToolResult{Text: text, Structured: codexResult{id, text}, IsError: failed}, nil
	}
}
