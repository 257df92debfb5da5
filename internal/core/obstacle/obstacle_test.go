package obstacle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var writer = Limits{Permission: driver.WorkspaceWrite, Withheld: []string{"API_TOKEN"}}

func find(l Limits, output string, failed bool) string {
	var found []string
	for _, o := range l.Find(strings.ReplaceAll(output, "DENIED", sandbox.Denial), failed) {
		found = append(found, o.Kind+":"+o.Subject+":"+o.Option)
	}
	return strings.Join(found, " ")
}

func TestWhatAFailedCommandShows(t *testing.T) {
	for output, want := range map[string]string{
		"touch: cannot touch '/a b/c': DENIED":                      "write:/a b/c:addDirs",
		"mkdir: cannot create directory ‘/a’: DENIED\r\n":           "write:/a:addDirs",
		"/bin/bash: line 1: /a b/c: DENIED":                         "write:/a b/c:addDirs",
		"/bin/bash: line 1: ../c: DENIED":                           "write:../c:addDirs",
		"/bin/bash: line 1: .git/HEAD: DENIED":                      "write:.git/HEAD:",
		"go: open /home/me/go/pkg/mod/x.lock: DENIED":               "write:/home/me/go/pkg/mod/x.lock:addDirs",
		"OSError: [Errno 30] DENIED: '/a'":                          "write:/a:addDirs",
		"npm error EROFS: DENIED, mkdir '/a'":                       "write:/a:addDirs",
		"java.io.FileNotFoundException: /a/b (DENIED)":              "write:/a/b:addDirs",
		"  DENIED (os error 30)":                                    "write::addDirs",
		"fatal: Unable to create '/p/.git/index.lock': DENIED":      "write:/p/.git/index.lock:",
		"curl: (6) Could not resolve host: example.invalid":         "network::network",
		"listen tcp6 [::1]:0: socket: operation not permitted":      "network::network",
		"getaddrinfo EAI_AGAIN a.invalid\nconnect ENETUNREACH":      "network::network",
		"go: writing stat cache: open /a.tmp: DENIED":               "",
		"KeyError: 'API_TOKEN'":                                     "variable:API_TOKEN:passEnv",
		"OTHER_API_TOKEN and API_TOKENS are not set":                "",
		"--- FAIL: TestSum\nopen /a: no such file or directory\n\n": "",
		"\xff\x00": "",
	} {
		expect.Equal(t, output, find(writer, output, true), want)
	}
}

func TestACommandThatSucceededMayOnlyHaveQuotedAnError(t *testing.T) {
	expect.Equal(t, "behind a pipe", find(writer, "open /a: DENIED\n", false), "write:/a:addDirs")
	expect.Equal(t, "in source code", find(writer, "return \"DENIED\"\nos.Getenv(\"API_TOKEN\")\n// On connection refused, try again.\n", false), "")
}

func TestOnlyALimitThatHoldsIsBlamed(t *testing.T) {
	const output = "open /a: DENIED\nnetwork is unreachable\n"
	for want, limits := range map[string]Limits{
		"write:/a:permission network::network": {Permission: driver.ReadOnly, Network: true},
		"write:/a:addDirs":                     {Permission: driver.WorkspaceWrite, Network: true},
		"":                                     {Permission: driver.FullAccess},
	} {
		expect.Equal(t, string(limits.Permission), find(limits, output, true), want)
	}
}

func TestManyPathsDoNotHideAnotherKind(t *testing.T) {
	var output strings.Builder
	for i := range 100 {
		fmt.Fprintf(&output, "open /%d: DENIED\n", i)
	}
	expect.Equal(t, "found", find(writer, output.String()+"network is unreachable", true), "write:/0:addDirs write:/1:addDirs write:/2:addDirs network::network")
}

func TestNoRemedyIsOfferedThatCannotWork(t *testing.T) {
	l := writer
	l.Workspace, l.Top = "/shop/api", "/shop"
	l.Rule = func(path string, write bool) string {
		return map[bool]string{true: "a rule"}[path == "/shop/api/.env" || write && path == "/shop/api/go.sum"]
	}
	for output, want := range map[string]string{
		"bash: line 1: ../README.md: DENIED":          "write:../README.md:cwd",
		"touch: cannot touch '/shop/a': DENIED":       "write:/shop/a:cwd",
		"touch: cannot touch '/other/a': DENIED":      "write:/other/a:addDirs",
		"bash: line 1: .claude/settings.json: DENIED": "write:.claude/settings.json:",
		"bash: line 1: go.sum: DENIED":                "rule:go.sum:",
		"cat: .env: Permission denied":                "rule:.env:",
		"EACCES: permission denied, open './.env'":    "rule:./.env:",
		"cat: go.sum: Permission denied":              "",
	} {
		expect.Equal(t, output, find(l, output, true), want)
	}
}
