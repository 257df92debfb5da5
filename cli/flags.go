package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagKinds says what a flag takes, by its type.
var flagKinds = map[string]string{
	"bool":        "true or false, or no value",
	"duration":    "a number with a unit of s, m or h, such as 90s or 1h30m",
	"int":         "a whole number",
	"int64":       "a whole number",
	"uint16":      "a whole number up to 65535",
	"stringSlice": "a list with commas between, and any quotes in pairs",
}

// otherNames are what Codex and Claude Code call our flags.
var otherNames = map[string]string{
	"sandbox": "permission", "permission-mode": "permission", "full-auto": "permission", "cd": "cwd",
	"output-schema": "schema", "json-schema": "schema", "append-system-prompt": "persona",
}

// explainFlag replaces a parser's words about a flag with the remedy.
func explainFlag(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return explainUnknown(command, unknown)
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("--%s needs a value after it", bare.GetFlag().Name)
	}
	bad, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	flag, reason := bad.GetFlag(), bad.Unwrap().Error()
	if takes, known := flagKinds[flag.Value.Type()]; known {
		reason = "it takes " + takes
	}
	if errors.Is(err, strconv.ErrRange) {
		reason += ", and this is out of range"
	}
	return fmt.Errorf("--%s cannot be %q: %s", flag.Name, bad.GetValue(), reason)
}

func explainUnknown(command *cobra.Command, unknown *pflag.NotExistError) error {
	dashes, name := "--", unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		dashes = "-"
		name, _, _ = strings.Cut(letters, "=")
	}
	if strings.ContainsFunc(name, unicode.IsSpace) {
		return errors.New("a text that begins with - is taken for a flag; put it last, after --")
	}
	nearest, least := "", min(3, len(name)/2+1) // More edits than that make another word.
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		distance := levenshtein.ComputeDistance(name, flag.Name)
		if otherNames[name] == flag.Name {
			distance = 0
		}
		if distance < least && !flag.Hidden {
			nearest, least = flag.Name, distance
		}
	})
	if nearest == "" {
		return fmt.Errorf("unknown flag: %s%s", dashes, name)
	}
	return fmt.Errorf("unknown flag: %s%s; the nearest is --%s", dashes, name, nearest)
}

// oneProvider is the value of a -p that takes one name. Some commands take
// several, so a second is a mistake and not an override.
type oneProvider string

func (p *oneProvider) Set(name string) error {
	if *p != "" && string(*p) != name {
		return fmt.Errorf("it is already %q, and only compare and review take several", *p)
	}
	*p = oneProvider(name)
	return nil
}

func (p *oneProvider) String() string { return string(*p) }
func (*oneProvider) Type() string     { return "string" }
