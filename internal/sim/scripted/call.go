package scripted

const mcpPrefix = "mcp__"

// A Call is a use of a tool. It is rendered for the tool that the request offers,
// or else as the dialect's best-known runtime would want it.
type Call struct {
	action action
	// target is the command, path, prompt or name that the action is about.
	target    string
	content   string
	arguments any
	direct    bool
	// tool, if set, does the action, whatever else is offered.
	tool string
}

type action int

const (
	callNamed action = iota
	runShell
	writeFile
	viewImage
	spawnAgent
)

// Shell runs a command and waits for it, in Codex for at most 30 seconds.
func Shell(command string) Call { return Call{action: runShell, target: command} }

// WriteFile creates a file with the runtime's editing tool. The path is
// absolute, and the content ends with a newline.
func WriteFile(path, content string) Call {
	return Call{action: writeFile, target: path, content: content}
}

// ViewImage reads a picture: the one kind of file that every runtime reads
// without its shell.
func ViewImage(path string) Call { return Call{action: viewImage, target: path} }

// SubAgent starts one of the runtime's own sub-agents, with none of the history.
func SubAgent(prompt string) Call { return Call{action: spawnAgent, target: prompt} }

// Named calls a native, MCP or gateway tool with arguments that encode as a JSON
// object. A short name such as "subagent" is looked up among the offered tools.
// For one that the runtime may hide, give the full "mcp__server__tool".
func Named(name string, arguments any) Call {
	if arguments == nil {
		arguments = object{}
	}
	return Call{action: callNamed, target: name, arguments: arguments}
}

// Direct returns the call as a model would make it that ignores what it is
// offered: by the tool's own name, not through code mode or the shell.
func (c Call) Direct() Call {
	c.direct = true
	return c
}
