// Package machines tests and measures children on other machines. Each machine is a scratch
// world with a home, paths and a model of its own. They are joined by a real sshd or a real
// Temporal server, which the tests start on loopback.
package machines
