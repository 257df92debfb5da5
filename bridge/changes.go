package bridge

import (
	"context"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxFiles bounds the files that a tool result lists.
const maxFiles = 30

// A fileList is the start of a list of changed files.
type fileList struct {
	Files   []seam.FileChange `json:"files"`
	Omitted int               `json:"omittedFiles,omitempty"`
}

func newFileList(files []seam.FileChange) fileList {
	shown := min(len(files), maxFiles)
	return fileList{files[:shown], len(files) - shown}
}

func (l fileList) String() string {
	var entries []string
	for _, file := range l.Files {
		entries = append(entries, fmt.Sprintf("%s %q", file.Status, file.Path))
	}
	if l.Omitted > 0 {
		entries = append(entries, fmt.Sprintf("and %d more", l.Omitted))
	}
	return strings.Join(entries, ", ")
}

// A treeView is a worktree as a model gets it.
type treeView struct {
	Path string `json:"path"`
	Base string `json:"base"`
	fileList
	Next string `json:"next"`
}

func newTreeView(tree *seam.Worktree) *treeView {
	if tree == nil {
		return nil
	}
	view := &treeView{Path: tree.Path, Base: tree.Base, fileList: newFileList(tree.Files)}
	switch {
	case tree.Files == nil:
		view.Next = "read_changes shows whether it changed anything."
	case len(tree.Files) == 0:
		view.Next = "It changed nothing."
	default:
		view.Next = "read_changes shows the patch, and apply_changes brings it into " + tree.Checkout
	}
	return view
}

func (v treeView) String() string {
	return fmt.Sprintf("[worktree %s, from commit %s: %s]", v.Path, v.Base, strings.TrimPrefix(v.fileList.String()+". "+v.Next, ". "))
}

type readChangesArguments struct {
	agentArgument
	Offset int `json:"offset,omitempty"`
}

func (b *toolbox) readChangesTool() seam.Tool {
	tool := seam.Tool{Name: "read_changes", ReadOnly: true, Description: "Read the patch of an agent that has a worktree."}
	return define(b, tool, nil, func(ctx context.Context, c call, arguments readChangesArguments) (seam.ToolResult, error) {
		changes, err := c.Diff(ctx, arguments.AgentID)
		if err != nil {
			return seam.ToolResult{}, err
		}
		if arguments.Offset < 0 || arguments.Offset > len(changes.Patch) {
			return seam.ToolResult{}, invalid("offset %d is outside the patch of agent %s; start at 0", arguments.Offset, changes.ID)
		}
		patch, rest := cutPage("read_changes", changes.ID, changes.Patch, arguments.Offset, pageSize)
		text := fmt.Sprintf("[agent %s: files changed since commit %s: %d]\n%s", changes.ID, changes.Base, len(changes.Files), patch)
		if rest.More != "" {
			text += "\n[" + rest.More + "]"
		}
		return seam.ToolResult{Text: text, Structured: struct {
			ID    string `json:"id"`
			Base  string `json:"base"`
			Patch string `json:"patch"`
			paging
		}{changes.ID, changes.Base, patch, rest}}, nil
	})
}

func (b *toolbox) applyChangesTool() seam.Tool {
	tool := seam.Tool{Name: "apply_changes", Description: "Bring a finished agent's worktree changes into your files, unstaged: all, or none if any conflict."}
	return define(b, tool, nil, func(ctx context.Context, c call, arguments agentArgument) (seam.ToolResult, error) {
		applied, err := bounded(c, func(caller *seam.Caller) (seam.Applied, error) { return caller.Apply(ctx, arguments.AgentID) })
		files := newFileList(applied.Files)
		status := "Applied to " + applied.Checkout
		text := status + ": " + files.String()
		if applied.Already {
			status = "Its changes were applied earlier, and it has made none since."
			text = status
		} else if len(applied.Files) == 0 {
			status = "It changed nothing."
			text = status
		}
		if left := applied.LeftOut; len(left) > 0 {
			note := fmt.Sprintf(" (left out, as git refuses their names, they are empty and read-only, or the worktree was set up with them: %q)", left[:min(len(left), maxFiles)])
			status, text = status+note, text+note
		}
		return seam.ToolResult{Text: fmt.Sprintf("[agent %s] %s", applied.ID, text), Structured: struct {
			ID     string `json:"id"`
			Status string `json:"status"`
			fileList
		}{applied.ID, status, files}}, err
	})
}
