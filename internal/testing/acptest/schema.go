package acptest

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

const errorDefinition = "Error"

// A schema compiles the definitions of the official one as they are needed.
type schema struct {
	path string
	// names leads from such as "session/new Request" to the name of its definition.
	names map[string]string

	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var (
	loading sync.Mutex
	loaded  *schema
)

// official returns nil under -short.
func official(t testing.TB) *schema {
	t.Helper()
	if testing.Short() {
		return nil
	}
	loading.Lock()
	defer loading.Unlock()
	if loaded == nil {
		var err error
		if loaded, err = load(scratchtest.ACPSchema(t)); err != nil {
			t.Fatal(err)
		}
	}
	return loaded
}

func load(path string) (*schema, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var document struct {
		Definitions map[string]struct {
			Method string `json:"x-method"`
		} `json:"$defs"`
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	s := &schema{path: path, names: map[string]string{errorDefinition: errorDefinition}, compiler: jsonschema.NewCompiler()}
	for name, definition := range document.Definitions {
		if definition.Method != "" {
			s.names[definition.Method+" "+role.FindString(name)] = name
		}
	}
	return s, nil
}

var role = regexp.MustCompile(`(Request|Response|Notification)$`)

func (s *schema) definition(name string) (*jsonschema.Schema, error) {
	if s.names[name] == "" {
		return nil, fmt.Errorf("the protocol has no %s", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.compiler.Compile(s.path + "#/$defs/" + s.names[name])
}
