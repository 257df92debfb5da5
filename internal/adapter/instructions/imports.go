package instructions

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

var (
	// quoted is Markdown in which an @ imports nothing: code and comments.
	quoted  = regexp.MustCompile("(?ms)^[ \t]*```.*?(^[ \t]*```|\\z)|^[ \t]*~~~.*?(^[ \t]*~~~|\\z)|`[^`\n]*`|<!--.*?-->")
	mention = regexp.MustCompile(`(?:^|\s)@((?:\\ |[^\s\\])+)`)
)

// imports lists the files that a text names with @.
func (l *loader) imports(from file, text string) (files []file) {
	if from.hops == maxHops || !strings.Contains(text, "@") {
		return nil
	}
	for _, match := range mention.FindAllStringSubmatch(quoted.ReplaceAllString(text, " "), -1) {
		path, _, _ := strings.Cut(strings.ReplaceAll(match[1], `\ `, " "), "#")
		path = paths.From(filepath.Dir(from.path), environ.ExpandTilde(l.env, strings.TrimRight(path, ".,;:!?)")))
		files = append(files, file{path: filepath.Clean(path), users: from.users, hops: from.hops + 1})
	}
	return files
}
