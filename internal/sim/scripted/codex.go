package scripted

import (
	"fmt"
	"strings"
)

const (
	// codeModeTool runs JavaScript, through which newer models reach most tools.
	codeModeTool = "exec"
	// longestYield is the most that Codex waits for a command, in milliseconds.
	longestYield = 30_000
)

// codexCall returns the Responses item that makes the runtime perform call.
func codexCall(r *Request, call Call) object {
	if r.Session == "" { // Only Codex names its thread.
		name, arguments := r.render(call, dshTools)
		return functionCall("", name, arguments)
	}
	codeMode := r.Offers(codeModeTool) && !call.direct
	name, arguments := call.target, call.arguments
	switch call.action {
	case runShell:
		name, arguments = "exec_command", object{"cmd": call.target, "yield_time_ms": longestYield}
	case viewImage:
		name, arguments = "view_image", object{"path": call.target}
		if codeMode {
			return codeCall("image(await tools.view_image(" + encode(arguments) + "))")
		}
	case writeFile:
		return codexPatch(r, call, codeMode)
	case spawnAgent:
		if r.Offers(codeModeTool) {
			return functionCall("collaboration", "spawn_agent", object{"task_name": "assistant", "message": call.target, "fork_turns": "none"})
		}
		return functionCall("multi_agent_v1", "spawn_agent", object{"message": call.target})
	case callNamed:
	}

	tool, offered := r.tool(name)
	switch {
	case offered && !tool.Nested:
		return functionCall(tool.Namespace, tool.Name, arguments)
	case codeMode:
		// A deferred tool is known only to the script's own list.
		return codeCall(fmt.Sprintf(
			"const name = %s;\nconst tool = ALL_TOOLS.find(t => (\"__\" + t.name).endsWith(\"__\" + name));\ntext(await tools[tool?.name ?? name](%s))",
			encode(strings.ReplaceAll(name, "-", "_")), encode(arguments)))
	}
	if i := strings.LastIndex(name, "__"); i >= 0 {
		return functionCall(name[:i], name[i+len("__"):], arguments)
	}
	return functionCall("", name, arguments)
}

func codexPatch(r *Request, call Call, codeMode bool) object {
	var patch strings.Builder
	patch.WriteString("*** Begin Patch\n*** Add File: " + call.target + "\n")
	for line := range strings.Lines(call.content) {
		patch.WriteString("+" + strings.TrimSuffix(line, "\n") + "\n")
	}
	patch.WriteString("*** End Patch\n")

	switch {
	case codeMode:
		return codeCall("text(await tools.apply_patch(" + encode(patch.String()) + "))")
	case !call.direct && !r.Offers("apply_patch") && !strings.HasPrefix(r.Model, "gpt-"):
		// Codex has a patch tool only for the models that it knows. Others use this command.
		return codexCall(r, Shell("apply_patch <<'PATCH'\n"+patch.String()+"PATCH"))
	}
	return object{"type": "custom_tool_call", "name": "apply_patch", "input": patch.String()}
}

func functionCall(namespace, name string, arguments any) object {
	item := object{"type": "function_call", "name": name, "arguments": encode(arguments)}
	if namespace != "" {
		item["namespace"] = namespace
	}
	return item
}

// codeCall asks Codex to wait for the script, not to hand back a running one.
func codeCall(source string) object {
	return object{"type": "custom_tool_call", "name": codeModeTool, "input": "// @exec: {\"yield_time_ms\": 600000}\n" + source}
}
