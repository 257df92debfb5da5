package bridge_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A program gets the providers, tool rows and limits of config.yaml.
func Example() {
	home, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	const config = `
maxDepth: 0 # With the default of 1, the run below would start Codex.
tools:
  reviewer: {provider: codex, persona: You review code.}
`
	if err := os.WriteFile(filepath.Join(home, "config.yaml"), []byte(config), 0o600); err != nil {
		panic(err)
	}

	// With no options, it uses the user's own home and environment.
	gateway, err := bridge.Open(bridge.Options{Home: home, Env: []string{"HOME=" + home}})
	if err != nil {
		panic(err)
	}
	defer func() { _ = gateway.Close() }()

	request, err := gateway.FromRow("reviewer", seam.Request{Prompt: "Review the last commit."})
	if err != nil {
		panic(err)
	}
	fmt.Println(request.Provider+":", request.Persona)
	_, err = gateway.Person(".").Run(context.Background(), request)
	fmt.Println(seam.CodeOf(err))
	// Output:
	// codex: You review code.
	// DEPTH_EXCEEDED
}
