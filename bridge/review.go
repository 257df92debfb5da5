package bridge

import (
	"context"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type reviewArguments struct {
	Cwd       string   `json:"cwd,omitempty"`
	Providers []string `json:"providers,omitempty" jsonschema_description:"Default: the other product."`
	Base      string   `json:"base,omitempty" jsonschema_description:"Also the commits since this ref."`
	AgentID   string   `json:"agent_id,omitempty" jsonschema_description:"That agent's worktree instead."`
	Focus     string   `json:"focus,omitempty"`
}

// reviewers returns the rows whose providers can review. A row with a role of its own is not one, unless it is served alone.
func reviewers(rows []row, o offer) (able []row) {
	for _, r := range rows {
		declared := r.provider.Capabilities
		if (r.builtIn || o.single()) && declared.OutputSchema && !declared.InheritsParentContext && slices.Contains(declared.Permissions, seam.ReadOnly) {
			able = append(able, r)
		}
	}
	return able
}

func providersOf(rows []row) (names []string) {
	for _, r := range rows {
		names = append(names, r.provider.Name)
	}
	return names
}

func (b *toolbox) reviewTool(able []row) seam.Tool {
	tool := seam.Tool{Name: "review", Description: "Have other agents review the uncommitted work, and return findings by file, line and severity. Use it for every code review."}
	adjust := func(schema *jsonschema.Schema) {
		schema.Properties.Value("providers").Items.Enum = enum(providersOf(able))
	}
	return define(b, tool, adjust, func(ctx context.Context, c call, arguments reviewArguments) (seam.ToolResult, error) {
		rows, err := c.chooseReviewers(arguments.Providers)
		if err != nil {
			return seam.ToolResult{}, err
		}
		change, err := c.changeToReview(ctx, arguments)
		if err != nil || len(change.Files) == 0 {
			return reportResult(change.Report(), nil), err
		}
		requests := make([]seam.Request, len(rows))
		for i, r := range rows {
			// Uncommitted work is the user's own.
			if requests[i] = asReviewer(r.request, arguments.Focus); arguments.Base+arguments.AgentID != "" {
				if err := change.Distrust(&requests[i]); err != nil {
					return seam.ToolResult{}, err
				}
			}
			requests[i] = review.Suit(ctx, c.gateway.Service, change.Request(r.provider.Name, requests[i]))
		}
		c.report("starting " + strings.Join(providersOf(rows), ", "))
		receipts, err := c.within(nil, rows...).StartAll(ctx, requests)
		if err != nil {
			return seam.ToolResult{}, err
		}
		return c.awaitReview(ctx, change, receipts)
	})
}

// chooseReviewers defaults to the main provider that the host is not.
func (c call) chooseReviewers(providers []string) (chosen []row, _ error) {
	rows, err := c.gateway.rows(c.offered())
	if err != nil {
		return nil, err
	}
	able := reviewers(rows, c.offer)
	names := providersOf(able)
	if len(providers) == 0 {
		providers = []string{config.KindCodex}
		if strings.HasPrefix(c.conversation, config.KindCodex+":") {
			providers[0] = config.KindClaudeCode
		}
		if !slices.Contains(names, providers[0]) && names != nil {
			providers = names[:1]
		}
	}
	for _, provider := range slices.Compact(slices.Sorted(slices.Values(providers))) {
		i := slices.Index(names, provider)
		if i < 0 {
			return nil, invalid("%q cannot review here; use one of %v", provider, names)
		}
		chosen = append(chosen, able[i])
	}
	return chosen, nil
}

func (c call) changeToReview(ctx context.Context, arguments reviewArguments) (review.Change, error) {
	dir := paths.From(c.Workspace(), arguments.Cwd)
	switch {
	case arguments.AgentID == "":
		return review.Collect(ctx, dir, review.Scope{Since: arguments.Base}, c.gateway.env)
	case arguments.Base != "":
		return review.Change{}, invalid("agent_id reviews all of that agent's change; leave base out")
	}
	return review.OfChild(ctx, c.Caller, arguments.AgentID, c.gateway.env)
}

// asReviewer keeps a row's choice of model and its limits, and drops what is for doing work.
func asReviewer(request seam.Request, focus string) seam.Request {
	request.Prompt, request.Mode, request.Fork, request.Worktree = focus, seam.OneShot, "", false
	request.Setup, request.Verify, request.VerifyAttempts = "", "", 0
	return withPermission(request, seam.ReadOnly)
}

// awaitReview leaves reviewers that outlast the call to wait_agent, like any other child.
func (c call) awaitReview(ctx context.Context, change review.Change, receipts []seam.Receipt) (seam.ToolResult, error) {
	var ids []string
	for _, receipt := range receipts {
		c.remember(receipt.ID)
		ids = append(ids, receipt.ID)
	}
	waited, err := c.waitForOwn(ctx, ids...)
	if err != nil {
		return seam.ToolResult{}, err
	}
	if waited.Running != nil {
		c.keepReview(change, ids)
		return waitedResult(c.withVerdicts(ctx, waited)), nil
	}
	var judged []review.Reviewer
	for _, result := range waited.Results {
		judged = append(judged, change.Judge(ctx, result))
	}
	return reportResult(change.Report(judged...), receipts), nil
}

func (b *toolbox) keepReview(change review.Change, ids []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reviews == nil {
		b.reviews = map[string]review.Change{}
	}
	for _, id := range ids {
		b.reviews[id] = change
	}
}

// withVerdicts also turns a reviewer's notice into its result, as the notice has no verdict.
func (c call) withVerdicts(ctx context.Context, waited seam.Waited) seam.Waited {
	waited.Mail = slices.DeleteFunc(waited.Mail, func(m seam.Mail) bool {
		if _, isReviewer := c.reviewOf(m.Child); !isReviewer {
			return false
		}
		reviewer, err := c.Get(m.Child)
		if err == nil && reviewer.Result != nil {
			waited.Results = append(waited.Results, *reviewer.Result)
		}
		return err == nil
	})
	for i, result := range waited.Results {
		waited.Results[i] = c.withVerdict(ctx, result)
	}
	return waited
}

func (b *toolbox) reviewOf(id string) (change review.Change, isReviewer bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change, isReviewer = b.reviews[id]
	return change, isReviewer
}

// withVerdict puts a reviewer's report in place of its answer. Any other result stays as it is.
func (b *toolbox) withVerdict(ctx context.Context, result seam.Result) seam.Result {
	change, isReviewer := b.reviewOf(result.ID)
	if !isReviewer {
		return result
	}
	report := change.Report(change.Judge(ctx, result))
	if report.Status == review.Incomplete && result.StopReason == seam.Completed {
		result.Outcome = seam.Outcome{StopReason: seam.Errored, Diagnostic: "The review is incomplete."}
	}
	result.Structured, result.Output = nil, report.String()
	return result
}

// reportResult keeps the end of a long report, which has the verdict, and its start, which has the worst findings.
func reportResult(report review.Report, receipts []seam.Receipt) seam.ToolResult {
	ids, text := []string{}, report.String()
	if len(text) > pageSize {
		const ending = pageSize / 4
		text = text[:runeBoundary(text, pageSize-ending)] + "\n[Cut short. read_result gives all the findings of each reviewer.]\n" + text[runeBoundary(text, len(text)-ending):]
	}
	for _, receipt := range receipts {
		ids, text = append(ids, receipt.ID), noted(text, receipt.Notice)
	}
	if report.Status == review.NothingToReview && report.Child == "" {
		text += "\nTo review commits, give as base a ref from before them."
	}
	return seam.ToolResult{Text: text, IsError: report.Status == review.Incomplete, Structured: struct {
		Status    review.Status `json:"status"`
		Report    string        `json:"report"`
		Reviewers []string      `json:"reviewers"`
	}{report.Status, text, ids}}
}
