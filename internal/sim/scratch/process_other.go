//go:build !linux

package scratch

import "errors"

func (*World) listProcesses() ([]Process, map[int]bool, error) {
	return nil, nil, errors.ErrUnsupported
}
