package door

import (
	"cmp"
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// The ids of the config options.
const (
	optionPermission = "permission"
	optionModel      = "model"
	optionEffort     = "effort"
)

// unnamed stands for a model or an effort that the runtime has yet to choose.
const unnamed = "default"

var levels = map[seam.Permission]protocol.Choice{
	seam.ReadOnly:       {Name: "Read only", Description: "Reads and searches, and asks before it changes anything"},
	seam.WorkspaceWrite: {Name: "Workspace write", Description: "Edits the project and runs commands in a sandbox"},
	seam.FullAccess:     {Name: "Full access", Description: "Does anything that you may, without asking"},
}

func permissionChoices(settings seam.ChatSettings) (choices protocol.Choices) {
	for _, level := range settings.Permissions {
		choice := levels[level]
		choice.Value = string(level)
		choices = append(choices, choice)
	}
	return choices
}

func modesOf(settings seam.ChatSettings) *protocol.Modes {
	if len(settings.Permissions) == 0 {
		return nil
	}
	modes := &protocol.Modes{Current: string(settings.Permission)}
	for _, choice := range permissionChoices(settings) {
		modes.Available = append(modes.Available, protocol.Mode{ID: choice.Value, Name: choice.Name, Description: choice.Description})
	}
	return modes
}

// optionsOf leaves out a setting that has nothing to choose from.
func optionsOf(settings seam.ChatSettings) []protocol.ConfigOption {
	var models, efforts protocol.Choices
	for _, model := range settings.Models {
		models = append(models, protocol.Choice{Value: model.ID, Name: cmp.Or(model.Name, model.ID)})
		if model.ID == settings.Model {
			for _, effort := range model.Efforts {
				efforts = append(efforts, protocol.Choice{Value: effort, Name: effort})
			}
		}
	}
	options := []protocol.ConfigOption{}
	offer := func(id, name, category, current string, choices protocol.Choices) {
		if len(choices) == 0 {
			return
		}
		if current = cmp.Or(current, unnamed); !offers(choices, current) {
			choices = slices.Insert(choices, 0, protocol.Choice{Value: current, Name: current})
		}
		options = append(options, protocol.ConfigOption{Type: "select", ID: id, Name: name, Category: category, Current: current, Options: choices})
	}
	offer(optionPermission, "Permission", protocol.CategoryMode, string(settings.Permission), permissionChoices(settings))
	offer(optionModel, "Model", protocol.CategoryModel, settings.Model, models)
	offer(optionEffort, "Effort", protocol.CategoryEffort, settings.Effort, efforts)
	return options
}

func offers(choices protocol.Choices, value string) bool {
	return slices.ContainsFunc(choices, func(c protocol.Choice) bool { return c.Value == value })
}

// The mode and the permission option are one setting, so setMode and setOption each
// report a change in the other form.

func (s *session) setMode(ctx context.Context, request protocol.SetModeRequest) (protocol.Empty, error) {
	err := s.configure(ctx, optionPermission, request.ModeID)
	if err == nil {
		s.send(protocol.ConfigUpdate{Kind: protocol.UpdateConfig, ConfigOptions: optionsOf(s.settings)})
	}
	return protocol.Empty{}, err
}

func (s *session) setOption(ctx context.Context, request protocol.SetConfigRequest) (protocol.SetConfigResponse, error) {
	err := s.configure(ctx, request.ConfigID, request.Value)
	if err == nil && request.ConfigID == optionPermission {
		s.send(protocol.ModeUpdate{Kind: protocol.UpdateMode, ModeID: string(s.settings.Permission)})
	}
	return protocol.SetConfigResponse{ConfigOptions: optionsOf(s.settings)}, err
}

func (s *session) configure(ctx context.Context, id, value string) error {
	options := optionsOf(s.settings)
	i := slices.IndexFunc(options, func(o protocol.ConfigOption) bool { return o.ID == id })
	switch {
	case i < 0:
		return invalid("this session has no option %q; choose one of its configOptions", id)
	case !offers(options[i].Options, value):
		return invalid("%q is not offered for the option %s; choose one of its values", value, id)
	case value == options[i].Current:
		return nil
	}
	changes := map[string]seam.ChatChange{
		optionPermission: {Permission: seam.Permission(value)},
		optionModel:      {Model: value},
		optionEffort:     {Effort: value},
	}
	settings, err := s.chat.Configure(ctx, changes[id])
	if err == nil {
		s.adopt(settings)
	}
	return err
}
