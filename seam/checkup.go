package seam

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
)

// An Examiner is a Provider that can say more of its runtime than that it starts.
type Examiner interface {
	// Examine opens a session as Open would, makes no model request, and closes it.
	Examine(ctx context.Context, spec Spec) (Checkup, error)
}

// A Checkup is what starting a provider's runtime has shown. It holds no secret.
type Checkup struct {
	// Version is the runtime's own, and Tested is the one that its provider is
	// tested with. Either may be unknown.
	Version, Tested string
	// Login says what a turn would be billed to. If there is nothing, NoLogin
	// says so, with the remedy.
	Login, NoLogin string

	// The seam sets these. Sandboxed means that the session opened with its shell
	// at WorkspaceWrite, and NoSandbox says why it opened only without.
	Sandboxed bool
	NoSandbox string
}

// Checkup starts the named provider's runtime as a child's would be started, in
// an empty workspace, and ends it. It installs nothing and runs no turn.
func (s *Service) Checkup(ctx context.Context, provider string) (Checkup, error) {
	if s.inside != nil {
		return Checkup{}, Errorf(CodeUnauthorized, "a child's environment is not the user's; check the providers from your own terminal")
	}
	settings, err := s.settings()
	if err != nil {
		return Checkup{}, err
	}
	backend, err := settings.backend(provider)
	if err != nil {
		return Checkup{}, err
	}
	exam := &examination{backend: backend, description: backend.describe(s.options.Env)}
	if unready := exam.description.Unready; unready != nil {
		return Checkup{}, Errorf(CodeStartFailed, "provider %q is not ready: %v", provider, unready)
	}
	if err := s.probe(ctx, backend, exam.description, exam); err != nil {
		return Checkup{}, cmp.Or(ctx.Err(), err)
	}
	return exam.found, nil
}

// An examination is a Prober that keeps what it finds.
type examination struct {
	backend     Backend
	description Description
	found       Checkup
}

func (e *examination) Probe(ctx context.Context, spec Spec) error {
	b, declared := e.backend, e.description.Capabilities
	spec.Model, spec.ModelProvider, spec.Effort, spec.MaxOutputTokens = b.Model, b.ModelProvider, b.Effort, b.MaxOutputTokens
	spec.Permission = declared.permissionFor(Request{})
	if slices.Contains(declared.Permissions, WorkspaceWrite) {
		spec.Permission = WorkspaceWrite
	}
	err := e.open(ctx, spec)
	for name, group := range e.description.Tools {
		if group == GroupShell {
			spec.Filter.Deny = append(spec.Filter.Deny, name)
		}
	}
	bounded := spec.Permission == WorkspaceWrite && spec.Filter.Deny != nil
	e.found.Sandboxed = bounded && err == nil
	// Providers refuse a shell that they cannot bound, so try without one.
	if refusal, ok := errors.AsType[*Error](err); ok && bounded && refusal.Code == CodeUnsupportedCapability {
		err = e.open(ctx, spec)
		e.found.NoSandbox = refusal.Message
	}
	secrets := b.policy(e.description).Masker(spec.Env)
	for _, text := range []*string{&e.found.Version, &e.found.Login, &e.found.NoLogin, &e.found.NoSandbox} {
		*text = clip(secrets.Replace(*text), maxDiagnostic)
	}
	return err
}

func (e *examination) open(ctx context.Context, spec Spec) (err error) {
	if spec.Scratch, err = os.MkdirTemp(spec.Scratch, ""); err != nil {
		return err
	}
	if examiner, ok := e.backend.Provider.(Examiner); ok {
		e.found, err = examiner.Examine(ctx, spec)
		return err
	}
	session, err := e.backend.Provider.Open(ctx, spec)
	if err == nil {
		_ = session.Close() // That it opened is all there is to learn.
	}
	return err
}
