//go:build !linux

package scratch

import "errors"

func listProcesses(string) ([]Process, map[int]bool, error) {
	return nil, nil, errors.ErrUnsupported
}
