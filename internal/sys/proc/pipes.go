package proc

import (
	"errors"
	"os"
	"os/exec"
)

// A pipeSet makes the pipes for one child process, keeping the first error for
// start to return.
type pipeSet struct {
	theirs, ours []*os.File
	err          error
}

func (s *pipeSet) toChild() (theirs, ours *os.File) {
	theirs, ours, err := os.Pipe()
	return s.keep(theirs, ours, err)
}

func (s *pipeSet) fromChild() (theirs, ours *os.File) {
	ours, theirs, err := os.Pipe()
	return s.keep(theirs, ours, err)
}

func (s *pipeSet) keep(theirs, ours *os.File, err error) (_, _ *os.File) {
	s.theirs, s.ours, s.err = append(s.theirs, theirs), append(s.ours, ours), errors.Join(s.err, err)
	return theirs, ours
}

func (s *pipeSet) start(cmd *exec.Cmd) error {
	if s.err == nil {
		s.err = cmd.Start()
	}
	if s.err != nil {
		closeAll(s.ours)
	}
	return s.err
}

func (s *pipeSet) closeTheirs() { closeAll(s.theirs) }

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
