package bridge

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	progressInterval = time.Second
	// agentsShown bounds the lines about the live agents of one run.
	agentsShown = 8
)

func (c call) reportProgress(ctx context.Context, ids []string) {
	separator := "; " // A host shows one line.
	if c.ofChild {
		separator = "\n"
	}
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		var lines []string
		for _, id := range ids {
			lines = append(lines, c.progressOf(id)...)
		}
		c.report(strings.Join(lines, separator))
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// progressOf says what a child is doing or, for a run, what its agents are.
func (c call) progressOf(id string) []string {
	child, err := c.Get(id)
	if err != nil {
		return nil
	}
	if child.Mode != seam.Workflow {
		return []string{doing(child.Provider+" "+child.ID, child.Child)}
	}
	var lines []string
	live, ended := 0, 0
	below, _ := c.List(seam.ScopeDescendants) // Progress is a courtesy.
	for _, agent := range below {
		switch {
		case agent.Parent != child.ID:
		case agent.State == seam.Settled:
			ended++
		default:
			if live++; live <= agentsShown {
				lines = append(lines, doing(fmt.Sprintf("%s (%s %s)", agent.Label, agent.Provider, agent.ID), agent))
			}
		}
	}
	return append([]string{fmt.Sprintf("workflow %s, %ds: %d running, %d ended", child.ID, child.DurationMs/1000, live, ended)}, lines...)
}

func doing(name string, child seam.Child) string {
	return fmt.Sprintf("%s, %ds: %s", name, child.DurationMs/1000, cmp.Or(child.Activity, string(child.State)))
}

func (c call) report(progress string) {
	if c.progress != nil {
		c.progress(progress)
	}
}
