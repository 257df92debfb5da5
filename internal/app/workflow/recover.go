package workflow

import (
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// recover reads the journal, and asks the store what has become of each step that has no end in it.
func (p *pass) recover() error {
	records, err := p.Steps()
	if err != nil {
		return err
	}
	p.journal = readJournal(records)
	latest := map[string]*entry{} // by the child that did it
	for _, e := range p.journal.entries {
		switch {
		case e.isOver():
		case e.kind().IsAgent():
			if err := p.trace(e); err != nil {
				return err
			}
		case e.kind() == script.Exec && e.State == running:
			e.State, e.Cut = failed, true
		}
		p.journal.spent[e.ID] = e.isOver() || e.isUsable()
		if e.Child != "" && (e.Continuable || e.kind() == script.Send) {
			latest[e.Child] = e
		}
	}
	for _, e := range latest {
		if e.State != failed || e.builtOn {
			continue
		}
		child, err := p.run.Get(e.Child)
		if err != nil {
			return err
		}
		if child.State == seam.Settled && child.StopReason == seam.Completed {
			e.State, e.Cut, e.receipt, e.mended = running, false, seam.Receipt{ID: child.ID}, child.Result
		}
	}
	return nil
}

func (p *pass) trace(e *entry) (err error) {
	if e.receipt, e.live, err = p.Begun(e.recipient(), e.startKey()); err != nil || e.receipt.ID == "" || e.live {
		return err
	}
	result, err := p.run.Answer(p.ctx, e.receipt)
	if err == nil && result.StopReason != seam.Completed && result.Failure != seam.FailureRateLimit {
		e.learn(result)
		e.State, e.receipt = failed, seam.Receipt{}
	}
	return err
}

// startKey makes the start or the send of each try safe to repeat, and to look for.
func (e *entry) startKey() string { return fmt.Sprintf("%s-%d", e.ID, e.Try) }

// recipient returns the child that this try sends to, or "" if it starts one.
func (e *entry) recipient() string {
	switch {
	case e.kind() == script.Send:
		return e.Target
	case e.Continuable:
		return e.After
	}
	return ""
}

// learn takes from a result what was only foreseen, since an agent file can narrow an agent or give it a worktree.
func (e *entry) learn(result seam.Result) {
	e.Child, e.Provider = result.ID, result.Provider
	e.Cut = result.StopReason == seam.Aborted || result.Failure == seam.FailureCrash || result.Failure == seam.FailureTimeout
	if e.kind() == script.Agent {
		e.Writer, e.Apart = result.Permission != seam.ReadOnly, result.Worktree != nil
	}
}
