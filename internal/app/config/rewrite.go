package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// rewrite replaces a file's text all at once. The file keeps its byte order mark
// and its mode, and a link to it stays a link.
func rewrite(path string, edit func(string) (string, error)) error {
	var saved []byte
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return &Error{Place: path, Message: fmt.Sprintf("this link leads nowhere (%v); mend or remove it", err)}
		}
		info, err := os.Stat(target)
		switch {
		case err != nil:
			return err
		case info.Size() > maxFileSize:
			return &Error{Place: path, Message: fmt.Sprintf("it is larger than the limit of %d KiB", maxFileSize>>10)}
		case info.Mode()&0o200 == 0:
			return &Error{Place: path, Message: "it is read-only; make it writable, or change it where it comes from"}
		}
		if saved, err = os.ReadFile(target); err != nil {
			return err
		}
		path = target
	}
	text := bytes.TrimPrefix(saved, []byte("\uFEFF"))
	edited, err := edit(string(text))
	if err != nil || edited == string(text) {
		return err
	}
	return disk.ReplaceFile(path, []byte(string(saved[:len(saved)-len(text)])+edited), 0o600)
}
