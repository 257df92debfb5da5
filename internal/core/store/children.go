package store

import "strings"

// A Phase is a child's place in the state machine.
type Phase string

// The phases of a child.
const (
	Settled  Phase = ""
	Starting Phase = "starting"
	Idle     Phase = "idle"
	Running  Phase = "running"
)

// A Child is one row of the catalog.
type Child struct {
	// These never change, but for those that Redescribe writes.
	ID         string
	Parent     string // a child's id, or Root
	Root       string
	RootDir    string
	Pool       string // the pool that it takes a slot in, if any
	Depth      int
	Provider   string
	Mode       string
	Label      string
	Workspace  string
	Descriptor string
	CreatedMs  int64
	Key        string // unique among its parent's children, unless empty
	StartedIn  string // the conversation of a host that started it, if that is known

	Published    bool
	Phase        Phase
	Activation   string // empty unless the child is live
	SinceMs      int64  // when it last became live or settled
	SpentMs      int64  // the length of its ended activations
	TurnSeq      int64  // the event that began its latest turn or activation
	ResultSeq    int64  // the event that holds its latest result
	StopReason   string
	Interrupted  bool
	Stopping     bool
	Blocked      bool // its turn is waiting for its children or a person
	Conversation string
	Usage        string // the total of its usage events
	Archived     bool
	Listeners    string // the conversations that are to hear from it, with spaces between
	Shared       bool   // any host may read it
}

const (
	fixedColumns    = "id, parent, root, root_dir, pool, depth, provider, mode, label, workspace, descriptor, created_ms, key, started_in"
	changingColumns = "published, phase, activation, since_ms, spent_ms, turn_seq, result_seq, stop_reason, interrupted, stopping, blocked, conversation, usage, archived, listeners, shared"
	selectChildren  = "SELECT " + fixedColumns + ", " + changingColumns + " FROM children "
)

func (c *Child) fixed() []any {
	return []any{&c.ID, &c.Parent, &c.Root, &c.RootDir, &c.Pool, &c.Depth, &c.Provider, &c.Mode, &c.Label, &c.Workspace, &c.Descriptor, &c.CreatedMs, &c.Key, &c.StartedIn}
}

func (c *Child) changing() []any {
	return []any{&c.Published, &c.Phase, &c.Activation, &c.SinceMs, &c.SpentMs, &c.TurnSeq, &c.ResultSeq, &c.StopReason, &c.Interrupted, &c.Stopping, &c.Blocked, &c.Conversation, &c.Usage, &c.Archived, &c.Listeners, &c.Shared}
}

func placeholders(values []any) string { return "(?" + strings.Repeat(", ?", len(values)-1) + ")" }

func (tx *Tx) children(clauses string, args ...any) []*Child {
	return query(tx, func(c *Child) []any { return append(c.fixed(), c.changing()...) }, selectChildren+clauses, args...)
}

// Insert adds a child with its fixed fields; Save sets the others.
func (tx *Tx) Insert(c *Child) {
	tx.exec("INSERT INTO children ("+fixedColumns+") VALUES "+placeholders(c.fixed()), c.fixed()...)
}

// Save writes the fields that change.
func (tx *Tx) Save(c *Child) {
	tx.exec("UPDATE children SET ("+changingColumns+") = "+placeholders(c.changing())+" WHERE id = ?", append(c.changing(), c.ID)...)
	tx.revise(c)
}

// Redescribe writes a child's provider, label, workspace and descriptor.
func (tx *Tx) Redescribe(c *Child) {
	tx.exec("UPDATE children SET provider = ?, label = ?, workspace = ?, descriptor = ? WHERE id = ?", c.Provider, c.Label, c.Workspace, c.Descriptor, c.ID)
	tx.revise(c)
}

func (tx *Tx) revise(c *Child) {
	tx.exec("REPLACE INTO revisions (child) VALUES (?)", c.ID)
	tx.touch(c.ID, c.Parent)
}

// Revision returns a number that rises whenever a child is written.
func (tx *Tx) Revision() int64 {
	return scalar[int64](tx, "SELECT coalesce(max(seq), 0) FROM revisions")
}

// Delete removes a child with its transcript and all its mail.
func (tx *Tx) Delete(c *Child) {
	tx.Unlist(c)
	tx.exec("DELETE FROM events WHERE child = ?", c.ID)
}

// Unlist is Delete that leaves the transcript to Compact. To delete a long one at once
// can take as much space as it frees.
func (tx *Tx) Unlist(c *Child) {
	tx.exec("DELETE FROM children WHERE id = ?", c.ID)
	tx.exec("DELETE FROM seeds WHERE child = ?", c.ID)
	tx.exec("DELETE FROM revisions WHERE child = ?", c.ID)
	tx.DropQuestions(c.ID)
	tx.exec("DELETE FROM messages WHERE recipient = ?1 OR sender = ?1", c.ID)
	tx.touch(c.ID, c.Parent)
}

// Child returns the child with exactly this id, or nil.
func (tx *Tx) Child(id string) *Child { return first(tx.children("WHERE id = ?", id)) }

// Keyed returns the child that parent started with this key, or nil.
func (tx *Tx) Keyed(parent, key string) *Child {
	return first(tx.children("WHERE parent = ? AND key = ? AND key != ''", parent, key))
}

// ByPrefix returns up to limit published children whose ids start with prefix.
func (tx *Tx) ByPrefix(prefix string, limit int) []*Child {
	return tx.children("WHERE id >= ?1 AND id < ?1 || char(0x10FFFF) AND published ORDER BY id LIMIT ?2", prefix, limit)
}

// Live returns the children that have an activation, each before its parent.
func (tx *Tx) Live() []*Child {
	return tx.children("WHERE activation != '' ORDER BY depth DESC, mode = 'chat'")
}

// An Activation names one span in which a child is live.
type Activation struct{ ID, Child string }

// Activations is Live in a fraction of the time.
func (tx *Tx) Activations() []*Activation {
	return query(tx, func(a *Activation) []any { return []any{&a.ID, &a.Child} }, "SELECT activation, id FROM children WHERE activation != ''")
}

// LiveUnder returns parent's own children that have an activation.
func (tx *Tx) LiveUnder(parent string) []*Child {
	return tx.children("WHERE activation != '' AND parent = ?", parent)
}

// CountLive counts the children that have an activation, in all and in pool. It counts
// either the runs of workflows or the others.
func (tx *Tx) CountLive(pool string, runs bool) (all, inPool int) {
	const live = "SELECT count(*) FROM children WHERE activation != '' AND (mode = 'workflow') = ?"
	return scalar[int](tx, live, runs), scalar[int](tx, live+" AND pool = ?", runs, pool)
}

// Under returns parent's own children in creation order, as do the listings below.
func (tx *Tx) Under(parent string) []*Child {
	return tx.children("WHERE parent = ? ORDER BY seq", parent)
}

// Descendants returns everything below parent.
func (tx *Tx) Descendants(parent string) []*Child {
	return tx.trees("SELECT id FROM children WHERE parent = ?", parent)
}

// InArea returns the trees that were started or work in an area, unless archived.
func (tx *Tx) InArea(a Area) []*Child {
	const tops = "SELECT id FROM children WHERE parent = root AND NOT archived AND "
	return tx.trees(tops+a.holds("root_dir")+" UNION "+tops+a.holds("workspace"), a.parameter())
}

// InWorktrees returns the children whose workspace looks like a place in a worktree.
func (tx *Tx) InWorktrees() []*Child {
	return tx.children("WHERE workspace GLOB '*/worktrees/*/files/*'")
}

// All returns every child.
func (tx *Tx) All() []*Child { return tx.children("ORDER BY seq") }

// Page returns up to limit children from a cursor, which starts at zero, and the next cursor.
func (tx *Tx) Page(cursor int64, limit int) (children []*Child, next int64) {
	if children = tx.children("WHERE seq > ? ORDER BY seq LIMIT ?", cursor, limit); children == nil {
		return nil, cursor
	}
	return children, scalar[int64](tx, "SELECT seq FROM children WHERE id = ?", children[len(children)-1].ID)
}

// Since returns the children that were written after a Revision, or are live.
func (tx *Tx) Since(revision int64) []*Child {
	return tx.children("WHERE id IN (SELECT child FROM revisions WHERE seq > ? UNION SELECT id FROM children WHERE activation != '') ORDER BY seq", revision)
}

// CountPublished counts the children that can be listed.
func (tx *Tx) CountPublished() int {
	// Only a live child can be unpublished, and both counts read just an index.
	return scalar[int](tx, "SELECT (SELECT count(*) FROM children) - (SELECT count(*) FROM children WHERE activation != '' AND NOT published)")
}

func (tx *Tx) trees(tops string, args ...any) []*Child {
	return tx.children(`WHERE id IN (WITH RECURSIVE tree (id) AS (`+tops+`
		UNION SELECT children.id FROM children JOIN tree ON children.parent = tree.id) SELECT id FROM tree) ORDER BY seq`, args...)
}
