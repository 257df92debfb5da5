package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestAProofLapsesWithItsCircumstances(t *testing.T) {
	dir, bin := t.TempDir(), t.TempDir()
	program, env := filepath.Join(bin, "agent"), []string{"PATH=" + bin}
	write := func(name, text string) func() {
		return func() { expect.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte(text), 0o700)) }
	}
	for name, change := range map[string]func(){
		"the program":             write("agent", "newer"),
		"bubblewrap":              write(Program, ""),
		"the temporary directory": func() { env = append(env, "TMPDIR="+filepath.Join(bin, "missing")) },
	} {
		ProofOf(dir, program, env).Keep()
		expect.Equal(t, "it holds before a change of "+name, ProofOf(dir, program, env).Holds(), true)
		change()
		expect.Equal(t, "it holds after a change of "+name, ProofOf(dir, program, env).Holds(), false)
	}
	ProofOf("", program, env).Keep()
	expect.Equal(t, "it holds with nowhere to be kept", ProofOf("", program, env).Holds(), false)
}
