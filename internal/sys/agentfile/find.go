package agentfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
)

const (
	maxFileSize = 128 << 10
	// maxEntries bounds the files and folders below one directory of agents.
	maxEntries = 2000
	// maxListed bounds the names in a message.
	maxListed = 50
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// A format is one product's way to keep agents.
type format struct {
	kind string
	// dir is the product's directory in a repository or a home, unless variable moves the user's.
	dir, variable string
	extension     string
	// parse may return an agent's name along with an error.
	parse func(text string) (Agent, error)
}

var formats = []format{
	{claudeCode, ".claude", "CLAUDE_CONFIG_DIR", ".md", parseMarkdown},
	{codex, ".codex", "CODEX_HOME", ".toml", parseTOML},
}

// A shelf is one directory of agent files.
type shelf struct {
	format
	path string
	// repository is the directory that links must stay in. It is empty for the user's files.
	repository string
}

// Find returns the agent with this name for a child that works in dir, a real path. It
// looks from there up to the top of the checkout, then among the user's files, and last
// among the built-in agents. In each place, the format of this kind of provider is first.
func Find(name, kind, dir string, env []string) (*Agent, error) {
	var names []string
	var unread error
	for _, s := range shelves(kind, dir, env) {
		paths, err := s.files()
		if err != nil {
			return nil, fmt.Errorf("the agents in %s cannot be listed: %w", s.path, err)
		}
		for _, path := range paths {
			agent, err := s.read(path)
			switch {
			case agent.Name == name && err != nil: // The next of its name could restrict less.
				return nil, fmt.Errorf("the file of agent %q cannot be used: %w", name, err)
			case agent.Name == name:
				return &agent, nil
			case err == nil:
				names = append(names, agent.Name)
			case !errors.Is(err, errNoFrontMatter):
				unread = cmp.Or(unread, err)
			}
		}
	}
	for _, agent := range builtIn {
		if names = append(names, agent.Name); agent.Name == name {
			return &agent, nil
		}
	}
	return nil, notFound(name, names, unread)
}

// Names returns, in order, those by which Find gives an agent for work in dir.
func Names(dir string, env []string) (names []string) {
	for _, s := range shelves("", dir, env) {
		paths, _ := s.files() // Find says what is wrong.
		for _, path := range paths {
			if agent, err := s.read(path); err == nil {
				names = append(names, agent.Name)
			}
		}
	}
	for _, agent := range builtIn {
		names = append(names, agent.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func notFound(name string, names []string, unread error) error {
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxListed {
		names = append(names[:maxListed], "…")
	}
	err := fmt.Errorf("there is no agent %q in the repository's or the user's .claude/agents or .codex/agents; the agents are %.64q", name, names)
	if unread != nil {
		return fmt.Errorf("%w. One file could not be read: %w", err, unread)
	}
	return err
}

func shelves(kind, dir string, env []string) (all []shelf) {
	ordered := slices.Clone(formats)
	if kind == codex {
		slices.Reverse(ordered)
	}
	var own []shelf
	for _, f := range ordered {
		if path := cmp.Or(environ.Get(env, f.variable), filepath.Join(environ.Get(env, "HOME"), f.dir)); filepath.IsAbs(path) {
			own = append(own, shelf{format: f, path: filepath.Join(path, "agents")})
		}
	}
	for top := git.Top(dir); ; dir = filepath.Dir(dir) {
		for _, f := range ordered {
			if !paths.Same(dir, environ.Get(env, "HOME")) { // Those are the user's, whose links may lead anywhere.
				all = append(all, shelf{f, filepath.Join(dir, f.dir, "agents"), top})
			}
		}
		if dir == top {
			return append(all, own...)
		}
	}
}

// files lists the shelf's files at any depth, through links to folders too.
func (s shelf) files() (paths []string, _ error) {
	seen, count := map[string]bool{}, 0
	for queue := []string{s.path}; len(queue) > 0; queue = queue[1:] {
		dir, err := s.resolve(queue[0])
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || seen[dir] {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", queue[0], err)
		}
		seen[dir] = true
		entries, err := os.ReadDir(dir)
		if count += len(entries); count > maxEntries {
			return nil, fmt.Errorf("it holds more than %d files and folders; move those that are not agents", maxEntries)
		} else if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				queue = append(queue, path)
			} else if filepath.Ext(path) == s.extension {
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

func (s shelf) resolve(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err == nil && s.repository != "" && !paths.Inside(s.repository, path) {
		return "", errors.New("it links outside the repository; copy what it holds, or make the link in your home directory")
	}
	return path, err
}

func (s shelf) read(path string) (agent Agent, _ error) {
	target, err := s.resolve(path)
	var text []byte
	if err == nil {
		text, err = textfile.ReadRegular(target, maxFileSize)
	}
	switch {
	case err != nil:
	case len(bytes.TrimSpace(text)) == 0:
		err = errors.New("it is empty; fill it in or remove it")
	default:
		agent, err = s.parse(lineEnds.Replace(string(text)))
	}
	agent.Kind, agent.Name = s.kind, cmp.Or(agent.Name, strings.TrimSuffix(filepath.Base(path), s.extension))
	if err != nil {
		return agent, fmt.Errorf("%s: %w", path, err)
	}
	return agent, nil
}
