package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
)

// agentArgument makes this program an ACP agent with no model and no cost of its
// own, for the figures that a real runtime would drown.
const agentArgument = "serve-agent"

// What a prompt may ask of that agent. Anything else gets the answer.
const (
	cueHang   = "Take your time."
	cueStream = "Stream %d chunks of %d bytes, %d microseconds apart."
	cueWords  = "Say %d words, %d microseconds apart."
	cueCalls  = "Make %d calls."
)

func serveAgent() {
	out := bufio.NewWriter(os.Stdout)
	update := func(fields string) {
		_, _ = fmt.Fprintf(out, `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"only","update":{%s}}}`+"\n", fields)
	}
	say := func(text string) {
		update(`"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + text + `"}`)
	}
	var hanging json.RawMessage
	for in := json.NewDecoder(os.Stdin); out.Flush() == nil; {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Prompt []struct{ Text string } }
		}
		if in.Decode(&request) != nil {
			return
		}
		result := `{}`
		switch request.Method {
		case "initialize":
			result = `{"protocolVersion":1,"agentCapabilities":{"sessionCapabilities":{"resume":{}}}}`
		case "session/new":
			result = `{"sessionId":"only"}`
		case "session/cancel":
			request.ID, hanging, result = hanging, nil, `{"stopReason":"cancelled"}`
		case "session/prompt":
			result = `{"stopReason":"end_turn"}`
			text := request.Params.Prompt[len(request.Params.Prompt)-1].Text
			text = text[strings.LastIndex(text, "\n")+1:]
			var count, size, gap int
			if n, _ := fmt.Sscanf(text, cueStream, &count, &size, &gap); n == 3 {
				for i := range count {
					say(fmt.Sprintf("%-*s", size, fmt.Sprintf("<%d@%d>", i, time.Now().UnixNano())))
					if gap > 0 && out.Flush() == nil {
						time.Sleep(time.Duration(gap) * time.Microsecond)
					}
				}
				break
			}
			if n, _ := fmt.Sscanf(text, cueWords, &count, &gap); n == 2 {
				for range count {
					if say("one "); out.Flush() == nil {
						time.Sleep(time.Duration(gap) * time.Microsecond)
					}
				}
				break
			}
			_, _ = fmt.Sscanf(text, cueCalls, &count)
			for i := range count {
				update(fmt.Sprintf(`"sessionUpdate":"tool_call","toolCallId":"%d","title":"look","kind":"read","status":"completed"`, i))
			}
			if say(answer); text == cueHang {
				hanging, request.ID = request.ID, nil
			}
		}
		if request.ID != nil {
			_, _ = fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result)
		}
	}
}
