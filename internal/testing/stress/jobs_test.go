package stress

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var rounds = flag.Int("rounds", 1, "how many times each kind of job meets each kind of fault")

// A job is something that a user wants done, and keeps asking for until it is.
type job struct {
	name  string
	do    func(*trial)
	model func(*trial, *scripted.Request) scripted.Reply
}

var (
	jobKinds = []job{
		{"verify", (*trial).verify, working("echo more >>progress")},
		{"wake", (*trial).wake, working("true")},
		{"workflow", (*trial).workflow, (*trial).answerCall},
		{"apply", (*trial).apply, working("for f in file*; do echo new >$f; done; rm doomed; mkdir -p made; echo new >made/file")},
		{"far", (*trial).far, working("echo MESSAGE >>log")},
	}
	faultKinds = []string{kill, suspend, fullDisk, upgrade}
)

// A trial is one job under one kind of fault, in a world of its own.
type trial struct {
	*run
	storm           *storm
	fault, provider string
	choose          *rand.Rand
	// machines are the trial's own world, and then the far one if there is one.
	machines []*world
	// aim is a command that could be over before the processes have been listed.
	aim atomic.Int64
	// done is closed when the job is.
	done               chan struct{}
	sendByFirstRelease func()
	// setbacks counts the attempts that failed.
	setbacks int
	// lastAsked holds the time.Time at which the model was last given each call of a workflow.
	lastAsked sync.Map
}

type tally struct{ trials, faults, setbacks int }

func TestJobs(t *testing.T) {
	tier.All(t)
	t.Parallel()
	var mu sync.Mutex
	tallies, total := map[[2]string]tally{}, counts{Echoes: map[string]int{}}
	t.Cleanup(func() { report(t, tallies, total) })
	for round := range *rounds {
		for i, job := range jobKinds {
			for k, fault := range faultKinds {
				provider := []string{"spawn", "codex", "spawn", "claude-code"}[(round+i+k)%4]
				t.Run(fmt.Sprint(job.name, "/", fault, "/", provider, "/", round), func(t *testing.T) {
					t.Parallel()
					j, c := newTrial(t, job, fault, provider, uint64(round<<16|i<<8|k)), counts{}
					defer func() {
						_, struck := j.storm.count()
						mu.Lock()
						defer mu.Unlock()
						pair := [2]string{job.name, fault}
						tallies[pair] = tally{tallies[pair].trials + 1, tallies[pair].faults + struck, tallies[pair].setbacks + j.setbacks}
						total.add(c)
					}()
					job.do(j)
					c = j.finish()
				})
			}
		}
	}
}

func report(t *testing.T, tallies map[[2]string]tally, total counts) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "job\tfault\ttrials\tfaults\tsetbacks")
	for _, job := range jobKinds {
		for _, fault := range faultKinds {
			if n, chosen := tallies[[2]string{job.name, fault}]; chosen { // -run may have left it out.
				_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\n", job.name, fault, n.trials, n.faults, n.setbacks)
				if n.faults == 0 {
					t.Errorf("the job %s never met the fault %s", job.name, fault)
				}
			}
		}
	}
	_ = table.Flush()
	t.Logf("seed %d: %+v\n%s", *seed, total, &text)
}

func newTrial(t *testing.T, job job, fault, provider string, stream uint64) *trial {
	j := &trial{run: &run{ledger: new(ledger), streams: stream << 8}, fault: fault, provider: provider, done: make(chan struct{})}
	j.choose, j.storm = j.random(), &storm{strike: j.strike, random: j.random()}
	model := func(request *scripted.Request) scripted.Reply {
		if messageText.MatchString(request.Prompt()) {
			j.saw(request)
		}
		if request.Said(scripted.User, neighbourCue) {
			return scripted.Reply{Text: "Noted.", Hold: j.done}
		}
		j.storm.beat()
		return job.model(j, request)
	}
	j.world = newWorld(t, model)
	if j.machines = []*world{j.world}; job.name == "far" {
		j.machines = append(j.machines, newWorld(t, model))
	}
	switch fault {
	case fullDisk:
		j.shrinkDisk()
	case upgrade:
		// Of these jobs the first release can only apply. The others begin with the new
		// program, and see its file replaced once more.
		if j.beginWithFirstRelease(); job.name != "apply" {
			for _, w := range j.machines {
				w.install(filepath.Join(binaries, gateway))
			}
		}
	}
	t.Cleanup(j.storm.calm)
	return j
}

// mostFaults bounds those of a trial.
const mostFaults = 4

// begin lets the faults come, with fewer than gap beats between two.
func (j *trial) begin(gap int) { j.storm.arm(2+j.choose.IntN(mostFaults-1), gap) }

// persist repeats an attempt until it succeeds. A fault can spoil the one that it
// meets, and show only in the next; a job that needs more is stuck.
func (j *trial) persist(attempt func() error) {
	j.t.Helper()
	for spare := 2 * mostFaults; ; spare-- {
		err := attempt()
		if j.t.Failed() {
			j.t.FailNow()
		} else if err == nil {
			return
		}
		j.t.Logf("setback: %.600v", err)
		if j.setbacks++; spare == 0 {
			j.t.Fatalf("the job cannot be brought to its end: %v", err)
		}
		j.storm.lull()
	}
}

// finish checks what holds for every job.
func (j *trial) finish() counts {
	j.storm.calm()
	close(j.done)
	j.checkAtRest()
	c, faults := j.audit(j.deliverTheRest())
	for _, fault := range faults {
		j.t.Error(fault)
	}
	for _, w := range j.machines {
		w.checkAtRest()
	}
	if j.root != "" {
		j.copyStoreOut()
	}
	j.checkStore()
	return c
}

// working is a model that runs a command for each prompt, and then names the newest message.
// A fault can end the command and spare the turn, so it says whether it is sure.
func working(command string) func(*trial, *scripted.Request) scripted.Reply {
	return func(_ *trial, request *scripted.Request) scripted.Reply {
		newest := ""
		for _, said := range request.Messages {
			if texts := messageText.FindAllString(said.Text, -1); said.Role == scripted.User && texts != nil {
				newest = texts[len(texts)-1]
			}
		}
		switch {
		case request.Since(request.Prompt()).Step() == 0:
			return scripted.Do(scripted.Shell(strings.ReplaceAll(command, "MESSAGE", newest) + " && echo worked $((6 * 7))"))
		case strings.Contains(request.LastResult(), "worked 42"): // An error may quote the command.
			return scripted.Say("Did " + newest)
		}
		return scripted.Say("Tried " + newest)
	}
}

// tell repeats a start or a send, which has a key, until it has a receipt.
func (j *trial) tell(args ...string) (id string) {
	j.t.Helper()
	m := j.write(false)
	j.persist(func() error {
		receipt, err := j.receipt(append(args, "--key", m.text(), m.text())...)
		if id = receipt.ID; err != nil && args[0] == "start" {
			j.with(func() { m.failedStarts++ })
		}
		return err
	})
	j.accept(m)
	return id
}

// result runs a command until it prints one, whatever that says.
func (j *trial) result(args ...string) (result seam.Result) {
	j.t.Helper()
	j.persist(func() error {
		output, err := j.try(append(args, "--json")...)
		if json.Unmarshal(output, &result) != nil || result.StopReason == "" {
			return cmp.Or(err, errors.New("there is no result"))
		}
		return nil
	})
	return result
}

// complete waits for a child, and gives it new messages until it is sure to have done one.
func (j *trial) complete(id string) {
	j.t.Helper()
	first := true
	j.persist(func() error {
		if !first {
			j.tell("send", id)
		}
		first = false
		if result := j.result("wait", id); result.StopReason != seam.Completed || !strings.HasPrefix(result.Output, "Did") {
			return fmt.Errorf("%q, %+v", result.Output, result.Outcome)
		}
		return nil
	})
}

// watch makes a beat of each change in a directory, until it is stopped.
func (j *trial) watch(dir string) (stop func()) {
	watcher, err := fsnotify.NewWatcher()
	j.must(err)
	j.must(watcher.Add(j.root + dir))
	var watching sync.WaitGroup
	watching.Go(func() {
		for range watcher.Events {
			j.storm.beat()
		}
	})
	return func() {
		j.must(watcher.Close())
		watching.Wait()
	}
}

func (j *trial) checkout() gittest.Dir { return gittest.Dir{T: j.t, Path: j.root + j.Workspace} }

// verify has a check that passes once the model has worked often enough, which may take
// more than one turn's attempts. The check keeps its own record of each pass.
func (j *trial) verify() {
	record := gittest.Dir{T: j.t, Path: filepath.Join(j.Dir, "checks")}
	record.Write("passes", "")
	check := fmt.Sprintf(`date >%[1]s/begun; sleep 0.05; test "$(wc -l <progress)" -ge %[2]d && echo "pass $(date +%%s%%N)" | tee -a %[1]s/passes`, record.Path, 2+j.choose.IntN(3))
	j.begin(2)
	id := j.tell("start", "-p", j.provider, fullAccess, "--verify", check)
	defer j.watch(record.Path)()
	if j.result("wait", id).Failure == seam.FailureCrash {
		_, _ = j.try("resume", id) // It repeats a check that was cut. If it fails, a message will do.
	}
	j.persist(func() error {
		result := j.result("wait", id)
		if result.StopReason == seam.Completed {
			return nil
		}
		j.storm.lull()
		j.tell("send", id)
		return fmt.Errorf("%+v", result.Outcome)
	})
	j.storm.calm()
	passes := record.Read("passes")
	for _, event := range ask[seam.Event](j.world, "logs", id) {
		if event.Result == nil {
			continue
		}
		v := cmp.Or(event.Result.Verification, new(seam.Verification))
		if event.Result.StopReason != seam.Completed && !v.Passed {
			continue
		}
		pass := regexp.MustCompile(`pass \d+`).FindString(v.Output)
		if !v.Passed || pass == "" || !strings.Contains(passes, pass) {
			j.t.Errorf("a turn is reported as %s with %+v, and the check's unclaimed passes are %q", event.Result.StopReason, v, passes)
		}
		passes = strings.Replace(passes, pass, "", 1)
	}
}

var callText = regexp.MustCompile(`call\d+ after .*`)

func (j *trial) answerCall(request *scripted.Request) scripted.Reply {
	calls := append([]string{""}, callText.FindAllString(request.Prompt(), -1)...)
	call := calls[len(calls)-1] // A runtime may join it to one that was cut.
	j.lastAsked.Store(call, time.Now())
	return scripted.Say(fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(call))))
}

// workflow resumes a script of random shape until it gives what it does without faults.
// Its agents only read, so none can make another's answer stale.
func (j *trial) workflow() {
	s := &shaper{Rand: j.choose}
	depth := 1
	if j.provider == "spawn" {
		depth = 2
	}
	j.checkout().Write("random.js", "return ("+s.shape(depth)+")('nothing')")
	start := []string{"workflow", "run", "random.js", "--concurrency", fmt.Sprint(1 + s.IntN(3)), "-p"}
	whole := ask[seam.Result](j.world, append(start, "spawn")...)[0]

	j.begin(2)
	var id string
	j.persist(func() error {
		output, err := j.try(append(start, j.provider, "--detach", "--key", "once")...)
		id = strings.TrimSpace(string(output))
		return err
	})
	next := []string{"wait", id}
	j.persist(func() error {
		result := j.result(next...)
		if next = []string{"workflow", "resume", id}; result.StopReason != seam.Completed || len(result.Failures) > 0 {
			return fmt.Errorf("%+v, with the failures %+v", result.Outcome, result.Failures)
		} else if string(result.Returned) != string(whole.Returned) {
			j.t.Errorf("the run gave %s, and without faults %s", result.Returned, whole.Returned)
		}
		return nil
	})
	j.storm.calm()
	for _, child := range j.children() {
		if child.Parent != id {
			continue
		}
		call := ""
		for _, event := range ask[seam.Event](j.world, "logs", child.ID) {
			if event.Type == seam.EventMessage {
				call = callText.FindString(event.Text)
			} else if event.Result != nil && event.Result.StopReason == seam.Completed {
				if asked, ok := j.lastAsked.Load(call); !ok || asked.(time.Time).UnixMilli() > event.Time.UnixMilli() {
					j.t.Errorf("%q had finished at %v, and the model was last given it at %v", call, event.Time, asked)
				}
			}
		}
	}
}

// apply brings a change of many files into the checkout, and takes it back, until the faults are spent.
func (j *trial) apply() {
	const files = 40
	checkout := j.checkout()
	shell := func(script string) { j.must(j.command(j.step(), "sh", "-c", script).Run()) }
	shell(fmt.Sprintf("for n in $(seq %d); do echo old >file$n; done; echo old >doomed; git add . && git commit -m Files", files))
	checkout.Write("README.md", "An edit that is not committed.\n")
	before := checkout.Picture(".git")
	if j.fault == upgrade {
		j.storm.arm(1, 2)
	}
	m := j.write(false) // The first release takes no key for a start.
	id := ask[seam.Receipt](j.world, "start", "-p", j.provider, fullAccess, "--worktree", m.text())[0].ID
	j.accept(m)
	j.complete(id)
	j.storm.lull()
	ask[seam.Applied](j.world, "apply", id)
	checkout.Expect("file1", "new\n", "made/file", "new\n", "doomed", gittest.Gone)
	after := checkout.Picture(".git")

	attempt := func() error {
		shell("git checkout 'file*' doomed && rm -rf made")
		stop := j.watch(j.Workspace)
		_, err := j.tryAs(&j.aim, "apply", id)
		_, _ = j.tryAs(&j.aim, "ls") // This recovery can meet a fault too.
		stop()
		j.storm.lull()
		j.children()
		if now := checkout.Picture(".git"); now != after && (now != before || err == nil) {
			j.t.Errorf("an apply ended with %v, and left:\n%s", err, now)
		}
		return err
	}
	j.begin(2 * files)
	for left := 1; left > 0; left, _ = j.storm.count() {
		j.persist(attempt)
	}
}
