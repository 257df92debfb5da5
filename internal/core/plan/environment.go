package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/obstacle"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An Environment is what a child's runtime and commands run with.
type Environment struct {
	Vars []string
	// Logins are the names in Vars of the runtime's own credentials.
	Logins  []string
	Secrets environ.Masker
	// These are the Spec's.
	AddDirs []string
	Cache   string
	// Limits are what its commands may run into.
	Limits obstacle.Limits
}

// Environment makes the child's from env, which is its caller's.
func (p *Plan) Environment(env []string, gateway home.Dir) Environment {
	variables := p.variables()
	vars := append(variables.Apply(env), "PWD="+p.Request.Workspace)
	if p.Worktree != nil {
		vars = append(vars, environ.Checkout+"="+p.Worktree.Checkout)
	}
	given := Environment{Vars: vars, Logins: variables.Logins(vars), Secrets: variables.Masker(vars)}
	given.Limits = obstacle.Limits{
		Permission: p.Permission, Network: p.Request.Network, Withheld: append(variables.Withheld(env), given.Logins...),
		Workspace: p.Request.Workspace, Top: p.Top(), Rule: p.closingRule(vars),
	}
	if p.Permission == driver.WorkspaceWrite {
		given.AddDirs, given.Cache = p.addedDirs(), filepath.Join(gateway.BuildCaches(), p.cacheName(gateway))
	}
	return given
}

func (p *Plan) addedDirs() []string {
	if len(p.Dirs) == 0 {
		return p.Request.AddDirs
	}
	return paths.Outermost(slices.Concat(p.Request.AddDirs, p.Dirs))
}

// Top returns the top of the checkout or the copy that the child works in.
func (p *Plan) Top() string {
	if p.Worktree != nil {
		return p.Worktree.Path // It may not be there yet.
	}
	return git.Top(p.Request.Workspace)
}

// Governors are the directories, beside the workspace, whose settings restrict the agent.
func (p *Plan) Governors() []string { return slices.Concat(p.CallerDirs, p.Dirs) }

// closingRule returns Limits.Rule. It reads the settings when it is first asked.
func (p *Plan) closingRule(env []string) func(string, bool) string {
	place := driver.Spec{Workspace: p.Request.Workspace, CallerDirs: p.Governors(), Env: env}
	if p.Worktree != nil {
		place.Origin = p.Worktree.Origin
	}
	read := sync.OnceValues(func() (*rules.Set, error) { return rules.Read(place) })
	return func(path string, write bool) string {
		if restrictions, err := read(); err == nil {
			return restrictions.Forbids(rules.Denials, path, write)
		}
		return ""
	}
}

func (p *Plan) variables() environ.Policy {
	variables := Variables(p.Backend, p.Description)
	variables.Pass = slices.Concat(variables.Pass, p.Request.PassEnv)
	return variables
}

// cacheName is the same for two children only if each may do all that the other may.
// Whoever writes a cache chooses the code that its next reader runs, so between any
// others it would be a way to gain something.
func (p *Plan) cacheName(gateway home.Dir) string {
	sorted := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	powers := text.JSON([]any{
		cmp.Or(gateway.FarProject(p.Origin()), p.Origin()), p.Worktree != nil, sorted(p.addedDirs()), p.Request.Network, sorted(p.variables().Pass),
		p.Request.Provider, p.Description.Kind, p.Profile, sorted(p.Backend.DropEnv), slices.Sorted(maps.Keys(p.Backend.Env)),
		sorted(p.Filter.Allow), p.Filter.Allow == nil, sorted(p.Filter.Deny), p.Reviewed,
	})
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(powers)))
}

// noteGrants notes what is asked for in vain.
func (p *Plan) noteGrants(request task.Request, env []string) {
	for _, name := range request.PassEnv {
		if !environ.Has(CallerEnv(p.Backend, env), name) {
			p.Notices = append(p.Notices, fmt.Sprintf("The variable %s is not passed: it is not set where the gateway runs, or the provider's dropEnv removes it.", name))
		}
	}
	if len(request.PassEnv) > 0 && p.Description.Remote != nil {
		p.Notices = append(p.Notices, "The passed variables reach only the commands that run on this machine; a provider's own env and passEnv name those that are sent.")
	}
	level := PermissionFor(p.Description.Capabilities, request)
	if request.Verify != "" && level == driver.ReadOnly {
		p.Notices = append(p.Notices, "A read-only child cannot mend what its check finds, and the check can write nothing; both need the permission workspace-write.")
	} else if request.Verify == "" && request.VerifyAttempts > 0 {
		p.Notices = append(p.Notices, "The work is not checked: there are verify attempts, but no verify command.")
	}
	if len(request.AddDirs) > 0 && level == driver.ReadOnly {
		p.Notices = append(p.Notices, "A read-only child cannot write in the added directories; they need the permission workspace-write.")
	}
}
