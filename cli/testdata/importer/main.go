// Importer uses the library as a program in another module does.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func main() {
	gateway, err := bridge.Open(bridge.Options{}) // the user's config.yaml and store
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close() // stops the children that this process owns
	result, err := gateway.Person(".").Run(context.Background(), seam.Request{Provider: "codex", Prompt: "Read the README."})
	fmt.Println(result.StopReason, result.Output, err)
}
