package agentfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/yamlfile"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var errNoFrontMatter = errors.New("it does not begin with its settings between two lines of ---; add them, with at least a name")

var (
	frontMatter = regexp.MustCompile(`(?ms)\A(\s*---[ \t]*\n.*?)^---[ \t]*$(.*)`)
	// description is that key with its lines. No child needs it, and Claude Code takes
	// prose there that is not valid YAML.
	description = regexp.MustCompile(`(?m)^description:.*(\n([ \t].*)?$)*`)
	// toolName may have a pattern after it, as in Bash(git log:*).
	toolName = regexp.MustCompile(`([^\s\pZ,(]+)(\([^)]*\))?`)
)

// claudeTools are the groups of the tools that a file may name, present and past.
var claudeTools = map[string]Tool{
	"Bash": {"Bash", driver.GroupShell},
	"Read": {"Read", driver.GroupRead}, "Glob": {"Glob", driver.GroupRead}, "Grep": {"Grep", driver.GroupRead},
	"LS": {"Glob", driver.GroupRead}, "NotebookRead": {"Read", driver.GroupRead},
	"Edit": {"Edit", driver.GroupEdit}, "Write": {"Write", driver.GroupEdit}, "NotebookEdit": {"NotebookEdit", driver.GroupEdit},
	"MultiEdit": {"Edit", driver.GroupEdit},
	"WebFetch":  {"WebFetch", driver.GroupWeb}, "WebSearch": {"WebSearch", driver.GroupWeb},
}

// parseMarkdown reads Claude Code's format: settings in YAML, and then the persona.
func parseMarkdown(text string) (a Agent, _ error) {
	if !utf8.ValidString(text) {
		return a, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	parts := frontMatter.FindStringSubmatch(text)
	if parts == nil {
		return a, errNoFrontMatter
	}
	a.Persona = strings.TrimSpace(parts[2])
	blank := func(lines string) string { return strings.Repeat("\n", strings.Count(lines, "\n")) }
	documents, fault := yamlfile.Parse([]byte(description.ReplaceAllStringFunc(parts[1], blank)))
	if fault != nil && fault.At != nil {
		return a, fmt.Errorf("line %d: %s", fault.At.Position.Line, fault.Message)
	} else if fault != nil {
		return a, errors.New(fault.Message)
	}
	var err error
	for _, document := range documents {
		settings, ok := document.(ast.MapNode)
		if !ok {
			return a, errors.New("its settings must be keys with values, as in name: reviewer")
		}
		for entries := settings.MapRange(); entries.Next(); {
			key := entries.Key().GetToken()
			if problem := a.set(key.Value, entries.Value()); problem != nil {
				err = cmp.Or(err, fmt.Errorf("line %d: %s %w", key.Position.Line, key.Value, problem))
			}
		}
	}
	return a, err
}

// claudeKeys take the text of each setting that has an effect on a child.
var claudeKeys = map[string]func(a *Agent, text string){
	"name":            func(a *Agent, text string) { a.Name = text },
	"effort":          func(a *Agent, text string) { a.Effort = text },
	"tools":           (*Agent).allow,
	"disallowedTools": (*Agent).deny,
	"omitClaudeMd":    func(a *Agent, text string) { a.NoInstructionFiles = strings.EqualFold(text, "true") },
	"model": func(a *Agent, text string) {
		if text != "inherit" {
			a.Model = text
		}
	},
	"isolation": func(a *Agent, text string) {
		if a.Worktree = text == "worktree"; !a.Worktree {
			a.LeftOut = append(a.LeftOut, "isolation")
		}
	},
	"permissionMode": func(a *Agent, text string) {
		if text == "plan" {
			a.Permission = driver.ReadOnly
		} else if text != "default" {
			a.LeftOut = append(a.LeftOut, "permissionMode")
		}
	},
}

func (a *Agent) set(key string, value ast.Node) error {
	take, known := claudeKeys[key]
	switch {
	case value.Type() == ast.NullType, key == "description", key == "color": // The last two are for pickers.
	case !known:
		a.LeftOut = append(a.LeftOut, key)
	default:
		text, err := textOf(value)
		if err != nil {
			return err
		}
		take(a, text)
	}
	return nil
}

// textOf returns a value as it was typed, or a list's entries with commas between them.
func textOf(node ast.Node) (string, error) {
	switch node := node.(type) {
	case *ast.LiteralNode:
		return textOf(node.Value)
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return strings.TrimSpace(node.GetToken().Value), nil
	case *ast.SequenceNode:
		texts := make([]string, len(node.Values))
		for i, entry := range node.Values {
			var err error
			if texts[i], err = textOf(entry); err != nil {
				return "", err
			}
		}
		return strings.Join(texts, ","), nil
	}
	return "", errors.New("must be plain text, or a list of such")
}

func delegates(tool string) bool { return tool == "Agent" || tool == "Task" }

// allow leaves out a tool that is allowed only for a pattern, since a child cannot be held to that.
func (a *Agent) allow(list string) {
	if slices.Contains(toolName.FindAllString(list, -1), "*") {
		return
	}
	allowed, leaf := []Tool{}, true
	for _, match := range toolName.FindAllStringSubmatch(list, -1) {
		switch tool, known := claudeTools[match[1]]; {
		case delegates(match[0]):
			leaf = false
		case known && (match[2] == "" || match[2] == "(*)"):
			allowed = append(allowed, tool)
		default:
			a.LeftOut = append(a.LeftOut, "tools: "+match[0])
		}
	}
	a.Allow, a.Leaf = allowed, a.Leaf || leaf
}

// deny takes away the whole of a tool that is denied for a pattern.
func (a *Agent) deny(list string) {
	for _, match := range toolName.FindAllStringSubmatch(list, -1) {
		tool, known := claudeTools[match[1]]
		switch {
		case delegates(match[1]):
			a.Leaf = true
		case !known:
			a.LeftOut = append(a.LeftOut, "disallowedTools: "+match[0])
		case match[2] != "":
			a.LeftOut = append(a.LeftOut, "the pattern of "+match[0]+", so the whole tool is denied")
			fallthrough
		default:
			a.Deny = append(a.Deny, tool)
		}
	}
}
