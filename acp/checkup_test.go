package acp

import (
	"os"
	"regexp"
	"testing"
)

func TestTestedVersionsAreTheInstalledOnes(t *testing.T) {
	for name := range presets {
		peer := "acp"
		if name == "opencode" {
			peer = name
		}
		manifest, err := os.ReadFile("../scripts/peers/" + peer + "/package.json")
		if err != nil {
			t.Fatal(err)
		}
		if pin := regexp.MustCompile(`["/]` + name + `[\w-]*": "` + regexp.QuoteMeta(testedVersions[name]) + `"`); !pin.Match(manifest) {
			t.Errorf("%s is said to be tested at %q, which is not in:\n%s", name, testedVersions[name], manifest)
		}
	}
}
