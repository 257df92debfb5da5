// Package command runs a command that is not a model's, such as a check, in a child's
// workspace. It runs what the child has written, so it is confined as the child is.
package command

import (
	"context"
	"os"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/obstacle"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Site is where commands are run from.
type Site struct {
	Home home.Dir
	// Origin is the child's [driver.Spec.Origin].
	Origin string
	// Env is the environment that the child's is made from.
	Env []string
	// AlsoWrite, unless empty, is one more directory to write in.
	AlsoWrite string
	// Scratch holds the commands' temporary directories.
	Scratch string
	// These are set in the child's activation: its lease, and its marker as an entry of Env.
	Lease *proc.Lease
	Mark  string
}

// A Shell runs commands within one child's bounds.
type Shell struct {
	Limits  obstacle.Limits
	base    proc.Command // with the sandbox as its Argv
	scratch string
}

// New returns the shell of a child that follows p. It fails, with the remedy, if the
// child's bounds cannot be kept here. The caller must Close it.
func New(ctx context.Context, site Site, p plan.Plan) (_ *Shell, err error) {
	// Such a provider may well confine its child, by rules that nobody here knows.
	if p.Permission == driver.ProviderManaged {
		p.Permission = driver.WorkspaceWrite
	}
	given := p.Environment(site.Env, site.Home)
	env := environ.Policy{Pass: []string{"*"}, Drop: given.Logins}.Apply(append(given.Vars, site.Mark))
	if site.AlsoWrite != "" {
		given.AddDirs = append(slices.Clip(given.AddDirs), site.AlsoWrite)
	}
	s := &Shell{Limits: given.Limits, base: proc.Command{Dir: p.Request.Workspace, Env: env, Lease: site.Lease, Mark: site.Mark}}
	if p.Permission == driver.FullAccess {
		return s, nil
	}
	if s.scratch, err = os.MkdirTemp(site.Scratch, "dsh-gateway-"); err != nil {
		return nil, err
	}
	s.base.Argv, err = confine(ctx, p.Description.RuntimeKind(), driver.Spec{
		Workspace: p.Request.Workspace, Origin: site.Origin, CallerDirs: p.Governors(), Scratch: s.scratch, Env: env,
		Permission: p.Permission, Network: p.Request.Network, AddDirs: given.AddDirs, Cache: given.Cache,
	})
	if err != nil {
		s.Close()
		return nil, driver.Errorf(driver.CodeUnsupportedCapability, "a command cannot be held to %s: %v", p.Permission, err)
	}
	return s, nil
}

// confine returns what to put before a command to hold it to spec, and to all that the
// settings and a kind of provider keep from the child's own commands.
func confine(ctx context.Context, kind string, spec driver.Spec) ([]string, error) {
	if err := sandbox.Prepare(spec); err != nil {
		return nil, err
	}
	restrictions, err := rules.Read(spec)
	if err != nil {
		return nil, err
	}
	restrictions.Imitate(kind)
	bounds, err := sandbox.Restricted(spec, restrictions)
	if err != nil {
		return nil, err
	}
	return bounds.Prefix(ctx, spec.Env)
}

// Run returns the command's exit status, as a shell would give it, once the command and
// all that it started are gone. An error means that it was cut short.
func (s *Shell) Run(ctx context.Context, argv []string, streams proc.Streams) (status int, err error) {
	command := s.base
	command.Argv = slices.Concat(command.Argv, []string{"/bin/sh", "-c", `(exec "$@"); exit`, "sh"}, argv)
	return proc.Run(ctx, command, streams)
}

// Close deletes the temporary files of its commands.
func (s *Shell) Close() {
	_ = os.RemoveAll(s.scratch) // What stays goes with the site's own.
}
