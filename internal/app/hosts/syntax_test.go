package hosts

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// jsonText draws an object as people lay one out, whose members may include path.
func jsonText(t *rapid.T, j jsonSyntax, path []string) string {
	gaps := []string{"", " ", "\n", "\n  ", "\n\n\t"}
	if j.comments {
		gaps = append(gaps, " // a, }\n", "\n  /* \"b\": [ */ ", "\n  // é\n  ")
	}
	gap := func() string { return rapid.SampledFrom(gaps).Draw(t, "gap") }
	var container func(path []string) string
	container = func(path []string) string {
		open, shut, others := "{", "}", []string{`"a": 1.50`, `"é": "\u00e9 // <>"`, `"c": {"d": []}`}
		if j.list && len(path) == 1 {
			open, shut, others = "[", "]", []string{`"Read"`, `7`}
		}
		if len(path) > 1 {
			others = append(others, `"`+path[0]+`":`+gap()+container(path[1:]))
		}
		others = rapid.Permutation(others).Draw(t, "order")[:rapid.IntRange(0, len(others)).Draw(t, "count")]
		for i := range others {
			others[i] = gap() + others[i] + gap()
		}
		text := strings.Join(others, ",")
		if j.comments && text != "" && rapid.Bool().Draw(t, "comma") {
			text += ","
		}
		return open + text + gap() + shut
	}
	text := gap()
	if rapid.IntRange(0, 9).Draw(t, "blank") > 0 {
		text += container(path) + gap()
	}
	if rapid.Bool().Draw(t, "crlf") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func roundTrip(t *rapid.T, s syntax, text string, path []string, value any) {
	added, made, err := s.set(text, path, value)
	if err != nil {
		t.Fatalf("set in %q: %v", text, err)
	}
	if got, err := s.get(added, path); err != nil || render(got, "", "") != render(value, "", "") {
		t.Fatalf("get in %q = %v, %v", added, got, err)
	}
	if strings.Contains(text, "\r\n") && strings.Count(added, "\n") != strings.Count(added, "\r\n") {
		t.Fatalf("mixed line endings in %q", added)
	}
	if back, err := s.remove(added, path, made); err != nil || back != text {
		t.Fatalf("remove from %q = %q, %v; want %q", added, back, err, text)
	}
}

var sampleEntry = object{"command": `/a b/é "c"\d`, "args": []any{"mcp"}, "env": object{"A": "<b>"}}

func TestRemoveUndoesSetInJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := jsonSyntax{comments: rapid.Bool().Draw(t, "comments"), list: rapid.Bool().Draw(t, "list")}
		path, value := []string{"x", "y", "z"}, any(sampleEntry)
		if j.list {
			value = "z"
		}
		roundTrip(t, j, jsonText(t, j, path), path, value)
	})
}

func TestRemoveUndoesSetInTOML(t *testing.T) {
	blocks := []string{
		"# [mcp_servers.gateway]", "", "[mcp_servers.other] # é\ncommand = 'x'", "[mcp_servers.gateway2]", "[[list]]\nn = nan",
		"[text]\ns = '''\n[mcp_servers.gateway]\nmcp_servers = 1\n'''", "[nested]\nmcp_servers = [\n['mcp_servers']\n]",
	}
	rapid.Check(t, func(t *rapid.T) {
		chosen := rapid.Permutation(blocks).Draw(t, "order")[:rapid.IntRange(0, len(blocks)).Draw(t, "count")]
		text := strings.Join(chosen, "\n") + rapid.SampledFrom([]string{"", "\n", "\n\n"}).Draw(t, "end")
		if rapid.Bool().Draw(t, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		roundTrip(t, tomlSyntax{}, text, []string{"mcp_servers", "gateway"}, sampleEntry)
	})
}

func TestRemoveAfterOthersHaveEdited(t *testing.T) {
	zed := jsonSyntax{comments: true}
	for _, c := range []struct {
		syntax     syntax
		text, want string
	}{
		{zed, `{"s": {"a": 1, "g": {}}}`, `{"s": {"a": 1}}`},
		{zed, `{"s": {"a": 1, "g": {}, "b": 2,}}`, `{"s": {"a": 1, "b": 2,}}`},
		{zed, "{\"s\": {\n  \"a\": 1, // Mine.\n  \"g\": {}\n}}", "{\"s\": {\n  \"a\": 1 // Mine.\n}}"},
		{zed, "{\"s\": {\n  // Mine.\n  \"g\": {}}}", "{\"s\": {\n  // Mine.\n  }}"},
		{zed, `{"b": 2, "s": {"g": {}}}`, `{"b": 2}`},
		{tomlSyntax{}, "a = 1\n\n[ s.\"g\" ]\nx = [\n  1,\n]\n\n# Theirs.\n[p]\n\n[s.g.env]\ny = 1\n", "a = 1\n\n# Theirs.\n[p]\n"},
	} {
		if got, err := c.syntax.remove(c.text, []string{"s", "g"}, 1); err != nil || got != c.want {
			t.Errorf("remove from %q = %q, %v; want %q", c.text, got, err, c.want)
		}
	}
}
