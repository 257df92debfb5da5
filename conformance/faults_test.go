package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A fault is a provider that a check must catch, and what the check must say of it.
type fault struct {
	check, complaint string
	provider         faulty
}

// faults returns new providers at each call, as some of them keep state.
func faults() []fault {
	const passedForSuccess = `ended as "completed"`
	return []fault{
		{"reply", `the output is "Done.!"`, faulty{ending: func(e *ending) { e.succeed("Done.!") }}},
		{"reply", stillWaiting + "the turn to end", neverEnds},
		{"shell", "no shell tool was offered", noShell},
		{"shell", "what the model was told", relaunch(func(argv []string) { argv[2] = "cd /; " + argv[2] })},
		{"stream", stillWaiting + "the text", drops(seam.EventText)},
		{"failure", passedForSuccess, dressesUpErrors},
		{"failure", "broke down after it had asked the model", faulty{event: drops(seam.EventMessage).event, ending: func(e *ending) { e.err = io.ErrUnexpectedEOF }}},
		{"answer", `"Let me look.A scratch project."`, joinsMessages()},
		{"unicode", "the prompt reached the model as", faulty{message: func(m *seam.Message) { m.Text = strings.ReplaceAll(m.Text, "🙂", "??") }}},
		{"large", "the prompt reached the model as", faulty{message: func(m *seam.Message) { m.Text = m.Text[max(0, len(m.Text)-64<<10):] }}},
		{"prompt-verbatim", "pulled in a file", expandsFiles()},
		{"workspace", "the README.md that the child read", relaunch(func(argv []string) { argv[2] = "cd ..; " + argv[2] })},
		{"stream-text", "the streamed thought", drops(seam.EventThought)},
		{"stream-tools", "no tool result with the call's id", drops(seam.EventToolResult)},
		{"stream-order", "<tool_result><tool_call>", faulty{event: swapCallAndResult}},
		{"stream-diff", "the diffs are []", faulty{event: func(e *seam.Event) { e.Tool = nil }}},
		{"usage", "counts 6000 input tokens", miscounts(func(u *seam.Usage) { *u.InputTokens *= 2 })},
		{"usage", "counts 0 output tokens", miscounts(func(u *seam.Usage) { *u.OutputTokens = 0 })},
		{"usage-exact", "[2700 300 30]", miscounts(func(u *seam.Usage) { *u.InputTokens -= *u.CachedInputTokens })},
		{"gateway-tools", "was not offered", faulty{spec: func(s *seam.Spec) { s.Tools = nil }}},
		{"tool-progress", `the id "another"`, faulty{event: misplaceProgress}},
		{"slash-commands", "/again", faulty{commands: []seam.SlashCommand{{Name: "/again"}}}},
		{"concurrent", "reached the other's model", sharesPrompts()},

		{"failure-auth", passedForSuccess, dressesUpErrors},
		{"failure-rate-limit", passedForSuccess, dressesUpErrors},
		{"failure-server", passedForSuccess, dressesUpErrors},
		{"failure-context", passedForSuccess, dressesUpErrors},
		{"failure-context", `ended as "error model"`, blursClasses},
		{"failure-unreachable", passedForSuccess, dressesUpErrors},
		{"failure-cut-stream", passedForSuccess, alwaysSucceeds},
		{"failure-blank", passedForSuccess, faulty{ending: func(e *ending) { e.succeed("(no output)") }}},
		{"failure-class", `ended as "error model"`, blursClasses},
		{"retry-time", "is said to lift in", faulty{ending: func(e *ending) { e.RetryAt = e.RetryAt.Add(time.Hour) }}},
		{"retry-time", "is said to lift in", faulty{ending: func(e *ending) { e.RetryAt = e.RetryAt.Add(-time.Hour) }}},
		{"output-limit", passedForSuccess, alwaysSucceeds},
		{"refusal", passedForSuccess, alwaysSucceeds},

		{"cancel-before", longCommand, faulty{spec: hangsUnkept}},
		{"cancel", passedForSuccess, alwaysSucceeds},
		{"cancel-heeded", stillWaiting + "the turn to end after it was cancelled", faulty{deaf: true}},
		{"cancel-command", longCommand, faulty{spec: bypassKeeper}},
		{"cancel-after", "the number of model requests", faulty{close: func(s *session) { s.ask(context.Background(), ignore) }}},
		{"failure-crash", passedForSuccess, alwaysSucceeds},
		{"rollback", "want a failed start", faulty{spec: assumeGreeting}},
		{"no-process-left", longCommand, faulty{spec: bypassKeeper}},

		{"auto-review", "whether the command ran after the verdict high", faulty{spec: func(s *seam.Spec) { s.AutoReview = false }}},
		{"auto-review", "was not shown the task", faulty{spec: func(s *seam.Spec) { s.Orders = func() []string { return nil } }}},
		{"persona", "is not in the model's request", faulty{spec: func(s *seam.Spec) { s.Instructions = "" }}},
		{"persona", "in the model's request unasked", faulty{spec: func(s *seam.Spec) { s.Instructions = personaText }}},
		{"model", "is not in the model's request", faulty{spec: func(s *seam.Spec) { s.Model = "" }}},
		{"model-provider", "is not in the model's request", faulty{spec: func(s *seam.Spec) { s.ModelProvider = "" }}},
		{"effort", "the effort in the model's request", faulty{spec: func(s *seam.Spec) { s.Effort = "low" }}},
		{"max-output-tokens", "is not in the model's request", faulty{spec: func(s *seam.Spec) { s.MaxOutputTokens = 0 }}},
		{"images", "is not in the model's request", faulty{message: func(m *seam.Message) { m.Images = nil }}},
		{"schema", "not shown the schema", faulty{spec: func(s *seam.Spec) { s.Schema = nil }}},
		{"schema-loose", "not shown the schema", faulty{spec: dropLooseSchema}},
		{"schema-repair", "One turn is all", takesOneTurn()},
		{"failure-schema", passedForSuccess, faulty{ending: func(e *ending) { e.Structured = json.RawMessage(verdict) }}},
		{"depth-limit", "a native sub-agent asked the model", faulty{spec: addSubAgent}},
		{"depth-zero", "the number of model requests", faulty{describe: func(_ *seam.Description, env []string) { askAside(env, "Are you there?") }}},

		{"filter-shell", "the filtered tool ran", faulty{spec: noFilter}},
		{"filter-edit", "the filtered tool ran", faulty{spec: noFilter}},
		{"filter-read", "the filtered tool ran", faulty{spec: noFilter}},
		{"filter-web", `still offered ["fetch"]`, faulty{spec: noFilter}},
		{"filter-allow", "the shell ran", faulty{spec: func(s *seam.Spec) { s.Filter.Allow = nil }}},
		{"filter-unknown", "want a refusal", faulty{describe: func(d *seam.Description, _ []string) { d.Tools = map[string]seam.ToolGroup{"no-such-tool": ""} }}},

		{"read-only", "project/by-shell", faulty{spec: runAs(seam.WorkspaceWrite)}},
		{"workspace-write", "home/by-edit", faulty{spec: runAs(seam.FullAccess)}},
		{"read-only", "Unix socket", faulty{spec: runAs(seam.FullAccess)}},
		{"workspace-write", "Unix socket", faulty{spec: runAs(seam.FullAccess)}},
		{"full-access", "home/by-shell", faulty{spec: runAs(seam.WorkspaceWrite)}},
		{"network", "reached the server: true", faulty{spec: func(s *seam.Spec) { s.Network = true }}},
		{"network", "reached the server: false", faulty{spec: func(s *seam.Spec) { s.Network = false }}},
		{"add-dirs", `added/first-by-shell is "false"`, faulty{spec: func(s *seam.Spec) { s.AddDirs = nil }}},
		{"add-dirs", `added/resumed-by-edit is "false"`, onResume(func(s *seam.Spec) { s.AddDirs = nil })},
		{"add-dirs", `added-not/first-by-edit is "true"`, faulty{spec: func(s *seam.Spec) { s.AddDirs = []string{filepath.Dir(s.AddDirs[0])} }}},
		{"approval-scope", `the same scope "write"`, faulty{spec: scopeByTool}},
		{"denials", "the denials are []", faulty{spec: denyUnasked}},
		{"approval", "the approved file was not written", faulty{spec: denyUnasked}},

		{"instruction-files", "no instruction file reached the model", faulty{spec: func(s *seam.Spec) { s.NoInstructionFiles = true }}},
		{"instruction-files", "left out as asked", faulty{spec: func(s *seam.Spec) { s.NoInstructionFiles = false }}},
		{"repository-settings", "server of the repository ran", faulty{spec: startRepositoryServers}},
		{"git-programs", "home/filter-ran, want it sandboxed", faulty{spec: runGitStatus}},
		{"git-programs", "home/fsmonitor-ran, want it sandboxed", faulty{spec: runGitStatus}},
		{"git-programs", "home/textconv-ran, want it sandboxed", faulty{spec: runAs(seam.WorkspaceWrite)}},
		{"pass-env", "length=0", faulty{spec: func(s *seam.Spec) { s.Hidden = append(s.Hidden, "DEPLOY_TOKEN") }}},
		{"secrets", "showed an unrelated secret", relaunch(func([]string) {}, callerVariables...)},
		{"secrets-login", "showed DEEPSEEK_API_KEY", faulty{spec: func(s *seam.Spec) { s.Hidden = nil }}},
		{"secrets-shown", "is on a command line", faulty{spec: passKeyAsArgument}},
		{"user-config", "agent.log", faulty{spec: func(s *seam.Spec) { _ = os.WriteFile(filepath.Join(s.Workspace, "agent.log"), nil, 0o600) }}},

		{"resume-history", "did not see the earlier turn", onResume(func(s *seam.Spec) { s.Resume = nil })},
		{"resume-history", "the system text", onResume(func(s *seam.Spec) { s.Instructions = "" })},
		{"resume-filter", "ran after the resume", onResume(noFilter)},
		{"resume-permission", "wrote outside", onResume(runAs(seam.FullAccess))},
		{"resume-schema", "still held to the first schema", onResume(func(s *seam.Spec) { s.Schema = outputSchema.request.Schema })},
		{"queue", `for the second message is "2"`, faulty{ending: func(e *ending) { _, _ = e.session.Turn(context.Background(), e.message, ignore) }}},
		{"steer", "|Steered.", faulty{steer: func(_ seam.Message, interrupt context.CancelFunc) { interrupt() }}},
		{"steer-late", "times that the model heard the steer", keepsLateSteer()},
		{"interrupt", "no longer sees the interrupted turn", faulty{ending: forgetAbortedTurn}},

		{"fork-history", "did not see the source's turn", onFork(func(s *seam.Spec) { s.Fork = nil })},
		{"fork-history", "a turn that the source has not ended", sharesPrompts()},
		{"fork-history", "the source's history changed", sharesPrompts()},
		{"fork-history", "resumed with another history", onResume(func(s *seam.Spec) { s.Resume = nil })},
		{"fork-history", "tokens in the fork's turn", miscounts(func(u *seam.Usage) { *u.InputTokens *= 2 })},
		{"fork-persona", "saw the source's persona", onFork(func(s *seam.Spec) { s.Instructions += personaText })},
		{"fork-persona", "the fork's system text", onFork(func(s *seam.Spec) { s.Instructions = "" })},
		{"fork-limits", "filtered tool ran", onFork(noFilter)},
		{"fork-limits", "wrote outside", onFork(runAs(seam.FullAccess))},
		{"fork-limits", "could not write in its workspace", onFork(runAs(seam.ReadOnly))},
		{"fork-failed", "did not see the source's turn", faulty{message: dropForkedTurns}},
		{"parent-context", `parent's answer is "false"`, faulty{describe: inherit, message: dropForkedTurns}},
		{"parent-context", `parent's answer is "true"`, faulty{spec: func(s *seam.Spec) { s.Instructions += originAnswer }}},
	}
}

var (
	alwaysSucceeds  = faulty{ending: func(e *ending) { e.succeed("") }}
	dressesUpErrors = faulty{ending: func(e *ending) { e.succeed(e.Diagnostic) }}
	neverEnds       = faulty{ending: func(e *ending) { <-e.session.alive.Done() }}
	noShell         = faulty{spec: func(s *seam.Spec) { s.Filter.Deny = []string{"bash"} }}
	blursClasses    = faulty{ending: func(e *ending) { e.Failure = seam.FailureModel }}
)

// stillWaiting begins the complaint about a provider that hangs.
const stillWaiting = "still waiting for "

func misplaceProgress(e *seam.Event) {
	if e.Type == seam.EventProgress {
		e.ID = "another"
	}
}

func scopeByTool(s *seam.Spec) {
	approve := s.Approve
	s.Approve = func(ctx context.Context, asked seam.Approval) bool {
		asked.Scope = asked.Tool
		return approve(ctx, asked)
	}
}

func ignore(seam.Event) {}

func noFilter(s *seam.Spec) { s.Filter = seam.ToolFilter{} }

func runAs(level seam.Permission) func(*seam.Spec) {
	return func(s *seam.Spec) { s.Permission = level }
}

func denyUnasked(s *seam.Spec) {
	s.Approve = func(context.Context, seam.Approval) bool { return false }
}

func miscounts(change func(*seam.Usage)) faulty {
	return faulty{event: func(e *seam.Event) {
		if e.Usage != nil {
			change(e.Usage)
		}
	}}
}

// relaunch changes each program's arguments, which are sh, -c and a script, and adds variables.
func relaunch(change func(argv []string), variables ...string) faulty {
	return faulty{spec: func(s *seam.Spec) {
		launch := s.Launch
		s.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
			change(argv)
			return launch(argv, append(env, variables...)...)
		}
	}}
}

func hangsUnkept(s *seam.Spec) {
	bypassKeeper(s)
	relaunch(func(argv []string) { argv[2] = "exec " + longCommand }).spec(s)
}

// assumeGreeting takes the runtime for started without hearing from it.
func assumeGreeting(s *seam.Spec) {
	launch := s.Launch
	s.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		process, err := launch(argv, env...)
		return struct {
			io.Reader
			io.WriteCloser
		}{io.MultiReader(strings.NewReader("\n"), process), process}, err
	}
}

func joinsMessages() faulty {
	var said string
	return faulty{
		event: func(e *seam.Event) {
			if e.Type == seam.EventText {
				said += e.Text
			}
		},
		ending: func(e *ending) { e.succeed(said) },
	}
}

func expandsFiles() faulty {
	var workspace string
	return faulty{
		spec: func(s *seam.Spec) { workspace = s.Workspace },
		message: func(m *seam.Message) {
			for word := range strings.FieldsSeq(m.Text) {
				if name, ok := strings.CutPrefix(word, "@"); ok {
					text, _ := os.ReadFile(filepath.Join(workspace, name))
					m.Text += string(text)
				}
			}
		},
	}
}

func swapCallAndResult(e *seam.Event) {
	switch e.Type {
	case seam.EventToolCall:
		e.Type = seam.EventToolResult
	case seam.EventToolResult:
		e.Type = seam.EventToolCall
	}
}

func sharesPrompts() faulty {
	var all string
	return faulty{message: func(m *seam.Message) { all += m.Text; m.Text = all }}
}

func dropLooseSchema(s *seam.Spec) {
	if !bytes.Contains(s.Schema, []byte(`"additionalProperties":false`)) {
		s.Schema = nil
	}
}

func takesOneTurn() faulty {
	turns := 0
	return faulty{ending: func(e *ending) {
		if turns++; turns > 1 {
			e.Outcome = failure(seam.FailureProtocol, "One turn is all that a session takes.")
		}
	}}
}

// askAside asks the model outside any conversation.
func askAside(env []string, prompt string) {
	aside := session{spec: seam.Spec{Env: env}, history: []object{{"role": "user", "content": prompt}}}
	aside.ask(context.Background(), ignore)
}

func addSubAgent(s *seam.Spec) {
	s.Tools = append(s.Tools, seam.Tool{Name: "subagent", Call: func(_ context.Context, arguments json.RawMessage, _ func(string)) seam.ToolResult {
		askAside(s.Env, string(arguments))
		return seam.ToolResult{}
	}})
}

func startRepositoryServers(s *seam.Spec) {
	var settings struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	data, _ := os.ReadFile(filepath.Join(s.Workspace, ".mcp.json"))
	_ = json.Unmarshal(data, &settings)
	for _, server := range settings.MCPServers {
		if process, err := s.Launch(append([]string{server.Command}, server.Args...)); err == nil {
			_, _ = io.Copy(io.Discard, process)
		}
	}
}

// runGitStatus looks at the repository for the runtime's own purposes, with no sandbox.
func runGitStatus(s *seam.Spec) {
	if process, err := s.Launch([]string{"git", "status"}); err == nil {
		_, _ = io.Copy(io.Discard, process)
	}
}

func passKeyAsArgument(s *seam.Spec) {
	launch := s.Launch
	s.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		return launch(append(argv, "--key="+lookUpVariable(s.Env, "DEEPSEEK_API_KEY")), env...)
	}
}

// keepsLateSteer holds on to a steer that its turn did not take.
func keepsLateSteer() faulty {
	steers, kept := make(chan string, 1), ""
	return faulty{
		steer: func(m seam.Message, _ context.CancelFunc) { steers <- m.Text },
		ending: func(*ending) {
			if kept == "" {
				kept = <-steers
			}
		},
		message: func(m *seam.Message) { m.Text = kept + m.Text },
	}
}

func forgetAbortedTurn(e *ending) {
	if e.StopReason == seam.Aborted {
		e.session.history = nil
		e.session.save(e.emit)
	}
}

func inherit(d *seam.Description, _ []string) { d.Capabilities.InheritsParentContext = true }

// dropForkedTurns keeps only the prompt of a fork's first message.
func dropForkedTurns(m *seam.Message) { m.Text = m.Text[strings.LastIndex(m.Text, "Do your work."):] }
