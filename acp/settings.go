package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// configure applies the spec. The model goes first, since it decides which
// efforts and modes there are.
func (s *session) configure(ctx context.Context, modes map[driver.Permission]string) error {
	s.mode = modes[s.spec.Permission]
	if s.confined != nil { // An agent's own sandbox may not start inside the gateway's.
		s.mode = cmp.Or(s.row.Modes[s.spec.Permission], s.preset.modes[driver.FullAccess], s.mode)
	}
	switch {
	case s.row.Confine: // The sandbox enforces the level, whatever a mode adds.
	case s.mode == "" && slices.Contains(permissionLevels, s.spec.Permission):
		return driver.Errorf(driver.CodeUnsupportedCapability, "no mode of the agent is known to enforce %s; name one under the provider's modes", s.spec.Permission)
	case s.spec.Network && s.spec.Permission == driver.WorkspaceWrite:
		return driver.Errorf(driver.CodeUnsupportedCapability, "ACP has no way to open a mode's sandbox to the network; leave that out, or choose another provider")
	}
	if err := s.choose(ctx, "model", protocol.CategoryModel, s.spec.Model); err != nil {
		return err
	}
	if err := s.choose(ctx, "effort", protocol.CategoryEffort, s.spec.Effort); err != nil {
		return err
	}
	return s.chooseMode(ctx)
}

// chooseMode sets the mode of the child's level. Without one it leaves the user's
// own, unless a model would then approve actions in the caller's place.
func (s *session) chooseMode(ctx context.Context) error {
	mode := s.mode
	if mode == "" && !trusted(s.spec) && s.option(protocol.CategoryMode).Current == s.preset.selfApproving {
		mode = s.preset.asking
	}
	return s.choose(ctx, "mode", protocol.CategoryMode, mode)
}

// choose gives the option of a category a value, unless that is empty.
func (s *session) choose(ctx context.Context, noun, category, value string) error {
	option := s.option(category)
	if value == "" || value == option.Current {
		return nil
	}
	offered := valuesOf(option)
	i := slices.Index(offered, value)
	if i < 0 {
		// Agents with several vendors put the vendor before each model.
		isModel := func(full string) bool { return strings.HasSuffix(full, "/"+value) }
		if i = slices.IndexFunc(offered, isModel); i < 0 || slices.ContainsFunc(offered[i+1:], isModel) {
			return driver.Errorf(driver.CodeUnsupportedCapability, "the agent has no %s %q; it offers %s", noun, value, cmp.Or(strings.Join(offered, ", "), "none"))
		}
	}
	if err := s.set(ctx, option.ID, offered[i]); err != nil {
		return err
	}
	if got := s.option(category).Current; got != offered[i] {
		return fmt.Errorf("the agent was asked for the %s %q, and chose %q", noun, offered[i], got)
	}
	return nil
}

// set changes the config option with this id or, with no id, the mode.
func (s *session) set(ctx context.Context, id, value string) error {
	method, params := protocol.MethodSetConfigOption, any(protocol.SetConfigRequest{SessionID: s.id, ConfigID: id, Value: value})
	if id == "" {
		method, params = protocol.MethodSetMode, protocol.SetModeRequest{SessionID: s.id, ModeID: value}
	}
	var response protocol.SetConfigResponse
	if err := s.call(ctx, method, params, &response); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if id == "" {
		s.modeChanged(value)
	} else {
		s.options = response.ConfigOptions
	}
	return nil
}

// modeChanged records the mode in both of its forms. The caller holds mu.
func (s *session) modeChanged(mode string) {
	if s.modes != nil {
		s.modes.Current = mode
	}
	if i := s.optionIndex(protocol.CategoryMode); i >= 0 {
		s.options[i].Current = mode
	}
}

// guardMode ends the turn of a child whose agent has left the mode that confines
// it. The caller holds mu.
func (s *session) guardMode() {
	if s.turn == nil || s.mode == "" || s.spec.Root || s.spec.Permission == driver.FullAccess {
		return
	}
	if now := s.optionLocked(protocol.CategoryMode).Current; now != s.mode {
		s.turn.cancel(haltError{driver.FailureProtocol, fmt.Sprintf(
			"The agent went from the mode %q to %.100q, and was ended. Check the workspace for changes that %s forbids.", s.mode, now, s.spec.Permission)})
	}
}

// option returns the first option of a category, or an empty one. An agent's
// modes stand in, with no ID, for an option that it lacks.
func (s *session) option(category string) protocol.ConfigOption {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.optionLocked(category)
}

func (s *session) optionLocked(category string) (option protocol.ConfigOption) {
	if i := s.optionIndex(category); i >= 0 {
		return s.options[i]
	}
	if category == protocol.CategoryMode && s.modes != nil {
		option.Current = s.modes.Current
		for _, mode := range s.modes.Available {
			option.Options = append(option.Options, protocol.Choice{Value: mode.ID})
		}
	}
	return option
}

func (s *session) optionIndex(category string) int {
	return slices.IndexFunc(s.options, func(option protocol.ConfigOption) bool { return option.Category == category })
}

func valuesOf(option protocol.ConfigOption) (values []string) {
	for _, choice := range option.Options {
		values = append(values, choice.Value)
	}
	return values
}

func (s *session) profile() profile {
	return profile{
		Handshake: s.handshake,
		Model:     s.option(protocol.CategoryModel).ID != "",
		Effort:    s.option(protocol.CategoryEffort).ID != "",
		Modes:     valuesOf(s.option(protocol.CategoryMode)),
	}
}

// Choices lists efforts for the model in use only: an agent tells no others.
func (s *session) Choices(context.Context) (driver.Choices, error) {
	model, effort := s.option(protocol.CategoryModel), s.option(protocol.CategoryEffort)
	choices := driver.Choices{Model: model.Current, Effort: effort.Current}
	for _, offered := range model.Options {
		choice := driver.ModelChoice{ID: offered.Value, Name: offered.Name}
		if choice.ID == model.Current {
			choice.Efforts = valuesOf(effort)
		}
		choices.Models = append(choices.Models, choice)
	}
	return choices, nil
}
