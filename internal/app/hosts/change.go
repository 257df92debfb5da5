package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// commandLimit bounds a host's own command, and the gateway's first answer.
const commandLimit = time.Minute

// An Action is what becomes of a setting.
type Action string

// The actions. Keep is for a setting that is as it should be, or is not ours.
const (
	Add    Action = "add"
	Update Action = "update"
	Remove Action = "remove"
	Keep   Action = "keep"
)

// A Change is what setup does to one setting of a host.
type Change struct {
	Host    string `json:"host"`
	File    string `json:"file"`
	Setting string `json:"setting"`
	Action  Action `json:"action"`
	// Value leaves out what the user has added to the entry, which may be a key.
	Value any `json:"value,omitempty"`
	// Note says why a setting that is not ours was kept.
	Note string `json:"note,omitempty"`

	setting  setting
	document document
	// text is the file's new content, and made is as from syntax.set.
	text string
	made int
}

// Plan returns what Apply would do. It writes nothing, and fails as Apply would
// on a file that is at fault.
func (s Setup) Plan(h Host) ([]Change, error) {
	return s.each(h, func(Change) error { return nil })
}

// Apply changes the host's settings.
func (s Setup) Apply(ctx context.Context, h Host) ([]Change, error) {
	changes, err := s.each(h, func(c Change) error { return s.apply(ctx, c) })
	for _, c := range changes {
		if err == nil && c.Action == Remove && c.made > 0 {
			err = s.record(c.document.target, 0)
		}
	}
	return changes, err
}

// each decides on every setting just before it acts, since hosts write too.
func (s Setup) each(h Host, act func(Change) error) (changes []Change, _ error) {
	settings, err := s.settings(h)
	if err != nil {
		return nil, err
	}
	foreign := false
	for _, setting := range settings {
		if _, isEntry := setting.value.(object); foreign && !isEntry {
			continue // The approval belongs with the entry.
		}
		c, err := s.decide(setting)
		if err == nil && c.Action != Keep {
			if err = c.document.checkWritable(); err == nil {
				err = act(c)
			}
		}
		if err != nil {
			return changes, err
		}
		c.Host, foreign = h.Name, c.Note != ""
		changes = append(changes, c)
	}
	return changes, nil
}

func (s Setup) decide(setting setting) (c Change, err error) {
	c = Change{File: setting.file, Setting: strings.Join(setting.path, "."), Action: Keep, setting: setting}
	if c.document, err = load(setting.file); err != nil {
		return c, err
	}
	text, wanted := c.document.text, setting.value
	old, err := setting.syntax.get(text, setting.path)
	foreign := old != nil && !ours(old, wanted)
	if !s.Remove {
		c.Value = wanted
	}
	switch {
	case err != nil, s.Remove && old == nil:
	case foreign && !s.Force && s.Remove:
		c.Note = "setup did not write it; --force removes it"
	case foreign && !s.Force:
		return c, &config.Error{Place: c.File, Message: c.Setting + " is there already, and setup did not write it; rename it, or replace it with --force"}
	case s.Remove:
		c.Action, c.made = Remove, s.ledger()[c.document.target]
		c.text, err = setting.syntax.remove(text, setting.path, c.made)
	case old == nil:
		c.Action = Add
		if c.text, c.made, err = setting.syntax.set(text, setting.path, wanted); c.document.info == nil {
			c.made = wholeFile
		}
	default:
		if !foreign {
			wanted = merge(old, wanted)
		}
		if render(old, "", "") != render(wanted, "", "") {
			c.Action = Update
			c.text, _, err = setting.syntax.set(text, setting.path, wanted)
		}
	}
	if err != nil {
		return c, c.document.explain(err)
	}
	return c, nil
}

func (s Setup) apply(ctx context.Context, c Change) error {
	command := map[Action][]string{Add: c.setting.add, Remove: c.setting.drop}[c.Action]
	switch {
	case command != nil && strings.Trim(c.document.text, blank) != "": // Claude Code takes an empty file for a damaged one.
		return s.run(ctx, command, c)
	case c.Action == Add && c.made > 0:
		if err := s.record(c.document.target, c.made); err != nil {
			return err
		}
	case c.Action == Remove && c.text == "" && c.made == wholeFile:
		return os.Remove(c.document.target)
	}
	return c.document.save(c.text)
}

// run has the host make the change, and checks that it did.
func (s Setup) run(ctx context.Context, argv []string, c Change) error {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = s.Env, "/", time.Second // No project's settings apply there.
	if environ.Get(s.Env, "CLAUDE_CONFIG_DIR") != "" {
		cmd.Env = append(slices.Clip(s.Env), "CLAUDE_CONFIG_DIR="+filepath.Dir(c.File))
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s failed (%w): %s", strings.Join(argv[:3], " "), err, environ.Policy{}.Masker(s.Env).Replace(strings.TrimSpace(string(output))))
	}
	left, err := s.decide(c.setting)
	switch {
	case err != nil || left.Action == Keep:
		return err
	case left.Action == Update: // An older version drops the keys that it does not know.
		return left.document.save(left.text)
	}
	return fmt.Errorf("%s did not change %s; check CLAUDE_CONFIG_DIR, and any wrapper that sets it", strings.Join(argv[:3], " "), c.File)
}

// wholeFile counts the file itself among the containers that setup made.
const wholeFile = 99

func (s Setup) ledgerPath() string { return filepath.Join(s.Home, "setup.json") }

// ledger says for each file how many containers setup made around its entries,
// so that removal can tell them from empty ones that were there before.
func (s Setup) ledger() map[string]int {
	made := map[string]int{}
	data, _ := os.ReadFile(s.ledgerPath()) // Without it, empty containers stay.
	_ = json.Unmarshal(data, &made)
	return made
}

// record notes what was made in a file. Zero forgets it.
func (s Setup) record(file string, made int) error {
	ledger := object{}
	for file, made := range s.ledger() {
		ledger[file] = made
	}
	if ledger[file] = made; made == 0 {
		delete(ledger, file)
	}
	return document{target: s.ledgerPath()}.save(render(ledger, "\n", "  ") + "\n")
}
