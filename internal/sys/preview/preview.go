// Package preview words the Diff of an Approval, and takes one apart. It reads no file: a request that
// is denied must not bring anything into the transcript that the runtime did not.
package preview

import (
	"strconv"
	"strings"
)

// Write shows a file that is to hold content, whether or not it exists.
func Write(path, content string) string {
	return "Write " + quoted(path) + ", replacing anything that it holds\n" + signed("+", content)
}

// Delete shows the removal of a file that holds content.
func Delete(path, content string) string {
	return "Delete " + quoted(path) + "\n" + signed("-", content)
}

// Edit shows a change that is given as the hunks of a unified diff.
func Edit(path, hunks string) string { return "Edit " + quoted(path) + "\n" + signed("", hunks) }

// Move is Edit for a file that also gets a new name.
func Move(from, to, hunks string) string {
	return "Move " + quoted(from) + " to " + quoted(to) + "\n" + signed("", hunks)
}

// Replace shows one piece of a file giving way to another, once or wherever it occurs.
func Replace(path, before, after string, everywhere bool) string {
	heading := "Edit " + quoted(path)
	if everywhere {
		heading += ", at every match"
	}
	return heading + "\n" + signed("-", before) + signed("+", after)
}

// Cell shows an action, such as "delete", on a notebook's cell that is then to hold source.
func Cell(path, cell, action, source string) string {
	return "Edit " + quoted(path) + ", cell " + quoted(cell) + ": " + quoted(action) + "\n" + signed("+", source)
}

// quoted keeps a name from passing for more than one, or for a line of the diff.
func quoted(name string) string {
	if q := strconv.Quote(name); name == "" || q != `"`+name+`"` || strings.Contains(name, " ") {
		return q
	}
	return name
}

func signed(sign, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
	}
	return lines.String()
}
