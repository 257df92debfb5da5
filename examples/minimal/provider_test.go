package main

import (
	"testing"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestConformance(t *testing.T) {
	backend := seam.Backend{Name: "minimal", Provider: provider{}}
	if err := conformance.TestBackend(t.Context(), backend, conformance.Options{}); err != nil {
		t.Fatal(err)
	}
}
