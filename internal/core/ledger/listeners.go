package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// All the conversations of a host in one workspace share a root, and so may address the same
// children. But a child's mail is only for its listeners: the conversations that have given
// it its present work. A child with none is heard by whichever asks first.

// unnamed stands, beside other listeners, for the callers that are in no known conversation.
const unnamed = "-"

func (v View) listener() string { return cmp.Or(v.caller.Listener(), unnamed) }

// hears reports whether what is meant for a listener is meant for the caller.
func (v View) hears(listener string) bool { return listener == "" || listener == v.listener() }

func listenersOf(child *store.Child) []string { return strings.Split(child.Listeners, " ") }

// listen has a host hear of the work that it is giving the child. A child between two turns
// still owes its earlier listeners their notice, and one that is being resumed does not.
func (v View) listen(tx *store.Tx, child *store.Child, resumed bool) {
	switch earlier := cmp.Or(child.Listeners, unnamed); {
	case v.caller.Role != policy.Host:
	case resumed:
		child.Listeners = v.caller.Listener()
		tx.Save(child)
	case !slices.Contains(strings.Fields(earlier), v.listener()):
		child.Listeners = earlier + " " + v.listener()
		tx.Save(child)
	}
}

// postUp sends a message from a child to its parent, once for each listener, and returns one of the envelopes.
func postUp(tx *store.Tx, child *store.Child, envelope store.Message, message driver.Message) *store.Message {
	envelope.Recipient, envelope.Sender = child.Parent, child.ID
	for _, envelope.Listener = range listenersOf(child) {
		post(tx, &envelope, letter{Message: message})
	}
	return &envelope
}
