package scripted

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// A portable action is done by a tool with one of these names, in any case, which
// takes the call's target under one of these parameters.
var portable = map[action]struct{ tools, targets []string }{
	runShell:   {[]string{"bash", "shell", "run_shell_command", "exec_command", "execute_command", "run_command", "terminal"}, []string{"command", "cmd"}},
	writeFile:  {[]string{"write", "write_file", "write_to_file", "create_file"}, pathParameters},
	viewImage:  {[]string{"read_image", "view_image", "read", "read_file"}, pathParameters},
	spawnAgent: {[]string{"agent", "task", "subagent", "spawn_agent", "invoke_agent"}, []string{"prompt", "message"}},
}

var pathParameters = []string{"file_path", "filePath", "absolute_path", "path"}

// generalAgents names each runtime's all-purpose sub-agent, by the tool that starts it.
var generalAgents = map[string]string{"Agent": "general-purpose", "Task": "general-purpose", "task": "general", "invoke_agent": "generalist"}

// A toolset holds the tools of a dialect's best-known runtime. They are called
// when a request offers none for the action.
type toolset map[action]Tool

func usual(name string, required ...string) Tool {
	return Tool{Name: name, Parameters: json.RawMessage(encode(object{"required": required}))}
}

// render returns the tool and the arguments that make the runtime perform call.
func (r *Request) render(call Call, fallback toolset) (name string, arguments any) {
	if call.action == callNamed {
		return r.fullName(call.target), call.arguments
	}
	names := portable[call.action].tools
	if call.tool != "" {
		names, fallback = []string{call.tool}, toolset{call.action: {Name: call.tool}}
	}
	for _, name := range names {
		if i := slices.IndexFunc(r.Tools, func(t Tool) bool { return strings.EqualFold(t.Name, name) }); i >= 0 {
			return r.Tools[i].Name, r.Tools[i].arguments(call)
		}
	}
	if i := slices.IndexFunc(r.Tools, Tool.looksLikeShell); i >= 0 && call.action == runShell && call.tool == "" {
		return r.Tools[i].Name, r.Tools[i].arguments(call)
	}
	return fallback[call.action].Name, fallback[call.action].arguments(call)
}

var shellName = regexp.MustCompile(`(?i)shell|bash|exec|run|command|terminal`)

// looksLikeShell recognises the shell of an agent that has a name of its own for it.
func (t Tool) looksLikeShell() bool {
	return shellName.MatchString(t.Name) && slices.ContainsFunc(portable[runShell].targets, t.schema().takes)
}

type parameters struct {
	Properties map[string]json.RawMessage
	Required   []string
}

func (t Tool) schema() (schema parameters) {
	_ = json.Unmarshal(t.Parameters, &schema) // Without a schema, the commonest names are tried.
	return schema
}

func (p parameters) takes(name string) bool {
	return p.Properties[name] != nil || slices.Contains(p.Required, name)
}

func (r *Request) fullName(name string) string {
	if tool, ok := r.tool(name); ok {
		return tool.Name
	}
	// A deferred tool is only mentioned in the text.
	if deferred := regexp.MustCompile(mcpPrefix + `[\w-]+__` + regexp.QuoteMeta(name) + `\b`).Find(r.Body); deferred != nil {
		return string(deferred)
	}
	if i := slices.IndexFunc(r.Tools, func(t Tool) bool { return strings.HasSuffix(t.Name, "_"+name) }); i >= 0 {
		return r.Tools[i].Name
	}
	return name
}

// arguments fits a call to the tool's parameters, and makes up the required ones
// that the call does not give.
func (t Tool) arguments(call Call) object {
	schema := t.schema()
	arguments := object{}
	for _, name := range schema.Required {
		arguments[name] = "Do the work"
	}
	targets := portable[call.action].targets
	if call.tool != "" {
		targets = slices.Concat(targets, schema.Required)
	}
	arguments[targets[max(0, slices.IndexFunc(targets, schema.takes))]] = call.target
	if call.action == writeFile {
		arguments["content"] = call.content
	}
	for _, name := range []string{"subagent_type", "agent_name"} {
		if call.action == spawnAgent && schema.takes(name) {
			arguments[name] = generalAgents[t.Name]
		}
	}
	return arguments
}

// answerTool returns the tool through which the runtime takes a structured answer.
func (r *Request) answerTool() (Tool, bool) {
	if tool, ok := r.tool("StructuredOutput"); ok {
		return tool, true
	}
	return r.tool("structured_output")
}

// Follows reports whether r brings the result of a call that gave this structured answer.
func (r *Request) Follows(answer string) bool {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role != ToolResult {
			var given, wanted any
			return m.Call != "" && json.Unmarshal([]byte(m.Text), &given) == nil &&
				json.Unmarshal([]byte(answer), &wanted) == nil && reflect.DeepEqual(given, wanted)
		}
	}
	return false
}

// structure turns a structured answer into a call or into text, as r asks. Some
// runtimes ask again after the call, and then get text, which ends the turn.
func (r *Request) structure(reply Reply) Reply {
	if tool, ok := r.answerTool(); ok && json.Valid([]byte(reply.Structured)) && !r.Follows(reply.Structured) {
		reply.Calls = append(slices.Clip(reply.Calls), Named(tool.FullName(), json.RawMessage(reply.Structured)))
	} else {
		reply.Text = cmp.Or(reply.Structured, reply.Text)
	}
	return reply
}
