package store

import (
	"fmt"
	"strings"
)

// An Area is a directory, alone or with all those below it.
type Area struct {
	Dir   string
	Below bool
}

// holds is the condition that a column names a directory in the area, whose parameter
// is ?1. An index can serve the range, which ends at the character after "/".
func (a Area) holds(column string) string {
	if !a.Below {
		return column + " = ?1"
	}
	return fmt.Sprintf("%[1]s >= ?1 AND %[1]s < ?1 || '0' AND (%[1]s = ?1 OR %[1]s >= ?1 || '/')", column)
}

func (a Area) parameter() string {
	if !a.Below {
		return a.Dir
	}
	return strings.TrimSuffix(a.Dir, "/")
}
