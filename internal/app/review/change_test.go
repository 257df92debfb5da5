package review

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type checkout struct {
	t   *testing.T
	dir string
	env []string
}

// newCheckout runs a shell script in a new repository. Its user's git settings
// would each spoil a diff.
func newCheckout(t *testing.T, script string) checkout {
	if testing.Short() {
		t.Skip("needs git")
	}
	t.Parallel()
	c := checkout{t, t.TempDir(), []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	c.sh(`printf '[user]\nname=A\nemail=a@example.invalid\n[color]\nui=always\n[diff]\nexternal=false\nrenames=copies\nrelative=true\n' > ~/.gitconfig
		git init -q -b main
		commit() { git add -A && git commit -qm "$1"; }
		` + script)
	return c
}

func (c checkout) sh(script string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = c.dir, c.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func (c checkout) collect(dir, ref string, files ...string) Change {
	c.t.Helper()
	change, err := Collect(c.t.Context(), filepath.Join(c.dir, dir), ref, c.env)
	if err != nil || !slices.Equal(change.Files, files) {
		c.t.Fatalf("got %q, %v; want %q", change.Files, err, files)
	}
	return change
}

func (c checkout) refuses(dir, ref, want string) {
	c.t.Helper()
	if _, err := Collect(c.t.Context(), dir, ref, c.env); seam.CodeOf(err) != seam.CodeInvalidRequest || !strings.Contains(err.Error(), want) {
		c.t.Errorf("%q in %s: got %v, want a refusal with %q", ref, dir, err, want)
	}
}

func TestUncommittedWorkOfEveryKind(t *testing.T) {
	c := newCheckout(t, `mkdir sub; echo old > edited; echo doomed > deleted; seq 50 > moved; echo same > sub/touched; echo ignored > .gitignore
		commit Start
		echo new > edited; rm deleted; mv moved sub/arrived; touch sub/touched; echo secret > ignored
		echo in the index > staged; git add staged
		printf 'caf\351\n' > 'é *'; echo dash > ./--stat; printf '\0\1' > binary; ln -s sub link; git init -q nested`)
	const state = "cksum .git/index; git --no-optional-locks status --porcelain"
	before := c.sh(state)
	prompt := c.collect("sub", "", "--stat", "binary", "deleted", "edited", "link", "staged", "sub/arrived", "é *").prompt("")
	expect.Contains(t, prompt, "\n-old\n+new\n", "\n-doomed\n", "rename from moved", "+in the index", "+dash", "Binary files", "b/é *", "+caf\uFFFD")
	if !utf8.ValidString(prompt) || strings.Contains(prompt, "secret") {
		t.Errorf("the prompt is not UTF-8, or holds an ignored file:\n%s", prompt)
	}
	if after := c.sh(state); after != before {
		t.Errorf("the checkout went from\n%s\nto\n%s", before, after)
	}
}

func TestABranchIsComparedWithWhereItBegan(t *testing.T) {
	c := newCheckout(t, `echo 1 > first; commit Start; git branch topic; echo 2 > later-on-main; commit Later
		git switch -q topic; echo 3 > committed; commit Topic`)
	c.collect(".", "")
	c.collect(".", "topic")
	c.sh("echo 4 > untracked")
	c.collect(".", "main", "committed", "untracked")
}

func TestARepositoryWithNoCommit(t *testing.T) {
	c := newCheckout(t, "")
	c.collect(".", "")
	c.sh("echo 1 > first")
	expect.Contains(t, c.collect(".", "", "first").diff, "+1")
}

func TestARefIsNeverAnOption(t *testing.T) {
	c := newCheckout(t, "echo 1 > first; commit Start")
	for _, ref := range []string{"--output=written", "--octopus", "--independent", "-h", "--", "main; touch written", "HEAD:first", "nowhere"} {
		c.refuses(c.dir, ref, fmt.Sprintf("the base %q is not a commit", ref))
	}
	c.collect(".", "")
	c.refuses(filepath.Join(c.dir, "missing"), "", "needs git and a checkout")
}

func TestAHugeChange(t *testing.T) {
	c := newCheckout(t, "seq 20000 > a-large; seq 20000 > b-large; seq 900000 > c-huge; echo kept > d-small")
	change := c.collect(".", "", "a-large", "b-large", "c-huge", "d-small")
	prompt := change.prompt("")
	expect.Contains(t, prompt, "- \"b-large\"\n- \"c-huge\"\n", "+20000\n", "+kept")
	if len(change.Omitted) != 2 || len(prompt) > maxDiff {
		t.Errorf("a prompt of %d bytes omits %q", len(prompt), change.Omitted)
	}
	c.sh("seq 1000 | xargs touch")
	c.refuses(c.dir, "", "1004 files have changed")
}

// A child can write a script that the user's settings name, and all of a submodule's .git.
func TestNoProgramOfTheCheckoutRuns(t *testing.T) {
	const submodule = `git init -q sub; cd sub; echo old > file; echo '* filter=own diff=own' > .gitattributes; commit Start
		cd ..; commit Start; git config diff.submodule diff; cd sub
		`
	for name, test := range map[string]struct{ script, changed string }{
		"a filter":               {`git config filter.a=b.c.clean "$spy"; git config filter.a=b.c.required true; echo '* filter=a=b.c' > .git/info/attributes; echo new > file`, "file"},
		"a filter process":       {`git config --global filter.f.process "$spy </dev/null"; echo '* filter=f' > .git/info/attributes; echo new > file`, "file"},
		"a submodule's filter":   {submodule + `echo mid > file; commit Next; git config filter.own.clean "$spy"; echo new > file; touch -t 200001010000 file`, "sub"},
		"a submodule's textconv": {submodule + `echo new > file; commit Next; git config diff.own.textconv "$spy"; git config --global --unset diff.external`, "sub"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, `spy='touch ~/ran; cat'; echo old > file; commit First; `+test.script)
			change, err := Collect(t.Context(), c.dir, "", c.env)
			expect.Equal(t, "what the review left in the home", c.sh("ls ~"), "")
			expect.NoError(t, err)
			expect.Equal(t, "the changed files", strings.Join(change.Files, " "), test.changed)
			expect.Equal(t, "what a plain git diff leaves there", c.sh("git diff HEAD >/dev/null 2>&1 || :; ls ~"), "ran\n")
		})
	}
}

func TestWhatAFilterHidesStaysOutOfThePrompt(t *testing.T) {
	c := newCheckout(t, `git config filter.hide.clean 'sed s/=.*/=hidden/'; echo '*.env filter=hide' > .gitattributes
		echo key=old > a.env; echo old > file; commit First
		echo token=made-up-secret >> a.env; echo key=made-up-secret > b.env; echo plain > file`)
	change, err := Collect(t.Context(), c.dir, "", c.env)
	expect.NoError(t, err)
	expect.Equal(t, "the omitted files", change.Omitted, []string{"a.env", "b.env"})
	expect.Contains(t, change.prompt(""), "+plain", `"a.env"`)
	expect.Equal(t, "the secret is in the prompt", strings.Contains(change.prompt(""), "made-up-secret"), false)
}
