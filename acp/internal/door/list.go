package door

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const pageSize = 50

// A cursor is the rank of the last chat of a page, so it stays true as chats come and go.
var cursorForm = regexp.MustCompile(`^(\d{15} \S+)?$`)

func rank(chat seam.Child) string { return fmt.Sprintf("%015d %s", chat.Updated.UnixMilli(), chat.ID) }

// list gives the provider's sessions, the latest first.
func (d *door) list(_ context.Context, request protocol.ListRequest) (protocol.ListResponse, error) {
	response := protocol.ListResponse{Sessions: []protocol.SessionInfo{}}
	switch {
	case request.Cwd != "" && !filepath.IsAbs(request.Cwd):
		return response, invalid("cwd must be an absolute path, not %q", request.Cwd)
	case !cursorForm.MatchString(request.Cursor):
		return response, invalid("the cursor is not one that this agent gave; list from the start")
	}
	resolved, _ := filepath.EvalSymlinks(request.Cwd) // A directory that has gone may still match as written.
	chats, err := d.service.Chats(name)
	chats = slices.DeleteFunc(chats, func(chat seam.Child) bool {
		// Editors open a session with each empty panel.
		abandoned := chat.StopReason == "" && chat.State == seam.Settled
		elsewhere := request.Cwd != "" && chat.Workspace != request.Cwd && chat.Workspace != resolved
		return abandoned || elsewhere || chat.Provider != d.defaults.Provider || request.Cursor != "" && rank(chat) >= request.Cursor
	})
	slices.SortFunc(chats, func(a, b seam.Child) int { return strings.Compare(rank(b), rank(a)) })
	if len(chats) > pageSize {
		chats, response.NextCursor = chats[:pageSize], rank(chats[pageSize-1])
	}
	for _, chat := range chats {
		response.Sessions = append(response.Sessions, protocol.SessionInfo{SessionID: chat.ID, Cwd: chat.Workspace, Title: chat.Label, UpdatedAt: chat.Updated})
	}
	return response, err
}
