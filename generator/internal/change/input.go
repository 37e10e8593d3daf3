package change

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Input is all that the life of a change depends on. It is a part of the input of package plan.
type Input struct {
	Spec *specs.Secret
	// Companion is nil if there is none, and Service is nil unless there are both a companion and a target.
	Companion *state.Companion
	Service   *Service
	// Exists is true if the Secret does, and HasPreviousReader if a `previous` key reads one of its keys.
	Exists, HasPreviousReader bool
	// Forbidden is true if the target runs a program, and this run may not.
	Forbidden bool
	Command   Command
	Findings  Findings
	// Stranded has a row for each key that contains the value of one of those, and would not change with it.
	// It is a function because only a change needs the search.
	Stranded func(keys []string) []report.Entry
	// Run names the pass. Start is when it began. Schedules are judged by that, so that a pass
	// rotates a Secret once however short its interval. Claims are judged by Now.
	Run        string
	Start, Now time.Time
}

// Command is what the running command may do.
type Command struct {
	// FinishesPending is true if it finishes a change that it finds, and Unattended if it respects a back-off, as `apply` does.
	FinishesPending, Unattended bool
	// Deploying keeps a pass from failing for what only time has brought about.
	Deploying bool
	// KeepsOld is true for a command that never ends an overlap.
	KeepsOld bool
	// Verify, Repair, Revoke and Force are true for those commands and flags, and Recovering for `restore --from-consumers`.
	Verify, Repair, Revoke, Force, Recovering bool
	// Rotates is true if finishing the pending change does all that a `rotate` asks, and Supplies for `set` and `rollback`.
	Rotates, Supplies bool
}

// Service is what is known of the account that the Secret's target changes.
type Service struct {
	// Where is as in [state.Overlap].
	Where string
	// Proof is what to store of a login that works. Turns has the account that each key of the target then owns.
	Proof state.Proof
	Turns map[string]state.AccountTurn
	// ProvedAt is when the current values last logged in on it. It is zero if they never have, or failed to at the last try.
	ProvedAt time.Time
	// OthersChanged is true if another key that has had the account has changed since then.
	OthersChanged bool
	// Worked is true if this key or another is known to have logged in on it.
	Worked bool
	// Refusal is nil unless the current values were refused at the last try.
	Refusal *state.Refusal
	// Unsettled is true if a key that the target reads is missing, or was edited by hand.
	Unsettled bool
	// JustMade is true if this run has made the first password, which no service can have yet.
	JustMade bool
	// Login is nil unless the Secret has a `login`. Grant is what its Granted is once the server has all that the spec asks for.
	Login *state.Login
	Grant string
}

// Findings are what this run has learnt by trying, and has stored nowhere. They are dropped whenever the Secret is read again.
type Findings struct {
	// Obstacle is nil unless something keeps the last step from being taken, or any step at all. With no Key it is about the whole Secret.
	Obstacle *report.Entry
	// Altered is true if the last write was of the Secret, and the cluster stored something else than was sent.
	Altered bool
	// Answers has the last answer to each call.
	Answers map[step.Call]*Answer
	// Outlook is how the consumers looked before the change was made.
	Outlook *Outlook
	// Consumers is how far the overlap's change has got. The pass looks at that once
	// every Secret is published, and then takes this Secret's steps again.
	Consumers *Consumers
}

// Outlook is what a change would reach.
type Outlook struct {
	// Copies are recorded with the change, so that a consumer which is deleted meanwhile does not hide its pods.
	Copies []state.Copy
	// Pods read a key that would change, and Frozen are the consumers that would never take the new value.
	Pods   []report.Object
	Frozen []report.Holder
	// Denied is true if pods may not be listed, and Unfinished if a list failed for another reason.
	Denied, Unfinished bool
}

// Consumers is one look at the consumers and their pods, made after the Secret and all that derive from it were published.
type Consumers struct {
	state.Progress
	Holders []report.Holder
	// Relapsed is true if a derived key has had a wrong value since it was published, so that Progress proves nothing.
	Relapsed bool
}

// Pending returns the change that waits for the target, or nil.
func (in *Input) Pending() *state.Pending {
	if in.Companion == nil {
		return nil
	}
	return in.Companion.Pending
}

// Overlap returns the one that is on, or nil.
func (in *Input) Overlap() *state.Overlap {
	if in.Companion == nil {
		return nil
	}
	return in.Companion.Overlap
}

func (in *Input) reached(t time.Time) bool { return !t.IsZero() && !t.After(in.Now) }
