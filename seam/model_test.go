package seam

import "slices"

// This file is the simple model that the property test holds the seam to.

type modelMessage struct {
	text  string // noticeWord for a notice
	steer bool
	held  bool
}

const noticeWord = "notice"

type modelChild struct {
	id      string
	parent  *modelChild
	deaf    bool // its runtime never takes in a steer
	owner   int  // which service runs it while it is live
	live    bool
	running bool
	mailbox []modelMessage
	heard   []string
	settled int // activations that have ended
}

type model struct {
	children []*modelChild
	capacity int
}

func (m *model) full() bool {
	return len(m.where(func(c *modelChild) bool { return c.live })) >= m.capacity
}

func (m *model) where(test func(*modelChild) bool) []*modelChild {
	return slices.DeleteFunc(slices.Clone(m.children), func(c *modelChild) bool { return !test(c) })
}

func (c *modelChild) below(top *modelChild) bool {
	return c.parent != nil && (c.parent == top || c.parent.below(top))
}

func (c *modelChild) hold(held bool) {
	for i := range c.mailbox {
		c.mailbox[i].held = held
	}
}

// wake resumes the child if need be, and reports whether there was room.
func (m *model) wake(c *modelChild, owner int) bool {
	if !c.live {
		if m.full() {
			return false
		}
		c.live, c.owner = true, owner
	}
	c.hold(false)
	return true
}

func (c *modelChild) settle() {
	c.live, c.running = false, false
	c.settled++
	if c.parent != nil {
		c.parent.mailbox = append(c.parent.mailbox, modelMessage{text: noticeWord})
	}
}

// advance does all that happens by itself.
func (m *model) advance() {
	for slices.ContainsFunc(m.children, m.step) {
	}
}

func (m *model) step(c *modelChild) (changed bool) {
	if !c.live {
		return false
	}
	if i := slices.IndexFunc(c.mailbox, func(next modelMessage) bool { return !next.held && (!c.running || next.steer && !c.deaf) }); i >= 0 {
		// The runtime answers a notice at once, and anything else when told to.
		c.heard, c.running = append(c.heard, c.mailbox[i].text), c.mailbox[i].text != noticeWord
		c.mailbox = slices.Delete(c.mailbox, i, i+1)
		return true
	}
	if c.running || len(m.where(func(other *modelChild) bool { return other.live && other.parent == c })) > 0 {
		return false
	}
	c.settle()
	return true
}
