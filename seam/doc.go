// Package seam puts one contract in front of many agent runtimes.
//
// A [Service] holds named providers and a store that all of a user's gateway
// processes share. A [Caller] is someone who delegates through it: a person, an
// outside agent, or a child. A [Provider] translates for one runtime, and knows
// none of the rules below; to write one, read package [driver].
//
// # The contract
//
// A request for something that its provider does not declare is refused before
// a child exists. Nothing is accepted and ignored.
//
// A start either returns a child whose runtime has accepted its first turn, or
// leaves nothing behind: no process, no record, no slot.
//
// Every turn ends with a truthful [StopReason]. A blank answer, a failed model
// and a dead runtime are all errors, and partial output is kept.
//
// Depth is counted by the gateway, and permission only narrows down the tree. Each
// start, send and apply is judged by what its caller may do at that moment. A
// gateway started inside a child is that child.
//
// A child gets no credential but its own runtime's, and every wait has an end.
//
// # Continuable children
//
// A message is accepted when it is on disk. It then starts a turn of its own, in
// order, or joins the running one if it steers. A child with no runtime is
// resumed as it was started, or not at all.
//
// A child settles when it has no turn, no deliverable message and no live
// child. Its runtime is gone by then, and its parent gets one notice.
//
// After a crash, whoever looks next records the cut turn as an error. That turn
// is never run again, since its effects are unknown. Messages that no turn had
// taken are delivered by the next [Caller.Send] or [Caller.Resume].
package seam
