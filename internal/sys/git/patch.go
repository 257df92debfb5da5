package git

import (
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const diffHeader = "diff --git "

// ByFile cuts a patch into the diff of each file. One that becomes a link has its header twice.
func ByFile(patch string) (diffs []string) {
	header, start, end := "", 0, 0
	for line := range strings.Lines(patch) {
		if header == "" || strings.HasPrefix(line, diffHeader) && line != header {
			header, start, diffs = line, end, append(diffs, "")
		}
		end += len(line)
		diffs[len(diffs)-1] = patch[start:end]
	}
	return diffs
}

// Readable returns the name that a diff's file has afterwards, and the part of the diff that a
// person reads: its hunks, after what git says of the file's mode and earlier name.
func Readable(diff string) (name, hunks string) {
	var kept strings.Builder
	inHunk := false
	for line := range strings.Lines(diff) {
		bare := strings.TrimSuffix(line, "\n")
		switch word, rest, _ := strings.Cut(bare, " "); {
		case strings.HasPrefix(line, diffHeader):
			// Unless the file is renamed, the two names have the same length.
			names := bare[len(diffHeader):]
			name, inHunk = strings.TrimPrefix(unquote(names[(len(names)+1)/2:]), "b/"), false
		case inHunk || word == "@@":
			inHunk = true
			kept.WriteString(line)
		case word == "index" || word == "---" || word == "+++":
		case strings.HasPrefix(line, "rename to "):
			name = unquote(strings.TrimPrefix(rest, "to "))
		case strings.HasPrefix(line, "rename from "):
			kept.WriteString("renamed from " + strconv.Quote(unquote(strings.TrimPrefix(rest, "from "))) + "\n")
		case bare == "GIT binary patch":
			return name, kept.String() + "binary file\n"
		default:
			kept.WriteString(line)
		}
	}
	return name, kept.String()
}

// unquote reads a name that git has written as C would.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

var statuses = map[byte]string{'A': "added", 'D': "deleted", 'M': "modified", 'T': "modified", 'R': "renamed"}

// Changes reads the fields that a diff prints with -z and --name-status.
func Changes(fields []string) (changes []driver.FileChange) {
	for len(fields) > 1 {
		change, n := driver.FileChange{Status: statuses[fields[0][0]], Path: fields[1]}, 2
		if fields[0][0] == 'R' {
			change.From, change.Path, n = fields[1], fields[2], 3
		}
		changes, fields = append(changes, change), fields[n:]
	}
	return changes
}
