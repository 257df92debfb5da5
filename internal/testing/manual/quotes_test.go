package manual

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

var (
	firstColumn = regexp.MustCompile(`(?m)^\|[^|]*`)
	quotation   = regexp.MustCompile(`"([^"]+)"`)
)

func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	tier.All(t)
	const page = "docs/guides/troubleshooting.md"
	var source strings.Builder
	expect.NoError(t, fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (file == ".cache" || file == ".git" || file == "node_modules"):
			return fs.SkipDir
		case path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go"):
			text, err := fs.ReadFile(repository, file)
			source.Write(text)
			return err
		}
		return nil
	}))
	symptoms := strings.Join(firstColumn.FindAllString(prose(t, page), -1), "\n")
	for _, quote := range quotation.FindAllStringSubmatch(symptoms, -1) {
		if !strings.Contains(source.String(), quote[1]) {
			t.Errorf("%s quotes %q, but no source file has those words", page, quote[1])
		}
	}
}
