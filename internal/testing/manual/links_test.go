package manual

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

const readme = "README.md"

var (
	repository = os.DirFS("../../..")

	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*\S)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolve(t *testing.T) {
	for _, page := range append(pages(t), readme) {
		for _, l := range links(t, page) {
			if _, err := fs.Stat(repository, l.file); err != nil {
				t.Errorf("%s has a broken link: %v", page, err)
			} else if l.anchor != "" && !slices.Contains(anchors(t, l.file), l.anchor) {
				t.Errorf("%s links to %s#%s, but that page has no such heading", page, l.file, l.anchor)
			}
		}
	}
}

func TestREADMELinksToEveryPage(t *testing.T) {
	linked := links(t, readme)
	for _, page := range pages(t) {
		if !slices.ContainsFunc(linked, func(l link) bool { return l.file == page }) {
			t.Errorf("%s does not link to %s; add it to one of the tables under Docs", readme, page)
		}
	}
}

// pages lists the Markdown files under docs/.
func pages(t *testing.T) (found []string) {
	t.Helper()
	expect.NoError(t, fs.WalkDir(repository, "docs", func(file string, _ fs.DirEntry, err error) error {
		if path.Ext(file) == ".md" {
			found = append(found, file)
		}
		return err
	}))
	return found
}

// A link leads to a file, whose path starts at the top of the repository.
type link struct{ file, anchor string }

// links returns a page's relative links, those of images included.
func links(t *testing.T, page string) (found []link) {
	t.Helper()
	for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, page), ""), -1) {
		switch target, err := url.Parse(match[1]); {
		case err != nil:
			t.Errorf("%s has a malformed link: %v", page, err)
		case target.IsAbs():
		case target.Path == "":
			found = append(found, link{page, target.Fragment})
		default:
			found = append(found, link{path.Join(path.Dir(page), target.Path), target.Fragment})
		}
	}
	return found
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (found []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := name
		for n := 1; slices.Contains(found, anchor); n++ {
			anchor = fmt.Sprintf("%s-%d", name, n)
		}
		found = append(found, anchor)
	}
	return found
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, page)
	expect.NoError(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}
