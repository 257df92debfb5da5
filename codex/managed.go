package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// requirementsSource is vague because Codex does not say where a requirement came from.
const requirementsSource = "/etc/codex/requirements.toml, managed_config.toml or your organization's settings"

// requirements are what an administrator enforces. What is nil allows anything.
type requirements struct {
	AllowedLoginMethods, AllowedSandboxModes, AllowedApprovalsReviewers []string
	AllowedPermissionProfiles, FeatureRequirements                      map[string]bool
	AllowLoginShell                                                     bool
	ModelProvider, ModelCatalogJSON                                     string
}

// A managedLayer is an administrator's configuration, which outranks a thread's.
type managedLayer struct {
	source string
	config object
}

// renamedFeature matches Codex's warning that a requirement uses a feature's old name.
var renamedFeature = regexp.MustCompile("legacy `features` requirement `(\\w+)`.* key `(\\w+)`")

func (s *session) readRequirements(ctx context.Context) (requirements, error) {
	var reply struct{ Requirements requirements }
	if err := s.conn.Call(ctx, "configRequirements/read", nil, &reply); err != nil {
		return requirements{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	features := reply.Requirements.FeatureRequirements
	for _, names := range renamedFeature.FindAllStringSubmatch(strings.Join(s.configWarnings, "\n"), -1) {
		if features[names[1]] {
			features[names[2]] = true
		}
	}
	return reply.Requirements, nil
}

// checkPolicy fails if an administrator's policy would overrule one of the
// restrictions. Codex lets the policy win, and mostly says nothing.
func (s *session) checkPolicy(user userConfig, modelProvider string, restrictions settings) error {
	if rule := user.required.bars(s.spec, modelProvider, restrictions); rule != "" {
		return policyRefusal(requirementsSource, rule)
	}
	for _, layer := range append(user.managed, user.required.pinned()) {
		for _, key := range slices.Sorted(maps.Keys(restrictions)) {
			wanted := restrictions[key]
			for _, name := range slices.Backward(strings.Split(key, ".")) {
				wanted = object{name: wanted}
			}
			if rule := overruled("", asJSON(wanted), layer.config); rule != "" {
				return policyRefusal(layer.source, rule)
			}
		}
	}
	return nil
}

func policyRefusal(source, rule string) error {
	return driver.Errorf(driver.CodeUnsupportedCapability,
		"Codex's policy (%s) %s; ask its administrator, change the request, or use another provider", source, rule)
}

// bars names the requirement that rules out what spec asks for, if one does.
func (r requirements) bars(spec driver.Spec, modelProvider string, restrictions settings) string {
	lacks := func(allowed []string, value string) bool { return allowed != nil && !slices.Contains(allowed, value) }
	switch {
	case r.ModelProvider != "" && r.ModelProvider != modelProvider:
		return fmt.Sprintf("sets model_provider to %q, and allows no other provider or API key", r.ModelProvider)
	case lacks(r.AllowedSandboxModes, string(spec.Permission)):
		return fmt.Sprintf("leaves %s out of allowed_sandbox_modes", spec.Permission)
	case spec.Permission != driver.FullAccess && lacks(r.AllowedApprovalsReviewers, "user"):
		return "leaves user out of allowed_approvals_reviewers, so a model could approve what goes beyond the permission"
	case r.AllowedPermissionProfiles == nil:
		return ""
	case restrictions["default_permissions"] != nil:
		return "has allowed_permission_profiles, which rules out the profile that keeps your exec-policy rules inside the sandbox and closes the paths that settings deny"
	case spec.Permission == driver.WorkspaceWrite && spec.Network:
		return "has allowed_permission_profiles, which rules out the network at workspace-write"
	}
	for _, profile := range []string{readOnlyProfile, builtInProfiles[spec.Permission]} {
		if !r.AllowedPermissionProfiles[profile] {
			return fmt.Sprintf("leaves %s out of allowed_permission_profiles", profile)
		}
	}
	return ""
}

// pinned returns the requirements that fix a setting to a value that could widen a child.
func (r requirements) pinned() managedLayer {
	config := object{"features": r.FeatureRequirements, "allow_login_shell": r.AllowLoginShell}
	if r.ModelCatalogJSON != "" {
		config["model_catalog_json"] = r.ModelCatalogJSON
	}
	return managedLayer{requirementsSource, asJSON(config).(object)}
}

// overruled describes the first value below path that theirs would change.
// Codex merges tables, and replaces all else.
func overruled(path string, ours, theirs any) string {
	ourTable, isOurs := ours.(object)
	theirTable, isTheirs := theirs.(object)
	if isOurs && isTheirs {
		for _, name := range slices.Sorted(maps.Keys(ourTable)) {
			if rule := overruled(path+"."+name, ourTable[name], theirTable[name]); rule != "" {
				return rule
			}
		}
		return ""
	}
	if theirs == nil || reflect.DeepEqual(ours, theirs) || sameMembers(ours, theirs) {
		return ""
	}
	return fmt.Sprintf("overrules %s = %v, which a restriction on the child depends on", path[1:], ours)
}

func sameMembers(a, b any) bool {
	first, isFirst := a.([]any)
	second, isSecond := b.([]any)
	within := func(some, all []any) bool {
		return !slices.ContainsFunc(some, func(member any) bool { return !slices.Contains(all, member) })
	}
	return isFirst && isSecond && within(first, second) && within(second, first)
}

// asJSON gives a setting the types that it would have if Codex had sent it.
func asJSON(setting any) (value any) {
	data, _ := json.Marshal(setting) // Settings are plain data.
	_ = json.Unmarshal(data, &value)
	return value
}
