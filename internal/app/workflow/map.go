package workflow

import "strings"

const (
	mapScript = "map.js"
	// MaxItems bounds the items of one map.
	MaxItems = 10_000
	// Placeholder stands for the item in a map's prompt.
	Placeholder = "{}"
)

// Map returns the job that gives each item an agent. The Number of an item's step is its place in items, from 1.
func Map(prompt string, items []string) (Job, error) {
	switch {
	case !strings.Contains(prompt, Placeholder):
		return Job{}, invalid("the prompt has no %s, so every child would get the same; put that where the item goes", Placeholder)
	case len(items) > MaxItems:
		return Job{}, invalid("there are %d items, and one map takes at most %d; split the input", len(items), MaxItems)
	}
	return Job{Script: bundledSource(mapScript), MaxAgents: len(items), Args: asJSON(map[string]any{"prompt": prompt, "items": items})}, nil
}

// IsMap reports whether the job is one that Map has made.
func (j Job) IsMap() bool { return j.Script.Name == mapScript && j.MaxAgents > 0 }
