package door

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/preview"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// The ids of the answers to a request.
const (
	answerOnce    = "allow"
	answerSession = "allow-session"
	answerNo      = "reject"
)

func answersTo(approval seam.Approval) []protocol.PermissionOption {
	answers := []protocol.PermissionOption{{ID: answerOnce, Name: "Allow", Kind: protocol.AllowOnce}}
	if approval.Scope != "" {
		name := "Allow this command for this session"
		if approval.Diff != "" {
			name = "Allow edits to these files for this session"
		}
		answers = append(answers, protocol.PermissionOption{ID: answerSession, Name: name, Kind: protocol.AllowAlways})
	}
	return append(answers, protocol.PermissionOption{ID: answerNo, Name: "Reject", Kind: protocol.RejectOnce})
}

// approve asks the person. Anything but their yes is a no.
func (s *session) approve(ctx context.Context, approval seam.Approval) (allowed bool) {
	call, decided, ok := s.view.asking(approval)
	if !ok {
		return false
	}
	var response protocol.PermissionResponse
	request := protocol.PermissionRequest{SessionID: s.id, ToolCall: call, Options: answersTo(approval)}
	if err := s.door.conn.Call(ctx, protocol.MethodRequestPermission, request, &response); err == nil && response.Outcome.Outcome == protocol.OutcomeSelected {
		lasting := response.Outcome.OptionID == answerSession && approval.Scope != ""
		if allowed = lasting || response.Outcome.OptionID == answerOnce; lasting {
			s.asker.Load().AllowAlike(approval)
		}
	}
	decided(allowed)
	return allowed
}

// particulars are what a person must know of a request beyond its title.
func particulars(approval seam.Approval) (content []protocol.ToolContent) {
	if approval.Directory != "" {
		content = verbatim("In " + approval.Directory)
	}
	for _, change := range preview.Read(approval.Diff) {
		content = append(content, proposed(change)...)
	}
	return slices.Concat(content, verbatim(approval.Reason))
}

// maxReplaced bounds the file that is read to show what a write would replace, in bytes.
const maxReplaced = 1 << 20

// proposed shows a change as the protocol's diff, and as text where that could not tell all of it.
func proposed(change preview.Change) (content []protocol.ToolContent) {
	asText, body := verbatim(change.Heading+"\n"+change.Body), change.Body
	if !strings.HasPrefix(body, "@@") {
		body = "@@ -1 +1 @@\n" + body
	}
	for _, h := range hunksOf(body) {
		content = append(content, h.content(change.Path))
	}
	switch {
	case change.Action == preview.Other || !filepath.IsAbs(change.Path) || change.Body == "":
		return asText
	case change.Action == preview.Deletes:
		return append(verbatim(change.Heading), content...)
	case change.Action == preview.Writes:
		// What the file holds goes to the person's editor, and into no transcript.
		switch held, err := textfile.ReadRegular(change.Path, maxReplaced); {
		case errors.Is(err, fs.ErrNotExist):
			content[0].OldText = nil
		case err != nil:
			return asText
		default:
			content[0].OldText = new(string(held))
		}
	}
	return content
}
