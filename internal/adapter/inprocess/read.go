package inprocess

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	readLines = 2000
	readWidth = 2000
)

var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

var readTool = tool{
	name: "read", group: driver.GroupRead, run: taking((*use).read),
	description: "Read a text file, with a number and a tab before each line, or look at a picture.",
	parameters: json.RawMessage(`{"type":"object","required":["path"],"properties":{"path":{"type":"string"},
		"offset":{"type":"integer","description":"The first line to show, counting from 1."},
		"limit":{"type":"integer","description":"The most lines to show."}}}`),
}

type readArguments struct {
	Path          string
	Offset, Limit int
}

func (u *use) read(ctx context.Context, arguments readArguments) (string, error) {
	target, err := u.files.locate(arguments.Path)
	if err != nil {
		return "", err
	}
	switch reason, ask := u.files.Barred(target, false); {
	case reason != "" && !ask:
		return "", u.refuse(target, reason)
	case reason != "" && !u.spec.Approve(ctx, u.approval(target, reason)):
		return "", fmt.Errorf("denied: %s", reason)
	}
	data, err := load(target)
	if err != nil {
		return "", err
	}
	if mediaType := http.DetectContentType(data); slices.Contains(pictureTypes, mediaType) {
		u.images = []driver.Image{{MediaType: mediaType, Data: data}}
		return "It is a picture. If it does not follow, read it again.", nil
	}
	text, ok := asText(data)
	if !ok {
		return "", fmt.Errorf("%s is neither text nor a picture", target)
	}
	return numbered(text, max(arguments.Offset, 1), cmp.Or(max(arguments.Limit, 0), readLines)), nil
}

func asText(data []byte) (string, bool) {
	text, err := textfile.Read(bytes.NewReader(data), maxFile)
	return string(text), err == nil && !bytes.Contains(text, []byte{0})
}

func numbered(text string, first, most int) string {
	var page strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		if number++; number < first {
			continue
		}
		if number-first == most || page.Len() > maxOutput {
			return page.String() + fmt.Sprintf("[there is more; read on with offset %d]", number)
		}
		fmt.Fprintf(&page, "%d\t%s\n", number, clip(strings.TrimRight(line, "\r\n"), readWidth))
	}
	return cmp.Or(page.String(), fmt.Sprintf("The file has %d lines.", number))
}
