package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// effects say what the keys that run or allow something do.
var effects = map[string]string{
	"setup":      "runs in each new worktree, can write there, and can reach the network",
	"verify":     "runs after a turn, confined as the child is",
	"addDirs":    "children that write can write here too",
	"network":    "commands can reach the network",
	"passEnv":    "the child can read these variables of yours, credentials included",
	"mcpServers": "these servers of yours run outside any sandbox",
}

// Describe lists the file's settings for a person who is to trust them. Each is on one
// line with its text quoted, so that no comment, alias or control character hides a part.
func (p *ProjectFile) Describe() string {
	var settings map[string]any
	data, _ := json.Marshal(p.Shared) // It holds only text, numbers, lists and maps.
	_ = json.Unmarshal(data, &settings)
	lines := describe("", settings)
	if lines == nil {
		return "  nothing\n"
	}
	return strings.Join(lines, "")
}

func describe(prefix string, settings map[string]any) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name, value := prefix+strings.Trim(strconv.Quote(key), `"`), settings[key]
		if inner, ok := value.(map[string]any); ok {
			lines = append(lines, describe(name+".", inner)...)
			continue
		}
		format := "  %s: %q\n"
		if number, ok := value.(float64); ok {
			format, value = "  %s: %v\n", int64(number)
		} else if value == true {
			format = "  %s: %v\n"
		}
		lines = append(lines, fmt.Sprintf(format, name, value))
		effect := effects[key]
		if value == string(seam.FullAccess) {
			effect = "NO SANDBOX: the child, its setup and its check can do all that you can"
		}
		if effect != "" && value != "" {
			lines = append(lines, "      "+effect+"\n")
		}
	}
	return lines
}
