package acp

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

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
