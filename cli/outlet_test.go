package cli

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

type pipeFile struct{ *io.PipeWriter }

func (pipeFile) Fd() uintptr { return ^uintptr(0) }

// The clock here is synctest's, so no sleep takes any time.
func TestAnOutletGivesUpOnlyOnAStoppedReaderAfterASignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer func() { _ = reader.Close() }()
		ctx, signal := context.WithCancel(t.Context())
		o := &outlet{file: pipeFile{writer}, signalled: ctx}
		go func() {
			time.Sleep(time.Hour)
			signal()
			for read := 0; read < len(flood); {
				time.Sleep(readerPatience / 2)
				n, _ := reader.Read(make([]byte, smallPiece))
				read += n
			}
		}()
		if n, err := io.WriteString(o, flood); n != len(flood) || err != nil {
			t.Fatalf("a slow reader got %d of %d bytes: %v", n, len(flood), err)
		}
		began := time.Now()
		for range 2 {
			if _, err := io.WriteString(o, "Unread."); !errors.Is(err, context.Canceled) || time.Since(began) != readerPatience {
				t.Errorf("a write to a stopped reader gave %v after %v", err, time.Since(began))
			}
		}
	})
}
