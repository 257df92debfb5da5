package runtimes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func fakeNode(t *testing.T, version string) string {
	t.Helper()
	return filepath.Join(strings.TrimPrefix(fakeNpm(t, "echo "+version)[0], "PATH="), "node")
}

func TestDshNeedsANewNode(t *testing.T) {
	for version, complaint := range map[string]string{
		"v22.19.0": "", "v24.0.1": "", "v100.0.0-nightly": "",
		"v22.9.0": "is 22.9;", "v20.20.2": "is 20.20;", "nonsense": "does not tell its version",
	} {
		node := fakeNode(t, version)
		got, err := Dsh.Node(t.Context(), []string{"PATH=" + filepath.Dir(node)})
		if complaint == "" {
			if got != node || err != nil {
				t.Errorf("%s: Node = %q, %v", version, got, err)
			}
			continue
		}
		for _, want := range []string{"22.19 or later", complaint, NodeVariable} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: Node = %v, want %q", version, err, want)
			}
		}
	}
}

func TestNamedNodeOutranksPath(t *testing.T) {
	path, named := "PATH="+filepath.Dir(fakeNode(t, "v20.0.0")), fakeNode(t, "v24.0.0")
	if got, err := Dsh.Node(t.Context(), []string{path, "HOME=" + filepath.Dir(named), NodeVariable + "=~/node"}); got != named || err != nil {
		t.Errorf("Node = %q, %v; want %q", got, err, named)
	}
	if _, err := Node([]string{path, NodeVariable + "=" + named + "-misspelt"}); err == nil || !strings.Contains(err.Error(), NodeVariable) {
		t.Errorf("a name that is wrong gave %v", err)
	}
}

func TestOldNodeIsRefusedBeforeAnyDownload(t *testing.T) {
	root := t.TempDir()
	err := Dsh.Install(t.Context(), root, fakeNpm(t, "echo v20.20.2"), nil)
	if left, _ := os.ReadDir(root); err == nil || !strings.Contains(err.Error(), "22.19 or later") || len(left) > 0 {
		t.Errorf("Install = %v, and left %v", err, left)
	}
}
