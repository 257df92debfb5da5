package sdkrpc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/expect"
)

func TestCredentialsAreReadFromAnySettings(t *testing.T) {
	multiplying := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		multiplying = fmt.Appendf(multiplying, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for settings, want := range map[string]string{
		"": "",
		"\ufeff# apiKeyEnv: OLD\r\nllm-deepseek:\r\n  apiKeyEnv: 'MINE'\r\n":                        " MINE",
		"llm-pi-ai: {providers: {a: {apiKeyEnv: &k ONE}, b: {apiKeyEnv: *k}, c: {apiKeyEnv: TWO}}}": " ONE TWO",
		"keys: {main: &k MINE}\nllm-deepseek: {apiKeyEnv: *k}\nweb-search: {apiKeyEnv: OTHER}":      " MINE",
		"llm-deepseek: &self {apiKeyEnv: MINE, again: *self}":                                       "",
		string(multiplying) + "llm-deepseek: {apiKeyEnv: *a40}":                                     "",
		strings.Repeat("[", 500_000):                                                                "",
	} {
		home := t.TempDir()
		expect.NoError(t, os.WriteFile(filepath.Join(home, "settings.yaml"), []byte(settings), 0o600))
		expect.Equal(t, fmt.Sprintf("the variables of %.60q", settings), strings.Join(credentials([]string{homeVariable + "=" + home}), " "), keyVariable+want)
	}
}
