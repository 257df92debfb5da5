package door

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// messageOf joins the blocks of a prompt. A mention stays where the person put it,
// and what it holds follows the text, so that no sentence is cut in two.
func messageOf(blocks []protocol.ContentBlock) (seam.Message, error) {
	var (
		message        seam.Message
		text, attached strings.Builder
	)
	for i, block := range blocks {
		switch resource := block.Resource; {
		case block.Type == protocol.BlockText:
			if i > 0 && blocks[i-1].Type == protocol.BlockText {
				text.WriteString("\n")
			}
			text.WriteString(block.Text)
		case block.Type == protocol.BlockImage:
			message.Images = append(message.Images, seam.Image{Data: block.Data})
		case block.Type == protocol.BlockResourceLink && block.URI != "":
			text.WriteString(mention(block.Name, block.URI))
		case block.Type != protocol.BlockResource || resource == nil:
			return message, invalid("block %d of type %q is unsupported or incomplete; send text, image, resource_link or resource", i+1, block.Type)
		case resource.Blob == nil:
			text.WriteString(mention("", resource.URI))
			fmt.Fprintf(&attached, "\n\n<context ref=%q>\n%s\n</context>", place(resource.URI), resource.Text)
		case strings.HasPrefix(resource.MimeType, "image/"):
			text.WriteString(mention("", resource.URI))
			message.Images = append(message.Images, seam.Image{Data: resource.Blob})
		default:
			text.WriteString(mention("", resource.URI))
			fmt.Fprintf(&attached, "\n\n<context ref=%q>\n(%d bytes of binary data, not shown)\n</context>", place(resource.URI), len(resource.Blob))
		}
	}
	message.Text = text.String() + attached.String()
	if len(message.Images) > 0 && strings.TrimSpace(message.Text) == "" {
		message.Text = "(See the attached image.)" // The seam takes no message without text.
	}
	return message, nil
}

func mention(name, uri string) string {
	return fmt.Sprintf("[@%s](%s)", cmp.Or(name, path.Base(place(uri))), place(uri))
}

// place turns the URI of a local file into the path that a model's tools take.
// The fragment is kept, since editors put the selected lines there.
func place(uri string) string {
	parsed, err := url.Parse(uri)
	switch {
	case err != nil || parsed.Scheme != "file" || parsed.Host != "" || parsed.Path == "":
		return uri
	case parsed.Fragment != "":
		return parsed.Path + "#" + parsed.Fragment
	}
	return parsed.Path
}

func serversOf(listed []protocol.MCPServer) ([]seam.MCPServer, error) {
	var servers []seam.MCPServer
	for _, s := range listed {
		switch {
		case (s.Type == "" || s.Type == "stdio") && s.Command != "":
			servers = append(servers, seam.MCPServer{Name: s.Name, Command: append([]string{s.Command}, s.Args...), Env: byName(s.Env)})
		case s.Type == "http" && s.URL != "":
			servers = append(servers, seam.MCPServer{Name: s.Name, URL: s.URL, Headers: byName(s.Headers)})
		default:
			return nil, invalid("the MCP server %q needs a command, or the type http and a url", s.Name)
		}
	}
	return servers, nil
}

func byName(pairs []protocol.NameValue) map[string]string {
	values := map[string]string{}
	for _, pair := range pairs {
		values[pair.Name] = pair.Value
	}
	return values
}
