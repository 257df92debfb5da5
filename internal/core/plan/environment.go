package plan

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// An Environment is what a child's runtime and commands run with.
type Environment struct {
	Vars []string
	// Logins are the names in Vars of the runtime's own credentials.
	Logins  []string
	Secrets environ.Masker
	// AddDirs is Spec.AddDirs.
	AddDirs []string
}

// Environment makes the child's from env, which is its caller's.
func (p *Plan) Environment(env []string, _ home.Dir) Environment {
	variables := Variables(p.Backend, p.Description)
	vars := append(variables.Apply(env), "PWD="+p.Request.Workspace)
	return Environment{Vars: vars, Logins: variables.Logins(vars), Secrets: variables.Masker(vars), AddDirs: p.Request.AddDirs}
}
