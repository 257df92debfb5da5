package codex

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/instructions"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A project is what the user's and the repository's files add to a session.
type project struct {
	*rules.Set
	closed       rules.Closed
	instructions string
	// standIn, if set, is where the thread starts. See [project.deliverPolicies].
	standIn string
}

// readProject also returns the notices of what the session has to do without.
func readProject(spec driver.Spec) (p project, notices []string, err error) {
	if p.Set, err = rules.Read(spec); err != nil {
		return p, nil, err
	}
	kept := rules.CodexOnly
	if spec.Permission != driver.FullAccess {
		// Once a path is hidden, no approved command can leave the sandbox. A person's own
		// Codex pays that price only for what is written in Codex's own settings.
		if kept |= rules.CodexDenials; !spec.Root {
			kept |= rules.ClaudeDenials
		}
		if p.closed, err = p.Close(kept); err != nil {
			return p, nil, err
		}
	}
	return p, p.Notices(kept), nil
}

// addInstructions gathers the instruction files that Codex will not read by itself.
func (s *session) addInstructions() {
	// A permission profile puts a .git into a writable workspace, and Codex then looks no higher.
	blinkered := s.permission["permissions"] != nil && s.spec.Permission == driver.WorkspaceWrite
	workspace := rules.Locate(s.spec).Workspace
	loadsItself := func(path string) bool {
		dir, name := filepath.Dir(path), filepath.Base(path)
		present := func(name string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
		return (!blinkered || dir == workspace) && (strings.HasPrefix(name, "AGENTS.") ||
			name == "CLAUDE.md" && filepath.Base(dir) != ".claude" && !present("AGENTS.md") && !present("AGENTS.override.md"))
	}
	text, notices := instructions.Load(s.spec, s.project.Set, instructions.Native{Project: loadsItself})
	s.project.instructions = text
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, notice := range notices {
		s.notice(notice)
	}
}

// toolFeatures each give the model a tool. Other features may themselves be guards, as hooks can.
var toolFeatures = slices.Concat(outsideFeatures, optInFeatures, []string{"shell_tool", "view_image", "multi_agent", "multi_agent_v2"})

// tighten adds what the repository's config.toml takes away, which Codex reads only with all that it adds.
func (c settings) tighten(restrictions *rules.Set, user userConfig) {
	for _, file := range restrictions.Codex {
		if file.Dir == "" {
			continue
		}
		theirs := file.Settings
		for _, feature := range toolFeatures {
			if theirs.At("features."+feature) == false {
				c.disable(feature)
			}
		}
		if theirs.At("agents.enabled") == false {
			c["agents.enabled"] = false
			c.disable("multi_agent_v2")
		}
		if mode := theirs["web_search"]; mode == "disabled" || mode == "cached" && c["web_search"] == nil && user.WebSearch != "disabled" {
			c["web_search"] = mode
		}
		for name, app := range theirs.Table("apps") {
			if app, _ := app.(object); app["enabled"] == false {
				c.entry("apps", name)["enabled"] = false
			}
		}
		for name, server := range theirs.Table("mcp_servers") {
			if server, ok := server.(object); ok && user.MCPServers[name] != nil {
				c.tightenServer(name, server, user)
			}
		}
	}
}

// entry returns the table of one server or app, whose name may hold a dot.
func (c settings) entry(key, name string) object {
	if c[key] == nil {
		c[key] = object{}
	}
	table := c[key].(object)
	if table[name] == nil {
		table[name] = object{}
	}
	return table[name].(object)
}

// onlyRestrictions runs a file of rules, indented, in place of its %s. It keeps the rules
// that forbid or ask, and drops those that allow or that narrow which programs others match.
const onlyRestrictions = `def restrict(pattern, decision = "allow", *rest, **named):
    if decision != "allow":
        prefix_rule(pattern, decision, *rest, **named)

def ignore(*rest, **named):
    pass

def repository(prefix_rule, host_executable, network_rule):
    pass
    %s

repository(restrict, ignore, ignore)
`

var indenter = strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ")

// deliverPolicies gives Codex the repository's exec-policy rules. It takes them only
// from a trusted project, and with that project's servers. So the thread starts in a
// project of our own that holds nothing else, and each turn moves it to the workspace.
func (p *project) deliverPolicies(spec driver.Spec, user userConfig, config settings) error {
	policies := slices.DeleteFunc(slices.Clone(p.ExecPolicies), func(policy rules.File) bool {
		return slices.ContainsFunc(user.dirs, func(dir string) bool {
			loaded, _ := os.ReadFile(filepath.Join(dir, "rules", filepath.Base(policy.Path))) // If not, it is delivered.
			return string(loaded) == policy.Text
		})
	})
	if len(policies) == 0 {
		return nil
	}
	top, err := os.MkdirTemp(spec.Scratch, "project")
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	if err != nil {
		return err
	}
	// What the user has trusted stays in force, as the directories above ours.
	dir, trusted := top, object{}
	for _, folder := range user.projectDirs {
		trusted[dir] = object{"trust_level": "trusted"}
		if err := os.Symlink(folder, filepath.Join(dir, ".codex")); err != nil {
			return err
		}
		dir = filepath.Join(dir, "below")
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	trusted[dir] = object{"trust_level": "trusted"}
	p.standIn, config["projects"] = dir, trusted
	files := map[string]string{filepath.Join(top, ".git", "HEAD"): ""} // It marks the project's root.
	for i, policy := range policies {
		files[filepath.Join(dir, ".codex", "rules", fmt.Sprint(i, ".rules"))] = fmt.Sprintf(onlyRestrictions, indenter.Replace(policy.Text))
	}
	for path, text := range files {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// checkPolicies fails if Codex has warned of an error in a file of rules, after which it applies none.
func (p *project) checkPolicies(warnings []string) error {
	if len(p.ExecPolicies) == 0 || !slices.ContainsFunc(warnings, func(text string) bool { return strings.HasPrefix(text, "Error parsing rules") }) {
		return nil
	}
	var paths []string
	for _, policy := range p.ExecPolicies {
		paths = append(paths, policy.Path)
	}
	return fmt.Errorf("your own exec-policy rules or those in %s have an error, so Codex would apply none; find it with `codex execpolicy check --rules FILE true`",
		strings.Join(paths, ", "))
}
