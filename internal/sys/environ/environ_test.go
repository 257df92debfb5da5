package environ

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPolicy(t *testing.T) {
	policy := Policy{
		Own:  []string{"VENDOR_*", "ODD_NAME"},
		Pass: []string{"MY_*"},
		Drop: []string{"VENDOR_OLD_KEY", "EDITOR"},
		Set:  map[string]string{"LANG": "C"},
	}
	kept := []string{
		"CLAUDE_CODE_MAX_OUTPUT_TOKENS=1", "GIT_AUTHOR_NAME=a", "GIT_CONFIG_KEY_0=core.pager", "HTTPS_PROXY=http://u:p@proxy",
		"KEYBOARD=us", "LANG=C", "MY_TOKEN=passed-on-purpose", "ODD_NAME=odd-secret", "PWD=/w", "REDIS_URL=redis://localhost:6379",
		"VENDOR_API_KEY=own-secret", "VENDOR_URL=http://localhost",
	}
	removed := []string{
		"OTHER_API_KEY=x", "apikey=x", "GH_TOKEN=x", "AWS_SECRET_ACCESS_KEY=x", "AWS_ACCESS_KEY_ID=x", "PGPASSWORD=x", "MYSQL_PWD=x",
		"GITHUB_PAT=x", "SSH_AUTH_SOCK=/s", "npm_config__auth=x", "DATABASE_URL=postgres://u:p@db/x",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_VALUE_0=Authorization: Bearer x", "REMOTE=https://token@host/x", "API_TOKENS=x",
		"OTEL_EXPORTER_OTLP_HEADERS=x", "SLACK_WEBHOOK_URL=x", "DB=Server=s;Password=x",
		"CLAUDECODE=1", "CODEX_THREAD_ID=x", ChildMarker + "=x", "VENDOR_OLD_KEY=x", "EDITOR=vi",
	}
	env := policy.Apply(slices.Concat(removed, kept, []string{"LANG=fr"}))
	if !slices.Equal(env, kept) {
		t.Errorf("Apply kept\n%q, want\n%q", env, kept)
	}
	if got := policy.Logins(env); !slices.Equal(got, []string{"ODD_NAME", "VENDOR_API_KEY"}) {
		t.Errorf("Logins = %q", got)
	}
	got := policy.Masker(env).Replace("own-secret odd-secret passed-on-purpose http://localhost")
	if want := "[secret] [secret] [secret] http://localhost"; got != want {
		t.Errorf("masked as %q", got)
	}
}

func TestStreamHidesASecretHoweverItIsCut(t *testing.T) {
	const secret = "sk-sk-0123456789"
	masker := Policy{}.Masker([]string{"A_KEY=" + secret})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{secret, "s", "sk-", "sk-sk-0", " é"})).Draw(t, "words"), "")
		stream, shown := Stream{Masker: masker}, ""
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			shown, rest = shown+stream.Next(rest[:n]), rest[n:]
		}
		shown += stream.End()
		if strings.Contains(shown, "01") || strings.Count(shown, Mask) != strings.Count(text, secret) || !strings.Contains(text, secret) && shown != text {
			t.Fatalf("shown as %q", shown)
		}
	})
}

func TestLookPathIgnoresRelativeDirectories(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.Mkdir("bin", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("bin/tool", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if path, err := LookPath([]string{"PATH=bin:."}, "tool"); err == nil {
		t.Errorf("found %s", path)
	}
	if path, err := LookPath([]string{"PATH=/nowhere:" + dir + "/bin"}, "tool"); err != nil || path != filepath.Join(dir, "bin/tool") {
		t.Errorf("found %q, %v", path, err)
	}
}

func TestLookPathTriesTheProjectLast(t *testing.T) {
	home := t.TempDir()
	for _, file := range []string{".git/HEAD", "bin/tool", "system/tool", "shop/.git", "shop/sub/.git", "shop/bin/tool", "shop/bin/own"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(home, file)), 0o700), os.WriteFile(filepath.Join(home, file), nil, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("shop", filepath.Join(home, "link")); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ entry, name, want string }{
		{"PWD=~/shop", "tool", "~/bin/tool"},
		{"PWD=~/shop/sub", "tool", "~/bin/tool"},
		{"PWD=~/link", "tool", "~/bin/tool"},
		{Checkout + "=~/shop", "tool", "~/bin/tool"},
		{"PWD=~/shop", "own", "~/shop/bin/own"},
		{"PWD=~", "tool", "~/shop/bin/tool"},
		{"PWD=", "tool", "~/shop/bin/tool"},
	} {
		env := strings.Fields(strings.ReplaceAll("HOME=~ PATH=~/shop/bin:~/bin:~/system "+test.entry, "~", home))
		if path, err := LookPath(env, test.name); err != nil || path != ExpandTilde(env, test.want) {
			t.Errorf("with %s, found %q, %v; want %s", test.entry, path, err, test.want)
		}
	}
}

func TestHome(t *testing.T) {
	for env, want := range map[string]string{
		"HOME=/h":                       "/h/.dsh-gateway",
		"HOME=/h DSH_GATEWAY_HOME=/g":   "/g",
		"HOME=/h DSH_GATEWAY_HOME=~/gw": "/h/gw",
		"":                              "",
	} {
		if got, err := Home(strings.Fields(env)); got != want || (err != nil) != (want == "") {
			t.Errorf("Home(%s) = %q, %v", env, got, err)
		}
	}
}
