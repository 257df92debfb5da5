package ledger

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Recheck is an answer whose check a crash has cut. It is checked again, not asked for again.
type Recheck struct {
	Answer string `json:"answer"`
	// Checks counts the turn's earlier ones.
	Checks int `json:"checks"`
}

// crashTurn ends the running turn of an owner that died. If the model had answered, and
// only the check was cut, the next send or resume goes on from there.
func crashTurn(tx *store.Tx, child *store.Child, fate string) {
	var first string // the id of the turn's message
	var last *driver.Verification
	checking := false
	for event := range eventsAfter(tx, child.ID, child.TurnSeq-1) {
		switch {
		case event.Seq == child.TurnSeq:
			first = event.ID
		case event.Verification != nil:
			last, checking = event.Verification, true
		case event.Type == driver.EventMessage:
			checking = false
		}
	}
	outcome := driver.Failed(driver.FailureCrash, "The gateway process that ran this turn %s, so its effects are unknown and it will not be run again.", fate)
	if checking {
		outcome.Diagnostic = "The gateway process that ran this turn " + fate + " while it checked the answer."
	} else if modeOf(child) == task.Workflow {
		outcome.Diagnostic = "The gateway process that ran this workflow " + fate + "."
	}
	result := cutResult(tx, child, outcome)
	result.Verification = last
	// A message that waits has a turn of its own, which is checked too.
	if envelope := tx.Message(child.ID, first); checking && envelope != nil && modeOf(child) == task.Continuable && len(tx.Pending(child.ID)) == 0 {
		again := letter{Schema: unseal(tx, envelope).Schema}
		again.Text = text.Mark + " A crash cut short the check of your last answer. Give that answer again."
		if !text.Blank(result.Output) {
			again.Recheck = &Recheck{Answer: result.Output, Checks: last.Attempts - 1}
		}
		post(tx, &store.Message{Recipient: child.ID, Sender: transcript.FromGateway, Kind: kindMessage}, again)
	}
	endTurn(tx, child, result)
}
