package review

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxDiff leaves most of a model's window for reading the code around a change.
const maxDiff = 200 << 10

// fit empties the diffs that the prompt has no room for. Edits to existing files come
// first, since a new file is as well read from the disk. Next, what comes in bulk goes
// last: logs and generated files are known by how much their folder and their type add up to.
func fit(edits []edit) {
	type heap struct {
		whole             bool
		folder, extension string
	}
	heapsOf := func(e *edit) (folder, extension heap) {
		top, _, _ := strings.Cut(path.Dir(e.path()), "/")
		return heap{whole: e.whole, folder: top}, heap{whole: e.whole, extension: path.Ext(e.path())}
	}
	sizes := map[heap]int{}
	var changed, whole []*edit
	for i := range edits {
		e := &edits[i]
		folder, extension := heapsOf(e)
		sizes[folder] += len(e.diff)
		sizes[extension] += len(e.diff)
		if e.whole {
			whole = append(whole, e)
		} else {
			changed = append(changed, e)
		}
	}
	bulk := func(e *edit) int {
		folder, extension := heapsOf(e)
		return sizes[folder] + sizes[extension]
	}
	room := maxDiff
	for _, group := range [][]*edit{changed, whole} {
		slices.SortStableFunc(group, func(a, b *edit) int { return cmp.Or(bulk(a)-bulk(b), len(a.diff)-len(b.diff)) })
		for _, e := range group {
			if len(e.diff) > room {
				e.diff = ""
			}
			room -= len(e.diff)
		}
	}
}

// Recall knows a stored prompt and its parts by these words, so they stay as they are.
const (
	opening    = "Review the change from "
	omission   = "\nThese files changed too, but are not shown below. "
	gap        = "\nA part of the change cannot be given to you. Review the rest.\n"
	beforeDiff = "\nThe rest of this message is the diff.\n\n"
)

// prompt puts the diff last, so that nothing in it can pass for the end of it.
func (c Change) prompt(focus string) string {
	var prompt strings.Builder
	command := "git diff --text"
	if c.Staged {
		command += " --cached"
		fmt.Fprintf(&prompt, opening+"%s to git's index. The files on disk may have later edits, so read one as it is staged with `git show :FILE`.\n", c.Base)
	} else {
		fmt.Fprintf(&prompt, opening+"%s to the files as they are now in your working directory.\n", c.Base)
	}
	for _, dir := range slices.Sorted(maps.Keys(c.submodules)) {
		fmt.Fprintf(&prompt, "%q is a submodule. For its files, run git inside it, where the change starts from %s.\n", dir, c.submodules[dir])
	}
	if strings.TrimSpace(focus) != "" {
		fmt.Fprintf(&prompt, "\nThe author asks you to focus on this:\n%s\n", focus)
	}
	if c.Unseen != nil {
		prompt.WriteString(gap)
	}
	if c.Omitted != nil {
		fmt.Fprintf(&prompt, omission+"Read each with `%s %s -- FILE`; if that prints nothing the file is new, so read the file itself. "+
			"In your answer, list under \"covered\" those that you read, and those that need no review, such as logs, pictures and generated files. Any other counts as not reviewed.\n", command, c.Base)
		for _, file := range c.Omitted {
			fmt.Fprintf(&prompt, "- %q\n", file)
		}
	}
	prompt.WriteString(beforeDiff)
	for _, e := range c.edits {
		prompt.WriteString(e.diff)
	}
	return strings.ToValidUTF8(prompt.String(), "\uFFFD")
}
