package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The versions of a descriptor that this program reads. It writes the oldest one that
// can hold all that a descriptor says, so that older programs go on resuming what
// they understand. The first release drops fields that it does not know, so a new
// field that restricts a child needs a new version.
const (
	oldestVersion = 1
	newestVersion = 2
)

// A Descriptor is the stored record of how a child was started: all that is
// needed to resume it the same way, and no secret.
type Descriptor struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Profile string `json:"profile,omitempty"`
	// Request has its defaults filled in, and no prompt, images or key.
	Request    Request           `json:"request"`
	Permission driver.Permission `json:"permission"`
	// Cap is the greatest depth allowed at or below the child. Unless someone
	// chose it, it also follows the global setting down.
	Cap       int  `json:"cap"`
	CapChosen bool `json:"capChosen,omitempty"`
	// These are set at and below a child that asked for auto review, or a budget.
	Reviewed bool `json:"reviewed,omitempty"`
	Budgeted bool `json:"budgeted,omitempty"`
	// Scripted is set if the parent is a workflow's run, which reads no mail.
	Scripted bool `json:"scripted,omitempty"`
	// Worktree is the child's own, without its files.
	Worktree *driver.Worktree `json:"worktree,omitempty"`
	// These are the provider's at the start.
	Capabilities driver.Capabilities `json:"capabilities"`
	InProcess    bool                `json:"inProcess,omitempty"`
}

// Encode returns the descriptor as it is stored.
func (d Descriptor) Encode() string {
	if d.Version = newestVersion; IsOriginal(d.Request) && !d.Scripted {
		d.Version = oldestVersion
	}
	return text.JSON(d)
}

// Decode reads the stored descriptor of a child. It fails on anything that it does
// not understand, which could be a restriction. It then still returns what it could
// read, which is fit to be shown but not to be acted on.
func Decode(child, stored string) (Descriptor, error) {
	var read struct {
		Descriptor
		// A newer provider may declare more, and that restricts nobody.
		Capabilities json.RawMessage `json:"capabilities"`
	}
	decoder := json.NewDecoder(strings.NewReader(stored))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&read)
	d := read.Descriptor
	if read.Capabilities != nil {
		err = cmp.Or(err, json.Unmarshal(read.Capabilities, &d.Capabilities))
	}
	switch {
	case d.Version > newestVersion:
		return d, fmt.Errorf("the record of child %s has version %d, and this gateway reads up to %d; upgrade it", child, d.Version, newestVersion)
	case d.Version < oldestVersion:
		return d, fmt.Errorf("the record of child %s is damaged; start a new child", child)
	case err == nil && d.Permission != driver.ProviderManaged && !slices.Contains(levels, d.Permission):
		err = fmt.Errorf("unknown permission %q", d.Permission)
	}
	if err != nil {
		return d, fmt.Errorf("the record of child %s holds what this gateway does not understand (%w); upgrade it, or start a new child", child, err)
	}
	return d, nil
}

// Origin returns the directory that the child was asked to work in. That is what the
// rules judge, even if a worktree stands in for it.
func (d Descriptor) Origin() string {
	if d.Worktree != nil {
		return d.Worktree.Origin
	}
	return d.Request.Workspace
}

// CapNow returns the cap that holds for the child's next delegation.
func (d Descriptor) CapNow(maxDepth int) int {
	if d.CapChosen {
		return d.Cap
	}
	return min(d.Cap, maxDepth)
}

// Persists reports whether the runtime is to save the conversation.
func (d Descriptor) Persists() bool {
	return (d.Request.Mode != OneShot || d.Request.WaitForQuota > 0) && d.Capabilities.Continuable
}

// HandDown fills what a child's request leaves open with the parent's choice of
// model. A model belongs to its endpoint, and an effort to its model.
func (d Descriptor) HandDown(request Request) Request {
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

// AsRequested returns a request that asks of a provider what the descriptor does.
func (d Descriptor) AsRequested() Request {
	request := d.Request
	request.Fork = "" // It is long done.
	if request.Mode == ChatMode {
		request.Mode, request.Network = "", request.Network && d.Permission != driver.ReadOnly
	}
	return request
}
