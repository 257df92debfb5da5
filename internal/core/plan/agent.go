package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/agentfile"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// cast writes an agent, which may be nil, into a request. What the request says wins over
// the agent's choices, and their restrictions add up.
func cast(agent *agentfile.Agent, request task.Request, provider driver.Description) (Role, error) {
	r := Role{Request: request, asked: request, agent: agent, provider: provider}
	if agent == nil || provider.Unprobed { // The request is cast again after the probe.
		return r, nil
	}
	if agent.LeftOut != nil {
		r.notef("these settings are left out: %s", text.Clip(strings.Join(strings.Fields(strings.Join(agent.LeftOut, ", ")), " "), 1<<10))
	}
	r.Request.NoInstructionFiles = request.NoInstructionFiles || agent.NoInstructionFiles
	r.takeModel()
	err := cmp.Or(r.takePersona(), r.takePermission(), r.takeTools(), r.takeWorktree())
	return r, err
}

func (r *Role) notef(format string, args ...any) {
	r.notices = append(r.notices, fmt.Sprintf("Agent %q on %s: ", r.agent.Name, r.Request.Provider)+fmt.Sprintf(format, args...)+".")
}

func (r *Role) refusef(format string, args ...any) error {
	return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q cannot run agent %q: %s", r.Request.Provider, r.agent.Name, fmt.Sprintf(format, args...))
}

func (r *Role) takeModel() {
	switch agent := r.agent; {
	case agent.Model == "" || r.Request.Model != "":
	case agent.Kind == r.provider.RuntimeKind() && r.provider.Capabilities.Model:
		r.Request.Model = agent.Model
	default:
		r.notef("the model %.64q is a name for %s, so the provider's default is used; name a model to choose another", agent.Model, agent.Kind)
	}
	switch agent := r.agent; {
	case agent.Effort == "" || r.Request.Effort != "":
	case agent.EffortSuits(r.provider.RuntimeKind()) && r.provider.Capabilities.Effort:
		r.Request.Effort = agent.Effort
	default:
		r.notef("the effort %.64q is a name for %s, so the provider's default is used", agent.Effort, agent.Kind)
	}
}

func (r *Role) takePersona() error {
	switch persona := r.agent.Persona; {
	case persona == "":
	case r.provider.Capabilities.Persona:
		r.Request.Persona = strings.TrimSpace(persona + "\n\n" + r.Request.Persona)
	case r.isChat():
		return r.refusef("it takes no persona; choose another provider")
	default:
		r.preface = text.Mark + " This is your role:\n\n" + persona + "\n\n" + text.Mark + " This is your task:\n\n"
		r.notef("the provider takes no persona, so the role comes before the first message")
	}
	return nil
}

// takePermission only ever narrows.
func (r *Role) takePermission() error {
	switch level, wanted := PermissionFor(r.provider.Capabilities, r.Request), r.agent.Permission; {
	case wanted == "" || wanted == level:
	case level.Within(wanted):
		r.notef("it asks for %s, which a file cannot give, so it runs as %s", wanted, level)
	case !slices.Contains(r.provider.Capabilities.Permissions, wanted):
		return r.refusef("the agent is %s, which the provider does not enforce; choose another provider", wanted)
	default:
		r.notef("it runs as %s, as the agent allows no more", wanted)
		if r.Request.Permission = wanted; wanted == driver.ReadOnly {
			r.Request.Network, r.Request.AddDirs = false, nil
		}
	}
	return nil
}

// takeTools lets a child that cannot write keep tools that it cannot do without, and says so.
func (r *Role) takeTools() error {
	agent, native := r.agent, r.provider.Tools
	switch {
	case agent.Allow == nil && agent.Deny == nil:
		return nil
	case r.provider.Capabilities.ToolFilter:
	case r.readOnly():
		r.notef("the provider cannot take tools away, so the child has them all, within read-only")
		return nil
	default:
		return r.refusef("the agent limits its tools, and the provider cannot; use read-only, or choose another provider")
	}
	if split := agent.Splits(); split != nil && agent.Kind != r.provider.RuntimeKind() {
		r.notef("the agent names only some tools of the groups %s, which this provider gives or takes away whole", split)
	}
	left, taken := []string{}, []string{}
	reads := agent.Allows(r.provider.RuntimeKind(), agentfile.Tool{Group: driver.GroupRead})
	for _, name := range slices.Sorted(maps.Keys(native)) {
		switch {
		case agent.Allows(r.provider.RuntimeKind(), agentfile.Tool{Name: name, Group: native[name]}):
		case native[name] != driver.GroupShell || !r.provider.ReadsByShell || !reads || agent.Kind == r.provider.RuntimeKind():
			taken = append(taken, name)
			continue
		case r.readOnly():
			r.notef("the provider reads files through its shell, so the agent's list of tools does not take that away; it stays read-only")
		default:
			return r.refusef("the agent may read files but has no shell, which is how the provider reads; use read-only, or choose another provider")
		}
		left = append(left, name)
	}
	if filter := &r.Request.ToolFilter; filter.Allow == nil && agent.Allow != nil {
		filter.Allow = left // Unlike a denial, this also takes away the tools that have no name here.
	} else {
		filter.Deny = slices.Concat(filter.Deny, taken)
	}
	return nil
}

func (r *Role) takeWorktree() error {
	if r.agent.Worktree && r.isChat() {
		return r.refusef("the agent works in a worktree, and a chat has none; choose another agent")
	}
	r.Request.Worktree = r.Request.Worktree || r.agent.Worktree && !r.readOnly()
	return nil
}
