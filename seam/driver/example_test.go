package driver_test

import (
	"context"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// parrot is a whole provider: it repeats what it is told.
type parrot struct{}

func (parrot) Describe([]string) driver.Description { return driver.Description{Kind: "parrot"} }

func (p parrot) Open(context.Context, driver.Spec) (driver.Session, error) { return p, nil }

func (parrot) Turn(_ context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	emit(driver.Event{Type: driver.EventMessage, ID: message.ID})
	emit(driver.Event{Type: driver.EventText, Text: message.Text})
	return driver.Outcome{StopReason: driver.Completed}, nil
}

func (parrot) Close() error { return nil }

// This drives a provider as the gateway does. To use it for real, register it with a seam.Service.
func Example() {
	var provider driver.Provider = parrot{}
	ctx := context.Background()
	session, err := provider.Open(ctx, driver.Spec{})
	if err != nil {
		panic(err)
	}
	outcome, err := session.Turn(ctx, driver.Message{ID: "1", Text: "Hello"}, func(event driver.Event) {
		if event.Type == driver.EventText {
			fmt.Println(event.Text)
		}
	})
	fmt.Println(outcome.StopReason, err, session.Close())
	// Output:
	// Hello
	// completed <nil> <nil>
}
