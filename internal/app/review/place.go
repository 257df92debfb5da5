package review

import (
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// The values of Finding.Missing.
const (
	missingFile = "file"
	missingLine = "line"
)

// fromTop returns a reviewer's path as the change would spell it.
func (c Change) fromTop(file string) string {
	return path.Clean(strings.TrimPrefix(file, c.Root+"/"))
}

// missing says which part of a finding's place is not in what was reviewed, if any.
func (c Change) missing(ctx context.Context, f Finding) string {
	switch lines, exists := c.lines(ctx, f.File); {
	case !exists:
		return missingFile
	case f.Line > lines:
		return missingLine
	}
	return ""
}

// lines counts the lines of a file. It reads nothing outside the checkout.
func (c Change) lines(ctx context.Context, file string) (lines int, exists bool) {
	if !filepath.IsLocal(file) || file == "." {
		return 0, false
	}
	var counter lineCounter
	if c.Staged && !c.inSubmodule(file) {
		text, err := c.index.Run(ctx, "", "cat-file", "blob", ":0:"+file)
		_, _ = io.WriteString(&counter, text)
		return counter.total(), git.Status(err) == 0
	}
	root, err := os.OpenRoot(c.Root)
	if err != nil {
		return 0, false
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat(file); err != nil || !info.Mode().IsRegular() {
		_, err := root.Lstat(file)
		return 1, err == nil // A diff shows a link or a submodule as one line.
	}
	if opened, err := root.Open(file); err == nil {
		_, _ = io.Copy(&counter, opened) // What cannot be read has no line to point at.
		_ = opened.Close()
	}
	return counter.total(), true
}

func (c Change) inSubmodule(file string) bool {
	for dir := range c.submodules {
		if isUnder(file, dir) {
			return true
		}
	}
	return false
}

// uncovered returns the omitted files, assets aside, that are not among paths, nor in a directory that is.
func (c Change) uncovered(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(c.Omitted), func(file string) bool {
		return isAsset(file) || slices.ContainsFunc(paths, func(covered string) bool { return isUnder(file, c.fromTop(covered)) })
	})
}

func isUnder(file, dir string) bool { return strings.HasPrefix(file+"/", dir+"/") }

type lineCounter struct {
	ended int
	open  bool
}

func (l *lineCounter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		l.ended, l.open = l.ended+bytes.Count(p, []byte("\n")), p[len(p)-1] != '\n'
	}
	return len(p), nil
}

func (l *lineCounter) total() int {
	if l.open {
		return l.ended + 1
	}
	return l.ended
}
