package driver

import "context"

// A Commander is a Session that has commands for a person, such as /compact. The seam
// uses it only for a Root.
type Commander interface {
	// Commands is called between turns, also before the first. It lists none that
	// would change the session's settings, or go beyond its Spec.
	Commands(ctx context.Context) ([]SlashCommand, error)
	// RunCommand is Turn for a message whose text is a slash and the name of one of
	// those, and then any input. What the command prints is an EventText.
	RunCommand(ctx context.Context, message Message, emit func(Event)) (Outcome, error)
}

// A SlashCommand is something that a person can ask of a chat by its name.
type SlashCommand struct {
	// Name has no slash in front, and no white space.
	Name        string
	Description string
	// Hint says what may follow the name. It is empty if nothing may.
	Hint string
}
