package hosts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

const (
	byteOrderMark = "\uFEFF"
	// maxFileSize allows for Claude Code, which keeps its history in its file.
	maxFileSize = 64 << 20
)

// A syntax changes one setting in a text, and leaves every other byte alone. A
// path leads through objects; if its last step is in a list, that is the item.
type syntax interface {
	// get returns nil if there is no such setting.
	get(text string, path []string) (any, error)
	// set also returns how many of the containers around the value it had to make.
	set(text string, path []string, value any) (_ string, made int, _ error)
	// remove also takes away up to made containers, if it has left them empty.
	remove(text string, path []string, made int) (string, error)
}

// A syntaxError is a fault at a line of a text.
type syntaxError struct {
	line    int
	message string
}

func (e *syntaxError) Error() string { return e.message }

// lineAt takes any offset, since the parsers give some that lie outside the text.
func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(max(offset, 0), len(text))], "\n")
}

// lineEnd returns the line ending that text uses.
func lineEnd(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// appendBlock adds lines to text. If text has no final line ending, neither has
// the result, so that cutBlock can give it back.
func appendBlock(text, block string) string {
	eol := lineEnd(text)
	if block = strings.ReplaceAll(block, "\n", eol); text == "" || strings.HasSuffix(text, "\n") {
		return text + block + eol
	}
	return text + eol + block
}

// cutBlock removes text[start:end], which is whole lines less the last ending.
func cutBlock(text string, start, end int) string {
	if end == len(text) {
		return trimLineEnd(text[:start])
	}
	return text[:start] + strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n")
}

func trimLineEnd(text string) string { return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r") }

// A document is a file of settings, which need not exist.
type document struct {
	// name is as the host knows it, and target is where its links lead.
	name, target string
	bom, text    string
	info         fs.FileInfo // nil if there is no file
}

func load(name string) (d document, err error) {
	d = document{name: name, target: followLinks(name)}
	if d.info, err = os.Stat(d.target); errors.Is(err, fs.ErrNotExist) {
		return d, nil
	} else if err != nil {
		return d, err
	}
	if !d.info.Mode().IsRegular() || d.info.Size() > maxFileSize {
		return d, d.explain(fmt.Errorf("it is not a plain file of at most %d MiB", maxFileSize>>20))
	}
	data, err := os.ReadFile(d.target)
	if d.text = string(data); strings.HasPrefix(d.text, byteOrderMark) {
		d.bom, d.text = byteOrderMark, d.text[len(byteOrderMark):]
	}
	if !utf8.ValidString(d.text) {
		return d, d.explain(errors.New("it is not saved as UTF-8"))
	}
	return d, err
}

// followLinks also follows a link to a file that is yet to be made.
func followLinks(name string) string {
	for range 40 {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil {
			name = filepath.Join(dir, filepath.Base(name))
		}
		next, err := os.Readlink(name)
		if err != nil {
			break
		}
		name = paths.From(filepath.Dir(name), next)
	}
	return name
}

// explain turns a fault in the document into an error that says where it is.
func (d document) explain(err error) error {
	place := d.name
	if fault, ok := errors.AsType[*syntaxError](err); ok {
		place = fmt.Sprint(place, ":", fault.line)
	}
	return &config.Error{Place: place, Message: err.Error() + "; correct it, and try again"}
}

// checkWritable refuses a file that its owner has protected, which a rename
// would replace all the same.
func (d document) checkWritable() error {
	if d.info != nil && d.info.Mode()&0o200 == 0 {
		return d.explain(errors.New("it is read-only"))
	}
	return nil
}

// save replaces the file in one step, and keeps its mode and owner.
func (d document) save(text string) error {
	if err := os.MkdirAll(filepath.Dir(d.target), 0o700); err != nil {
		return err
	}
	return disk.ReplaceFile(d.target, []byte(d.bom+text), 0o600)
}
