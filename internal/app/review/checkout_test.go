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
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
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
		` + script)
	return c
}

func (c checkout) sh(script string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "sh", "-ec", `commit() { git add -A && git commit -qm "$1"; }; `+script)
	cmd.Dir, cmd.Env = c.dir, c.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func (c checkout) collect(dir, ref string, files ...string) Change {
	c.t.Helper()
	return c.collectIn(dir, Scope{Since: ref}, files...)
}

func (c checkout) collectIn(dir string, scope Scope, files ...string) Change {
	c.t.Helper()
	change, err := Collect(c.t.Context(), filepath.Join(c.dir, dir), scope, c.env)
	if err != nil || !slices.Equal(change.Files, files) {
		c.t.Fatalf("got %q, %v; want %q", change.Files, err, files)
	}
	return change
}

func (c checkout) refuses(dir, ref, want string) {
	c.t.Helper()
	if _, err := Collect(c.t.Context(), dir, Scope{Since: ref}, c.env); seam.CodeOf(err) != seam.CodeInvalidRequest || !strings.Contains(err.Error(), want) {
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
	expect.Contains(t, prompt, "\n-old\n+new\n", "\n-doomed\n", "rename from moved", "+in the index", "+dash", `- "binary"`, "b/é *", "+caf\uFFFD")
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
	expect.Contains(t, c.collect(".", "", "first").prompt(""), "+1")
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
		"a submodule's filter":   {submodule + `echo mid > file; commit Next; git config filter.own.clean "$spy"; echo new > file; touch -t 200001010000 file`, "sub sub/file"},
		"a submodule's textconv": {submodule + `echo new > file; commit Next; git config diff.own.textconv "$spy"; git config --global --unset diff.external`, "sub sub/file"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, `spy='touch ~/ran; cat'; echo old > file; commit First; `+test.script)
			change, err := Collect(t.Context(), c.dir, Scope{}, c.env)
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
	change, err := Collect(t.Context(), c.dir, Scope{}, c.env)
	expect.NoError(t, err)
	expect.Equal(t, "the omitted files", change.Omitted, []string{"a.env", "b.env"})
	expect.Contains(t, change.prompt(""), "+plain", `"a.env"`)
	expect.Equal(t, "the secret is in the prompt", strings.Contains(change.prompt(""), "made-up-secret"), false)
}

func TestOnlyWhatIsStaged(t *testing.T) {
	c := newCheckout(t, `seq 3 > file; echo 1 > other; commit Start; git switch -qc topic; echo 2 > committed; commit Topic
		echo staged >> file; git add file; printf 'later\nlater\n' >> file; echo 2 > other; echo 3 > untracked`)
	c.collectIn(".", Scope{Staged: true, Since: "main"}, "committed", "file")
	change := c.collectIn(".", Scope{Staged: true}, "file")
	expect.Contains(t, change.prompt(""), "+staged\n", "git show :FILE")
	expect.Equal(t, "an unstaged line is in the prompt", strings.Contains(change.prompt(""), "+later"), false)
	for finding, want := range map[Finding]string{{File: "file", Line: 4}: "", {File: "file", Line: 5}: "line", {File: "untracked"}: "file"} {
		expect.Equal(t, "what is missing of "+finding.place(), change.missing(t.Context(), finding), want)
	}
}

func TestAShallowCloneWithADetachedHead(t *testing.T) {
	c := newCheckout(t, `echo 1 > first; commit Start; git switch -qc topic; echo 2 > proposed; commit Topic
		git switch -q main; echo 3 > later; commit Later; git switch -qc merge; git merge -q --no-edit topic
		git clone -q --depth 2 "file://$PWD" job; git -C job switch -q --detach`)
	c.collect("job", "HEAD^1", "proposed")
	const remedy = "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
	c.refuses(filepath.Join(c.dir, "job"), "origin/main", remedy)
	c.sh("cd job; " + remedy)
	c.collect("job", "origin/main", "proposed")
}

func TestTextThatGitTakesForBinaryIsLeftToTheReviewer(t *testing.T) {
	c := newCheckout(t, `echo '*.sh -diff' > .gitattributes; echo 'rm -r data' > hidden.sh; printf '// \0\nleak()\n' > nul.js; echo 'Binary files differ' > plain`)
	change := c.collect(".", "", ".gitattributes", "hidden.sh", "nul.js", "plain")
	expect.Equal(t, "the omitted files", change.Omitted, []string{"hidden.sh", "nul.js"})
}

func TestUntrackedLogsLeaveRoomForAnEdit(t *testing.T) {
	tier.Default(t)
	c := newCheckout(t, `mkdir src .notes; echo pass > src/pay.py; commit Start
		seq -f 'total = total + charge(customer, invoice_number_%g, currency)' 600 >> src/pay.py
		seq -f 'line %15g' 1000 > .notes/0.log; for i in $(seq 319); do ln .notes/0.log .notes/$i.log; done`)
	change, err := Collect(t.Context(), c.dir, Scope{}, c.env)
	expect.NoError(t, err)
	expect.Equal(t, "the changed files", len(change.Files), 321)
	expect.Contains(t, change.prompt(""), "invoice_number_1,", "invoice_number_600,")
}

func TestAPlaceThatDoesNotExist(t *testing.T) {
	c := newCheckout(t, `echo 1 > gone; commit Start; rm gone; mkdir dir; printf 'a\r\nb' > two; touch empty; mkfifo pipe
		seq 9 > ~/outside; ln -s ~/outside link; ln -s ~ home`)
	change := c.collect(".", "", "empty", "gone", "home", "link", "two")
	for finding, want := range map[Finding]string{
		{File: "two", Line: 2}: "", {File: "two", Line: 3}: "line", {File: "empty"}: "", {File: "empty", Line: 1}: "line", {File: "dir"}: "",
		{File: "gone"}: "file", {File: "invented"}: "file", {File: "."}: "file", {File: "a\x00b"}: "file", {File: "pipe", Line: 2}: "line",
		{File: "link", Line: 1}: "", {File: "link", Line: 2}: "line", {File: "home/outside"}: "file",
		{File: "../" + filepath.Base(c.dir) + "/two"}: "file", {File: "/bin/sh"}: "file",
	} {
		expect.Equal(t, "what is missing of "+finding.place(), change.missing(t.Context(), finding), want)
	}
}

func TestAFileThatNoModelMayReadIsNotInThePrompt(t *testing.T) {
	c := newCheckout(t, `mkdir .claude; echo '{"permissions":{"deny":["Read(./private.txt)","Read(*.lock)"]}}' > .claude/settings.json
		seq 50 > private.txt; commit First
		echo hunter2 >> private.txt; git mv private.txt moved.txt; mkdir sub; echo hunter2 > sub/private.txt; echo open > open.txt
		echo hunter2 > yarn.lock`)
	change := c.collect("", "", "open.txt")
	expect.Equal(t, "whether the prompt has the secret", strings.Contains(change.prompt(""), "hunter2"), false)
	expect.Contains(t, fmt.Sprint(change.Unseen), "moved.txt was not reviewed: no model may read it", "sub/private.txt was not", "Read(./private.txt)")
	expect.Equal(t, "the gaps", len(change.Unseen), 2)
	expect.Contains(t, Report{Change: change}.String(), "need no review: yarn.lock")
}
