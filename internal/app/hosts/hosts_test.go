package hosts

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A home is a user's directory, with no host's program on PATH.
type home struct {
	Setup
	t   *testing.T
	dir string
}

func newHome(t *testing.T) *home {
	dir := filepath.Join(t.TempDir(), "José's home")
	return &home{t: t, dir: dir, Setup: Setup{
		Env: []string{"HOME=" + dir}, Program: "/opt/my tools/dsh-gateway", Home: filepath.Join(dir, ".dsh-gateway"), Providers: zedAgents,
	}}
}

func host(name string) Host {
	return All[slices.IndexFunc(All, func(h Host) bool { return h.Name == name })]
}

func (h *home) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *home) write(name, text string) string {
	path := filepath.Join(h.dir, name)
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	h.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (h *home) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	h.must(err)
	return string(data)
}

// apply requires that every setting gets the action.
func (h *home) apply(name string, want Action) {
	h.t.Helper()
	changes, err := h.Apply(h.t.Context(), host(name))
	h.must(err)
	if len(changes) == 0 || slices.ContainsFunc(changes, func(c Change) bool { return c.Action != want }) {
		h.t.Fatalf("changes are %+v, want %s", changes, want)
	}
}

func (h *home) holds(name string, wants ...string) {
	h.t.Helper()
	for _, want := range wants {
		if text := h.read(name); !strings.Contains(text, want) {
			h.t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

const (
	codexFile  = ".codex/config.toml"
	claudeFile = ".claude/settings.json"
	zedFile    = ".config/zed/settings.json"
)

var hostOf = map[string]string{codexFile: "codex", claudeFile: "claude-code", ".claude.json": "claude-code", zedFile: "zed"}

func TestFilesAsPeopleSaveThemComeBackWhole(t *testing.T) {
	for file, texts := range map[string][]string{
		codexFile:  {"", "# Only a comment", "\uFEFF# Été\r\nmodel = 'x' # Mine\r\n\r\n[mcp_servers.docs]\r\ncommand = 'd'\r\n", "mcp_servers.docs.command = 'd'\n"},
		claudeFile: {"", "{}", "\uFEFF{\r\n\t\"permissions\": {\"allow\": []}\r\n}\r\n", `{"permissions":{"deny":["Bash"]}}`},
		zedFile:    {"", "// Only a comment", "\uFEFF// Zed\r\n{\r\n  \"theme\": \"Été\", // Mine\r\n  \"agent_servers\": {},\r\n}\r\n"},
	} {
		for _, text := range texts {
			h := newHome(t)
			// A dotfile manager's link, which must stay one.
			target, link := h.write("dot files/settings", text), filepath.Join(h.dir, file)
			h.must(os.Chmod(target, 0o640))
			h.must(os.MkdirAll(filepath.Dir(link), 0o700))
			relative, _ := filepath.Rel(filepath.Dir(link), target)
			h.must(os.Symlink(relative, link))

			h.apply(hostOf[file], Add)
			h.holds("dot files/settings", "gateway")
			h.apply(hostOf[file], Keep)
			h.Remove = true
			h.apply(hostOf[file], Remove)
			h.apply(hostOf[file], Keep)
			info, err := os.Stat(target)
			h.must(err)
			if got := h.read(file); got != text || info.Mode() != 0o640 {
				t.Errorf("%s came back as %q, %v; want %q", file, got, info.Mode(), text)
			}
		}
	}
}

func TestVariablesMoveTheFilesAndRemoveDeletesWhatSetupMade(t *testing.T) {
	h := newHome(t)
	h.Env = append(h.Env, "CODEX_HOME=~/c x", "CLAUDE_CONFIG_DIR="+h.dir+"/c c", "XDG_CONFIG_HOME="+h.dir+"/x", "DSH_GATEWAY_RUNTIMES=~/r",
		"ANTHROPIC_MODEL=sesame", "MY_KEY=sesame", "OTHER_TOKEN=sesame", "CLAUDE_CODE_SESSION_ID=sesame")
	h.Home, h.Profile, h.Logins = filepath.Join(h.dir, "g"), "ci", []string{"ANTHROPIC_*", "MY_KEY"}
	files := []string{"c x/config.toml", "c c/.claude.json", "x/zed/settings.json"}
	for i, name := range []string{"codex", "claude-code", "zed"} {
		h.apply(name, Add)
		h.holds(files[i], h.Program, `"--home"`, h.Home, `"--profile"`, `"ci"`, filepath.Join(h.dir, "r"))
	}
	h.holds(files[0], `"ANTHROPIC_API_KEY"`, `"ANTHROPIC_MODEL"`, `"MY_KEY"`, `"CODEX_HOME"`)
	for _, unwanted := range []string{"sesame", "OTHER_TOKEN", "SESSION_ID", "*"} {
		if strings.Contains(h.read(files[0]), unwanted) {
			t.Errorf("%s is in:\n%s", unwanted, h.read(files[0]))
		}
	}
	h.Remove = true
	for _, host := range All {
		h.apply(host.Name, Remove)
	}
	h.must(filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != h.ledgerPath() {
			t.Errorf("%s is left", path)
		}
		return err
	}))
}

func TestFaultyFileIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{codexFile, "a = 1\r\nb = \r\n", "config.toml:2: "},
		{codexFile, "\nkey = sesamesesame\n", "config.toml:2: "},
		{codexFile, "\nmcp_servers = { docs = { command = 'd' } }\n", "config.toml:2: mcp_servers is an inline table"},
		{codexFile, "mcp_servers.gateway = { command = 'dsh-gateway', args = ['mcp'] }\n", "under its own [mcp_servers.gateway] header"},
		{codexFile, "\xff\xfea\x00", "not saved as UTF-8"},
		{claudeFile, "{\n  // Mine\n}", "settings.json:2: "},
		{claudeFile, "{\"permissions\": {\n\"allow\": \"Read\"}}", "settings.json:2: permissions.allow must be a list"},
		{".claude.json", "{\n\"a\": 1,\n}", ".claude.json:3: "},
		{zedFile, "{\n\n  \"key\": sesamesesame\n}", "settings.json:3: "},
		{zedFile, "{\n", "settings.json:2: "},
		{zedFile, "[]", "settings.json:1: the file must be an object"},
		{zedFile, strings.Repeat("[", 1<<20), "more than 100000"},
	} {
		h := newHome(t)
		h.write(c.file, c.text)
		if _, err := h.Plan(host(hostOf[c.file])); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%.50q: got %v, want %q", c.text, err, c.want)
		}
	}
	h := newHome(t)
	h.must(os.Chmod(h.write(zedFile, "{}"), 0o400))
	if _, err := h.Plan(host("zed")); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a read-only file gave %v", err)
	}
}

func TestEntryOfTheSameNameIsTheUsersUntilForced(t *testing.T) {
	for _, entry := range []string{"url = 'http://127.0.0.1:1'", "command = 'dsh-gateway'\nargs = ['mcp', '--permission=read-only']"} {
		h := newHome(t)
		text := "[mcp_servers.gateway]\n" + entry + "\n"
		h.write(codexFile, text)
		if _, err := h.Apply(t.Context(), host("codex")); err == nil || !strings.Contains(err.Error(), "--force") {
			t.Errorf("setup over %q gave %v", entry, err)
		}
		h.Remove = true
		h.apply("codex", Keep)
		h.holds(codexFile, text)
		h.Remove, h.Force = false, true
		h.apply("codex", Update)
		if got := h.read(codexFile); strings.Contains(got, "url") || strings.Contains(got, "read-only") || !strings.Contains(got, h.Program) {
			t.Errorf("forced:\n%s", got)
		}
	}
}

func TestUpdateKeepsWhatTheUserAdded(t *testing.T) {
	h := newHome(t)
	h.apply("codex", Add)
	h.write(codexFile, strings.NewReplacer("env_vars = [", `env_vars = ["MINE", `, `"approve"`, `"prompt"`).Replace(h.read(codexFile))+"[mcp_servers.gateway.env]\nA = 'sesame'\n")
	h.apply("codex", Keep)
	h.Program = "/moved/dsh-gateway"
	changes, err := h.Plan(host("codex"))
	if shown := render(changes, "", ""); err != nil || strings.Contains(shown, "sesame") {
		t.Errorf("Plan = %s, %v", shown, err)
	}
	h.apply("codex", Update)
	h.holds(codexFile, h.Program, `"MINE"`, `"prompt"`, "sesame")
}

func TestProgramIsOneThatLasts(t *testing.T) {
	for _, temporary := range []string{"/tmp/go-build123/b001/exe/dsh-gateway", "/cache/ab/" + strings.Repeat("ab", 32) + "-d/dsh-gateway"} {
		if _, err := Program(nil, temporary); err == nil || !strings.Contains(err.Error(), "go install") {
			t.Errorf("%s gave %v", temporary, err)
		}
	}
	h := newHome(t)
	versioned, link := h.write("1.0/dsh-gateway", ""), filepath.Join(h.dir, "dsh-gateway")
	h.must(os.Chmod(versioned, 0o700))
	h.must(os.Symlink(versioned, link))
	if got, err := Program([]string{"PATH=" + h.dir}, versioned); got != link || err != nil {
		t.Errorf("Program = %q, %v; want %q", got, err, link)
	}
}

func TestAnEntryStaysInItsPlaceWithItsOwnTimes(t *testing.T) {
	h := newHome(t)
	h.write(codexFile, "# Mine\r\n")
	h.apply("codex", Add)
	text := strings.NewReplacer("20m0s", "50s", "1260", "60").Replace(h.read(codexFile)) + "\r\n# Later\r\n[other]\r\n"
	h.write(codexFile, text)
	h.apply("codex", Keep)
	want := strings.Replace(text, h.Program, "/moved/dsh-gateway", 1)
	h.Program = "/moved/dsh-gateway"
	h.apply("codex", Update)
	if got := h.read(codexFile); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnAgentAimedAtAnotherProviderIsTheUsers(t *testing.T) {
	h := newHome(t)
	h.write(zedFile, `{"agent_servers": {"codex (gateway)": {"command": "dsh-gateway", "args": ["acp", "-p", "codex-fast"]}}}`)
	if _, err := h.Plan(host("zed")); err == nil || !strings.Contains(err.Error(), "--force") {
		t.Errorf("got %v", err)
	}
}

func TestEveryHostsEntrySaysWhereTheShellFoundPrograms(t *testing.T) {
	h := newHome(t)
	var dirs []string
	for _, program := range []string{"agents/opencode", "unrelated/ruby", "nvm/node", "nvm/npm"} {
		path := h.write(program, "")
		h.must(os.Chmod(path, 0o700))
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		h.must(err)
		dirs = append(dirs, dir)
	}
	h.Env, h.Programs = append(h.Env, "PATH=.:"+joinPath(dirs)), []string{"", "opencode", filepath.Join(dirs[1], "ruby")}
	for _, file := range []string{codexFile, ".claude.json", zedFile} {
		h.apply(hostOf[file], Add)
		h.holds(file, pathVariable, `"`+dirs[2]+":"+dirs[0]+`"`)
		h.apply(hostOf[file], Keep)
	}
	h.must(os.Remove(filepath.Join(dirs[0], "opencode")))
	h.apply("zed", Update)
	h.holds(zedFile, `"`+dirs[2]+`"`)
}

func TestFoundDirectoriesGoBetweenTheUsersAndTheSystems(t *testing.T) {
	for path, want := range map[string]string{
		"/usr/bin:/bin":                 "/nvm:/brew:/usr/bin:/bin",
		"/project:/usr/local/bin:/late": "/project:/nvm:/brew:/usr/local/bin:/late",
		"/usr/bin:/brew":                "/nvm:/usr/bin:/brew",
		"/project":                      "/project:/nvm:/brew",
		"":                              "/nvm:/brew",
		"/brew:/nvm":                    "/brew:/nvm",
	} {
		if got, longer := Path([]string{"PATH=" + path, pathVariable + "=/nvm:/brew"}); got != want || longer != (want != path) {
			t.Errorf("%q became %q, %v; want %q", path, got, longer, want)
		}
	}
}
