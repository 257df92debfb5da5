package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/backends"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A subject is a backend for conform to check.
type subject struct {
	seam.Backend
	runtimes, shellTool string
	// selector is the arguments that choose it.
	selector []string
}

// vendorKeys hold made-up keys, unless the checks are live.
var vendorKeys = []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY"}

func (a *app) subjects(f conformFlags, command []string) ([]subject, error) {
	home, err := a.homeDir()
	if err != nil {
		return nil, err
	}
	if len(command) > 0 {
		row, flag := config.Provider{Kind: config.KindACP, Command: anchored(command), PassEnv: vendorKeys}, "--acp"
		if f.sdk {
			row.Kind, flag = config.KindDshSDK, "--sdk"
		}
		s := f.subject(nameOf(command), row, home)
		s.selector = append([]string{flag, "--"}, command...)
		return []subject{s}, nil
	}
	c, err := config.Load(home, a.profile, os.Environ())
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(c.Providers))
	if row, ok := c.Providers[f.provider]; ok {
		return []subject{f.subject(f.provider, row, home)}, nil
	} else if !f.all {
		return nil, seam.Errorf(seam.CodeNoProvider, "there is no provider %q; the providers are: %s", f.provider, strings.Join(names, ", "))
	}
	var ready []subject
	for _, name := range names {
		if c.Providers[name].Kind == config.KindRemote && !f.live {
			_, _ = fmt.Fprintf(stderr, "Left out %s, which works on another machine.\n", name)
			continue
		}
		s := f.subject(name, c.Providers[name], home)
		usual := subject{Backend: backends.New(name, c.Providers[name], backends.Place{Runtimes: s.runtimes})} // With no made-up key.
		if err := usual.Provider.Describe(usual.env()).Unready; err != nil {
			_, _ = fmt.Fprintln(stderr, display.Line(fmt.Sprintf("Left out %s, which is not ready: %v", name, err)))
			continue
		}
		ready = append(ready, s)
	}
	if len(ready) == 0 {
		return nil, &seam.Error{Code: seam.CodeStartFailed, Message: "no provider is ready; name one with -p, which installs a pinned runtime"}
	}
	return ready, nil
}

func (f conformFlags) subject(name string, row config.Provider, home string) subject {
	// The backend runs the programs that it would run for the user.
	env := map[string]string{"PATH": os.Getenv("PATH")}
	if node := os.Getenv(runtimes.NodeVariable); node != "" {
		env[runtimes.NodeVariable] = node
	}
	if maps.Copy(env, row.Env); row.Kind != config.KindRemote || !f.live { // A far machine has a PATH of its own.
		row.Env = env
	}
	if row.Kind == config.KindACP && !f.live {
		row.Model = "" // The models that an agent takes may depend on the user's home.
	}
	if row.InProcess() && !f.live {
		row = backends.Scripted(row)
	}

	s := subject{runtimes: runtimes.Root(os.Environ(), home), shellTool: cmp.Or(f.shellTool, row.ShellTool), selector: []string{"-p", name}}
	// With no cache, what an agent says in a scratch home is not remembered for the real one.
	s.Backend = backends.New(name, row, backends.Place{Runtimes: s.runtimes, Env: os.Environ(), Staged: !f.live})
	if !f.live && row.Kind != config.KindRemote && len(row.PassEnv) == 0 && len(s.Provider.Describe(s.env()).Credentials) == 0 {
		s.PassEnv = vendorKeys // Its login is a file, which the scratch home lacks.
	}
	return s
}

// env is the user's environment as the row changes it. No runtime is given it.
func (s subject) env() []string {
	return environ.Policy{Pass: []string{"*"}, Drop: s.DropEnv, Set: s.Env}.Apply(os.Environ())
}

// install fetches a pinned runtime that is missing, with the user's own npm settings.
func (s subject) install(ctx context.Context, progress io.Writer) error {
	err := s.Provider.Describe(s.env()).Unready
	if installer, ok := s.Provider.(seam.Installer); ok && err != nil {
		err = installer.Install(ctx, s.env(), progress)
	}
	if err != nil && ctx.Err() == nil {
		return seam.Errorf(seam.CodeStartFailed, "provider %q is not ready: %v", s.Name, err)
	}
	return ctx.Err()
}

// nameOf names a command after its program, or the script that an interpreter is given.
func nameOf(command []string) string {
	if len(command) > 1 {
		if info, err := os.Stat(command[1]); err == nil && !info.IsDir() {
			return info.Name()
		}
	}
	return filepath.Base(command[0])
}

// anchored makes the relative paths among a command's arguments absolute, since it
// will run in another directory. A bare word that names a directory is left as it
// is, being more likely a subcommand.
func anchored(command []string) []string {
	command = slices.Clone(command)
	for i, arg := range command {
		flag, path := "", arg
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "-") {
			flag, path = name+"=", value
		}
		info, err := os.Stat(path)
		if err != nil || !strings.Contains(path, "/") && (i == 0 || info.IsDir()) {
			continue
		}
		if path, err = filepath.Abs(path); err == nil {
			command[i] = flag + path
		}
	}
	return command
}
