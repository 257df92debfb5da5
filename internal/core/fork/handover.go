package fork

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Hand returns what a child takes from a host's conversation. to names that, and who gets it.
func Hand(turns []driver.Event, to driver.Handover) *Seed {
	s := &Seed{Source: to.Conversation, Turns: turns}
	s.fit()
	for _, entry := range s.Turns {
		to.Entries, to.Bytes = to.Entries+1, to.Bytes+len(retell(entry))
	}
	s.Handed = []driver.Handover{to}
	return s
}

// Disclosure tells whoever started a fork of a host's conversation where that has gone.
func (s *Seed) Disclosure() string {
	h := s.Handed[0]
	return strings.TrimSpace(fmt.Sprintf("Handed %d entries (%d bytes) of the conversation %s to %s, which sends them to %s. %s",
		h.Entries, h.Bytes, h.Conversation, h.Provider, cmp.Or(h.Vendor, "whichever vendor it is set up for"), s.Cut))
}
