package admit

import (
	"cmp"
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ChatRoot names the root of a door's chats.
func ChatRoot(door string) string { return string(task.ChatMode) + ":" + door }

// CheckChat refuses a request with which no chat could start. If it names no provider,
// it is checked as far as it can be.
func (d *Desk) CheckChat(request task.Request) error {
	settings, err := d.Registry.Settings()
	if err == nil {
		_, err = plan.Chat(settings, request, d.Env)
	}
	if request.Provider == "" && driver.CodeOf(err) == driver.CodeNoProvider {
		return nil
	}
	return err
}

// Chat admits a new chat of door's. A relative workspace starts at base.
func (d *Desk) Chat(ctx context.Context, door, base string, request task.Request) (*Admission, error) {
	if _, err := d.Registry.Describe(ctx, request.Provider); err != nil {
		return nil, err
	}
	dir, err := workspace.Resolve(base, request.Workspace)
	if err != nil {
		return nil, err
	}
	settings, err := d.Registry.Settings()
	if err != nil {
		return nil, err
	}
	request.Mode = task.ChatMode
	role, err := plan.Cast(settings, policy.Authority{}.Own(), request, dir, d.Env)
	if err != nil {
		return nil, err
	}
	p, err := plan.Chat(settings, role.Request, d.Env)
	if err != nil {
		return nil, err
	}
	p.Play(role, 0)
	p.Request.Workspace = dir
	if err := d.addDirs(p); err != nil {
		return nil, err
	}
	return &Admission{Plan: p, Child: task.Child{
		ID: task.NewID(), Parent: ChatRoot(door), Root: ChatRoot(door), RootDir: dir, Workspace: dir,
		Provider: request.Provider, Mode: task.ChatMode, Label: text.OneLine(request.Label), Descriptor: p.Descriptor,
	}}, nil
}

// ResumeChat is Resume for one of door's chats. asked may name a provider that it
// has been with, its workspace, and a permission that the chat is narrowed to before
// its runtime is opened.
func (d *Desk) ResumeChat(ctx context.Context, door, id string, asked task.Request) (*Admission, error) {
	chat, err := d.Ledger.Find(id)
	if err != nil {
		return nil, err
	}
	if chat.Parent != ChatRoot(door) {
		return nil, driver.Errorf(driver.CodeNotFound, "there is no chat %q here; list the chats for their ids", id)
	}
	known := cmp.Or(asked.Provider, chat.Provider) == chat.Provider || d.Ledger.HasBeenWith(chat.ID, asked.Provider)
	if dir, _ := workspace.Resolve("", asked.Workspace); asked.Workspace != "" && dir != chat.Workspace || !known {
		return nil, driver.Errorf(driver.CodeInvalidRequest, "chat %s is with %s in %s; open it there", id, chat.Provider, chat.Workspace)
	}
	a, err := d.Resume(ctx, chat)
	if err != nil {
		return nil, err
	}
	if a.Plan, err = a.Plan.Within(asked.Permission, d.Env); err != nil {
		return nil, err
	}
	a.Child.Descriptor = a.Plan.Descriptor
	return a, nil
}

// HandOver plans a chat on another provider.
func (d *Desk) HandOver(ctx context.Context, p *plan.Plan, provider string) (*plan.Plan, error) {
	if _, err := d.Registry.Describe(ctx, provider); err != nil {
		return nil, err
	}
	settings, err := d.Registry.Settings()
	if err != nil {
		return nil, err
	}
	next, err := p.HandedTo(settings, provider, d.Env)
	if err != nil {
		return nil, err
	}
	return next, d.addDirs(next)
}

// ChatDirs gives a chat's plan further directories, which are judged as added ones are.
func (d *Desk) ChatDirs(p *plan.Plan, dirs []string) error {
	if len(dirs) > 0 && !p.Description.AddDirs {
		return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q works in one directory; leave the others out, or choose another provider", p.Request.Provider)
	}
	trial := *p
	trial.Request.AddDirs = dirs
	if err := d.addDirs(&trial); err != nil {
		return err
	}
	p.Dirs = trial.Request.AddDirs
	return nil
}
