package workflow

import (
	"encoding/json"
	"strings"
)

const (
	mapScript = "map.js"
	maxItems  = 10_000
)

type mapArgs struct {
	Prompt string   `json:"prompt"`
	Items  []string `json:"items"`
}

// Map returns the job that gives each item an agent. The Number of an item's step is its place in items, from 1.
func Map(prompt string, items []string) (Job, error) {
	switch {
	case !strings.Contains(prompt, "{}"):
		return Job{}, invalid("the prompt has no {}, so every child would get the same; put that where the item goes")
	case len(items) > maxItems:
		return Job{}, invalid("there are %d items, and one map takes at most %d; split the input", len(items), maxItems)
	}
	return Job{Script: bundledSource(mapScript), MaxAgents: len(items), Args: asJSON(mapArgs{prompt, items})}, nil
}

// Items returns those of a job that Map has made, and nil for any other.
func (j Job) Items() []string {
	var args mapArgs
	if j.Script.Name != mapScript || j.MaxAgents == 0 || json.Unmarshal(j.Args, &args) != nil {
		return nil
	}
	return args.Items
}

// HasArgsOf reports whether orders, which are a message to a run, have the job's args.
func (j Job) HasArgsOf(orders string) bool {
	other, err := parseOrders(orders)
	return err == nil && string(other.Args) == string(j.Args)
}
