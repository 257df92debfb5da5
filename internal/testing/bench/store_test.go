package bench

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// hanging starts a child whose turn does not end, so that messages to it wait.
func (w *world) hanging(provider string) (id string) {
	return strings.TrimSpace(w.gateway("start", "-p", provider, cueHang))
}

func BenchmarkAccept(b *testing.B) {
	w := newWorld(b)
	id := w.hanging("instant")
	gateway, err := bridge.Open(bridge.Options{Home: w.GatewayHome, Env: w.Env})
	w.must(err)
	defer func() { w.must(gateway.Close()) }()
	var samples []latency
	for range 500 {
		began := time.Now()
		_, err := gateway.Person(w.Workspace).Send(b.Context(), id, seam.Message{Text: question}, seam.SendOptions{})
		samples = append(samples, since(began))
		w.must(err)
	}
	report("accepting a message, on disk", median(samples), under(latency(5*time.Millisecond)))
}

// BenchmarkStoreGrowth streams answers of 2 KB, at 50 pieces of four bytes a second. The
// store grows by pages, so the figure is the mean of several children.
func BenchmarkStoreGrowth(b *testing.B) {
	const children = 16
	w := newWorld(b)
	w.gateway("run", "-p", "instant", question)
	used := func() (size memory) {
		db, err := sql.Open("sqlite", filepath.Join(w.GatewayHome, "state.db"))
		w.must(err)
		w.must(db.QueryRow("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size").Scan(&size), db.Close())
		return size
	}
	before := used()
	var runs []*process
	for range children {
		runs = append(runs, w.launch("dsh-gateway", "run", "-p", "instant", fmt.Sprintf(cueWords, 500, 20_000)))
	}
	for _, run := range runs {
		w.contains(run.finish(), strings.Repeat("one ", 499))
	}
	report("growth of the store for a streamed answer of 2 KB", (used()-before)/children, under(memory(8000)))
}

// fill stores copies of a real, settled child, each with its transcript and its
// notice. place says where copy i goes.
func (w *world) fill(count int, place func(i int, child *store.Child)) {
	w.gateway("run", "-p", "instant", question)
	db, err := store.Open(w.GatewayHome)
	w.must(err)
	w.must(db.Update(context.Background(), func(tx *store.Tx) error {
		original := tx.All()[0]
		events := tx.Events(original.ID, 0, 100)
		for i := range count {
			child := *original
			child.ID = fmt.Sprintf("%012x", uint64(i+1)*0x9e3779b97f4a7c15>>16)
			place(i, &child)
			for _, event := range events {
				if seq := tx.Append(child.ID, "", event.Body); event.Seq == original.ResultSeq {
					child.ResultSeq = seq
				}
			}
			tx.Insert(&child)
			tx.Save(&child)
			tx.Post(&store.Message{ID: child.ID, Recipient: child.Parent, Sender: child.ID, Kind: "notice"}, "{}")
		}
		return nil
	}), db.Close())
}

func BenchmarkCrowdedStore(b *testing.B) {
	const here = 100
	var commands [2][]func() latency
	for i, count := range []int{100_000, here} {
		w := newWorld(b)
		// A listing cannot be shorter than what it lists, so the rest are of other workspaces.
		w.fill(count, func(i int, child *store.Child) {
			if i >= here {
				elsewhere := fmt.Sprint("/elsewhere/", i%here)
				child.Parent, child.Root, child.RootDir, child.Workspace = "person:"+elsewhere, "person:"+elsewhere, elsewhere, elsewhere
			}
		})
		id := w.hanging("instant")
		commands[i] = []func() latency{w.timed("ls"), w.timed("show", id), w.timed("send", id, question)}
	}
	for i, name := range []string{"ls", "show", "send"} {
		got := inTurn(commands[0][i], commands[1][i])
		compare("`"+name+"` with 100,000 stored children, against 100", got[0], got[1], atMost(2))
	}
}
