package workflow

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/agentfile"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// This file turns a script's call into a request. It grants nothing: the seam holds each
// request to the run's own.

// A casting is what a pass has found out about who does what.
type casting struct {
	patterns  []*regexp.Regexp // of the job's routes
	matched   map[int]bool
	providers map[string]seam.Description
}

func newCasting(routes []Route) casting {
	c := casting{matched: map[int]bool{}, providers: map[string]seam.Description{}}
	for _, route := range routes {
		c.patterns = append(c.patterns, route.compile())
	}
	return c
}

// prepare fills in what a step is about, and what it can touch.
func (p *pass) prepare(s *step) (err error) {
	if s.Target = s.call.Child; s.Target != "" {
		agent := p.agents[s.Target]
		if agent == nil {
			return invalid("%q is no agent of this script's; pass what gateway.agent() gave", s.Target)
		}
		s.Apart = agent.Apart
		if s.kind() == script.Send || s.kind() == script.Exec {
			s.Writer = agent.Writer
		}
		if s.kind() == script.Send {
			s.Provider, s.request.Schema = agent.Provider, s.call.Schema
		}
	}
	switch s.kind() {
	case script.Agent, script.Review:
		s.call.Backend = cmp.Or(p.route(s), s.call.Backend, p.Defaults.Provider)
		s.Provider = s.call.Backend
		if s.request, err = p.request(s.call); err == nil && s.kind() == script.Agent {
			s.request.Label, s.Continuable = s.Label, s.request.Mode == seam.Continuable
			s.Writer, s.Apart = p.permissionOf(s.request) != seam.ReadOnly, s.request.Worktree
		}
	case script.Exec:
		s.Writer = s.Writer || s.Target == "" && p.permissionOf(p.Defaults) != seam.ReadOnly && !p.Defaults.Worktree
	case script.Send, script.Diff, script.Apply, script.Ask:
	default:
		err = invalid("there is no step of the kind %q", s.Kind)
	}
	return err
}

// route returns the provider of the first route that matches, or "". A person's route beats the script's choice.
func (p *pass) route(s *step) string {
	for i, pattern := range p.casting.patterns {
		if pattern.MatchString(s.Label) || s.Phase != "" && pattern.MatchString(s.Phase) {
			p.casting.matched[i] = true
			return p.job.Routes[i].Provider
		}
	}
	return ""
}

func (p *pass) noteUnusedRoutes() {
	for i, route := range p.job.Routes {
		if !p.casting.matched[i] {
			p.say("No agent took the route %s=%s. A pattern must match all of a label or a phase.", route.Pattern, route.Provider)
		}
	}
}

func (p *pass) backends() (names []string) {
	if p.job.Backends != nil {
		return slices.Sorted(maps.Keys(p.job.Backends))
	}
	providers, _ := p.engine.Service.Providers() // Each start would report that.
	for _, provider := range providers {
		names = append(names, provider.Name)
	}
	return names
}

func (p *pass) describe(provider string) (_ seam.Description, err error) {
	description, known := p.casting.providers[provider]
	if !known {
		if description, err = p.engine.Service.Describe(p.ctx, provider); err == nil {
			p.casting.providers[provider] = description
		}
	}
	return description, err
}

// permissionOf returns the level that a request would run at.
func (p *pass) permissionOf(request seam.Request) seam.Permission {
	if description, _ := p.describe(request.Provider); request.Permission == "" && len(description.Capabilities.Permissions) == 0 {
		return seam.ProviderManaged // If it cannot be described, its start says why.
	}
	return cmp.Or(request.Permission, seam.ReadOnly)
}

func (p *pass) request(call script.Call) (seam.Request, error) {
	r, err := p.defaultsOn(call.Backend)
	if err != nil {
		return r, err
	}
	provider, err := p.describe(call.Backend)
	if err != nil {
		return r, err
	}
	r.Mode, r.Prompt, r.Worktree = seam.OneShot, call.Text, r.Worktree || call.Worktree
	if call.Continuable && provider.Capabilities.Continuable {
		r.Mode = seam.Continuable
	}
	if call.Schema != nil {
		r.Schema = call.Schema
	}
	if fixed := p.job.Backends[call.Backend].Verify; call.Verify != nil && fixed != "" {
		p.say("The tool row of %s has a check of its own, which a script cannot change.", call.Backend)
	} else if call.Verify != nil {
		r.Verify, r.NoProjectVerify = *call.Verify, *call.Verify == ""
	}
	if r.Agent != "" && call.AgentType != "" && call.AgentType != r.Agent {
		p.say("The agent type %q is left out, as every agent of this run is to be %q.", call.AgentType, r.Agent)
	}
	r.Agent = cmp.Or(r.Agent, call.AgentType)
	r.Permission = cmp.Or(seam.Permission(call.Permission), r.Permission)
	if call.Kind == script.Review {
		r.Permission, r.Worktree, r.Images, r.Verify, r.NoProjectVerify = seam.ReadOnly, false, nil, "", true
	}
	if r.Permission == seam.ReadOnly {
		r.Network, r.AddDirs = false, nil
	}
	if !r.Worktree {
		r.Setup = ""
	}
	p.chooseModel(&r, call, provider)
	return r, nil
}

// defaultsOn returns the run's defaults for one provider.
func (p *pass) defaultsOn(provider string) (seam.Request, error) {
	run := p.Defaults
	r := run
	// The seam hands down the commands, by the agent's role, and holds the whole tree to the limits.
	r.Setup, r.Verify, r.VerifyAttempts, r.MaxDepth, r.BudgetTokens = "", "", 0, nil, 0
	row, offered := p.job.Backends[provider]
	switch {
	case provider == run.Provider:
	case p.job.Backends == nil:
		r.Provider, r.Model, r.ModelProvider, r.Effort, r.MaxOutputTokens = provider, "", "", "", 0
	case !offered:
		return r, invalid("there is no backend %q here; use one of: %s", provider, strings.Join(p.backends(), ", "))
	default: // The row's restrictions all hold, and of its grants those that the run has.
		r = row
		r.Workspace, r.Permission, r.Worktree, r.Network = run.Workspace, run.Permission, row.Worktree || run.Worktree, row.Network && run.Network
		r.AddDirs, r.PassEnv, r.MCPServers = common(row.AddDirs, run.AddDirs), common(row.PassEnv, run.PassEnv), common(row.MCPServers, run.MCPServers)
	}
	r.WaitForQuota = 0 // The queue waits.
	r.Fallback = slices.DeleteFunc(slices.Clone(r.Fallback), func(name string) bool { return name == provider })
	return r, nil
}

func common(these, those []string) []string {
	return slices.DeleteFunc(slices.Clone(these), func(name string) bool { return !slices.Contains(those, name) })
}

// vendors lists the names of models that only some kinds of provider can know. Any other name is passed on.
var vendors = []struct {
	models *regexp.Regexp
	kinds  []string
}{
	{regexp.MustCompile(`^((haiku|sonnet|opus|opusplan|fable|best)(\[1m\])?$|claude-)`), []string{config.KindClaudeCode}},
	{regexp.MustCompile(`^deepseek-`), []string{config.KindDshSDK, config.KindSpawn, config.KindFork}},
	{regexp.MustCompile(`^gpt-`), []string{config.KindCodex, config.KindSpawn, config.KindFork}},
}

// chooseModel takes the script's choices where the provider can know them, and says where it cannot.
func (p *pass) chooseModel(r *seam.Request, call script.Call, provider seam.Description) {
	can, foreign := provider.Capabilities, false
	for _, vendor := range vendors {
		foreign = foreign || vendor.models.MatchString(call.Model) && !slices.Contains(vendor.kinds, provider.RuntimeKind())
	}
	claudes := agentfile.Agent{Kind: config.KindClaudeCode, Effort: call.Effort}
	for _, choice := range []struct {
		what, value string
		known       bool
		option      *string
	}{
		{"model", call.Model, can.Model && !foreign, &r.Model},
		{"effort", call.Effort, can.Effort && claudes.EffortSuits(provider.RuntimeKind()), &r.Effort},
		{"model provider", call.ModelProvider, can.ModelProvider && provider.RuntimeKind() != config.KindCodex, &r.ModelProvider},
	} {
		switch {
		case choice.value == "" || choice.value == "inherit":
		case choice.known:
			*choice.option = choice.value
		default:
			p.say("%s does not know the %s %.64q, so its agents have the run's default instead.", r.Provider, choice.what, choice.value)
		}
	}
}
