package seam

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

const descriptorVersion = 1

// A descriptor is the stored record of how a child was started: all that is
// needed to resume it the same way, and no secret.
type descriptor struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Profile string `json:"profile,omitempty"`
	// Request has its defaults filled in, and no prompt or images.
	Request    Request    `json:"request"`
	Permission Permission `json:"permission"`
	// Cap is the greatest depth allowed at or below the child. Unless someone
	// chose it, it also follows the global setting down.
	Cap       int  `json:"cap"`
	CapChosen bool `json:"capChosen,omitempty"`
	// These are set at and below a child that asked for auto review, or a budget.
	Reviewed bool `json:"reviewed,omitempty"`
	Budgeted bool `json:"budgeted,omitempty"`
	// Worktree is the child's own, without its files.
	Worktree *Worktree `json:"worktree,omitempty"`
	// These are the provider's at the start.
	Capabilities Capabilities `json:"capabilities"`
	InProcess    bool         `json:"inProcess,omitempty"`
}

func descriptorOf(child *store.Child) (d descriptor, err error) {
	if err := json.Unmarshal([]byte(child.Descriptor), &d); err != nil {
		return d, fmt.Errorf("the record of child %s is damaged (%w); start a new child", child.ID, err)
	}
	if d.Version != descriptorVersion {
		return d, fmt.Errorf("the record of child %s has version %d, and this gateway reads %d; upgrade it", child.ID, d.Version, descriptorVersion)
	}
	return d, nil
}

// capNow returns the cap that holds for the child's next delegation.
func (d descriptor) capNow(settings Settings) int {
	if d.CapChosen {
		return d.Cap
	}
	return min(d.Cap, settings.MaxDepth)
}

// persists reports whether the runtime is to save the conversation.
func (d descriptor) persists() bool { return d.Request.Mode != OneShot && d.Capabilities.Continuable }

// handDown fills what a child's request leaves open with the parent's choice of
// model. A model belongs to its endpoint, and an effort to its model.
func (d descriptor) handDown(request Request) Request {
	parent := d.Request
	request.MaxOutputTokens = cmp.Or(request.MaxOutputTokens, parent.MaxOutputTokens)
	if request.ModelProvider = cmp.Or(request.ModelProvider, parent.ModelProvider); request.ModelProvider != parent.ModelProvider {
		return request
	}
	if request.Model = cmp.Or(request.Model, parent.Model); request.Model == parent.Model {
		request.Effort = cmp.Or(request.Effort, parent.Effort)
	}
	return request
}

// asRequested returns a request that asks of a provider what the descriptor does.
func (d descriptor) asRequested() Request {
	request := d.Request
	request.Fork = "" // It is long done.
	if request.Mode == ChatMode {
		request.Mode, request.Network = "", request.Network && d.Permission != ReadOnly
	}
	return request
}

// instructions returns the persona, and what the child is told of its place.
func (d descriptor) instructions() string {
	if d.Request.Mode == ChatMode {
		return d.Request.Persona
	}
	var text strings.Builder
	if d.Request.Persona != "" {
		text.WriteString(d.Request.Persona + "\n\n")
	}
	text.WriteString("This task was delegated to you. Your last message is all that comes back, so make it complete on its own. ")
	if d.Request.Fork != "" {
		text.WriteString("The earlier turns were another agent's: its role, permission and sub-agents are not yours. ")
	}
	if d.Worktree != nil {
		fmt.Fprintf(&text, "You work in %q, a copy of %q without the files that git ignores: take any path that you are given to mean the copy. "+
			"Your edits are collected from there, so do not commit them. ", d.Worktree.Path, d.Worktree.Checkout)
	}
	if d.Permission != ProviderManaged {
		fmt.Fprintf(&text, "Your permission is %s. ", d.Permission)
	}
	if d.Request.Approvals == AskPerson {
		text.WriteString("To go beyond your scope, request approval, and a person will decide: ")
	} else {
		text.WriteString("Your scope is fixed and you cannot widen it: ")
	}
	text.WriteString("if an action is denied, say so in your answer instead of retrying or working around it.")
	return text.String()
}

// resultOf returns a result of the child that has yet to be given its outcome.
func resultOf(child *store.Child) Result {
	result := Result{ID: child.ID, Provider: child.Provider, Depth: child.Depth, Workspace: child.Workspace, Denials: []Approval{}}
	// A child with a damaged record still gets its result.
	if d, err := descriptorOf(child); err == nil {
		result.Permission, result.Worktree = d.Permission, d.Worktree
		if !d.Capabilities.DepthLimit || d.Request.Mode == ChatMode {
			result.DepthLimit = string(ProviderManaged)
		}
	}
	return result
}

// encode is json.Marshal for the seam's own types, whose raw parts are checked
// on their way in.
func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
