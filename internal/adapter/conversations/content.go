package conversations

import (
	"encoding/json"
	"strings"
)

// A block is a part of a message, for either product.
type block struct {
	Type, Text string

	ID, Name string
	Input    json.RawMessage

	ToolUseID string `json:"tool_use_id"`
	Content   content
	IsError   bool `json:"is_error"`
}

// content is a list of blocks, which may be written as one string.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if *c = (content{{Type: "text"}}); json.Unmarshal(data, &(*c)[0].Text) != nil {
		*c = nil
		_ = json.Unmarshal(data, (*[]block)(c)) // What does not fit is not retold.
	}
	return nil
}

// text leaves out reasoning and calls, and says where there was a picture.
func (c content) text() string {
	var texts []string
	for _, b := range c {
		switch b.Type {
		case "text", "inputText":
			texts = append(texts, b.Text)
		case "image", "localImage", "inputImage":
			texts = append(texts, "[an image, left out]")
		case "document":
			texts = append(texts, "[a document, left out]")
		}
	}
	return strings.Join(texts, "\n")
}
