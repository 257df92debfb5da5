package display

import (
	"fmt"
	"slices"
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

// ResumeCommand returns the one that goes on with a run, with the options that its ending may call for.
func ResumeCommand(run seam.Result, request seam.Request) string {
	words := []string{"dsh-gateway workflow resume", run.ID}
	failedBy := func(kind string) bool {
		return slices.ContainsFunc(run.Failures, func(step seam.Step) bool { return step.Kind == kind || strings.HasPrefix(step.Diagnostic, kind+":") })
	}
	cut := run.StopReason == seam.Aborted || run.Failure == seam.FailureCrash || failedBy("timeout") || failedBy("crash") || failedBy("aborted")
	for _, option := range []struct {
		text   string
		needed bool
	}{
		{"--script FILE", run.Failure == seam.FailureScript || failedBy("mistake")},
		{"--budget-tokens N", run.StopReason == seam.Aborted && request.BudgetTokens > 0},
		{"--timeout D", failedBy("timeout")},
		{"--approval-timeout D", run.Failure == seam.FailureTimeout},
		{"--wait-for-quota D | --fallback PROVIDER", run.Failure == seam.FailureRateLimit},
		{"--rerun-cut", cut && run.Permission != seam.ReadOnly},
	} {
		if option.needed {
			words = append(words, "["+option.text+"]")
		}
	}
	return strings.Join(words, " ")
}
