package inprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/scope"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/preview"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var writeTool = tool{
	name: "write", group: driver.GroupEdit, acts: true, run: taking((*use).write),
	description: "Create a file and its directories, or replace all that a file holds.",
	parameters:  json.RawMessage(`{"type":"object","required":["path","content"],"properties":{"path":{"type":"string"},"content":{"type":"string"}}}`),
}

var editTool = tool{
	name: "edit", group: driver.GroupEdit, acts: true, run: taking((*use).edit),
	description: "Replace an exact piece of a file. It must occur once, unless replace_all is set.",
	parameters: json.RawMessage(`{"type":"object","required":["path","old_string","new_string"],"properties":{"path":{"type":"string"},
		"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}}}`),
}

// The pointers tell an argument that was left out, which must not erase anything.
type (
	writeArguments struct {
		Path    string
		Content *string
	}
	editArguments struct {
		Path string
		Old  string  `json:"old_string"`
		New  *string `json:"new_string"`
		All  bool    `json:"replace_all"`
	}
)

func (u *use) write(ctx context.Context, arguments writeArguments) (string, error) {
	if arguments.Content == nil {
		return "", errors.New("give the content")
	}
	show := func(target string) string { return preview.Write(target, *arguments.Content) }
	return u.change(ctx, arguments.Path, show, func(string, bool) (string, error) { return *arguments.Content, nil })
}

func (u *use) edit(ctx context.Context, arguments editArguments) (string, error) {
	if arguments.Old == "" || arguments.New == nil {
		return "", errors.New("give both old_string and new_string")
	}
	return u.change(ctx, arguments.Path, arguments.show, arguments.apply)
}

func (a editArguments) show(target string) string {
	return preview.Replace(target, a.Old, *a.New, a.All)
}

// withCRLF gives text the line ends that the read tool does not show.
func withCRLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
}

func (a editArguments) apply(text string, exists bool) (string, error) {
	old, replacement := a.Old, *a.New
	if strings.Contains(text, "\r\n") && strings.Contains(text, withCRLF(old)) {
		old, replacement = withCRLF(old), withCRLF(replacement)
	}
	switch count := strings.Count(text, old); {
	case !exists:
		return "", fmt.Errorf("there is no file %s; create it with write", a.Path)
	case count == 0:
		return "", errors.New("old_string is not in the file; read the file, and copy the text exactly")
	case count > 1 && !a.All:
		return "", fmt.Errorf("old_string occurs %d times; include more of the text around it, or set replace_all", count)
	}
	return strings.ReplaceAll(text, old, replacement), nil
}

// change rewrites a file, if the permission or a person allows it.
func (u *use) change(ctx context.Context, path string, show func(target string) string, rewrite func(before string, exists bool) (string, error)) (string, error) {
	target, err := u.files.locate(path)
	if err != nil {
		return "", err
	}
	barred, ask := u.files.Barred(target, true)
	if barred != "" && !ask {
		return "", u.refuse(target, barred)
	}
	dir, forbidden := u.files.Writable(target)
	if forbidden = cmp.Or(forbidden, barred); forbidden != "" {
		approval := u.approval(target, forbidden)
		approval.Diff, approval.Scope = show(target), scope.Edits(target)
		if !u.spec.Approve(ctx, approval) {
			return "", fmt.Errorf("denied: %s", forbidden)
		}
		dir = "/"
	}
	before, err := load(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	after, err := rewrite(string(before), err == nil)
	if err != nil {
		return "", err
	}
	if err := store(dir, target, []byte(after)); err != nil {
		return "", err
	}
	if _, hunks, ok := strings.Cut(string(diff.Diff("old", before, "new", []byte(after))), "\n@@"); ok {
		u.Diffs = []driver.FileDiff{{Path: absolute(u.spec.Workspace, path), Hunks: "@@" + hunks}}
	}
	return "Saved " + target + ".", nil
}
