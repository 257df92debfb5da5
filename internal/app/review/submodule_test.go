package review

import (
	"fmt"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

const withSubmodule = `git config --global protocol.file.allow always
	git init -q ~/part; (cd ~/part; echo first > lib.txt; commit Start)
	git submodule -q add ~/part part; git config -f .gitmodules submodule.part.ignore all; commit Start
	`

func TestTheWorkInASubmoduleIsReviewed(t *testing.T) {
	c := newCheckout(t, withSubmodule)
	c.collect(".", "")
	c.sh(`cd part; echo appended >> lib.txt; echo fresh > new.txt; echo hidden > secret; echo secret >> "$(git rev-parse --git-path info/exclude)"`)
	const state = "cksum .git/index .git/modules/part/index"
	before := c.sh(state)
	change := c.collect(".", "", "part/lib.txt", "part/new.txt")
	expect.Contains(t, change.prompt(""), "+++ b/part/lib.txt", " first\n+appended\n", "+fresh", `"part" is a submodule`)
	expect.Equal(t, "the indexes", c.sh(state), before)
	expect.Equal(t, "what is missing", change.missing(t.Context(), Finding{File: "part/lib.txt", Line: 2}), "")

	c.sh("(cd part; commit Next; echo later >> lib.txt); git branch old; git add -f part")
	expect.Contains(t, c.collect(".", "", "part", "part/lib.txt", "part/new.txt").prompt(""), "+appended\n+later\n")
	// A hook is given the checkout's index.
	c.env = append(c.env, "GIT_INDEX_FILE=.git/index")
	staged := c.collectIn(".", Scope{Staged: true}, "part", "part/lib.txt", "part/new.txt")
	expect.Contains(t, staged.prompt(""), "+appended\ndiff")
	expect.Equal(t, "the gaps", len(staged.Unseen), 0)
}

func TestSubmodulesThatAreNewMovedOrNested(t *testing.T) {
	c := newCheckout(t, withSubmodule+`git mv part moved; echo appended >> moved/lib.txt
		cd moved; git submodule -q add ~/part inner; echo deep > inner/deep.txt`)
	change := c.collect(".", "", ".gitmodules", "moved", "moved/.gitmodules", "moved/inner", "moved/inner/deep.txt", "moved/inner/lib.txt", "moved/lib.txt")
	expect.Contains(t, change.prompt(""), " first\n+appended\n", "+++ b/moved/inner/deep.txt")
	expect.Equal(t, "the gaps", len(change.Unseen), 0)
}

func TestWhatCannotBeReadIsAGap(t *testing.T) {
	const unread = "part was not reviewed: this submodule cannot be read: "
	const bump = "(cd part; echo more >> lib.txt; commit Next); git add -f part; "
	for name, test := range map[string]struct{ script, gap string }{
		"absent and unchanged":     {"git submodule -q deinit -f part", ""},
		"absent at another commit": {bump + "git submodule -q deinit -f part", unread + "it is not checked out"},
		"without its repository":   {"rm part/.git; echo more >> part/lib.txt", unread + "it is not checked out"},
		"without the old commit":   {bump + `git clone -q --depth 1 "file://$PWD/part" ~/shallow; rm -r part; mv ~/shallow part`, unread + "it lacks the commit"},
		"an untracked repository":  {"git init -q fresh; echo code > fresh/main.rs", "fresh was not reviewed: it is an untracked repository"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, withSubmodule+test.script)
			change, err := Collect(t.Context(), c.dir, Scope{}, c.env)
			expect.NoError(t, err)
			expect.Equal(t, "there is a gap", change.Unseen != nil, test.gap != "")
			expect.Contains(t, fmt.Sprint(change.Unseen), test.gap)
		})
	}
}

func TestASubmoduleCannotPointAtOtherFiles(t *testing.T) {
	c := newCheckout(t, withSubmodule+`mkdir ~/private; echo made-up-secret > ~/private/key
		echo appended >> part/lib.txt; git -C part config core.worktree ~/private`)
	c.collect(".", "", "part/lib.txt")
}
