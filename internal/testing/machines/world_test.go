package machines

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	// patience only ends a step that would otherwise hang.
	patience = 12 * time.Minute
	gateway  = "dsh-gateway"
	writing  = "--permission=workspace-write"
)

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "dshg-machines-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	m.Run()
}

func builder(program string, flags ...string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", binaries}, flags, []string{"../../../cmd/" + program})...).CombinedOutput()
	})
}

var builds = map[string]func() ([]byte, error){gateway: builder(gateway), "dsh-fleet": builder("dsh-fleet", fleetFlags()...)}

// fleetFlags has a short run use what go test has compiled of Temporal's SDK already, which takes minutes.
func fleetFlags() []string {
	if info, ok := debug.ReadBuildInfo(); ok && !tier.IsAll() && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return []string{"-race"}
	}
	return nil
}

// A machine is a scratch world with the gateway installed in it.
type machine struct {
	*scratch.World
	t testing.TB
}

func newMachine(t testing.TB, script scripted.Script) *machine {
	t.Helper()
	m := &machine{scratchtest.New(t, script), t}
	m.install(gateway)
	return m
}

func (m *machine) install(program string) {
	m.t.Helper()
	if output, err := builds[program](); err != nil {
		m.t.Fatalf("building %s: %v\n%s", program, err, output)
	}
	m.must(os.Symlink(filepath.Join(binaries, program), filepath.Join(m.Bin, program)))
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) checkout() gittest.Dir { return gittest.Dir{T: m.t, Path: m.Workspace} }

func (m *machine) configure(format string, args ...any) {
	m.t.Helper()
	m.must(m.WriteFile(filepath.Join(m.GatewayHome, "config.yaml"), fmt.Sprintf(format, args...)))
}

// step returns the context of one step.
func (m *machine) step() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	m.t.Cleanup(cancel)
	return ctx
}

// try runs a command that may fail. Its error has all that it printed.
func (m *machine) try(input string, args ...string) (string, error) {
	cmd := m.Command(m.step(), gateway, args...)
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%.200q: %w: %.4000s%.4000s", args, err, &complaint, output)
	}
	return string(output), err
}

func (m *machine) do(args ...string) string {
	m.t.Helper()
	output, err := m.try("", args...)
	m.must(err)
	return output
}

// refusal runs a command that must fail, and returns what it printed.
func (m *machine) refusal(args ...string) string {
	m.t.Helper()
	output, err := m.try("", args...)
	if err == nil {
		m.t.Fatalf("%q succeeded: %s", args, output)
	}
	return err.Error()
}

func decode[T any](m *machine, output string) (values []T) {
	m.t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		var value T
		m.must(decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

// ask runs a command that must succeed, and decodes what it prints.
func ask[T any](m *machine, args ...string) T {
	m.t.Helper()
	return decode[T](m, m.do(append(args, "--json")...))[0]
}

func (m *machine) start(args ...string) (id string) {
	m.t.Helper()
	return ask[seam.Receipt](m, append([]string{"start"}, args...)...).ID
}

// wait returns a child's result, whatever that is.
func (m *machine) wait(id string) seam.Result {
	m.t.Helper()
	output, err := m.try("", "wait", "--json", id)
	if output == "" {
		m.must(err)
	}
	return decode[seam.Result](m, output)[0]
}

func (m *machine) events(id string) []seam.Event {
	m.t.Helper()
	return decode[seam.Event](m, m.do("logs", "--json", id))
}

// awaitEvent follows a child's transcript up to the first event that is wanted.
func (m *machine) awaitEvent(id string, wanted func(seam.Event) bool) {
	m.t.Helper()
	ctx, cancel := context.WithCancel(m.step())
	cmd := m.Command(ctx, gateway, "logs", "--follow", "--json", id)
	output, err := cmd.StdoutPipe()
	m.must(err)
	m.must(cmd.Start())
	defer func() { cancel(); _ = cmd.Wait() }()
	for decoder := json.NewDecoder(output); ; {
		var event seam.Event
		if err := decoder.Decode(&event); err != nil {
			m.t.Fatalf("the event never came (%v): %s", err, m.do("logs", id))
		} else if wanted(event) {
			return
		}
	}
}

func (m *machine) awaitRequest(text string) *scripted.Request {
	m.t.Helper()
	request, err := m.Model.Wait(m.step(), func(r *scripted.Request) bool { return r.Contains(text) })
	m.must(err)
	return request
}

// awaitQuiet waits until nothing runs on the machines.
func awaitQuiet(machines ...*machine) {
	for _, m := range machines {
		m.t.Helper()
		m.must(m.WaitGone(m.step(), ""))
	}
}

func isUnreachable(event seam.Event) bool { return event.ID == seam.Unreachable }

// plantFailingTest gives the checkout a test that fails, and that is not committed.
func (m *machine) plantFailingTest() {
	m.checkout().Write("sum.sh", "echo $(($1 - $2))\n", "doomed.txt", "old\n")
	m.checkout().Git("add", ".")
	m.checkout().Git("commit", "-m", "Add a sum")
	m.checkout().Write("test.sh", `test "$(sh sum.sh 2 3)" = 5 || { echo "2 and 3 make $(sh sum.sh 2 3)"; exit 1; }`+"\n")
}

// fixer runs the test, and gets the fix right only after the check has failed.
func fixer(r *scripted.Request) scripted.Reply {
	const failed = "2 and 3 make 6"
	if r.Said(scripted.User, failed) {
		return scripted.Steps(scripted.Do(scripted.Shell("sed -i 's/[*]/+/' sum.sh && rm doomed.txt")), scripted.Say("Fixed."))(r.Since(failed))
	}
	if r.Step() == 1 && !strings.Contains(r.LastResult(), "2 and 3 make -1") {
		return scripted.Say("The test is not here: " + r.LastResult())
	}
	return scripted.Steps(scripted.Do(scripted.Shell("sh test.sh; sed -i 's/-/*/' sum.sh")), scripted.Say("Fixed, I think."))(r)
}

// fixAndApply has the far provider mend that test.
func (m *machine) fixAndApply(provider string) {
	m.t.Helper()
	result := ask[seam.Result](m, "run", "-p", provider, writing, "--verify", "sh test.sh", "Fix the failing test.")
	if v := result.Verification; result.Output != "Fixed." || v == nil || !v.Passed || v.Attempts != 2 {
		m.t.Fatalf("the result is %+v, with the check %+v", result, v)
	}
	m.checkout().Expect("sum.sh", "echo $(($1 - $2))\n")
	if patch := m.do("diff", result.ID); !strings.Contains(patch, "+echo $(($1 + $2))") || strings.Contains(patch, "test.sh") {
		m.t.Errorf("the patch is %s", patch)
	}
	m.do("apply", result.ID)
	m.checkout().Expect("sum.sh", "echo $(($1 + $2))\n")
	if _, err := os.Stat(m.Path("doomed.txt")); err == nil || len(m.Model.Requests()) > 0 {
		m.t.Errorf("the deleted file is there (%v), or this machine's model was asked", err)
	}
}
