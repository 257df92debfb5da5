// Package sdkrpc speaks the SDK protocol of DeepSeek Harness (dsh), in both
// directions.
//
// [New] returns the provider. By default each session is one process of the
// pinned dsh with the gateway's plugin, which adds what the protocol lacks:
// options for a session, resume, steering, cancelling, approvals and tools. It
// uses the user's own login and model settings, and changes no profile. Given a
// command, the provider talks to any stock server instead, and declares only
// what the bare protocol can do. docs/reference/dsh.md describes both.
//
// [Serve] is the door: it offers the gateway's providers to dsh and its clients.
package sdkrpc
