package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// limitKeys are the keys that SetLimit edits.
var limitKeys = []string{"maxDepth", "maxActiveSubagents"}

// A Limit is a number at the top of the configuration.
type Limit struct {
	Key         string `json:"key"`
	Description string `json:"description"`
	Default     int    `json:"default"`
	// Written is what config.yaml says, if anything.
	Written *int `json:"written"`
	// Value is the one in force.
	Value int `json:"value"`
	// Bundle is the place in a profile's bundle that overrides config.yaml, if any.
	Bundle string `json:"bundle,omitempty"`
}

// Limits describes the limits that SetLimit edits.
func Limits(home, profile string, env []string) ([]Limit, error) {
	effective, err := Load(home, profile, env)
	if err != nil {
		return nil, err
	}
	text, err := textfile.ReadFile(filepath.Join(home, FileName), maxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	own, err := layer(filepath.Join(home, FileName), string(text))
	if err != nil {
		return nil, err
	}
	defaults := seam.DefaultSettings()
	builtIn := &Config{MaxDepth: defaults.MaxDepth, MaxActiveSubagents: defaults.MaxActiveSubagents}
	var limits []Limit
	for _, key := range limitKeys {
		limit := Limit{Key: key, Description: limitField(key).Tag.Get("jsonschema_description"), Default: *builtIn.limit(key), Value: *effective.limit(key)}
		if *own.limit(key) != unset {
			limit.Written = own.limit(key)
		}
		if effective.places[key] != own.places[key] {
			limit.Bundle = effective.places[key]
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

// SetLimit writes a limit to the config.yaml in home, or removes it if value is
// nil. It changes one line, and only if the file then differs in nothing else.
func SetLimit(home, key string, value *int) error {
	path := filepath.Join(home, FileName)
	if !slices.Contains(limitKeys, key) {
		return &Error{Place: path, Message: fmt.Sprintf("%q cannot be set this way%s", key, suggest(key, limitKeys))}
	}
	if value != nil {
		if _, err := layer(path, fmt.Sprintf("%s: %d", key, *value)); err != nil {
			fault, _ := errors.AsType[*Error](err)
			return &Error{Place: FileName, Message: fault.Message}
		}
	}
	return rewrite(path, func(text string) (string, error) {
		want, err := layer(path, text)
		if err != nil {
			return "", err
		}
		edited := withLimit(text, key, value)
		if *want.limit(key) = unset; value != nil {
			*want.limit(key) = *value
		}
		got, err := layer(path, edited)
		if err == nil {
			got.places, want.places = nil, nil
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			return "", &Error{Place: path, Message: fmt.Sprintf(
				"%s cannot be changed without disturbing the rest, as with braces or anchors; edit the file yourself", key)}
		}
		return edited, nil
	})
}

// unset stands for a limit that a layer does not give. No file can say it.
const unset = -1

// layer reads one file's text with nothing beneath it.
func layer(file, text string) (*Config, error) {
	c := &Config{MaxDepth: unset, MaxActiveSubagents: unset, places: map[string]string{}}
	return c, c.overlay(file, []byte(text))
}

func limitField(key string) reflect.StructField { return fieldsByKey(reflect.TypeFor[Config]())[key] }

func (c *Config) limit(key string) *int {
	return reflect.ValueOf(c).Elem().FieldByIndex(limitField(key).Index).Addr().Interface().(*int)
}

// withLimit makes the edit as a person would. The caller checks what came of it.
func withLimit(text, key string, value *int) string {
	lines := slices.Collect(strings.Lines(text))
	c, err := layer("", text)
	if err != nil {
		return text
	}
	at, _, given := c.position(key)
	if !given {
		if value == nil {
			return text
		}
		return withLine(text, c.indentation()+key+": "+strconv.Itoa(*value))
	}
	// The groups are what precedes the key, the key, the gap, and what follows the value.
	entry := regexp.MustCompile(`(?s)^(.*?)(["']?` + key + `["']?[ \t]*:)(?:([ \t]*)[^\s#,}]+)?(.*)$`).FindStringSubmatch(lines[at-1])
	if entry == nil {
		return text
	}
	before, name, gap, rest := entry[1], entry[2], entry[3], entry[4]
	if value != nil {
		lines[at-1] = before + name + cmp.Or(gap, " ") + strconv.Itoa(*value) + rest
		return strings.Join(lines, "")
	}
	if lines[at-1] = before + strings.TrimLeft(rest, ", \t"); strings.TrimSpace(lines[at-1]) == "" {
		lines[at-1] = ""
	}
	return withLimit(strings.Join(lines, ""), key, nil) // An earlier document may give it too.
}

// position returns where a key stands in a layer that was read with no file name.
func (c *Config) position(key string) (line, column int, given bool) {
	_, err := fmt.Sscanf(c.places[key], ":%d:%d", &line, &column)
	return line, column, err == nil
}

// indentation is that of the last key at the top.
func (c *Config) indentation() (spaces string) {
	last := 0
	for key := range fieldsByKey(reflect.TypeFor[Config]()) {
		if line, column, given := c.position(key); given && line > last {
			last, spaces = line, strings.Repeat(" ", column-1)
		}
	}
	return spaces
}

func withLine(text, line string) string {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	return text + line + newline
}
