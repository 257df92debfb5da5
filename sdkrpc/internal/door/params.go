package door

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	// noModel leaves the model to the gateway, since dsh always names one.
	noModel = "default"
	// dshModel is what dsh names when its user has not.
	dshModel = "deepseek-v4-flash"
)

type initializeParams struct {
	Cwd             string `json:"cwd"`
	Provider        string `json:"provider"`
	Model           string `json:"model"`
	ReasoningEffort string `json:"reasoningEffort"`
	MaxTokens       *int   `json:"maxTokens"`
}

// over lays the client's choices over the door's own.
func (p initializeParams) over(route seam.Request, providers []seam.ProviderStatus) (_ seam.Request, err error) {
	var names []string
	for _, provider := range providers {
		names = append(names, provider.Name)
	}
	if slices.Contains(names, p.Provider) {
		route.Provider = p.Provider
	} else if p.Model == dshModel {
		p.Model = noModel // The client has chosen neither.
	}
	if !slices.Contains(names, route.Provider) {
		return route, invalid("%s: the gateway has no provider %q; name one of %s, as provider or with `dsh-gateway sdk -p`",
			seam.CodeNoProvider, cmp.Or(route.Provider, p.Provider), strings.Join(names, ", "))
	}
	if p.Model != noModel {
		route.Model = cmp.Or(p.Model, route.Model)
	}
	route.Effort = cmp.Or(p.ReasoningEffort, route.Effort)
	if p.MaxTokens != nil {
		if route.MaxOutputTokens = *p.MaxTokens; route.MaxOutputTokens <= 0 {
			return route, invalid("maxTokens must be above zero; leave it out for no limit")
		}
	}
	route.Workspace, err = directory(route.Workspace, p.Cwd)
	return route, err
}

// directory returns the absolute path of a directory, named from base.
func directory(base, path string) (string, error) {
	path = paths.From(base, path)
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", invalid("%s is not a directory; name one that exists", path)
	}
	return path, nil
}

type sessionParams struct {
	SessionID string `json:"sessionId"`
}

type directoryParams struct {
	SessionID string `json:"sessionId"`
	Path      string `json:"path"`
}

type promptParams struct {
	SessionID     string `json:"sessionId"`
	ContentBlocks []struct {
		Type string `json:"type"`
		Text string `json:"text"`
		Data []byte `json:"data"`
	} `json:"contentBlocks"`
}

func (p promptParams) message() (message seam.Message, _ error) {
	var texts []string
	for i, block := range p.ContentBlocks {
		switch block.Type {
		case "text":
			texts = append(texts, block.Text)
		case "image":
			message.Images = append(message.Images, seam.Image{Data: block.Data})
		default:
			return message, invalid("content block %d has the type %q; send text and image blocks only", i+1, block.Type)
		}
	}
	if len(texts) == 0 {
		return message, invalid("contentBlocks has no text block; say what the agent should do")
	}
	message.Text = strings.Join(texts, "\n\n")
	return message, nil
}
