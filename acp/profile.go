package acp

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
)

// A profile is what an agent has said of itself.
type profile struct {
	Handshake protocol.InitializeResponse `json:"handshake"`
	// Model and Effort are set if a new session had such an option.
	Model  bool `json:"model"`
	Effort bool `json:"effort"`
	// Modes are those that a new session offered.
	Modes []string `json:"modes"`
}

// A profileCache remembers profiles in memory and, if it has a dir, on disk.
type profileCache struct {
	dir    string
	memory sync.Map // from identity to profile
}

// load reports false for a missing or damaged entry.
func (c *profileCache) load(command []string) (profile, bool) {
	name := identity(command)
	if known, ok := c.memory.Load(name); ok {
		return known.(profile), true
	}
	if c.dir == "" {
		return profile{}, false
	}
	var known profile
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	return known, err == nil && json.Unmarshal(data, &known) == nil && known.Handshake.ProtocolVersion == protocol.Version
}

func (c *profileCache) save(command []string, known profile) {
	name := identity(command)
	c.memory.Store(name, known)
	if c.dir != "" {
		_ = c.write(name, known) // At worst, the next process probes again.
	}
}

func (c *profileCache) write(name string, known profile) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.dir, ".new-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(json.NewEncoder(file).Encode(known), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(c.dir, name))
}

// identity names a command and the version of its files, without running it.
// Arguments count too, since the program may be an interpreter.
func identity(command []string) string {
	hash := sha256.New()
	for _, word := range command {
		if target, err := filepath.EvalSymlinks(word); err == nil && filepath.IsAbs(word) {
			word = target
		}
		_, _ = fmt.Fprintf(hash, "%q\n", word)
		if info, err := os.Stat(word); err == nil && filepath.IsAbs(word) && info.Mode().IsRegular() {
			_, _ = fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x.json", hash.Sum(nil)[:16])
}
