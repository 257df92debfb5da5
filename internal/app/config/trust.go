package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
)

// A person's trust is a file in the home, named by a hash of the checkout's path. Its
// first line has that path and a hash of the text. The others say where each added
// directory led, since a link can change that while the text stays the same.

func trustPath(home, checkout string) string {
	return filepath.Join(home, "trusted", fmt.Sprintf("%x", sha256.Sum256([]byte(checkout))))
}

func textRecord(checkout string, text []byte) string {
	return fmt.Sprintf("%q %x\n", checkout, sha256.Sum256(text))
}

func (p *ProjectFile) record() string {
	lines, lists := []string{textRecord(p.Checkout, p.text)}, p.addedDirs()
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		for _, dir := range lists[key] {
			lines = append(lines, fmt.Sprintf("%q\n", dir))
		}
	}
	return strings.Join(lines, "")
}

// ReadProject reads a checkout's file for a person to look at. Every failure is an *Error.
func ReadProject(checkout string, env []string) (*ProjectFile, error) {
	text, err := textfile.ReadRegular(projectPath(checkout), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{Place: projectPath(checkout), Message: "there is no such file, so there is nothing to trust"}
	} else if err != nil {
		return nil, &Error{Place: projectPath(checkout), Message: err.Error()}
	}
	return parseProject(checkout, text, env)
}

// Trust puts the file in force as it was read, whatever it says by now.
func (p *ProjectFile) Trust(home string) error {
	path := trustPath(home, p.Checkout)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return disk.ReplaceFile(path, []byte(p.record()), 0o600)
}

// Trusted reports whether the file is in force.
func (p *ProjectFile) Trusted(home string) bool {
	record, _ := os.ReadFile(trustPath(home, p.Checkout)) // What cannot be read is not trust.
	return string(record) == p.record()
}

// Revoke takes back any trust in a checkout's file.
func Revoke(home, checkout string) error { return os.RemoveAll(trustPath(home, checkout)) }

// trustedProject returns a checkout's file if it is trusted, and otherwise a notice if
// there is one. Text that nobody has trusted is not even parsed.
func trustedProject(home, checkout string, env []string) (_ *ProjectFile, notice string) {
	text, err := textfile.ReadRegular(projectPath(checkout), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ""
	}
	why := "it has changed since it was trusted"
	switch record, none := os.ReadFile(trustPath(home, checkout)); {
	case none != nil:
		why = "it is not trusted"
	case err == nil && strings.HasPrefix(string(record), textRecord(checkout, text)):
		if p, err := parseProject(checkout, text, env); err == nil && p.record() == string(record) {
			return p, ""
		}
		why = "one of its addDirs leads elsewhere than when it was trusted"
	}
	return nil, fmt.Sprintf("%q is ignored, as %s. A person can review it by running `dsh-gateway trust` in that checkout.", projectPath(checkout), why)
}
