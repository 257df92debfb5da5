package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxInput bounds what is read of a file or a pipe. The seam's limits are lower.
const maxInput = 32 << 20

// readText returns the argument, standard input if there is none, or with
// appendStdin both. A diff or a log may hold bytes of any encoding, so those that
// are not UTF-8 are replaced.
func readText(ctx context.Context, args []string, appendStdin bool) (string, error) {
	if len(args) == 0 || appendStdin {
		piped, err := readPiped(ctx, appendStdin)
		if err != nil {
			return "", err
		}
		args = append(slices.Clip(args), piped)
	}
	return strings.ToValidUTF8(strings.Join(args, "\n\n"), "\uFFFD"), nil
}

// readPiped reads from a terminal only if it was asked to.
func readPiped(ctx context.Context, asked bool) (string, error) {
	if !asked && display.IsTerminal(os.Stdin) {
		return "", usage("there is no text to send; give it as an argument, or pipe it in")
	}
	piped, err := readStdin(ctx)
	if err == nil && strings.TrimSpace(piped) == "" {
		err = usage("standard input is empty; check the command that feeds it, or give the text as an argument")
	}
	return piped, err
}

func readStdin(ctx context.Context) (string, error) {
	var piped []byte
	done := make(chan error, 1)
	go func() {
		var err error
		piped, err = textfile.Read(os.Stdin, maxInput)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", usage("standard input: %v", err)
		}
	}
	return string(piped), nil
}

// warnOfUnreadInput is called late, to give a pipe's writer time. It reads
// nothing, since the input may belong to a loop around this command.
func warnOfUnreadInput(args []string, appendStdin bool) {
	info, err := os.Stdin.Stat()
	if err != nil || len(args) == 0 || appendStdin || info.Mode()&os.ModeCharDevice != 0 {
		return
	}
	unread := info.Size() > 0
	if !info.Mode().IsRegular() {
		stdin := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}}
		_, _ = unix.Poll(stdin, 0)
		// A socket that has been closed counts as readable, though it holds nothing.
		n, _, notSocket := unix.Recvfrom(0, make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
		unread = stdin[0].Revents&unix.POLLIN != 0 && (notSocket != nil || n > 0)
	}
	if unread {
		_, _ = fmt.Fprintln(stderr, "warning: standard input holds data that was not sent; add --stdin to append it")
	}
}

func readSchema(path string) (json.RawMessage, error) {
	schema, err := textfile.ReadFile(environ.ExpandTilde(os.Environ(), path), maxInput)
	if err != nil && strings.HasPrefix(strings.TrimSpace(path), "{") {
		return nil, usage("--schema takes the name of a file; save the schema in one, and name that")
	} else if err != nil {
		return nil, usage("--schema: %v", err)
	}
	if len(bytes.TrimSpace(schema)) == 0 {
		return nil, usage(`%s is empty; a schema is one JSON object, such as {"type": "object"}`, path)
	}
	// The JSON decoder would replace what is not UTF-8, and so change names and values.
	if i := slices.IndexFunc(bytes.Split(schema, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) }); i >= 0 {
		return nil, usage("%s:%d: this is not UTF-8 text; save the file as UTF-8", path, i+1)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(schema, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(schema[:max(0, syntax.Offset-1)], []byte("\n"))
		return nil, usage("%s:%d: %v; a schema is one JSON object, with no comments or trailing commas", path, line, syntax)
	}
	return schema, nil
}

func readImages(paths []string) ([]seam.Image, error) {
	var images []seam.Image
	for _, path := range paths {
		file, err := os.Open(environ.ExpandTilde(os.Environ(), path))
		if err != nil {
			return nil, usage("--image: %v", err)
		}
		data, err := io.ReadAll(io.LimitReader(file, maxInput))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, usage("--image: %v", err)
		}
		images = append(images, seam.Image{Data: data})
	}
	return images, nil
}
