package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
)

// writeCatalogWithoutPatch saves Codex's model catalog with apply_patch taken
// from every model. No setting removes that tool.
func writeCatalogWithoutPatch(ctx context.Context, launch launcher, path string) error {
	process, err := launch("debug", "models")
	if err != nil {
		return err
	}
	stop := func() { _ = process.Close() } // A failure shows in the read.
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	var catalog struct {
		Models []map[string]json.RawMessage `json:"models"`
	}
	if err := json.NewDecoder(process).Decode(&catalog); err != nil {
		return fmt.Errorf("reading `codex debug models` to remove %s: %w", toolPatch, err)
	}
	for _, model := range catalog.Models {
		model["apply_patch_tool_type"] = nil
	}
	data, err := json.Marshal(catalog)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
