package wake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
)

// A stage is a host and a store, on the fake clock.
type stage struct {
	*Waker
	t     *testing.T
	locks string

	mu       sync.Mutex
	open     string
	presence conversations.Presence
	broken   error
	disabled bool
	matters  []inner.Matter
	log      []string
	ids      int
}

func play(t *testing.T, scene func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t, locks: t.TempDir(), open: "codex:a"}
		s.Waker = s.door()
		scene(s)
	})
}

func (s *stage) door() *Waker {
	w := New(Config{
		Host: s, Locks: s.locks, Log: io.Discard,
		Enabled: func() bool { return locked(s, func() bool { return !s.disabled }) },
		Outstanding: func(context.Context, string) ([]inner.Matter, error) {
			return locked(s, func() []inner.Matter { return slices.Clone(s.matters) }), nil
		},
	})
	done := make(chan struct{})
	go func() { defer close(done); w.Run(s.t.Context()) }()
	s.t.Cleanup(func() { <-done })
	return w
}

func locked[T any](s *stage, get func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return get()
}

func (s *stage) set(change func()) { locked(s, func() bool { change(); return true }) }

func (s *stage) Calling(map[string]any) (string, string) { return s.Wakeable(), "" }
func (s *stage) Wakeable() string                        { return locked(s, func() string { return s.open }) }

func (s *stage) Presence() conversations.Presence {
	return locked(s, func() conversations.Presence { return s.presence })
}

func (s *stage) Wake(_ context.Context, _, notice string) error {
	return locked(s, func() error {
		if _, ids, _ := strings.Cut(notice, "agent_ids "); s.broken == nil {
			s.log = append(s.log, strings.ReplaceAll(ids[1:strings.Index(ids, "]")], `"`, ""))
		}
		return s.broken
	})
}

func (s *stage) Withdraw(context.Context, string, string) error {
	s.set(func() { s.log = append(s.log, "withdrawn") })
	return nil
}

// has replaces a child's matters.
func (s *stage) has(child string, kinds ...string) {
	s.set(func() {
		s.matters = slices.DeleteFunc(s.matters, func(m inner.Matter) bool { return m.Child == child })
		for _, kind := range kinds {
			s.ids++
			s.matters = append(s.matters, inner.Matter{Child: child, Kind: kind, ID: fmt.Sprint(s.ids), Conversation: "codex:a"})
		}
	})
}

func (s *stage) read(children ...string) {
	call := s.Begin()
	for _, child := range children {
		s.has(child)
	}
	call.End(s.t.Context())
}

// after lets time pass, and holds what the host has got meanwhile to want.
func (s *stage) after(pause time.Duration, want ...string) {
	s.t.Helper()
	time.Sleep(pause)
	synctest.Wait()
	s.set(func() {
		if !slices.Equal(s.log, want) {
			s.t.Errorf("the host got %q, want %q", s.log, want)
		}
		s.log = nil
	})
}

func TestEndingsCloseTogetherShareANotice(t *testing.T) {
	play(t, func(s *stage) {
		for _, child := range []string{"a", "b", "c", "slow"} {
			s.has(child, "running")
		}
		for _, child := range []string{"a", "b", "c"} {
			s.after(time.Second)
			s.has(child, "notice")
		}
		s.after(time.Hour, "a,b,c")

		// One that is still queued gives way to a notice for all.
		s.has("slow", "notice")
		s.after(time.Second, "withdrawn", "a,b,c,slow")
		s.read("a", "b", "c")
		s.after(time.Hour)
		s.read("slow")
		s.after(0, "withdrawn")
	})
}

func TestASteadyFlowOfEndingsIsStillTold(t *testing.T) {
	play(t, func(s *stage) {
		s.has("slow", "running")
		for i := 0; len(locked(s, func() []string { return s.log })) == 0; i++ {
			if time.Duration(i)*time.Second > maxGather+2*slowLook {
				s.t.Fatal("no notice came")
			}
			s.has(fmt.Sprint(i), "notice")
			time.Sleep(time.Second)
		}
	})
}

func TestWhatACallBringsMakesNoNotice(t *testing.T) {
	play(t, func(s *stage) {
		call := s.Begin()
		s.has("own", "notice")
		s.has("other", "notice")
		s.after(time.Hour)
		call.WaitsFor("own")
		s.after(time.Hour, "other")
		s.has("own")
		s.has("asking", "running", "question")
		call.Raises(locked(s, func() string { return fmt.Sprint(s.ids) }))
		call.Ends("cancelled")
		s.has("cancelled", "notice")
		call.End(s.t.Context())
		s.after(time.Hour)

		// Someone has resumed it.
		s.has("cancelled", "notice")
		s.after(time.Hour, "withdrawn", "other,cancelled")
	})
}

func TestANoticeWaitsForItsTime(t *testing.T) {
	play(t, func(s *stage) {
		s.set(func() { s.presence = conversations.Busy })
		s.has("a", "notice")
		s.after(busyPatience - time.Second)
		s.read("a")
		s.after(time.Hour)
		s.has("b", "report", "running")
		s.after(busyPatience+2*slowLook, "b")
		s.read("b")

		s.set(func() { s.presence = conversations.Away })
		s.has("c", "notice")
		s.after(time.Hour, "withdrawn")
		s.set(func() { s.presence, s.open = conversations.Ready, "codex:another" })
		s.after(time.Hour)
		s.set(func() { s.open, s.broken = "codex:a", errors.New("no queue") })
		s.after(time.Minute)
		s.set(func() { s.broken = nil })
		s.after(time.Hour, "c")

		s.set(func() { s.disabled = true })
		s.has("d", "notice")
		s.after(time.Hour)
	})
}

func TestAResumeThatComesToNothingCostsNoNotice(t *testing.T) {
	play(t, func(s *stage) {
		s.has("a", "notice", "running")
		s.after(time.Minute)
		s.set(func() { s.matters = s.matters[:1] })
		s.after(time.Minute, "a")
	})
}

func TestTwoDoorsOfOneConversationWakeItOnce(t *testing.T) {
	play(t, func(s *stage) {
		s.door()
		call := s.Begin()
		s.after(slowLook)
		s.has("a", "notice")
		s.after(time.Hour)
		call.End(s.t.Context())
		s.after(time.Hour, "a")
	})
}

func TestNoEndingIsMissedOrToldAfterItWasRead(t *testing.T) {
	for seed := range uint64(50) {
		play(t, func(s *stage) {
			random, untold := rand.New(rand.NewPCG(seed, 0)), map[string]bool{}
			var unread []string
			listen := func() {
				synctest.Wait()
				s.set(func() {
					for _, child := range strings.FieldsFunc(strings.Join(s.log, ","), func(r rune) bool { return r == ',' }) {
						if delete(untold, child); child != "withdrawn" && !slices.Contains(unread, child) {
							s.t.Errorf("seed %d: %s was told after it was read", seed, child)
						}
					}
					s.log = nil
				})
			}
			for i := range maxNamed {
				child := fmt.Sprint(i)
				s.has(child, "running")
				s.set(func() { s.presence = conversations.Presence(random.IntN(3)) })
				time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
				s.has(child, "notice")
				unread, untold[child] = append(unread, child), true
				time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
				if listen(); random.IntN(3) == 0 {
					s.read(unread[0])
					delete(untold, unread[0])
					unread = unread[1:]
				}
			}
			s.set(func() { s.presence = conversations.Ready })
			time.Sleep(time.Minute)
			if listen(); len(untold) > 0 {
				s.t.Errorf("seed %d: %v were never told", seed, untold)
			}
		})
	}
}
