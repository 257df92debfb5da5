package inprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	grepWidth = 300
	whereFrom = `"path":{"type":"string","description":"Where to look. The default is the working directory."}`
)

// unsearched are the directories that a search enters only if it starts in them.
var unsearched = []string{".git", "node_modules"}

var globTool = tool{
	name: "glob", group: driver.GroupRead, run: taking((*use).glob),
	description: "List the files that match a pattern such as src/**/*.{ts,js}. One with no slash matches names at any depth. It skips .git and node_modules.",
	parameters:  json.RawMessage(`{"type":"object","required":["pattern"],"properties":{"pattern":{"type":"string"},` + whereFrom + `}}`),
}

var grepTool = tool{
	name: "grep", group: driver.GroupRead, run: taking((*use).grep),
	description: "List the lines that match an RE2 regular expression, as file:line:text. Begin it with (?i) to ignore case. It skips .git and node_modules.",
	parameters: json.RawMessage(`{"type":"object","required":["pattern"],"properties":{"pattern":{"type":"string"},` + whereFrom + `,
		"glob":{"type":"string","description":"Search only the files that match this, such as *.go."}}}`),
}

type searchArguments struct{ Pattern, Path, Glob string }

func (u *use) glob(ctx context.Context, arguments searchArguments) (string, error) {
	return u.files.search(ctx, arguments.Path, arguments.Pattern, func(found *strings.Builder, _, shown string) error {
		fmt.Fprintln(found, shown)
		return nil
	})
}

func (u *use) grep(ctx context.Context, arguments searchArguments) (string, error) {
	if arguments.Pattern == "" {
		return "", errors.New("give a pattern")
	}
	pattern, err := regexp.Compile(arguments.Pattern)
	if err != nil {
		return "", err
	}
	return u.files.search(ctx, arguments.Path, arguments.Glob, func(found *strings.Builder, path, shown string) error {
		if reason, _ := u.files.Barred(path, false); reason != "" {
			return fmt.Errorf("%s was not searched: %s", path, reason)
		}
		data, err := load(path)
		if err != nil {
			return err
		}
		text, ok := asText(data)
		if !ok {
			return fmt.Errorf("%s is not text", path)
		}
		number := 0
		for line := range strings.Lines(text) {
			number++
			if line = strings.TrimRight(line, "\r\n"); found.Len() <= maxOutput && pattern.MatchString(line) {
				fmt.Fprintf(found, "%s:%d:%s\n", shown, number, clip(line, grepWidth))
			}
		}
		return nil
	})
}

// search visits the files under dir that match pattern, in order, until the
// visits have found enough. It follows no link on the way. A visit that fails is
// passed over, unless its file is the one that was asked for.
func (f files) search(ctx context.Context, dir, pattern string, visit func(found *strings.Builder, path, shown string) error) (string, error) {
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + cmp.Or(pattern, "*")
	}
	base, pattern := doublestar.SplitPattern(pattern)
	if !doublestar.ValidatePattern(pattern) {
		return "", errors.New("the glob pattern is malformed; close its brackets and braces")
	}
	start, err := f.locate(absolute(dir, base))
	if err != nil {
		return "", err
	}
	var found strings.Builder
	err = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(start, path) // Both are absolute.
		switch {
		case path == start && err != nil, ctx.Err() != nil:
			return cmp.Or(ctx.Err(), err)
		case found.Len() > maxOutput:
			return fs.SkipAll
		case entry.IsDir() && path != start && (f.private(path) || slices.Contains(unsearched, entry.Name())):
			return fs.SkipDir
		case entry.IsDir(), f.private(path):
		case path == start:
			return visit(&found, path, f.shown(path))
		case doublestar.MatchUnvalidated(pattern, relative):
			_ = visit(&found, path, f.shown(path))
		}
		return nil
	})
	switch {
	case found.Len() > maxOutput:
		found.WriteString("[there may be more; narrow the search]")
	case found.Len() == 0 && err == nil:
		found.WriteString("Nothing matches.")
	}
	return found.String(), err
}

// shown is path as the other tools take it, at its shortest.
func (f files) shown(path string) string {
	if paths.Inside(f.Workspace, path) {
		path, _ = filepath.Rel(f.Workspace, path) // Inside has tried it.
	}
	return path
}
