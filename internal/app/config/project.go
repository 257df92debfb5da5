package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// ProjectFileName is the name of a team's settings, at the top of a checkout.
const ProjectFileName = ".dsh-gateway.yaml"

// Defaults are what the children in a checkout get unless they are asked for otherwise.
// A key that is given empty is not the same as one that is left out.
type Defaults struct {
	Setup   *string  `json:"setup,omitempty" jsonschema_description:"The setup of each child that has a worktree."`
	Verify  *string  `json:"verify,omitempty" jsonschema_description:"The check of each child that may write."`
	AddDirs []string `json:"addDirs,omitzero" jsonschema_description:"More directories for each workspace-write child. A relative path starts at the top of the checkout."`
}

// A ProjectRow is one row of projects: the user's last word on a checkout.
type ProjectRow struct {
	Disabled bool `json:"disabled,omitempty" jsonschema_description:"Ignores the checkout's .dsh-gateway.yaml, with no notice."`
	Defaults
}

// Shared are the keys of a project's file.
type Shared struct {
	Defaults
	Tools map[string]Tool `json:"tools,omitempty"`
}

// A ProjectFile is a checkout's .dsh-gateway.yaml as it was read at one moment. Its
// added directories are real paths.
type ProjectFile struct {
	Checkout string
	Shared

	text   []byte
	places map[string]string
}

// Checkout returns the real path of the top of the checkout that holds dir. Outside a
// checkout, that is dir itself.
func Checkout(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	return git.Top(dir), nil
}

func projectPath(checkout string) string { return filepath.Join(checkout, ProjectFileName) }

func parseProject(checkout string, text []byte, env []string) (*ProjectFile, error) {
	p := &ProjectFile{Checkout: checkout, text: text, places: map[string]string{}}
	if err := overlay(&p.Shared, p.places, projectPath(checkout), text); err != nil {
		return nil, err
	}
	for key, dirs := range p.addedDirs() {
		for i, dir := range dirs {
			named := under(checkout, dir, env)
			if dirs[i] = paths.Resolve(named); paths.Inside(checkout, named) || paths.Inside(checkout, dirs[i]) {
				return nil, &Error{Place: p.places[key], Message: fmt.Sprintf(
					"%s: %q is in the checkout, where a child could put a link in its place; name only directories outside it", key, dir)}
			}
		}
	}
	return p, nil
}

// addedDirs returns the file's lists of directories by their keys.
func (p *ProjectFile) addedDirs() map[string][]string {
	lists := map[string][]string{"addDirs": p.AddDirs}
	for name, tool := range p.Tools {
		lists["tools."+name+".addDirs"] = tool.AddDirs
	}
	return lists
}

// inForce returns the checkout's file, which is empty unless it is trusted, and the
// user's row for that checkout. notice says why a file is ignored.
func (c *Config) inForce(checkout string) (file *ProjectFile, row ProjectRow, notice string) {
	for _, dir := range slices.Sorted(maps.Keys(c.Projects)) {
		if paths.Same(environ.ExpandTilde(c.env, dir), checkout) {
			row = c.Projects[dir]
		}
	}
	if !row.Disabled {
		file, notice = trustedProject(c.home, checkout, c.env)
	}
	if file == nil {
		file = &ProjectFile{}
	}
	return file, row, notice
}

// Project returns the defaults for the children that work in dir, a real path.
func (c *Config) Project(dir string) seam.Project {
	checkout := git.Top(dir)
	file, row, notice := c.inForce(checkout)
	atTop := func(command string) string {
		if up, _ := filepath.Rel(dir, checkout); command != "" && up != "." { // Both are absolute.
			return "cd " + up + " || exit; " + command
		}
		return command
	}
	project := seam.Project{Setup: atTop(FirstGiven(row.Setup, file.Setup)), Verify: atTop(FirstGiven(row.Verify, file.Verify)), AddDirs: file.AddDirs, Notice: notice}
	if row.AddDirs != nil {
		project.AddDirs = nil
		for _, added := range row.AddDirs {
			if added = under(checkout, added, c.env); !paths.Inside(checkout, added) { // The seam must see a link that is.
				added = paths.Resolve(added)
			}
			project.AddDirs = append(project.AddDirs, added)
		}
	}
	return project
}

// FirstGiven returns the first of the values that a file gives, even if it is empty.
func FirstGiven(values ...*string) string {
	for _, value := range values {
		if value != nil {
			return *value
		}
	}
	return ""
}

// In returns the configuration with the tool rows of the project that holds dir beneath
// the user's own. notice says why that project's file is ignored.
func (c *Config) In(dir string) (_ *Config, notice string, err error) {
	checkout, missing := Checkout(dir)
	if missing != nil { // Whoever is to work there reports that.
		return c, "", nil
	}
	file, _, notice := c.inForce(checkout)
	if file.Tools != nil {
		c, err = file.Load(c.home, c.profile, c.env)
	}
	return c, notice, err
}

// Load returns the configuration as it is with the file's rows, trusted or not.
func (p *ProjectFile) Load(home, profile string, env []string) (*Config, error) {
	return loadOver(home, profile, env, p)
}

func (c *Config) checkProjects() error {
	for _, dir := range slices.Sorted(maps.Keys(c.Projects)) {
		if !filepath.IsAbs(environ.ExpandTilde(c.env, dir)) {
			return c.Errorf("projects."+dir, "name the top of a checkout by its absolute path, or from ~")
		}
	}
	return nil
}
