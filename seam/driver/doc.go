// Package driver is the contract between the gateway and an agent runtime. It is
// all that the author of a backend must read.
//
// Implement [Provider], which describes the runtime and opens it, and [Session],
// which runs one turn at a time. A [Spec] says how to open the runtime, each
// [Event] reports what it does, and an [Outcome] says how a turn ended. The other
// interfaces are optional.
//
// A provider only translates. The gateway checks each request against the
// [Description], cleans the environment, keeps the deadlines, stores the events
// and ends whatever the session leaves running.
//
// Programs that delegate use package seam, which has an alias for each name that they need.
package driver
