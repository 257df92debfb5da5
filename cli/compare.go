package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) compare() *cobra.Command {
	var flags requestFlags
	var providers []string
	command := &cobra.Command{
		Use:   "compare -p PROVIDER -p PROVIDER [PROMPT]",
		Short: "Give several providers the same task, and compare what they do",
		Long: `Give one task to a child of each provider at once, and print their answers and a table. Each child
that may write works in a worktree of its own. The exit status is 0 only if all of them completed.
Afterwards, send gives the best one more to do, apply brings in its change, and rm deletes the rest.`,
		Example: `  dsh-gateway compare -p codex -p claude-code "Why is TestRetry flaky?"
  dsh-gateway compare -p codex -p claude-code --permission workspace-write --verify "go test ./..." "Fix TestRetry"`,
	}
	command.Flags().StringSliceVarP(&providers, "provider", "p", nil, "compare the provider of this `name`; give two or more")
	flags.addOptionsTo(command)
	flags.takePrompt(func() error {
		if len(providers) < 2 {
			return errors.New("name two providers or more, as in -p codex -p claude-code")
		}
		return nil
	})
	command.RunE = a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
		request, err := flags.withPrompt(ctx, gateway, seam.OneShot, args)
		if err != nil {
			return err
		}
		requests, err := a.contenders(ctx, gateway, &flags, request, providers)
		if err != nil {
			return err
		}
		me, err := starter(gateway, request)
		if err != nil {
			return err
		}
		receipts, err := a.startContenders(ctx, me, requests)
		if warnOfUnreadInput(args, flags.stdin); err != nil {
			return err
		}
		ids := make([]string, len(receipts))
		for i, receipt := range receipts {
			ids[i] = receipt.ID
			a.notef("%s: started %s", receipt.ID, providers[i])
			noteStart(receipt)
		}
		results, err := a.gather(ctx, me, ids)
		if err != nil {
			return err
		}
		status := a.report(results, func() error { return display.Comparison(stdout, results) })
		for _, result := range results {
			status = cmp.Or(status, exitFor(result))
		}
		a.notef("%s", waysOn(requests))
		return status
	})
	return command
}

// contenders returns the request once for each provider: in a worktree if it may write, and
// continuable if it can be. One with a schema cannot: that holds for the first turn, and a
// notice from a child of its own would bring a second.
func (a *app) contenders(ctx context.Context, gateway *bridge.Gateway, f *requestFlags, request seam.Request, providers []string) (requests []seam.Request, _ error) {
	for _, provider := range providers {
		description, err := gateway.Describe(ctx, provider)
		if err != nil {
			return nil, err
		}
		each := request
		each.Provider = provider
		each.Fallback = slices.DeleteFunc(slices.Clone(request.Fallback), func(name string) bool { return name == provider })
		if request.Schema == nil && allContinue(ctx, gateway, append([]string{provider}, each.Fallback...)) {
			each.Mode = seam.Continuable
		}
		each.Worktree = request.Worktree || cmp.Or(request.Permission, seam.ReadOnly) != seam.ReadOnly || len(description.Capabilities.Permissions) == 0
		if each.Worktree && f.gaveZero("worktree") {
			return nil, usage("--worktree=false cannot hold, as %s may write and each writer needs its own copy; leave it out, or compare read-only children", provider)
		}
		if err := a.checkSwitchedOff(gateway, f, each); err != nil {
			return nil, err
		}
		requests = append(requests, each)
	}
	return requests, nil
}

// allContinue leaves a provider that cannot be described for the start to refuse.
func allContinue(ctx context.Context, gateway *bridge.Gateway, providers []string) bool {
	return !slices.ContainsFunc(providers, func(provider string) bool {
		description, err := gateway.Describe(ctx, provider)
		return err != nil || !description.Capabilities.Continuable
	})
}

func isContinuable(request seam.Request) bool { return request.Mode == seam.Continuable }

// startContenders makes the requests one-shot if too few slots are free, as those take none.
func (a *app) startContenders(ctx context.Context, me *seam.Caller, requests []seam.Request) ([]seam.Receipt, error) {
	receipts, err := startTogether(ctx, me, requests)
	if seam.CodeOf(err) != seam.CodeActivationLimit || !slices.ContainsFunc(requests, isContinuable) {
		return receipts, err
	}
	for i := range requests {
		requests[i].Mode = seam.OneShot
	}
	if receipts, err = startTogether(ctx, me, requests); err == nil {
		a.notef("maxActiveSubagents leaves too few slots, so these children are one-shot and take no more messages")
	}
	return receipts, err
}

// startTogether gives the children keys of the form compare/GROUP/N, by which the page shows them side by side.
func startTogether(ctx context.Context, me *seam.Caller, requests []seam.Request) ([]seam.Receipt, error) {
	group := rand.Uint64()
	for i := range requests {
		requests[i].Key = fmt.Sprintf("compare/%x/%d", group, i+1)
	}
	return me.StartAll(ctx, requests)
}

// waysOn says what can be done with the children afterwards.
func waysOn(requests []seam.Request) string {
	ways := "To go on, with the ids in the table:\n"
	if slices.ContainsFunc(requests, isContinuable) {
		ways += "  dsh-gateway send ID --wait TEXT   gives the best one more to do\n"
	}
	if slices.ContainsFunc(requests, func(request seam.Request) bool { return request.Worktree }) {
		ways += "  dsh-gateway apply ID              brings in its change\n"
	}
	return ways + "  dsh-gateway rm --force ID...      deletes the others, with their work"
}

// gather returns the children's results in order. If ctx ends, it stops them all.
func (a *app) gather(ctx context.Context, me *seam.Caller, ids []string) ([]seam.Result, error) {
	calm, done := stopAtSignal(ctx, me, ids...)
	defer done()
	results := make([]seam.Result, len(ids))
	for running := ids; len(running) > 0; {
		waited, err := me.Wait(calm, running, seam.WaitOptions{Any: true})
		if err != nil {
			return nil, err
		}
		a.noteReports(waited.Mail)
		for _, result := range waited.Results {
			results[slices.Index(ids, result.ID)] = result
			a.notef("%s: %s %s", result.ID, result.Provider, display.Summary(result))
		}
		running = waited.Running
	}
	return results, nil
}
