package conformance

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
)

const maxKnownFile = 1 << 20

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// ReadKnownFailures reads a file for Options.KnownFailures. It has the name of
// one check on each line, and a # begins a comment.
func ReadKnownFailures(path string) ([]string, error) {
	text, err := textfile.ReadFile(path, maxKnownFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the known failures in %s: %w", path, err)
	}
	var names []string
	for i, line := range lineEnd.Split(string(text), -1) {
		line, _, _ = strings.Cut(line, "#")
		name := strings.TrimSpace(line)
		if name == "" {
			continue
		}
		if err := mayBeKnown(name); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		names = append(names, name)
	}
	return names, nil
}

func mayBeKnown(name string) error {
	if name == reach || name == liveChecks[0].name {
		return fmt.Errorf("%s cannot be a known failure, since no other check runs without it; take it out", name)
	}
	nearest := slices.MinFunc(slices.Concat(checks, liveChecks), func(a, b check) int {
		start := fmt.Sprintf("%.80s", name)
		return levenshtein.ComputeDistance(start, a.name) - levenshtein.ComputeDistance(start, b.name)
	})
	if nearest.name != name {
		return fmt.Errorf("no check is named %.80q (the nearest is %q); give one name on each line, as the report spells it", name, nearest.name)
	}
	return nil
}
