package bench

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"
)

var stamp = regexp.MustCompile(`(\d+)@(\d+)`)

func BenchmarkStream(b *testing.B) {
	w := newWorld(b)
	door, direct := w.launch("dsh-gateway", "acp", "-p", "instant"), w.launch("instant", agentArgument)
	defer door.finish()
	defer direct.finish()
	_, throughDoor := door.openSession()
	_, straight := direct.openSession()
	delay := func(prompt func(string, func([]byte))) func() latency {
		return func() latency {
			var delays []latency
			prompt(fmt.Sprintf(cueStream, 100, 32, 2000), func(line []byte) {
				arrived := time.Now().UnixNano()
				if match := stamp.FindSubmatch(line); match != nil {
					sent, _ := strconv.ParseInt(string(match[2]), 10, 64)
					delays = append(delays, latency(arrived-sent))
				}
			})
			return median(delays)
		}
	}
	delays := inTurn(delay(throughDoor), delay(straight))
	report("delay added to a chunk, from backend to ACP client", delays[0]-delays[1], under(latency(time.Millisecond)))

	const chunks = 50_000
	report("chunks delivered and stored, in order", inTurn(func() rate {
		id, prompt := door.openSession()
		var received bytes.Buffer
		began := time.Now()
		prompt(fmt.Sprintf(cueStream, chunks, 32, 0), func(line []byte) { received.Write(line) })
		took := time.Since(began)
		door.call("session/close", object{"sessionId": id}, nil)
		w.inOrder("delivered", received.String(), chunks)
		stored, _, _ := bytes.Cut([]byte(w.gateway("logs", id, "--json")), []byte(`"type":"result"`))
		w.inOrder("stored", string(stored), chunks)
		return rate(chunks / took.Seconds())
	})[0], above(rate(50_000)))
}

func (w *world) inOrder(how, text string, count int) {
	matches := stamp.FindAllStringSubmatch(text, -1)
	for i, match := range matches {
		if match[1] != strconv.Itoa(i) || len(matches) != count {
			w.b.Fatalf("%d of %d chunks were %s, with chunk %s in place %d", len(matches), count, how, match[1], i)
		}
	}
	if len(matches) == 0 {
		w.b.Fatalf("no chunk was %s", how)
	}
}
