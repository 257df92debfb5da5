package conformance_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func ExampleTestBackend() {
	backend := seam.Backend{Name: "codex", Provider: codex.New(codex.Options{})}
	err := conformance.TestBackend(context.Background(), backend, conformance.Options{
		Runtimes: "/home/me/.dsh-gateway/runtimes",
		Report:   func(result conformance.Result) { fmt.Println(result.Status, result.Name) },
	})
	if err != nil {
		log.Fatal(err)
	}
}
