package hosts

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// tomlSyntax handles a table two levels down, by its [headers]. It parses each
// result, and refuses one in which anything else has changed.
type tomlSyntax struct{}

// quoted matches what the parser quotes of a text, which may be a key.
var quoted = regexp.MustCompile(`"[^"]{8,}"`)

func parseTOML(text string) (map[string]any, error) {
	root := map[string]any{}
	_, err := toml.Decode(text, &root)
	if fault, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, &syntaxError{lineAt(text, fault.Position.Start), quoted.ReplaceAllString(fault.Message, `"…"`)}
	}
	return root, err
}

// split returns the table at path, and all the other settings in a form to compare.
func split(text string, path []string) (table any, others string, _ error) {
	root, err := parseTOML(text)
	if err != nil {
		return nil, "", err
	}
	parent, ok := root[path[0]].(map[string]any)
	if !ok && root[path[0]] != nil {
		return nil, "", fmt.Errorf("%s must be a table", path[0])
	}
	table = parent[path[1]]
	if delete(parent, path[1]); len(parent) == 0 {
		delete(root, path[0])
	}
	return table, fmt.Sprint(root), nil
}

func (tomlSyntax) get(text string, path []string) (any, error) {
	table, _, err := split(text, path)
	return table, err
}

func (t tomlSyntax) set(text string, path []string, value any) (string, int, error) {
	// Codex refuses a header that extends an inline table, which this parser lets pass.
	if at := regexp.MustCompile(`(?m)^[ \t]*["']?` + path[0] + `["']?[ \t]*=`).FindStringIndex(text); at != nil && isTOML(text[:at[0]]) {
		if root, _ := parseTOML(text[:at[0]] + "dsh-gateway-probe = 1"); root["dsh-gateway-probe"] != nil {
			return "", 0, &syntaxError{lineAt(text, at[0]), fmt.Sprintf("%s is an inline table, which cannot be added to (write [%[1]s.NAME] tables)", path[0])}
		}
	}
	rest, err := t.remove(text, path, 0)
	if err != nil {
		return "", 0, err
	}
	var table strings.Builder
	encoder := toml.NewEncoder(&table)
	encoder.Indent = ""
	if err := encoder.Encode(map[string]any{path[0]: map[string]any{path[1]: value}}); err != nil {
		return "", 0, err
	}
	block := strings.Trim(strings.TrimPrefix(table.String(), "["+path[0]+"]"), "\n")
	// An old table gives up its place, so that a comment above it still applies.
	if start, end := section(text, path); end > 0 {
		below := text[end:]
		if _, more := section(below, path); more == 0 {
			return text[:start] + strings.ReplaceAll(block, "\n", lineEnd(text)) + below, 0, nil
		}
	}
	if rest != "" {
		block = "\n" + block
	}
	return appendBlock(rest, block), 0, nil
}

func (tomlSyntax) remove(text string, path []string, _ int) (string, error) {
	_, others, err := split(text, path)
	if err != nil {
		return "", err
	}
	for start, end := section(text, path); end > 0; start, end = section(text, path) {
		if above := trimLineEnd(text[:start]); strings.HasSuffix(above, "\n") {
			start = len(above) // The empty line that set it off.
		}
		text = cutBlock(text, start, end)
	}
	if table, left, err := split(text, path); err != nil || table != nil || left != others {
		return "", fmt.Errorf("%s is not written as a table under its own [%[1]s] header", strings.Join(path, "."))
	}
	return text, nil
}

// section finds the first run of tables at or below path. It ends with its last
// setting, as comments after that belong to what follows. Without one, end is 0.
func section(text string, path []string) (start, end int) {
	offset := 0
	for line := range strings.Lines(text) {
		key := header(line)
		inside := len(key) >= len(path) && slices.Equal(key[:len(path)], path)
		// A line of a long string or list may look like a header.
		isBoundary := key != nil && inside == (end == 0) && isTOML(text[:offset])
		switch content := strings.Trim(line, blank); {
		case isBoundary && end > 0:
			return start, end
		case isBoundary:
			start, end = offset, offset+len(trimLineEnd(line))
		case end > 0 && content != "" && content[0] != '#':
			end = offset + len(trimLineEnd(line))
		}
		offset += len(line)
	}
	return start, end
}

// header returns the key of a line such as [a."b"].
func header(line string) []string {
	if !strings.HasPrefix(strings.TrimLeft(line, blank), "[") {
		return nil
	}
	meta, err := toml.Decode(line, new(any))
	if err != nil || len(meta.Keys()) == 0 {
		return nil
	}
	return meta.Keys()[0]
}

func isTOML(text string) bool {
	_, err := parseTOML(text)
	return err == nil
}
