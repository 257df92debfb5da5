package seam

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

const racerArgument = "race"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == racerArgument {
		if err := race(os.Args[2], os.Args[3], os.Args[4:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	// By default the property test is quick and repeats exactly.
	_ = errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "15"), flag.Set("rapid.steps", "50"))
	store.Hints = false // Some tests have a fake clock.
	goleak.VerifyTestMain(m)
}

const (
	racers       = 4
	racerSends   = 15
	racePoolSize = 2
)

// race is one of several processes that send to the same children, resuming them
// as the pool allows. Its runtimes mark their presence with files in dir.
func race(dir, name string, ids []string) error {
	presence := func(spec Spec) string { return filepath.Join(dir, "present-"+childOf(spec)) }
	provider := &fake{capabilities: everything, turn: obedient, closed: func(spec Spec) { _ = os.Remove(presence(spec)) }}
	provider.open = func(_ context.Context, spec Spec) error {
		if err := os.Mkdir(presence(spec), 0o700); err != nil {
			log.Fatal("a second activation: ", err)
		}
		if present, _ := filepath.Glob(filepath.Join(dir, "present-*")); len(present) > racePoolSize {
			log.Fatal("the pool has overflowed: ", present)
		}
		return nil
	}
	service, err := Open(Options{Home: dir, Env: []string{}, Settings: func() (Settings, error) {
		return Settings{MaxDepth: 1, MaxActiveSubagents: racePoolSize, MaxProcesses: 99, Backends: []Backend{{Name: "fake", Provider: provider}}}, nil
	}})
	if err != nil {
		return err
	}
	me, ctx := service.Person(dir), context.Background()
	for n := 0; n < racerSends*len(ids); {
		switch _, err := me.Send(ctx, ids[n%len(ids)], Message{Text: fmt.Sprintf("%s %03d", name, n)}, SendOptions{}); {
		case err == nil:
			n++
		case CodeOf(err) != CodeActivationLimit:
			return err
		}
	}
	// Its children may yet get messages from the others.
	fmt.Println("sent")
	_, err = io.ReadAll(os.Stdin)
	return errors.Join(err, service.Close())
}

func TestProcessesRaceOnOneStore(t *testing.T) {
	r := newRig(t, obedient)
	var ids []string
	for range racePoolSize + 1 {
		ids = append(ids, r.run(Request{Mode: Continuable, Prompt: "first"}).ID)
	}
	var outputs []io.Reader
	for i := range racers {
		racer := exec.Command(os.Args[0], append([]string{racerArgument, r.options.Home, fmt.Sprint("racer", i)}, ids...)...)
		racer.Env, racer.Stderr = []string{"GORACE=atexit_sleep_ms=0"}, os.Stderr
		input, inErr := racer.StdinPipe()
		output, outErr := racer.StdoutPipe()
		r.must(errors.Join(inErr, outErr, racer.Start()))
		t.Cleanup(func() { r.must(errors.Join(input.Close(), racer.Wait())) })
		outputs = append(outputs, output)
	}
	for _, output := range outputs {
		_, err := bufio.NewReader(output).ReadString('\n')
		r.must(err)
	}
	for first, id := range ids {
		r.result(id)
		heard := r.heard(id)
		for i := range racers {
			name := fmt.Sprint("racer", i)
			var want []string
			for n := first; n < racerSends*len(ids); n += len(ids) {
				want = append(want, fmt.Sprintf("%s %03d", name, n))
			}
			if got := slices.DeleteFunc(slices.Clone(heard), func(text string) bool { return !strings.HasPrefix(text, name) }); !slices.Equal(got, want) {
				t.Errorf("child %d heard %q", first, got)
			}
		}
	}
}

func TestGatewayInsideAChildIsThatChild(t *testing.T) {
	r := newRig(t, obedient)
	r.settings.MaxDepth = 2
	// Longer than a socket's address can be.
	r.moveTo(filepath.Join(r.options.Home, strings.Repeat("long", 30)))
	envs := make(chan []string, 2)
	r.fake.open = func(_ context.Context, spec Spec) error {
		envs <- spec.Env
		_, err := spec.Launch([]string{"cat"})
		return err
	}
	inside := func(env []string) *Caller {
		service, err := Open(Options{Home: t.TempDir(), Env: env, Settings: r.options.Settings})
		r.must(err)
		t.Cleanup(func() { _ = service.Close() })
		return service.Person(r.workspace)
	}
	top := r.start(r.Caller, Request{})
	topEnv := <-envs
	first := inside(topEnv)
	below := r.start(first, Request{})
	r.must(first.service.Close())
	if child := r.get(below); child.Parent != top || child.Depth != 2 || child.State != Running {
		t.Errorf("got %+v", child)
	}
	_, err := inside(<-envs).Start(t.Context(), withDefaults(Request{MaxDepth: new(9)}))
	refused(t, err, CodeDepthExceeded, "maxDepth is 2")
	claimed := inside(topEnv).Within(Bounds{Commands: []string{"true"}})
	_, err = claimed.Start(t.Context(), withDefaults(Request{Verify: "true", AutoReview: true}))
	refused(t, err, CodeUnauthorized, "auto review")
	_, err = inside([]string{proc.Marker{Token: "wrong", Child: top, Home: r.options.Home}.Entry()}).Start(t.Context(), withDefaults(Request{}))
	refused(t, err, CodeUnauthorized, "not inside the live child")
	r.must(r.Stop(t.Context(), top))
	_, err = inside(topEnv).Start(t.Context(), withDefaults(Request{}))
	refused(t, err, CodeUnauthorized, "subagent tools")
}
