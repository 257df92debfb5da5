// Package inprocess is the gateway's own agent: a loop over the Chat Completions
// API that runs inside the gateway's process. It is behind the provider kinds
// spawn and fork, which differ only in what the seam gives them to start from.
//
// It saves nothing. The conversation is folded from the events that it emits, so
// the gateway's transcript is all that a resume or a fork needs.
package inprocess

import (
	"cmp"
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// defaultMaxSteps leaves room for a long job, and still ends a model that goes in circles.
const defaultMaxSteps = 1000

// Options configure a provider. The zero value is spawn on DeepSeek.
type Options struct {
	// Fork makes each child start from its parent's ended turns.
	Fork      bool
	Endpoints Endpoints
	// Endpoint names the one that the provider's row asks for, if it does.
	Endpoint string
	// Shell defaults to ShellSandbox below full access, and to ShellLocal at it.
	Shell Shell
	// MaxSteps bounds the model's responses in one turn.
	MaxSteps int
	// ReviewerModel defaults to the child's own.
	ReviewerModel string
}

// New returns a provider of kind "spawn" or "fork".
func New(options Options) driver.Provider {
	options.MaxSteps = cmp.Or(options.MaxSteps, defaultMaxSteps)
	return provider{options}
}

type provider struct{ Options }

func (p provider) Describe(env []string) driver.Description {
	description := driver.Description{
		Kind: "spawn",
		Capabilities: driver.Capabilities{
			OutputSchema: true, DepthLimit: true, ToolFilter: true, Persona: true,
			Model: true, ModelProvider: true, Effort: true, MaxOutputTokens: true, Images: true,
			Continuable: true, Steer: true, Fork: true, InheritsParentContext: p.Fork, AutoReview: true,
			Permissions: []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite, driver.FullAccess},
		},
		Tools:         map[string]driver.ToolGroup{},
		Credentials:   p.Endpoints.keyVariables(),
		GatewayTools:  true,
		MCPTransports: []string{"stdio", "http"},
		AddDirs:       true,
		InProcess:     true,
		Unready:       p.Endpoints.unready(p.Endpoint, env),
	}
	if p.Fork {
		description.Kind = "fork"
	}
	for _, native := range nativeTools {
		description.Tools[native.name] = native.group
	}
	return description
}

func (p provider) Vendor(env []string, modelProvider string) string {
	route, _ := p.Endpoints.resolve(modelProvider, env) // The start reports that.
	return environ.Server(route.url, "")
}

func (p provider) Open(ctx context.Context, spec driver.Spec) (driver.Session, error) {
	s, err := open(ctx, spec, p.Options)
	if err != nil {
		return nil, err
	}
	return s, nil
}
