// Minimal is the backend of the guide "Add a backend". It gives its arguments to
// that backend as a prompt, and prints the answer. The model is the one at
// DEEPSEEK_BASE_URL, and its commands run in the current directory with no sandbox.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func main() {
	if err := run(strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}

func run(prompt string) (err error) {
	workspace, err := os.Getwd()
	if err != nil {
		return err
	}
	state, err := os.MkdirTemp("", "minimal-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(state)) }()
	service, err := seam.Open(seam.Options{Home: state, Env: os.Environ()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.Close()) }()
	if err := service.Register(seam.Backend{Name: "minimal", Provider: provider{}}); err != nil {
		return err
	}
	result, err := service.Person(workspace).Run(context.Background(), seam.Request{Provider: "minimal", Prompt: prompt})
	if err != nil {
		return err
	}
	if result.StopReason != seam.Completed {
		return errors.New(result.Diagnostic)
	}
	fmt.Println(result.Output)
	return nil
}
