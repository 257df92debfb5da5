package claudecode

import (
	"reflect"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// enforced are the kinds of restriction that Claude Code can be given.
const enforced = rules.Denials | rules.Asks | rules.ClaudeOnly

// A tightening returns the stricter of two values of a setting. Ours may be nil, and so may the result.
type tightening func(ours, theirs any) any

// tightenings are the settings that any file may make stricter, apart from the rules and paths.
var tightenings = map[string]tightening{
	"permissions.blockReadsOutsideWorkingDirectories":         only(true),
	"permissions.blockFileToolReadsOutsideWorkingDirectories": only(true),
	"permissions.blockWritesOutsideWorkingDirectories":        only(true),

	"sandbox.enabled":                  only(true),
	"sandbox.failIfUnavailable":        only(true),
	"sandbox.allowUnsandboxedCommands": only(false),
	"sandbox.network.deniedDomains":    either,
	"sandbox.network.deny":             either,
	"sandbox.network.ask":              either,

	"deniedMcpServers":           either,
	"allowedMcpServers":          both,
	"disableClaudeAiConnectors":  only(true),
	"disableBundledSkills":       only(true),
	"disableSkillShellExecution": only(true),
	"claudeMdExcludes":           either,

	"deniedModels":    either,
	"availableModels": both,
	"maxEffortLevel":  lowerEffort,
}

func only(strict any) tightening {
	return func(ours, theirs any) any {
		if theirs == strict {
			return strict
		}
		return ours
	}
}

func has(list []any, value any) bool {
	return slices.ContainsFunc(list, func(member any) bool { return reflect.DeepEqual(member, value) })
}

// either joins two lists of what is denied.
func either(ours, theirs any) any {
	joined, _ := ours.([]any)
	more, _ := theirs.([]any)
	for _, value := range more {
		if !has(joined, value) {
			joined = append(slices.Clip(joined), value)
			ours = joined
		}
	}
	return ours
}

// both keeps what two lists allow.
func both(ours, theirs any) any {
	allowed, isList := theirs.([]any)
	if !isList {
		return ours
	}
	if before, limited := ours.([]any); limited {
		return slices.DeleteFunc(slices.Clone(before), func(value any) bool { return !has(allowed, value) })
	}
	return allowed
}

func lowerEffort(ours, theirs any) any {
	for _, level := range effortLevels {
		if ours == level || theirs == level {
			return level
		}
	}
	return ours
}

// restrict adds to settings all that the user's and the repository's files forbid.
func restrict(settings object, spec driver.Spec, restrictions *rules.Set) error {
	for _, file := range restrictions.Claude {
		// Full access approves every request, which is what that mode does.
		if file.Settings.At("permissions.disableBypassPermissionsMode") == "disable" && spec.Permission == driver.FullAccess {
			return driver.Errorf(driver.CodeUnsupportedCapability, "%s sets disableBypassPermissionsMode, which rules out %s; ask for %s",
				file.Path, spec.Permission, driver.WorkspaceWrite)
		}
		for key, stricter := range tightenings {
			if value := stricter(settingAt(settings, key), file.Settings.At(key)); value != nil {
				setSetting(settings, key, value)
			}
		}
		for _, key := range []string{"permissions.deny", "permissions.ask"} {
			for _, rule := range file.Settings.Texts(key) {
				if _, _, isPath := rules.PathRule(rule); !isPath {
					appendSetting(settings, key, rule)
				}
			}
		}
		if file.Dir == "" && file.Settings.At("sandbox.network.strictAllowlist") == true && sandboxed(spec) {
			setSetting(settings, "sandbox.network.strictAllowlist", true)
			if spec.Network { // It opens no more than the user ever does.
				setSetting(settings, "sandbox.network.allowedDomains", append([]any{}, file.Settings.List("sandbox.network.allowedDomains")...))
			}
		}
	}
	for _, path := range restrictions.Paths {
		restrictPath(settings, path, restrictions)
	}
	if settingAt(settings, "sandbox.enabled") != true || !spec.Filter.Allows(shellTool) {
		return nil
	}
	// On Linux the sandbox passes over a pattern for writes, or in a directory with brackets in its name.
	closed, err := restrictions.Close(rules.Denials)
	for _, path := range closed.Hidden {
		appendSetting(settings, "sandbox.filesystem.denyRead", path)
	}
	for _, path := range closed.ReadOnly {
		appendSetting(settings, "sandbox.filesystem.denyWrite", path)
	}
	return err
}

// fenced reports whether the settings keep the child to its working directories.
func (p *plan) fenced() bool {
	permissions := rules.Settings(p.Options.Settings).Table("permissions")
	return permissions["blockReadsOutsideWorkingDirectories"] == true || permissions["blockWritesOutsideWorkingDirectories"] == true
}

// restrictPath gives a rule in full, since Claude Code does not know which file it came
// from. That also puts it beyond the reach of another file's exceptions.
func restrictPath(settings object, path rules.Path, restrictions *rules.Set) {
	pattern, exact := path.Pattern()
	if path.CommandsOnly {
		if exact && path.Readable { // Even a path that is not there yet.
			appendSetting(settings, "sandbox.filesystem.denyWrite", pattern)
		} else if exact {
			appendSetting(settings, "sandbox.filesystem.denyRead", pattern)
		}
		return
	}
	patterns := []string{pattern}
	if !exact {
		patterns = nil
		for _, match := range restrictions.Matches(path) {
			patterns = append(patterns, rules.Escape(match))
		}
	}
	key, tool := "permissions.deny", "Read"
	if path.Kind == rules.Asks {
		key = "permissions.ask"
	}
	if path.Readable {
		tool = "Edit"
	}
	for _, pattern := range patterns {
		appendSetting(settings, key, tool+"(/"+pattern+")")
	}
}
