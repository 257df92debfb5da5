package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const maxFileSize = 256 << 10

// rowName leaves room for a host's prefix within the 64 characters that models
// allow a tool's name.
var rowName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// Load reads the configuration in home, which need not have any. An empty
// profile is none. Every failure is an *Error.
func Load(home, profile string, env []string) (*Config, error) {
	return loadOver(home, profile, env, &ProjectFile{})
}

func loadOver(home, profile string, env []string, project *ProjectFile) (*Config, error) {
	limits := seam.DefaultSettings()
	c := &Config{
		MaxDepth: limits.MaxDepth, MaxActiveSubagents: limits.MaxActiveSubagents, MaxProcesses: limits.MaxProcesses, Wake: true,
		Providers: builtInRows(),
		Tools:     map[string]Tool{},
		places:    map[string]string{},
		home:      home, profile: profile, env: env,
	}
	maps.Copy(c.places, project.places)
	for name, tool := range project.Tools {
		tool.Shared = true
		c.Tools[name] = tool
	}
	main := filepath.Join(home, FileName)
	if text, err := textfile.ReadFile(main, maxFileSize); err == nil {
		if err := c.overlay(main, text); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{Place: FileName, Message: err.Error()}
	}
	bundles, ok := c.Profiles[profile]
	if !ok && profile != "" {
		return nil, &Error{Place: main, Message: fmt.Sprintf("there is no profile %q%s", profile, suggest(profile, slices.Sorted(maps.Keys(c.Profiles))))}
	}
	for _, bundle := range bundles {
		if err := c.overlayBundle(profile, under(home, bundle, env)); err != nil {
			return nil, err
		}
	}
	if len(c.OnSettle) > 0 && strings.Contains(c.OnSettle[0], "/") {
		c.OnSettle[0] = under(home, c.OnSettle[0], env)
	}
	if err := c.settleProviders(home, env); err != nil {
		return nil, err
	}
	return c, cmp.Or(c.settleEndpoints(), c.settleTools(), c.checkProjects())
}

func (c *Config) overlayBundle(profile, file string) error {
	text, err := textfile.ReadFile(file, maxFileSize)
	if err != nil {
		return c.Errorf("profiles."+profile, "%v; a bundle's path starts in the gateway's home", err)
	}
	before := c.places["profiles"]
	if err := c.overlay(file, text); err != nil {
		return err
	}
	if c.places["profiles"] != before {
		return c.Errorf("profiles", "a bundle cannot define profiles; move them to %s", FileName)
	}
	return nil
}

// under returns a path as it was written in a file whose relative paths start at dir.
func under(dir, file string, env []string) string {
	return paths.From(dir, environ.ExpandTilde(env, file))
}

// settleProviders checks the merged rows, gives each its tool, and removes the
// disabled ones.
func (c *Config) settleProviders(home string, env []string) error {
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		row, key := c.Providers[name], "providers."+name
		if tool := c.Tools[ToolName(name)]; cmp.Or(tool.Provider, name) == name {
			tool.Provider, tool.BuiltIn, tool.Disabled = name, true, tool.Disabled || row.Disabled
			c.Tools[ToolName(name)] = tool
		}
		switch {
		case row.Disabled:
			delete(c.Providers, name)
			continue
		case !rowName.MatchString(name):
			return c.Errorf(key, "a name is up to 40 letters, digits, - and _")
		case row.Kind == "":
			return c.Errorf(key, "a new provider needs a kind, such as kind: codex")
		case row.Kind == KindACP && row.Preset == "" && len(row.Command) == 0:
			return c.Errorf(key, "an ACP agent needs a command, such as command: [my-agent, --acp]")
		case row.Kind != KindACP && (row.Preset != "" || row.Modes != nil || row.Capabilities != nil):
			return c.Errorf(key, "preset, modes and capabilities are for the kind acp; remove them")
		case row.Kind != KindACP && (row.AuthMethod != "" || row.Confine):
			return c.Errorf(key, "authMethod and confine are for the kind acp; remove them")
		case row.StateNames != nil && !row.Confine:
			return c.Errorf(key+".stateNames", "these are for a confined agent; add confine: true, or remove them")
		case slices.ContainsFunc(row.StateNames, func(name string) bool { return name != filepath.Base(name) }):
			return c.Errorf(key+".stateNames", "give names and not paths, such as .acme for ~/.acme, or acme for ~/.config/acme")
		case row.Kind == KindRemote && (row.Provider == "" || len(row.Command) == 0):
			return c.Errorf(key, "a remote provider needs the far provider's name and a command, such as provider: codex and command: [ssh, build-box, dsh-gateway, serve]")
		case row.Kind != KindRemote && (row.Provider != "" || row.SendFiles != nil):
			return c.Errorf(key, "provider and sendFiles are for the kind remote; remove them")
		case !row.InProcess() && row.InProcessOptions != InProcessOptions{}:
			return c.Errorf(key, "baseURL, apiKeyEnv, shell, maxSteps, autoReview and reviewerModel are for the kinds spawn and fork; remove them")
		case added[row.Kind] == nil && row.Options != nil:
			return c.Errorf(key+".options", "options are for a kind that a program has added to the gateway, and %s is built in; remove them", row.Kind)
		case added[row.Kind] != nil && row.Command != nil:
			return c.Errorf(key+".command", "the kind %s is given only its options; remove the command", row.Kind)
		case row.Kind == KindClaudeCode && len(row.Command) > 1:
			return c.Errorf(key+".command", "the Claude Agent SDK takes a program without arguments; put them in a script")
		}
		if err := cmp.Or(c.checkKeys(key+".modes", maps.Keys(row.Modes), permissionNames), c.checkKeys(key+".capabilities", maps.Keys(row.Capabilities), capabilityNames)); err != nil {
			return err
		}
		for _, pattern := range slices.Concat(row.PassEnv, row.DropEnv) {
			if _, err := path.Match(pattern, ""); err != nil {
				return c.Errorf(key, "%q is not a variable's name or a pattern such as AWS_*", pattern)
			}
		}
		// A program in the child's workspace must not stand in for the user's.
		if len(row.Command) > 0 && strings.Contains(row.Command[0], "/") {
			row.Command[0] = under(home, row.Command[0], env)
		}
	}
	return nil
}

var (
	permissionNames = []string{string(seam.ReadOnly), string(seam.WorkspaceWrite), string(seam.FullAccess)}
	capabilityNames = slices.DeleteFunc(slices.Sorted(maps.Keys(fieldsByKey(reflect.TypeFor[seam.Capabilities]()))), func(name string) bool { return name == "permissions" })
)

func (c *Config) checkKeys(path string, keys iter.Seq[string], known []string) error {
	for _, key := range slices.Sorted(keys) {
		if !slices.Contains(known, key) {
			return c.Errorf(path+"."+key, "unknown key%s", suggest(key, known))
		}
	}
	return nil
}

func (c *Config) settleTools() error {
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		row, key := c.Tools[name], "tools."+name
		switch {
		case row.Disabled:
			delete(c.Tools, name)
		case !row.BuiltIn && !rowName.MatchString(name):
			return c.Errorf(key, "a name is up to 40 letters, digits, - and _")
		case row.Provider == "":
			return c.Errorf(key, "a tool needs a provider, such as provider: codex")
		case row.Permission != "" && row.MaxPermission != "" && !row.Permission.Within(row.MaxPermission):
			return c.Errorf(key, "permission %s is above maxPermission %s; lower the one or raise the other", row.Permission, row.MaxPermission)
		default:
			if err := c.checkFallback(key+".fallback", row); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkFallback checks only the names. What a provider can do may take a handshake
// to learn, so that is checked as a child starts.
func (c *Config) checkFallback(key string, row Tool) error {
	for i, name := range row.Fallback {
		if _, known := c.Providers[name]; !known {
			return c.Errorf(key, "there is no provider %q%s", name, suggest(name, slices.Sorted(maps.Keys(c.Providers))))
		}
		if name == row.Provider || slices.Contains(row.Fallback[:i], name) {
			return c.Errorf(key, "%s would be tried twice; name each provider once", name)
		}
	}
	return nil
}

// ToolName returns the name of a provider's built-in tool.
func ToolName(provider string) string { return "subagent_" + strings.ReplaceAll(provider, "-", "_") }
