package claudecode

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	keyHelper = "apiKeyHelper"
	// helperRemedy is for a helper that works in the user's terminal, and not here.
	helperRemedy = "Try the " + keyHelper + " in a terminal. If it works there, it needs a variable that " +
		"the gateway withholds as a credential; list that under the provider's passEnv, which also shows it to commands."
	helperFailure   = "the " + keyHelper + " in Claude Code's settings gave no key. " + helperRemedy
	maxHelperScript = 64 << 10
)

// loginHelpers are the settings that hold a command which Claude Code runs to log in.
var loginHelpers = []string{
	keyHelper, "customHeadersHelper", "proxyAuthHelper", "otelHeadersHelper",
	"awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh",
}

var (
	identifier = regexp.MustCompile(`\w+`)
	comment    = regexp.MustCompile(`(?m)^\s*#.*`)
	shellWord  = regexp.MustCompile(`"[^"]*"|'[^']*'|[^\s"';|&()<>]+`)
)

// helperCredentials returns the credentials in env that a login helper names, in its
// command or in a script that the command names. They are a part of the login.
func (u userSettings) helperCredentials(env []string) (names []string) {
	var text strings.Builder
	for _, setting := range loginHelpers {
		command, _ := u[setting].(string)
		text.WriteString(command + "\n")
		for _, word := range shellWord.FindAllString(command, -1) {
			path := os.Expand(strings.Trim(word, `"'`), func(name string) string { return environ.Get(env, name) })
			text.WriteString(helperScript(environ.ExpandTilde(env, path)) + "\n")
		}
	}
	named := identifier.FindAllString(text.String(), -1)
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(named, name) && environ.IsWithheld(name, value) {
			names = append(names, name)
		}
	}
	return names
}

// helperScript returns the code at path, if that is a script. A relative path would
// let a repository choose which credentials pass.
func helperScript(path string) string {
	if info, err := os.Stat(path); err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular() || info.Size() > maxHelperScript {
		return ""
	}
	if text, _ := os.ReadFile(path); bytes.HasPrefix(text, []byte("#!")) {
		return comment.ReplaceAllString(string(text), "")
	}
	return ""
}

// keyHelperFails runs the helper, which `claude auth status` does not.
func (u userSettings) keyHelperFails(spec driver.Spec) bool {
	command, _ := u[keyHelper].(string)
	if command == "" {
		return false
	}
	process, err := spec.Launch([]string{"/bin/sh", "-c", "exec </dev/null\n" + command}, u.over(nil)...)
	if err != nil {
		return true
	}
	defer func() { _ = process.Close() }() // Reading reports how it ended.
	key, err := io.ReadAll(io.LimitReader(process, 1<<20))
	return err != nil || len(bytes.TrimSpace(key)) == 0
}

// advise corrects the report of a failed login, as a helper outranks a saved one.
func (u userSettings) advise(outcome driver.Outcome) driver.Outcome {
	if strings.Contains(outcome.Diagnostic, "Your "+keyHelper+" script is failing") {
		// Claude Code gives this no class of its own, and advises a command of its interactive client.
		return driver.Failed(driver.FailureAuth, "%s", helperFailure)
	}
	if command, _ := u[keyHelper].(string); command != "" {
		outcome.Diagnostic = strings.Replace(outcome.Diagnostic, loginRemedy, helperRemedy, 1)
	}
	return outcome
}
