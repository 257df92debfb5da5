package workflow_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestNamesAreFoundFromTheNearestPlace(t *testing.T) {
	r := newRig(t)
	user, home := filepath.Join(r.Home, ".claude/workflows"), filepath.Join(r.GatewayHome, "workflows")
	expect.NoError(t,
		r.WriteFile(".claude/workflows/audit.js", "// Looks around.\nreturn 1"), r.WriteFile(user+"/audit.js", "return 2"),
		r.WriteFile(".claude/workflows/fix.js", "return 3"), r.WriteFile(user+"/ralph.js", "return 4"),
		r.WriteFile(home+"/file.js", meta+"return 5"), r.WriteFile(home+"/broken.js", "\nreturn ("), r.WriteFile(home+"/notes.md", ""),
		r.WriteFile("sub/keep", ""), os.Symlink(user+"/ralph.js", r.Path(".claude/workflows/link.js")))

	scripts, err := r.engine.List(r.ctx, r.Path("sub"))
	expect.NoError(t, err)
	var listed []string
	for _, s := range scripts {
		listed = append(listed, s.Name+" "+s.Origin+" "+s.Problem+s.Description)
	}
	expect.Contains(t, strings.Join(listed, "\n"), "audit project Looks around.", "audit user the project script of this name comes first",
		"fix project the bundled script", "ralph bundled the user script", "file home A test.", "broken home broken.js:2: SyntaxError", "outside the repository")

	for name, want := range map[string]string{"audit": "return 1", "ralph": "return 4", "file": "return 5", "test": "return 5", "fix": "gateway.review"} {
		named, err := r.engine.Named(r.ctx, r.Path("sub"), name)
		expect.NoError(t, err)
		expect.Contains(t, named.Script.Text, want)
	}
	for _, name := range []string{"link", "map", "../file", "nothing", ""} {
		_, err := r.engine.Named(r.ctx, r.Workspace, name)
		expect.Equal(t, name, seam.CodeOf(err), seam.CodeInvalidRequest)
	}
}

func TestAScriptRunsTheSameHoweverItWasSaved(t *testing.T) {
	r := newRig(t)
	const clean = "export const meta = {\n  name: 'n', description: 'é',\n}\nreturn `two\nlines`\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	expect.NoError(t, err)
	for name, saved := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\uFEFF" + clean, "UTF-16": utf16, "a shebang": "#!/usr/bin/env node\n" + clean,
		"comments": "/** One. **/ // Two.\n\n" + clean + "// The end", "a source map": clean + "//# sourceMappingURL=/dev/zero",
	} {
		expect.NoError(t, r.WriteFile(name, saved))
		file, err := workflow.File(r.Path(name))
		expect.NoError(t, err)
		r.returned(r.wait(r.start(reads, file).ID), `"two\nlines"`)
	}
}

func TestAJobThatCannotBeginLeavesNoRun(t *testing.T) {
	r := newRig(t)
	for says, bad := range map[string]workflow.Job{
		"a Markdown fence":         job("```js\nreturn 1\n```"),
		"is empty":                 job(" \n"),
		"not UTF-8":                job("return 'caf\xe9'"),
		"larger than 512 KiB":      job(strings.Repeat("1;", 300<<10)),
		"test.js:2: SyntaxError":   job("1\nconst x: string = 1"),
		"imports nothing":          job("import fs from 'fs'"),
		"closes more braces":       job("}; () => {"),
		"args are not JSON":        {Script: job("return 1").Script, Args: []byte("{a: 1}")},
		"args are one JSON object": {Script: job("return 1").Script, Args: []byte(`"text"`)},
	} {
		_, err := r.engine.Start(r.ctx, r.me, seam.Request{Provider: "spawn"}, bad)
		expect.Equal(t, says, seam.CodeOf(err), seam.CodeInvalidRequest)
		expect.Contains(t, err.Error(), says)
	}
	expect.Equal(t, "the runs", len(r.agents("")), 0)
}
