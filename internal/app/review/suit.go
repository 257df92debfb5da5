package review

import (
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Suit moves a reviewer's persona to the top of its prompt if its provider, or a fallback,
// takes none. Most ACP agents do not.
func Suit(ctx context.Context, service *seam.Service, request seam.Request) seam.Request {
	takesNone := func(provider string) bool {
		description, err := service.Describe(ctx, provider) // The start reports an error.
		return err == nil && !description.Capabilities.Persona
	}
	if takesNone(request.Provider) || slices.ContainsFunc(request.Fallback, takesNone) {
		request.Prompt, request.Persona = request.Persona+"\n\n"+request.Prompt, ""
	}
	return request
}
