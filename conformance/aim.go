package conformance

import (
	"cmp"
	"context"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// The placeholders of a backend's command line and environment.
const (
	urlPlaceholder = "{{MODEL_URL}}"
	keyPlaceholder = "{{MODEL_KEY}}"
)

const howToAim = "The backend must take its model's address from OPENAI_BASE_URL, " +
	"ANTHROPIC_BASE_URL, DEEPSEEK_BASE_URL or GOOGLE_GEMINI_BASE_URL, and start in an empty home. If it takes the address in another way, put " +
	urlPlaceholder + " (for an OpenAI client, " + urlPlaceholder + "/v1) and " + keyPlaceholder + " in its command or env. " +
	"If it can use only its own model, run the live checks."

const reach = "reach"

var reachCheck = check{name: reach, group: coreGroup, run: checkReach,
	why: "The other checks watch the scripted model, so they mean nothing unless the backend uses it."}

func checkReach(t *trial) {
	id, _ := t.start(seam.Request{}, done)
	// An agent that is aimed elsewhere may retry for a long time.
	ctx, cancel := context.WithTimeout(t.ctx, cmp.Or(t.backend.StartTimeout, time.Minute))
	defer cancel()
	go func() {
		_, _ = t.world.Model.Wait(ctx, nil)
		pause(ctx, 2*time.Second) // A turn that ends leaves less to clean up.
		cancel()
	}()
	_, _ = t.caller.Wait(ctx, []string{id}, seam.WaitOptions{}) // How the turn ends is for other checks.
	t.require(len(t.world.Model.Requests()) > 0, "the number of model requests is 0, want at least 1")
}

// leadsHome matches the variables through which a runtime would find the user's
// own settings, login or vendor.
var leadsHome = regexp.MustCompile(`^((CODEX|DSH|DSH_GATEWAY|GEMINI_CLI)_HOME|CLAUDE_CONFIG_DIR|CLAUDE_CODE_USE_.*|OPENCODE_CONFIG.*|XDG_.*)$`)

// aim points the backend at the trial's model, and takes its real credentials away.
func (t *trial) aim() {
	if t.options.Live {
		return
	}
	url := t.world.Model.URL
	t.world.Env = append(t.world.Env, "OPENAI_BASE_URL="+url+"/v1", "OPENAI_API_BASE="+url+"/v1")
	fill := strings.NewReplacer(urlPlaceholder, url, keyPlaceholder, scratch.OpenAIKey)
	inWorld := func(name string) bool { return name != "PATH" && environ.Get(t.world.Env, name) != "" }

	env := map[string]string{}
	for _, name := range t.backend.PassEnv {
		if environ.IsCredential(name, "") && !inWorld(name) && !strings.ContainsAny(name, "*?[") {
			env[name] = scratch.OpenAIKey
		}
	}
	passed := slices.Clone(t.backend.PassEnv)
	for name, value := range t.backend.Env {
		switch filled := fill.Replace(value); {
		case filled != value:
			env[name] = filled
		case leadsHome.MatchString(name):
		case inWorld(name):
			env[name] = environ.Get(t.world.Env, name)
		case environ.IsCredential(name, value):
			env[name] = scratch.OpenAIKey
		default:
			env[name] = value
		}
	}
	for _, value := range env {
		if value == scratch.OpenAIKey {
			passed = append(passed, "OPENAI_API_KEY") // The checks know the key by this name.
		}
	}
	t.backend.Env, t.backend.PassEnv = env, passed
	t.backend.ModelProvider = "" // It names one of the user's endpoints.
	t.backend.Provider = aimed{t.backend.Provider, fill}
}

// callerEnv is the environment that children's are made from.
func (t *trial) callerEnv() []string {
	if t.options.Live {
		return os.Environ()
	}
	return slices.Concat(t.world.Env, callerVariables)
}

func (t *trial) reply(r *scripted.Request) scripted.Reply {
	reply := t.tasks.answer(r).WithShell(t.options.ShellTool)
	if t.declared.Remote != nil {
		return reply.RelativeTo(t.world.Workspace)
	}
	return reply
}

// otherModel returns a model to ask for that is not the backend's default.
func (t *trial) otherModel() string {
	if t.options.OtherModel == "" && t.declared.Kind == "acp" {
		t.options.OtherModel = t.offeredModel() // It takes no other.
	}
	return cmp.Or(t.options.OtherModel, madeUpModel)
}

func (t *trial) offeredModel() string {
	settings := t.chatSettings()
	for _, offered := range settings.Models {
		if offered.ID != settings.Model && offered.ID != "default" && !strings.HasPrefix(offered.ID, "auto") {
			return offered.ID
		}
	}
	t.skip("the agent offers no second model to ask for")
	return ""
}

// aimed is a provider with the placeholders of its command line filled in.
type aimed struct {
	seam.Provider
	fill *strings.Replacer
}

func (a aimed) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	return a.Provider.Open(ctx, a.filling(spec))
}

func (a aimed) Probe(ctx context.Context, spec seam.Spec) error {
	if prober, ok := a.Provider.(seam.Prober); ok {
		return prober.Probe(ctx, a.filling(spec))
	}
	return nil
}

func (a aimed) filling(spec seam.Spec) seam.Spec {
	launch := spec.Launch
	spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		argv = slices.Clone(argv)
		for i, arg := range argv {
			argv[i] = a.fill.Replace(arg)
		}
		return launch(argv, env...)
	}
	return spec
}
