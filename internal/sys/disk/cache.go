package disk

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
)

// Put writes a private file, and the directories above it. Other processes see all of it or
// none. Unlike [ReplaceFile] it does not wait for the disk, so it is for what can be made again.
func Put(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	fresh := path + "." + rand.Text()
	err := os.WriteFile(fresh, content, 0o600)
	if err == nil {
		err = os.Rename(fresh, path)
	}
	if err != nil {
		_ = os.Remove(fresh) // It may never have been made.
	}
	return err
}

// A Cache remembers values in memory and, if it has a Dir, in files of JSON there. It is safe for concurrent use.
type Cache[T any] struct {
	Dir    string
	memory sync.Map
}

// Load reports false for a missing or damaged entry.
func (c *Cache[T]) Load(name string) (value T, _ bool) {
	if known, ok := c.memory.Load(name); ok {
		return known.(T), true
	}
	if c.Dir == "" {
		return value, false
	}
	var stored *T
	if data, err := os.ReadFile(filepath.Join(c.Dir, name)); err != nil || json.Unmarshal(data, &stored) != nil || stored == nil {
		return value, false
	}
	return *stored, true
}

// Save keeps quiet about a failure: at worst, the next process finds the value out again.
func (c *Cache[T]) Save(name string, value T) {
	c.memory.Store(name, value)
	if data, err := json.Marshal(value); err == nil && c.Dir != "" {
		path := filepath.Join(c.Dir, name)
		if before, _ := os.ReadFile(path); !bytes.Equal(before, data) {
			_ = Put(path, data)
		}
	}
}
