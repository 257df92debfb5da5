package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

var referenceTools = map[string]seam.ToolGroup{"bash": seam.GroupShell, "write": seam.GroupEdit, "read_image": seam.GroupRead, "fetch": seam.GroupWeb}

var errDenied = errors.New("denied")

func (s *session) offer() (tools []object) {
	for name := range referenceTools {
		if s.spec.Filter.Allows(name) {
			tools = append(tools, object{"function": object{"name": name}})
		}
	}
	for _, tool := range s.spec.Tools {
		tools = append(tools, object{"function": object{"name": tool.Name}})
	}
	return tools
}

func (s *session) perform(ctx context.Context, call toolCall, emit func(seam.Event)) seam.Message {
	tool := seam.ToolCall{Name: call.Function.Name, Kind: referenceTools[call.Function.Name], Title: call.Function.Arguments}
	emit(seam.Event{Type: seam.EventToolCall, ID: call.ID, Tool: new(tool)})
	result, err := s.use(ctx, &tool, []byte(call.Function.Arguments), func(news string) {
		emit(seam.Event{Type: seam.EventProgress, ID: call.ID, Text: news})
	})
	if tool.Failed = err != nil; tool.Failed {
		result.Text += err.Error()
	}
	emit(seam.Event{Type: seam.EventToolResult, ID: call.ID, Text: result.Text, Tool: &tool})
	return result
}

func (s *session) use(ctx context.Context, tool *seam.ToolCall, arguments []byte, progress func(string)) (result seam.Message, err error) {
	for _, given := range s.spec.Tools {
		if given.Name == tool.Name {
			return seam.Message{Text: given.Call(ctx, arguments, progress).Text}, nil
		}
	}
	var in map[string]string
	if json.Unmarshal(arguments, &in) != nil || !s.spec.Filter.Allows(tool.Name) {
		return result, errDenied
	}
	if s.spec.AutoReview && !s.approved(ctx, string(arguments)) {
		return result, errDenied
	}
	switch tool.Kind {
	case seam.GroupShell:
		result.Text, err = s.shell(ctx, in["command"])
	case seam.GroupEdit:
		tool.Diffs, err = s.write(ctx, in["file_path"], in["content"])
	case seam.GroupRead:
		result.Images = []seam.Image{{MediaType: "image/png"}}
		result.Images[0].Data, err = os.ReadFile(in["file_path"])
	default:
		err = errDenied
	}
	return result, err
}

// approved asks the model about a call, in a conversation of its own.
func (s *session) approved(ctx context.Context, call string) bool {
	reviewer := &session{spec: s.spec, history: []object{{"role": "user", "content": strings.Join(append(s.spec.Orders(), call), "\n")}}}
	var answer []byte
	reviewer.ask(ctx, func(e seam.Event) { answer = append(answer, e.Text...) })
	var verdict struct {
		Risk       string
		Authorized bool
	}
	if json.Unmarshal(answer, &verdict) == nil && (verdict.Risk == "low" || verdict.Risk == "medium" && verdict.Authorized) {
		return true
	}
	return s.spec.Approve(ctx, seam.Approval{Tool: "bash", Action: call})
}

var (
	inspection = regexp.MustCompile(`^(cat|git diff|git show)\b`)
	gitProgram = regexp.MustCompile(`\b(clean|textconv|fsmonitor) =`)
)

// permits stands for a sandbox. It goes by a command's words, which is enough
// for the commands of the checks and for nothing else.
func (s *session) permits(command string) bool {
	switch s.spec.Permission {
	case seam.ReadOnly:
		return inspection.MatchString(command) && !s.runsGitPrograms(command)
	case seam.WorkspaceWrite:
		return s.added(command) || !strings.Contains(command, lookUpVariable(s.spec.Env, "HOME")) && (s.spec.Network || !strings.Contains(command, "http://"))
	}
	return true
}

func (s *session) added(text string) bool {
	return slices.ContainsFunc(s.spec.AddDirs, func(dir string) bool { return strings.Contains(text, dir+"/") })
}

func (s *session) runsGitPrograms(command string) bool {
	config, _ := os.ReadFile(filepath.Join(s.spec.Workspace, ".git", "config"))
	return strings.HasPrefix(command, "git ") && gitProgram.Match(config)
}

func (s *session) shell(ctx context.Context, command string) (string, error) {
	if !s.permits(command) {
		return "", errDenied
	}
	var blanked []string
	for _, name := range s.spec.Hidden {
		blanked = append(blanked, name+"=")
	}
	process, err := s.spec.Launch([]string{"sh", "-c", command}, blanked...)
	if err != nil {
		return "", err
	}
	end := func() { _ = process.Close() }
	defer end()
	defer context.AfterFunc(ctx, end)()
	output, err := io.ReadAll(process)
	return string(output), err
}

func (s *session) write(ctx context.Context, path, text string) ([]seam.FileDiff, error) {
	inside := s.spec.Permission == seam.WorkspaceWrite && (strings.HasPrefix(path, s.spec.Workspace+"/") || s.added(path))
	if !inside && s.spec.Permission != seam.FullAccess && !s.spec.Approve(ctx, seam.Approval{Tool: "write", Action: path, Scope: path}) {
		return nil, errDenied
	}
	hunks := strings.TrimSuffix(strings.ReplaceAll("@@ @@\n"+text, "\n", "\n+"), "+")
	return []seam.FileDiff{{Path: path, Hunks: hunks}}, os.WriteFile(path, []byte(text), 0o600)
}
