package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// pageSize bounds the answers in one tool result, since hosts cut longer ones in
// the middle.
const pageSize = 24_000

// maxFailures bounds the failed steps of a workflow in one result.
const maxFailures = 20

const stillRunning = "still running"

// An answer is a result as a model gets it: one page of it.
type answer struct {
	seam.Result
	Worktree *treeView `json:"worktree,omitempty"`
	paging
	Notice string      `json:"notice,omitempty"`
	Mail   []seam.Mail `json:"messages,omitempty"`
}

// paging is set beside a page that is not the whole text.
type paging struct {
	TotalBytes int    `json:"totalBytes,omitempty"`
	NextOffset int    `json:"nextOffset,omitempty"`
	More       string `json:"more,omitempty"`
}

// cutPage returns a page of an agent's text, and says how tool gives the next.
func cutPage(tool, id, whole string, offset, size int) (page string, p paging) {
	start, end := runeBoundary(whole, offset), runeBoundary(whole, offset+size)
	if end-start < len(whole) {
		p.TotalBytes = len(whole)
	}
	if end < len(whole) {
		p.NextOffset = end
		p.More = fmt.Sprintf("This is bytes %d to %d of %d. For the rest, call %s with agent_id %q and offset %d.", start, end, len(whole), tool, id, end)
	}
	return whole[start:end], p
}

func answerOf(result seam.Result) string {
	if result.Structured != nil {
		return string(result.Structured)
	}
	return result.Output
}

func newAnswer(result seam.Result, offset, size int) answer {
	whole := answerOf(result)
	a := answer{Result: result, Worktree: newTreeView(result.Worktree)}
	a.Denials = slices.Clone(a.Denials)
	for i := range a.Denials {
		a.Denials[i].Diff = "" // It is for a person, and many would outgrow the page.
	}
	if result.Verification != nil {
		a.Verification = lastWords(*result.Verification, size/8)
	}
	a.Output, a.paging = cutPage("read_result", a.ID, whole, offset, size)
	// Structured and Returned repeat Output, so they stay only if both fit.
	if offset > 0 || 2*len(whole) > size {
		a.Structured, a.Returned = nil, nil
	}
	a.Failures = slices.Clone(a.Failures[:min(len(a.Failures), maxFailures)])
	for i, step := range a.Failures {
		a.Failures[i].Diagnostic = step.Diagnostic[:runeBoundary(step.Diagnostic, size/(2*maxFailures))]
	}
	return a
}

// lastWords cuts a check's output to its end, where a failure is summed up. That of a
// check that passed is of no use to a model.
func lastWords(check seam.Verification, size int) *seam.Verification {
	if check.Passed {
		check.Output = ""
	} else if len(check.Output) > size {
		check.Output = "…" + check.Output[runeBoundary(check.Output, len(check.Output)-size):]
	}
	return &check
}

// runeBoundary returns the last place at or before i where text can be cut.
func runeBoundary(text string, i int) int {
	if i >= len(text) {
		return len(text)
	}
	for cut := i; cut >= 0 && cut > i-utf8.UTFMax; cut-- {
		if utf8.RuneStart(text[cut]) {
			return cut
		}
	}
	return i // A patch need not be UTF-8.
}

func (a answer) String() string {
	lines := []string{noted(fmt.Sprintf("[agent %s: %s; %s, %s, in %s]", a.ID, display.Outcome(a.Outcome), a.Provider, a.Permission, a.Workspace), a.Notice)}
	for _, h := range a.Handed {
		if a.Notice == "" { // Otherwise that says so.
			lines = append(lines, fmt.Sprintf("[handed %d bytes of this conversation to %s, for %s]", h.Bytes, h.Provider, cmp.Or(h.Vendor, "its vendor")))
		}
	}
	for _, attempt := range a.Attempts {
		lines = append(lines, fmt.Sprintf("[tried %s: %s]", attempt.Provider, display.Outcome(attempt.Outcome)))
	}
	if a.Worktree != nil {
		lines = append(lines, a.Worktree.String())
	}
	if check := a.Verification; check != nil && check.Passed {
		lines = append(lines, fmt.Sprintf("[verified: %.200q passed at check %d]", check.Command, check.Attempts))
	} else if check != nil {
		lines = append(lines, fmt.Sprintf("[not verified: %.200q printed %q]", check.Command, check.Output))
	}
	if a.Agents != nil {
		lines = append(lines, "[workflow; "+display.Agents(*a.Agents)+"]")
	}
	if a.Failures != nil {
		lines = append(lines, display.Failures(a.Failures))
	}
	if a.Diagnostic != "" {
		lines = append(lines, a.Diagnostic)
	}
	for _, denial := range a.Denials {
		lines = append(lines, fmt.Sprintf("[denied: %s %.200q]", denial.Tool, denial.Action))
	}
	for _, obstacle := range a.Obstacles {
		lines = append(lines, "["+obstacle.Message+"]")
	}
	switch {
	case a.Output == "" || a.StopReason == seam.Completed:
	case a.Failure == seam.FailureVerify:
		lines = append(lines, "The agent's answer, which the check does not bear out:")
	default:
		lines = append(lines, "Partial output:")
	}
	lines = append(lines, a.Output)
	if a.More != "" {
		lines = append(lines, "["+a.More+"]")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func (a answer) withMail(mail []seam.Mail) seam.ToolResult {
	a.Mail = mail
	return seam.ToolResult{Text: paragraphs(mail, a.String()), Structured: a, IsError: a.StopReason != seam.Completed}
}

func paragraphs(mail []seam.Mail, rest ...string) string {
	var all []string
	for _, m := range mail {
		all = append(all, m.String())
	}
	return strings.Join(append(all, rest...), "\n\n")
}

func runningText(ids ...string) string {
	return fmt.Sprintf("[agent %s: %s. Call the gateway's wait_agent for the answer.]", strings.Join(ids, ", "), stillRunning)
}

// sharePage cuts the notices to their share of a page, and returns the share of
// each answer. Reports stay whole, since they cannot be read again.
func sharePage(answers int, mail []seam.Mail) int {
	const least = 500
	room, sharers := pageSize, answers
	for _, m := range mail {
		if m.Kind == "report" {
			room -= len(m.Text)
		} else {
			sharers++
		}
	}
	share := max(room/max(sharers, 1), least)
	for i, m := range mail {
		if m.Kind != "report" && len(m.Text) > share {
			mail[i].Text = m.Text[:runeBoundary(m.Text, share)] + "\n[Cut short. read_result gives the agent's latest answer.]"
		}
	}
	return share
}

// singleResult presents a wait for one child.
func singleResult(receipt seam.Receipt, waited seam.Waited) seam.ToolResult {
	share := sharePage(len(waited.Results), waited.Mail)
	if len(waited.Results) > 0 {
		a := newAnswer(waited.Results[0], 0, share)
		a.Notice = receipt.Notice
		return a.withMail(waited.Mail)
	}
	return seam.ToolResult{Text: paragraphs(waited.Mail, noted(runningText(receipt.ID), receipt.Notice)), Structured: struct {
		ID     string      `json:"id"`
		Status string      `json:"status"`
		Next   string      `json:"next"`
		Notice string      `json:"notice,omitempty"`
		Mail   []seam.Mail `json:"messages,omitempty"`
	}{receipt.ID, stillRunning, "Call the gateway's wait_agent for the answer.", receipt.Notice, waited.Mail}}
}

// noted puts a start's notice, if there is one, below a line.
func noted(line, notice string) string {
	if notice == "" {
		return line
	}
	return line + "\n[" + notice + "]"
}

// waitedResult presents a wait for any number of children, which share a page.
func waitedResult(waited seam.Waited) seam.ToolResult {
	share := sharePage(len(waited.Results), waited.Mail)
	structured := struct {
		Status  string      `json:"status"`
		Results []answer    `json:"results"`
		Running []string    `json:"running"`
		Mail    []seam.Mail `json:"messages,omitempty"`
	}{"settled", []answer{}, append([]string{}, waited.Running...), waited.Mail}
	var result seam.ToolResult
	var texts []string
	for _, settled := range waited.Results {
		a := newAnswer(settled, 0, share)
		structured.Results, texts = append(structured.Results, a), append(texts, a.String())
		result.IsError = result.IsError || a.StopReason != seam.Completed
	}
	if waited.Running != nil {
		structured.Status, texts = stillRunning, append(texts, runningText(waited.Running...))
	} else if texts == nil {
		texts = []string{"None of your agents is running or has an unread answer."}
	}
	result.Text, result.Structured = paragraphs(waited.Mail, texts...), structured
	return result
}

// receiptResult presents a receipt; format takes its id.
func receiptResult(receipt seam.Receipt, format string) seam.ToolResult {
	text := fmt.Sprintf(format, receipt.ID)
	return seam.ToolResult{Text: noted(text, receipt.Notice), Structured: struct {
		seam.Receipt
		Next string `json:"next"`
	}{receipt, text}}
}

func errorResult(err error) seam.ToolResult {
	refusal := fault.Of(err)
	if _, misconfigured := errors.AsType[*config.Error](err); misconfigured {
		refusal.Message += ". Ask the user to correct the file"
	}
	return seam.ToolResult{Text: refusal.Error(), Structured: map[string]any{"error": refusal}, IsError: true}
}
