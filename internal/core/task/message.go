package task

import (
	"encoding/json"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Receipt says that a message is on disk.
type Receipt struct {
	// ID is the child's.
	ID        string `json:"id"`
	MessageID string `json:"messageId"`
	// Delivery is "queue" or "steer", as expected when the message was accepted.
	// A start has none.
	Delivery string `json:"delivery,omitempty"`
	// Reused is set if a start found an earlier child by its Key, and made none.
	Reused bool `json:"reused,omitempty"`
	// Notice has a line for each thing that a start was asked for, or offered by a file,
	// and left out. The child's first turn records them too.
	Notice string `json:"notice,omitempty"`
}

// SendOptions say how a message is delivered.
type SendOptions struct {
	// Steer has the message join the running turn at its next step, instead of
	// waiting for a turn of its own. Agents always steer.
	Steer bool `json:"steer,omitempty"`
	// Key makes a send safe to repeat: one that repeats the key of an earlier
	// message to this child adds nothing, and returns that message's id. If that
	// message still waits, the child is resumed.
	Key string `json:"key,omitempty"`
	// Schema is a JSON Schema that the answer to this message must match. The message
	// then has a turn of its own, whoever sends it. A pointer keeps options comparable.
	Schema *json.RawMessage `json:"outputSchema,omitempty"`
}

// A Delivery is a send, or with no message a resume.
type Delivery struct {
	Child   string          `json:"child"`
	Message *driver.Message `json:"message,omitempty"`
	// Orders marks the one kind of message that a workflow's run takes.
	Orders bool `json:"orders,omitempty"`
	SendOptions
}

// Limits on a message, in bytes. With its images in base64, a message must fit in
// one line of the wire.
const (
	maxText   = 8 << 20
	maxImages = 20 << 20
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Check returns the message with its images' true media types. Images that come alone get a
// few words, as some models refuse a blank text.
func Check(m driver.Message) (driver.Message, error) {
	if text.Blank(m.Text) && len(m.Images) > 0 {
		m.Text = "See what is attached."
	}
	switch {
	case text.Blank(m.Text):
		return m, driver.Errorf(driver.CodeInvalidRequest, "the message is empty; say what the agent should do")
	case len(m.Text) > maxText:
		return m, driver.Errorf(driver.CodeInvalidRequest, "the message is larger than 8 MiB; put the material in a file and name the file")
	case !utf8.ValidString(m.Text):
		return m, driver.Errorf(driver.CodeInvalidRequest, "the message is not UTF-8 text; convert it first, for example with iconv")
	}
	m.Images = slices.Clone(m.Images)
	size := 0
	for i, image := range m.Images {
		if m.Images[i].MediaType = http.DetectContentType(image.Data); !slices.Contains(imageTypes, m.Images[i].MediaType) {
			return m, driver.Errorf(driver.CodeInvalidRequest, "image %d is not a PNG, JPEG, GIF or WebP picture; convert it to one of those", i+1)
		}
		if size += len(image.Data); size > maxImages {
			return m, driver.Errorf(driver.CodeInvalidRequest, "the images are larger than 20 MiB in all; send fewer or smaller ones")
		}
	}
	return m, nil
}
