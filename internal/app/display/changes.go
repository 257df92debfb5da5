package display

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Name is Safe for a file's name, which may hold line breaks and tabs too.
func Name(path string) string { return Safe(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(path)) }

// Change says in one line what happened to a file.
func Change(file seam.FileChange) string {
	if file.From != "" {
		return fmt.Sprintf("%-8s %s -> %s", file.Status, Name(file.From), Name(file.Path))
	}
	return fmt.Sprintf("%-8s %s", file.Status, Name(file.Path))
}

// Stat writes a line for each file, with its counts of lines, and then their sums.
func Stat(files []seam.FileStat) string {
	if len(files) == 0 {
		return ""
	}
	var added, deleted int
	for _, file := range files {
		added, deleted = added+file.Added, deleted+file.Deleted
	}
	var text strings.Builder
	width := max(len(strconv.Itoa(max(added, deleted))), 2) + len("+")
	counts := func(added, deleted int) string {
		return fmt.Sprintf("%+*d %*s", width, added, width, "-"+strconv.Itoa(deleted))
	}
	for _, file := range files {
		lines := counts(file.Added, file.Deleted)
		if file.Binary {
			lines = fmt.Sprintf("%*s", len(lines), "binary")
		}
		fmt.Fprintf(&text, "%s  %s\n", lines, Change(file.FileChange))
	}
	noun := "files"
	if len(files) == 1 {
		noun = "file"
	}
	return fmt.Sprintf("%s%s  in %d %s\n", &text, counts(added, deleted), len(files), noun)
}

// Base names the commit that a worktree started as.
func Base(tree seam.Worktree) string {
	switch tree.Head {
	case tree.Base:
		return fmt.Sprintf("%.12s", tree.Base)
	case "":
		return fmt.Sprintf("%.12s (uncommitted work)", tree.Base)
	}
	return fmt.Sprintf("%.12s (%.12s and uncommitted work)", tree.Base, tree.Head)
}

// Included says in one line which ignored files a worktree was given.
func Included(included seam.Included) string {
	paths := Name(strings.Join(included.Paths, ", "))
	if included.OmittedPaths > 0 {
		paths += fmt.Sprintf(" and %d more", included.OmittedPaths)
	}
	if included.Files == len(included.Paths) {
		return paths
	}
	return fmt.Sprintf("%s (%d files)", paths, included.Files)
}

// Worktree says where a child's work is, what it is, and how to get it.
func Worktree(id string, tree seam.Worktree) string {
	const most = 20
	var lines []string
	if tree.Included != nil {
		lines = append(lines, "copied into its worktree: "+Included(*tree.Included))
	}
	if tree.Files != nil && len(tree.Files) == 0 {
		return strings.Join(append(lines, "its worktree has no changes from "+Base(tree)), "\n")
	}
	lines = append(lines, fmt.Sprintf("worktree %s, from %s", Name(tree.Path), Base(tree)))
	for _, file := range tree.Files[:min(len(tree.Files), most)] {
		lines = append(lines, "  "+Change(file))
	}
	if len(tree.Files) > most {
		lines = append(lines, fmt.Sprintf("  and %d more", len(tree.Files)-most))
	}
	return strings.Join(append(lines, fmt.Sprintf("dsh-gateway diff %s shows the change, and dsh-gateway apply %[1]s brings it in", id)), "\n")
}
