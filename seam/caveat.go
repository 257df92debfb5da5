package seam

// A Caveat names a promise that a provider cannot keep for its runtime, and that
// no request could be refused for. The conformance suite still tests the promise,
// and reports a miss as a skip.
type Caveat string

// The caveats that a Description may give.
const (
	// CaveatUsage means that token counts may be missing, or cover part of a turn.
	CaveatUsage Caveat = "usage"
	// CaveatFailureClass means that a failed turn may be given the wrong Failure,
	// and may have the runtime's error message as its output.
	CaveatFailureClass Caveat = "failure-class"
	// CaveatEndings means that a refusal or a cut-off answer may pass for another
	// ending, even for a completed turn. A failure still ends as Errored.
	CaveatEndings Caveat = "endings"
	// CaveatPrompt means that the runtime may act on /commands and @files in a prompt.
	CaveatPrompt Caveat = "prompt"
	// CaveatRepository means that the runtime decides which of a repository's
	// hooks, servers and instruction files it loads.
	CaveatRepository Caveat = "repository"
	// CaveatLogin means that the model's commands can see the runtime's own login.
	CaveatLogin Caveat = "login"
)
