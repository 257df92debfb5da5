package workflow

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
)

//go:embed bundled/*.js
var bundled embed.FS

// Declarations describe a script's globals in TypeScript.
//
//go:embed workflow.d.ts
var Declarations string

// maxScripts bounds the files that are read in one directory.
const maxScripts = 200

// A Script is one that can be named.
type Script struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Origin is "project", "user", "home" or "bundled". A bundled script has no Path.
	Origin  string         `json:"origin"`
	Path    string         `json:"path,omitempty"`
	Dialect script.Dialect `json:"dialect,omitempty"`
	// Problem says why it cannot be run by its name.
	Problem string `json:"problem,omitempty"`

	source   script.Source
	metaName string
}

func (s Script) stem() string { return strings.TrimSuffix(s.source.Name, ".js") }

// A shelf is one directory of scripts.
type shelf struct {
	origin, dir string
	// repository is the directory that its links must stay in, if any.
	repository string
}

// shelves lists those for work in dir, a real path, from the nearest.
func (e Engine) shelves(dir string) (all []shelf) {
	for top := git.Top(dir); ; dir = filepath.Dir(dir) {
		if !paths.Same(dir, environ.Get(e.Env, "HOME")) {
			all = append(all, shelf{"project", filepath.Join(dir, ".claude", "workflows"), top})
		}
		if dir == top {
			break
		}
	}
	if user, err := environ.Abs(e.Env, conversations.ClaudeDir(e.Env)); err == nil { // There may be no HOME.
		all = append(all, shelf{origin: "user", dir: filepath.Join(user, "workflows")})
	}
	return append(all, shelf{origin: "home", dir: filepath.Join(e.Home, "workflows")})
}

func (s shelf) scripts() (scripts []Script) {
	entries, _ := os.ReadDir(s.dir) // Mostly there is none.
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return filepath.Ext(entry.Name()) != ".js" })
	for _, entry := range entries[:min(len(entries), maxScripts)] {
		found := Script{Origin: s.origin, Path: filepath.Join(s.dir, entry.Name())}
		var err error
		if found.source, err = readSource(found.Path, s.repository); err != nil {
			found.Problem = err.Error()
		}
		scripts = append(scripts, found)
	}
	return scripts
}

// readSource reads a file that must lie in repository, unless that is empty.
func readSource(path, repository string) (script.Source, error) {
	source := script.Source{Name: filepath.Base(path)}
	target, err := filepath.EvalSymlinks(path)
	if err == nil && repository != "" && !paths.Inside(repository, target) {
		err = errors.New("it is outside the repository")
	}
	var text []byte
	if err == nil {
		text, err = textfile.ReadRegular(target, script.MaxSize)
	}
	if err != nil {
		return source, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return NewSource(source.Name, string(text)), nil
}

// NewSource returns a script whose text is as a person or a model wrote it.
func NewSource(name, text string) script.Source {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\uFEFF"))
	if rest, ok := strings.CutPrefix(text, "#!"); ok {
		text = "//" + rest
	}
	return script.Source{Name: name, Text: text}
}

// all returns the scripts for work in dir, with the one that wins a name first. A repository
// cannot put its own in the place of a bundled one.
func (e Engine) all(dir string) (scripts []Script) {
	for _, s := range e.shelves(dir) {
		scripts = append(scripts, s.scripts()...)
	}
	entries, _ := bundled.ReadDir("bundled") // It is embedded.
	for _, entry := range entries {
		if entry.Name() != mapScript {
			scripts = append(scripts, Script{Origin: "bundled", source: bundledSource(entry.Name())})
		}
	}
	slices.SortStableFunc(scripts, func(a, b Script) int { return a.rank() - b.rank() })
	return scripts
}

func (s Script) rank() int {
	if _, err := bundled.Open("bundled/" + s.source.Name); err == nil && s.Origin == "project" && s.source.Name != mapScript {
		return 1
	}
	return 0
}

func bundledSource(name string) script.Source {
	text, _ := bundled.ReadFile("bundled/" + name) // It is embedded.
	return script.Source{Name: name, Text: string(text)}
}

var firstComment = regexp.MustCompile(`^\s*// *(.*)`)

// List returns the scripts that can be named for work in dir.
func (e Engine) List(ctx context.Context, dir string) ([]Script, error) {
	scripts, seen := e.all(dir), map[string]string{}
	for i := range scripts {
		s := &scripts[i]
		if err := s.inspect(ctx); err != nil {
			return nil, err
		}
		if winner, taken := seen[s.stem()]; taken {
			s.Problem = cmp.Or(s.Problem, "the "+winner+" script of this name comes first")
		} else {
			seen[s.stem()] = s.Origin
		}
	}
	return scripts, nil
}

func (s *Script) inspect(ctx context.Context) error {
	s.Name = s.stem()
	if s.Problem != "" {
		return nil
	}
	s.Dialect = s.source.Dialect()
	meta, err := inspect(ctx, s.source)
	if flaw, ok := errors.AsType[*script.Fault](err); ok {
		s.Problem, err = flaw.Error(), nil
	}
	s.metaName, s.Description = meta.Name, meta.Description
	if comment := firstComment.FindStringSubmatch(s.source.Text); comment != nil && s.Dialect == script.Dsh {
		s.Description = comment[1]
	}
	return err
}

// inspect gives each script a process, as a hostile one may be the end of it.
func inspect(ctx context.Context, source script.Source) (script.Meta, error) {
	process, err := script.Launch()
	if err != nil {
		return script.Meta{}, err
	}
	defer process.Close()
	return process.Inspect(ctx, source)
}

// Named returns the job of the script that has this name for work in dir: that of its file, or else of its meta.
func (e Engine) Named(ctx context.Context, dir, name string) (Job, error) {
	scripts := e.all(dir)
	i := slices.IndexFunc(scripts, func(s Script) bool { return s.stem() == name })
	if i < 0 {
		var err error
		if scripts, err = e.List(ctx, dir); err != nil {
			return Job{}, err
		}
		i = slices.IndexFunc(scripts, func(s Script) bool { return name != "" && s.metaName == name })
	}
	if i < 0 {
		var names []string
		for _, s := range scripts {
			names = append(names, s.Name)
		}
		return Job{}, invalid("there is no workflow or file %.200q; the workflows are %.64q", name, slices.Compact(slices.Sorted(slices.Values(names))))
	}
	if found := scripts[i]; found.source.Text == "" && found.Problem != "" {
		return Job{}, invalid("%s", found.Problem)
	}
	return Job{Script: scripts[i].source, Path: scripts[i].Path}, nil
}

// File returns the job of the script that a person has named by its path.
func File(path string) (Job, error) {
	text, err := textfile.ReadFile(path, script.MaxSize)
	if err != nil {
		return Job{}, invalid("the script cannot be read: %v", err)
	}
	job := Job{Script: NewSource(filepath.Base(path), string(text))}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		job.Path, _ = filepath.Abs(path) // Without it, a resume only cannot tell of an edit.
	}
	return job, nil
}

// At returns the job of a script that a model or another script has named by its path. Neither
// may read files this way, so it must be a .js file, in the checkout or where names are found.
func (e Engine) At(dir, path string) (Job, error) {
	path = paths.From(dir, path)
	repository := git.Top(dir)
	if slices.ContainsFunc(e.shelves(dir), func(s shelf) bool { return s.repository == "" && filepath.Dir(path) == s.dir }) {
		repository = ""
	}
	source, err := readSource(path, repository)
	if err != nil || filepath.Ext(paths.Resolve(path)) != ".js" {
		return Job{}, invalid("no workflow can be read at %.200q; give a .js file in the checkout, or a name", path)
	}
	return Job{Script: source, Path: path}, nil
}

// nested returns the script that another has asked for.
func (e Engine) nested(ctx context.Context, dir, name string, isPath bool) (_ script.Source, err error) {
	var job Job
	if isPath {
		job, err = e.At(dir, name)
	} else {
		job, err = e.Named(ctx, dir, name)
	}
	if err == nil && job.Script.Dialect() != script.ClaudeCode {
		err = invalid(`%s does not begin with "export const meta", so it cannot be nested`, job.Script.Name)
	}
	return job.Script, err
}
