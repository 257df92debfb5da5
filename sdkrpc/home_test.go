package sdkrpc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestCredentialsAreReadFromAnySettings(t *testing.T) {
	multiplying := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		multiplying = fmt.Appendf(multiplying, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for settings, want := range map[string]string{
		"": "",
		"\ufeff# apiKeyEnv: OLD\r\nllm-deepseek:\r\n  apiKeyEnv: 'MINE'\r\n":                            " MINE",
		"llm-pi-ai: {providers: {a: {apiKeyEnv: &k ONE}, b: {apiKeyEnv: *k}, c: {apiKeyEnv: TWO}}}":     " ONE TWO",
		"keys: {main: &k MINE}\nllm-deepseek: {apiKeyEnv: *k}\nweb-search: {apiKeyEnv: OTHER}":          " MINE",
		"llm-deepseek: &self {apiKeyEnv: MINE, again: *self, <<: *self}":                                " MINE",
		"a: &a {maxTokens: 1}\nllm-deepseek: {<<: *a, maxTokens: 2, apiKeyEnv: MINE}":                   " MINE",
		"a: &a {x: 1}\nb: &b {apiKeyEnv: MINE}\nllm-deepseek: {<<: [*a, *b]}":                           " MINE",
		"a: &k ONE\nllm-deepseek: {apiKeyEnv: *k}\nb: &k TWO":                                           " ONE",
		"1: x\nx: *nowhere\nllm-deepseek: !!map {2: y, 'apiKeyEnv': !!str MINE}":                        " MINE",
		"llm-pi-ai: {providers: {a: {apiKeyEnv: {x: y}}, b: , 302: {apiKeyEnv: MINE}}}":                 " MINE",
		"llm-deepseek:\n  apiKeyEnv: >-\n    MINE\n":                                                    " MINE",
		"? llm-deepseek\n: &k apiKeyEnv: ONE\nllm-pi-ai:\n  !!str providers:\n    a:\n      *k : TWO\n": " ONE TWO",
		"llm-deepseek: {apiKeyEnv: &self *self}":                                                        "",
		string(multiplying) + "llm-deepseek: {apiKeyEnv: *a40}":                                         " x",
		strings.Repeat("[", 500_000):                                                                    "",
	} {
		home := t.TempDir()
		expect.NoError(t, os.WriteFile(filepath.Join(home, "settings.yaml"), []byte(settings), 0o600))
		expect.Equal(t, fmt.Sprintf("the variables of %.60q", settings), strings.Join(credentials([]string{homeVariable + "=" + home}), " "), keyVariable+want)
	}
}
