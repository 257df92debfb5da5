package cli

import (
	"errors"
	"fmt"
	"strconv"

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

// explainFlag replaces a parser's words about a bad value with the remedy.
func explainFlag(_ *cobra.Command, err error) error {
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
