package inprocess

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// serverPatience leaves a session time to open without a server that hangs.
const serverPatience = 30 * time.Second

// A server is an MCP server that a root's person asked for.
type server struct {
	session *mcp.ClientSession
	tools   []tool
	err     error
}

// connectServers offers the tools of each server that works, and reports the others.
func (s *session) connectServers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, serverPatience)
	defer cancel()
	s.servers = make([]server, len(s.spec.MCPServers))
	var connecting sync.WaitGroup
	for i, wanted := range s.spec.MCPServers {
		connecting.Go(func() { s.servers[i].err = s.servers[i].connect(ctx, wanted, s.spec) })
	}
	connecting.Wait()
	for i, server := range s.servers {
		if server.err != nil {
			s.notify(fmt.Sprintf("The MCP server %s did not start, so its tools are missing: %v", s.spec.MCPServers[i].Name, server.err))
		}
		for _, t := range server.tools {
			s.offer(t)
		}
	}
}

func (s *server) connect(ctx context.Context, wanted driver.MCPServer, spec driver.Spec) error {
	transport, err := transportTo(wanted, spec)
	if err != nil {
		return err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: version.Name, Version: version.String()}, nil)
	if s.session, err = client.Connect(ctx, transport, nil); err != nil {
		return err
	}
	for offered, err := range s.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		parameters, err := json.Marshal(offered.InputSchema)
		if err != nil {
			return err
		}
		s.tools = append(s.tools, tool{
			name: functionName("mcp__" + wanted.Name + "__" + offered.Name), description: offered.Description, parameters: parameters, acts: true,
			run: func(ctx context.Context, u *use) (string, error) { return s.call(ctx, offered.Name, u) },
		})
	}
	return nil
}

func transportTo(wanted driver.MCPServer, spec driver.Spec) (mcp.Transport, error) {
	if wanted.URL != "" {
		client := &http.Client{Transport: withHeaders(wanted.Headers), CheckRedirect: stayPut}
		return &mcp.StreamableClientTransport{Endpoint: wanted.URL, HTTPClient: client, DisableStandaloneSSE: true}, nil
	}
	var env []string
	for name, value := range wanted.Env {
		env = append(env, name+"="+value)
	}
	process, err := spec.Launch(wanted.Command, env...)
	if err != nil {
		return nil, err
	}
	return mcpserve.Transport(process), nil
}

type withHeaders map[string]string

func (headers withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (s *server) call(ctx context.Context, name string, u *use) (text string, err error) {
	result, err := s.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: u.Input})
	if err != nil {
		return "", err
	}
	u.Failed = result.IsError
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			text = joinLines(text, content.Text)
		case *mcp.ImageContent:
			u.images = append(u.images, driver.Image{MediaType: content.MIMEType, Data: content.Data})
		default:
			encoded, _ := content.MarshalJSON() // It came as JSON.
			text = joinLines(text, string(encoded))
		}
	}
	if text == "" && result.StructuredContent != nil {
		encoded, err := json.Marshal(result.StructuredContent)
		return string(encoded), err
	}
	return text, nil
}

func (s server) close() {
	if s.session != nil {
		_ = s.session.Close() // The seam ends a process that stays.
	}
}
