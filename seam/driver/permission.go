package driver

import "slices"

// A Permission bounds what a child may do. It only narrows down the tree.
type Permission string

// The levels, from narrowest to widest.
const (
	// ReadOnly may read, search and inspect with commands such as git diff.
	ReadOnly Permission = "read-only"
	// WorkspaceWrite may also edit the workspace and run any command in a sandbox.
	WorkspaceWrite Permission = "workspace-write"
	// FullAccess may do anything that the user may.
	FullAccess Permission = "danger-full-access"
	// ProviderManaged is the level of a provider that enforces none. It cannot
	// be asked for, and is as wide as FullAccess.
	ProviderManaged Permission = "provider-managed"
)

var permissionLevels = []Permission{ReadOnly, WorkspaceWrite, FullAccess}

// Within reports whether p allows nothing that limit forbids.
func (p Permission) Within(limit Permission) bool { return p.width() <= limit.width() }

func (p Permission) width() int {
	if i := slices.Index(permissionLevels, p); i >= 0 {
		return i
	}
	return len(permissionLevels) - 1
}
