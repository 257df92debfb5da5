package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExampleOfItself(t *testing.T) {
	invocation := regexp.MustCompile(`dsh-gateway ([^|>)#\n]*)`)
	word := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	walk((&app{}).root(), func(command *cobra.Command) {
		if command.Hidden {
			return
		}
		if command.Short == "" || command.Long == "" || !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s needs a summary, a description, and an example that runs it", command.CommandPath())
		}
		for _, example := range invocation.FindAllStringSubmatch(command.Example, -1) {
			found, args, err := (&app{}).root().Find(word.FindAllString(example[1], -1))
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("the example %q is refused: %v", example[0], err)
			}
		}
	})
}

func TestCompletionOffersIDs(t *testing.T) {
	w := newWorld(t, cues{"Task": say("Done.")})
	w.run("run", "-p", "spawn", "--label", "two\nlines\x1b[2J", "Task")
	w.run("run", "-p", "spawn", "Task")
	children := w.children()
	older, newer := children[0].ID+"\tspawn, settled: two lines\\x1b[2J\n", children[1].ID+"\tspawn, settled: Task\n"
	offers := func(want string, words ...string) {
		t.Helper()
		// The last line is a directive to the shell.
		equal(w, strings.Join(words, " "), w.run(append([]string{"__complete"}, words...)...), want+":36\n")
	}
	offers(newer+older, "show", "")
	offers(older, "run", "Go on.", "--fork", children[0].ID[:10])
	offers(newer, "wait", children[0].ID, "")
	offers("", "send", children[0].ID, "")
}
