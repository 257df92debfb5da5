// Package layers has the tests that hold each package to its place in the architecture.
package layers
