package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

const (
	cueWorkflow = "Run the workflow."
	// atOnce is the most that the other engines run by default, on a large machine.
	atOnce = "16"
	meta   = "export const meta = {name: 'fan', description: 'Fans out.'}\n"
)

// fanOut returns a script that says how many of its agents have answered.
func fanOut(agents int) string {
	return fmt.Sprintf("const answers = await parallel(Array.from({length: %d}, (_, i) => () => agent(`%s ${i}`)))\n"+
		"return 'answered ' + answers.filter((each) => each === %q).length", agents, question, answer)
}

// peakMemory samples the proportional set size of the whole world while run works.
func (w *world) peakMemory(run func() latency) memory {
	done, peak := make(chan struct{}), make(chan memory)
	go func() {
		for most := memory(0); ; {
			var sum memory
			processes, _ := w.Processes()
			for _, p := range processes {
				size, _ := procField(p.PID, "smaps_rollup", "Pss") // It may have ended.
				sum += size
			}
			most = max(most, sum)
			select {
			case <-time.After(20 * time.Millisecond):
			case <-done:
				peak <- most
				return
			}
		}
	}()
	run()
	close(done)
	defer w.quiet()
	return <-peak
}

// onEngine has a real product's model call its tool, and times that from the call until the
// model is told the result. So the product's own start is left out.
func onEngine(b *testing.B, tool string, arguments object, want string, run func(*world)) (*world, func() latency) {
	called, told := make(chan time.Time, 1), make(chan time.Time, 1)
	w := newWorldWith(b, func(r *scripted.Request) scripted.Reply {
		switch {
		case !r.Said(scripted.User, cueWorkflow) || r.Said(scripted.User, question) || len(r.Tools) == 0:
			return scripted.Say(answer)
		case r.Step() == 0:
			called <- time.Now()
			return scripted.Do(scripted.Named(tool, arguments))
		case strings.Contains(r.LastResult()+r.Prompt(), want):
			told <- time.Now()
			return scripted.Say(want)
		}
		return scripted.Say("It runs.")
	})
	return w, func() latency {
		run(w)
		w.Model.Forget()
		if len(told) == 0 {
			b.Fatalf("the model of %s was never told %q", tool, want)
		}
		return latency((<-told).Sub(<-called))
	}
}

func BenchmarkWorkflow(b *testing.B) { atBothSizes(b, timeWorkflow) }

func timeWorkflow(b *testing.B, scale int) {
	agents := 40 * scale
	script, want := fanOut(agents), fmt.Sprint("answered ", agents)
	ours := newWorld(b)
	ours.must(ours.WriteFile("fan.js", script))
	onGateway := func() latency {
		began := time.Now()
		ours.contains(ours.gateway("workflow", "run", "fan.js", "-q", "-p", "spawn", "--concurrency", atOnce), want)
		ours.Model.Forget()
		return since(began)
	}
	claude, onClaude := onEngine(b, "Workflow", object{"script": meta + script}, want, func(w *world) {
		session, err := w.OpenClaude(b.Context(), "--allowedTools", "Workflow")
		w.must(err, session.Type(cueWorkflow))
		for said := ""; said != want; w.must(err) {
			said, err = session.Answer()
		}
		w.must(session.Close())
	})
	claude.Env = append(claude.Env, "CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS="+atOnce)
	dsh, onDsh := onEngine(b, "workflow", object{"script": script, "meta": object{"name": "fan", "description": "Fans out."}}, want, func(w *world) {
		w.launch("dsh", "--profile", "headless", "--patch", filepath.Join(w.Dir, "patch.yml"), cueWorkflow).finish()
	})
	dsh.must(dsh.WriteFile(filepath.Join(dsh.Dir, "patch.yml"), "- {id: workflow-worker-thread, config: {provider: spawn, maxConcurrentAgents: "+atOnce+"}}\n"))

	// Looking at memory takes time, so that has rounds of its own.
	times := inTurnAt(scale, func() latency { defer ours.quiet(); return onGateway() }, onClaude, onDsh)
	peaks := []memory{ours.peakMemory(onGateway), claude.peakMemory(onClaude), dsh.peakMemory(onDsh)}
	for i, other := range []string{"Claude Code", "dsh"} {
		compare(fmt.Sprintf("%d agents on %s's engine, against ours on `spawn`", agents, other), times[i+1], times[0], atLeast(3))
		compare("the same, peak memory", peaks[i+1], peaks[0], atLeast(3))
	}
}

func BenchmarkMap(b *testing.B) { atBothSizes(b, timeMap) }

func timeMap(b *testing.B, scale int) {
	slots := workflow.DefaultConcurrency()
	count := 2 * slots * scale
	items := strings.Join(slices.Repeat([]string{"item"}, count), "\n")
	for _, provider := range []string{"codex", "claude-code"} {
		b.Run(provider, func(b *testing.B) {
			w := newWorld(b)
			piped := func(name string, args ...string) func() latency {
				return func() latency {
					defer w.quiet()
					defer w.Model.Forget()
					cmd, began := w.Command(b.Context(), name, args...), time.Now()
					cmd.Stdin = strings.NewReader(items)
					output, err := cmd.CombinedOutput()
					if err != nil {
						b.Fatalf("%s: %v: %s", name, err, output)
					}
					w.contains(strings.Count(string(output), answer), strconv.Itoa(count))
					return since(began)
				}
			}
			onMap := piped("dsh-gateway", "map", "-q", "-p", provider, question+" {}")
			times := inTurnAt(scale, onMap, piped("xargs", "-P", strconv.Itoa(slots), "-I{}", "dsh-gateway", "run", "-q", "-p", provider, question+" {}"))
			compare(fmt.Sprintf("`map` of %d on %s, against `run` under `xargs -P %d`", count, provider, slots), times[0], times[1], atMost(1.1))
		})
	}
}

func BenchmarkResume(b *testing.B) { atBothSizes(b, timeResume) }

func timeResume(b *testing.B, scale int) {
	w, agents := newWorld(b), 100*scale // A run has at most 1,000.
	sequence := fmt.Sprintf("let n = 0\nfor (let i = 0; i < %d; i++) n += await agent(`%s ${i}`) === %q\nreturn 'answered ' + n", agents, question, answer)
	for _, shape := range [][2]string{{"side by side", fanOut(agents)}, {"one after another", sequence}} {
		w.must(w.WriteFile("many.js", shape[1]))
		id := strings.TrimSpace(w.gateway("workflow", "run", "many.js", "-p", "spawn", "--detach"))
		w.contains(w.gateway("wait", id), fmt.Sprint("answered ", agents))
		w.Model.Forget()
		took := inTurn(func() latency {
			w.quiet()
			began := time.Now()
			w.contains(w.gateway("workflow", "resume", id, "--json"), fmt.Sprintf(`"agents":{"started":0,"reused":%d,"failed":0}`, agents))
			return since(began)
		})
		report(fmt.Sprintf("`workflow resume` of %d finished agents, %s", agents, shape[0]), took[0], under(latency(time.Second)))
	}
}
