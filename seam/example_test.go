package seam_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// shouter is a whole provider: it answers in capitals.
type shouter struct{}

func (shouter) Describe([]string) seam.Description {
	return seam.Description{Kind: "shouter", Capabilities: seam.Capabilities{Continuable: true}}
}

func (shouter) Open(context.Context, seam.Spec) (seam.Session, error) { return shouter{}, nil }

func (shouter) Turn(_ context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	emit(seam.Event{Type: seam.EventSession, Conversation: &seam.Conversation{ID: "it remembers nothing"}})
	emit(seam.Event{Type: seam.EventMessage, ID: message.ID})
	emit(seam.Event{Type: seam.EventText, Text: strings.ToUpper(message.Text)})
	return seam.Outcome{StopReason: seam.Completed}, nil
}

func (shouter) Close() error { return nil }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// open returns a caller on a throwaway store. A real program leaves Options empty,
// and shares the user's.
func open() (me *seam.Caller, cleanUp func()) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	service, err := seam.Open(seam.Options{Home: dir, Env: []string{}})
	check(err)
	check(service.Register(seam.Backend{Name: "shouter", Provider: shouter{}}))
	return service.Person("."), func() { check(service.Close()); check(os.RemoveAll(dir)) }
}

func Example() {
	me, cleanUp := open()
	defer cleanUp()
	ctx := context.Background()

	result, err := me.Run(ctx, seam.Request{Provider: "shouter", Prompt: "hello"})
	check(err)
	fmt.Println(result.StopReason, result.Output)

	_, err = me.Run(ctx, seam.Request{Provider: "shouter", Prompt: "hello", Persona: "Whisper."})
	fmt.Println(seam.CodeOf(err))
	// Output:
	// completed HELLO
	// UNSUPPORTED_CAPABILITY
}

func ExampleCaller_Send() {
	me, cleanUp := open()
	defer cleanUp()
	ctx := context.Background()

	child, err := me.Start(ctx, seam.Request{Provider: "shouter", Prompt: "one", Mode: seam.Continuable})
	check(err)
	// It makes no difference whether the child is still running or has settled.
	_, err = me.Send(ctx, child.ID, seam.Message{Text: "two"}, seam.SendOptions{Key: "safe to repeat"})
	check(err)

	waited, err := me.Wait(ctx, []string{child.ID}, seam.WaitOptions{})
	check(err)
	fmt.Println(waited.Results[0].Output)
	// Output: TWO
}

func ExampleCaller_Events() {
	me, cleanUp := open()
	defer cleanUp()
	ctx := context.Background()

	child, err := me.Start(ctx, seam.Request{Provider: "shouter", Prompt: "hello"})
	check(err)
	for event, err := range me.Events(ctx, child.ID, 0, true) {
		check(err)
		if event.Text != "" {
			fmt.Println(event.Type, event.Text)
		}
	}
	// Output:
	// message hello
	// text HELLO
}

func ExampleCaller_Stop() {
	me, cleanUp := open()
	defer cleanUp()
	ctx := context.Background()

	child, err := me.Start(ctx, seam.Request{Provider: "shouter", Prompt: "hello", Label: "greeting", Mode: seam.Continuable})
	check(err)
	check(me.Interrupt(ctx, child.ID)) // Ends the turn, if one is running.
	check(me.Stop(ctx, child.ID))      // Ends the child and everything below it.

	children, err := me.List(seam.ScopeChildren)
	check(err)
	fmt.Println(children[0].Label, children[0].State)
	// Output: greeting settled
}
