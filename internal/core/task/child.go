package task

// A Child is who a child is and how it was started, without what it is doing now.
type Child struct {
	ID string
	// Parent is a child's id, or Root, which names the caller at the top of the tree.
	// RootDir is where that caller works.
	Parent, Root, RootDir string
	// Pool is the pool that it takes a slot in, if any.
	Pool  string
	Depth int
	Key   string
	// StartedIn is the conversation of the host that started it, if that is known.
	StartedIn string
	// ForRoot is set in a new child that a root has asked for, itself or through a workflow.
	ForRoot bool

	Provider  string
	Mode      Mode
	Label     string
	Workspace string

	Descriptor Descriptor
	// Unreadable, unless nil, says why Descriptor cannot be acted on.
	Unreadable error
}
