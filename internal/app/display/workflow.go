package display

import (
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// stepName names a step, and who does it.
func stepName(step seam.Step) string {
	if who := strings.TrimSpace(step.Provider + " " + step.Child); who != "" {
		return Line(step.Label + " (" + who + ")")
	}
	return Line(step.Label)
}

// describeStep leaves out the states that say nothing new.
func describeStep(step seam.Step) (heading, body string) {
	isCommand := step.Kind == "exec"
	if step.State == "queued" && step.Diagnostic == "" || step.State == "running" && step.Child == "" && !isCommand {
		return "", ""
	}
	return Line(step.State) + ": " + stepName(step), step.Diagnostic
}

// Agents says what became of a run's agents.
func Agents(counts seam.AgentCounts) string {
	return fmt.Sprintf("agents: %d started, %d reused, %d failed", counts.Started, counts.Reused, counts.Failed)
}

// Failures lists the steps of a run that have failed, with each cause once.
func Failures(failures []seam.Step) string {
	var causes []string
	names := map[string][]string{}
	for _, step := range failures {
		if names[step.Diagnostic] == nil {
			causes = append(causes, step.Diagnostic)
		}
		names[step.Diagnostic] = append(names[step.Diagnostic], "failed: "+stepName(step))
	}
	for i, cause := range causes {
		causes[i] = strings.Join(names[cause], "\n") + "\n    " + indent(cause)
	}
	return strings.Join(causes, "\n")
}

// Question shows what a script asks the person, and how to answer.
func Question(event seam.Event) string {
	return fmt.Sprintf("? %s\n  To answer: dsh-gateway approve %s, or deny %[2]s", indent(event.Approval.Action), Line(event.ID))
}
