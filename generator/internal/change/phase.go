// Package change takes a change of a Secret's values through its life: the service learns it, it
// reaches the pods, and the old values are revoked. Package plan says which change is wanted.
//
// Like plan, it makes no request and reads no clock. This file has every phase, and what may follow it.
package change

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
)

// Phase is how far a change has come. It is worked out from the companion alone, so a run
// that is killed leaves the next one in the same phase, to take the same step again.
type Phase string

// The phases, in the order of a rotation with a target and an overlap.
const (
	Settled   Phase = "settled"   // only the current values are valid
	Pending   Phase = "pending"   // new values are saved, and the service may or may not have them yet
	Undoing   Phase = "undoing"   // the service took them and they did not log in, so it is getting the published ones back
	Trusting  Phase = "trusting"  // a new certificate is on its way to every bundle, while the old one still issues, or is served
	Copying   Phase = "copying"   // the new values are current and on their way to the copies; the old ones work too
	Draining  Phase = "draining"  // every copy has them; the old ones work until no pod holds them and `overlap` has passed
	Revoking  Phase = "revoking"  // the old values are free, and the service is being told to drop them
	Uncertain Phase = "uncertain" // the companion was lost or restored, so old values may be valid that it does not know of
)

// row is all that can happen in one phase.
type row struct {
	// first comes before any change that is asked for, and idle when none is. Either may be nil, or return nil.
	first, idle func(*Input) step.Step
	// next has the phases that one write of the companion may lead to.
	next []Phase
}

// A rollback during an overlap is the only change that begins outside Settled. It leads to Pending if there is a
// target, and a pending change that is abandoned leads back to the phase that it interrupted.
var table = map[Phase]row{
	Settled:   {next: []Phase{Pending, Trusting, Copying}},
	Pending:   {first: send, next: []Phase{Undoing, Trusting, Copying, Draining, Settled, Uncertain}},
	Undoing:   {first: send, next: []Phase{Pending, Trusting, Copying, Draining, Settled, Uncertain}},
	Trusting:  {idle: advance, next: []Phase{Copying, Revoking, Settled, Pending}},
	Copying:   {idle: advance, next: []Phase{Draining, Revoking, Settled, Pending, Trusting}},
	Draining:  {idle: advance, next: []Phase{Revoking, Settled, Pending, Trusting, Copying}},
	Revoking:  {first: revoke, next: []Phase{Settled}},
	Uncertain: {first: assumeOverlap, next: []Phase{Copying, Settled, Pending, Trusting}},
}

// PhaseOf returns the phase of a companion, which may be nil.
func PhaseOf(c *state.Companion) Phase {
	switch {
	case c == nil:
		return Settled
	case c.Pending != nil && c.Pending.Undoing:
		return Undoing
	case c.Pending != nil:
		return Pending
	case c.Overlap == nil && c.MayHaveOverlap:
		return Uncertain
	case c.Overlap == nil:
		return Settled
	case c.Overlap.Revocation != nil:
		return Revoking
	case c.Overlap.Wait == state.ForBundles || c.Overlap.Wait == state.ForNext:
		return Trusting
	case c.Overlap.Delivered.IsZero():
		return Copying
	}
	return Draining
}

// CheckTransition is asked before every write of a companion, so that the table cannot go out of date.
func CheckTransition(before, after *state.Companion) error {
	from, to := PhaseOf(before), PhaseOf(after)
	if before == nil || from == to || slices.Contains(table[from].next, to) {
		return nil
	}
	return fmt.Errorf("a change cannot go from the phase %s to %s, so nothing was written; please report this as a bug", from, to)
}

// Continue returns the step that must come before any new change, or nil.
func Continue(in *Input) step.Step { return in.take(table[PhaseOf(in.Companion)].first) }

// Advance returns the step to take when no new change is asked for, or nil.
func Advance(in *Input) step.Step { return in.take(table[PhaseOf(in.Companion)].idle) }

func (in *Input) take(choose func(*Input) step.Step) step.Step {
	if choose == nil {
		return nil
	}
	return choose(in)
}
