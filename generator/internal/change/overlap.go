package change

import (
	"cmp"
	"fmt"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// This file decides when an old password is revoked. The reasons for the order are in docs/architecture.md.

// stuckAfter is how long an overlap may go on past `overlap` before it fails a pass.
const stuckAfter = 24 * time.Hour

// advance moves an overlap towards its end. Every write on the way is
// conditional on the companion that the consumers were looked at for.
func advance(in *Input) step.Step {
	o, found := in.Overlap(), in.Findings.Consumers
	if found == nil {
		return nil
	}
	if s := noteProgress(in, found.Progress); s != nil {
		return s
	}
	why, forced := whyRevoke(in, found)
	switch {
	case found.Relapsed && !forced:
		again := report.Entry{Action: report.Updated, Why: "its overlap starts again, since a derived key was overwritten and pods may have started with that"}
		return step.Edit{Name: "wait again", Report: step.Report{Entries: []report.Entry{again}}, Apply: func(c *state.Companion) { c.WaitAgain(in.Now) }}
	case why == "" || in.Command.KeepsOld:
		return nil
	case o.Wait == state.ForNext || o.Wait == state.ForBundles && (!in.Command.Revoke || !in.Command.Force):
		// One `revoke` skips one wait: clients that cannot be seen need the other.
		asked := ""
		if in.Command.Revoke && !in.Command.Force {
			asked = in.Run
		}
		entries := []report.Entry{{Action: report.Updated, Why: "its new root is in the bundles, so it now issues the leaves"}}
		if o.Wait == state.ForNext {
			if entries[0].Why = "its next certificate is in the bundles, so it is now published"; forced {
				entries[0].Why = "its next certificate is now published: " + why
			}
		}
		return step.Edit{Name: "issue anew", Report: step.Report{Entries: entries}, Apply: func(c *state.Companion) { c.IssueAnew(asked, in.Now) }}
	case !o.OnService || in.Spec.SaysNoTarget():
		return endOverlap(in, why)
	case in.Spec.Target() == nil:
		return nil
	case !forced && o.AccountKey != "" && in.Findings.Answers[step.CountSessions] == nil:
		return step.CountSessions
	case !forced && sessionsHolder(in) != nil:
		return nil
	}
	// The published values must work, or the old ones may be all that does.
	switch login, refusal := in.lastLogin(), in.Service.Refusal; {
	case login == nil && refusal != nil && in.Command.Unattended && in.backingOff(refusal.RetryAt):
		return nil
	case login == nil || nextLoginStep(in) != nil:
		return nextLoginStep(in)
	case refusal != nil || login.Outcome != Proved && login.Outcome != NotAsked:
		return nil
	}
	return in.claiming("mark revocation", nil, func(c *state.Companion) {
		c.Overlap.Revocation = &state.Revocation{Why: why, EndSessions: in.Command.Revoke && in.Command.Force}
	})
}

func noteProgress(in *Input, progress state.Progress) step.Step {
	o := in.Overlap()
	if progress.Stuck = o.Stuck || in.reached(limitsOf(in).stuck); progress.Equal(o.Progress) {
		return nil
	}
	e := step.Edit{Name: "note progress", Weight: step.Note, Apply: func(c *state.Companion) { c.Overlap.Progress = progress }}
	if progress.Stuck && !o.Stuck {
		e.Alarm = step.Alarm{Reason: "OverlapStuck", Message: "the old value is still valid a day after `overlap` has passed; `secretseed status` says what holds it"}
	}
	return e
}

// whyRevoke is empty while the old values must stay. forced is true if they go whoever holds them.
func whyRevoke(in *Input, found *Consumers) (why string, forced bool) {
	free, limits := len(found.Holders) == 0 && !in.Overlap().Delivered.IsZero(), limitsOf(in)
	switch {
	case in.Command.Revoke && in.Command.Force:
		return "asked for with `revoke --force`" + despite(found.Holders), true
	case in.reached(in.Overlap().Expires):
		return "the old certificate has expired" + despite(found.Holders), true
	case in.reached(limits.deadline):
		return "`maxOverlap` has passed" + despite(found.Holders), true
	case free && in.Command.Revoke:
		return "asked for with `revoke`, and no pod holds the old value", false
	case free && in.reached(limits.notBefore):
		return "no pod holds the old value any more", false
	}
	return "", false
}

// sessionsHolder is nil unless the old account has sessions, or they could not be counted.
func sessionsHolder(in *Input) *report.Holder {
	holder := report.Holder{Kind: report.KindSessions, Name: "of the old account"}
	switch found := in.Findings.Answers[step.CountSessions]; {
	case found == nil:
		return nil
	case found.Error != "":
		holder.Why = "they could not be counted: " + found.Error
	case found.Sessions > 0:
		holder.Why = fmt.Sprintf("the server has %d open; stop the client, or end them with `revoke --force`", found.Sessions)
	default:
		return nil
	}
	return &holder
}

func despite(holders []report.Holder) string {
	switch len(holders) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf(", although %s may hold the old value", holders[0])
	}
	return fmt.Sprintf(", although %s and %d more may hold the old value", holders[0], len(holders)-1)
}

const targetMissing = "the spec has lost its `target`; put that back, or write `target: none` if the service is gone"

// revoke carries out a revocation that has been marked. It comes before any other change:
// a rollback in between would publish a credential that a stalled run is about to end.
func revoke(in *Input) step.Step {
	failure := func(a *Answer) report.Entry {
		return report.Entry{Action: report.Failed, Why: "the old value could not be revoked: " + a.Error}
	}
	why := in.Overlap().Revocation.Why
	switch {
	case !in.Command.FinishesPending && !in.Command.Revoke && in.Findings.Consumers == nil:
		return nil
	case in.Spec.SaysNoTarget():
		return endOverlap(in, why)
	case in.Spec.Target() == nil:
		return step.Stop{Reason: step.Hold, Entries: []report.Entry{failure(&Answer{Error: targetMissing})}}
	}
	return in.pursue(pursuit{
		call: step.Revoke, impatient: "revoke", retry: func(c *state.Companion) *state.Retry { return &c.Overlap.Revocation.Retry }, failure: failure,
		done: func(a *Answer) step.Step {
			if a.Error != "" {
				why += "; its sessions stay open: " + a.Error
			}
			return endOverlap(in, why)
		},
	}, in.Findings.Answers[step.Revoke])
}

func endOverlap(in *Input, why string) step.Step {
	o, entry := in.Overlap(), report.Entry{Action: report.Revoked, Why: why}
	if o.OnService && in.Spec.SaysNoTarget() {
		entry = report.Entry{Action: report.Updated, Why: "its overlap is over; under `target: none` no service is told, so the old credential stays valid wherever it is"}
	}
	return step.Edit{
		Name: "end overlap", Apply: func(c *state.Companion) { c.EndOverlap(in.HasPreviousReader, in.Now) },
		Log: &state.LogEntry{Cause: state.Revoked, Version: o.Number, Keys: o.Changed}, Report: step.Report{Entries: []report.Entry{entry}},
	}
}

// overlapTimes returns the spec's overlap and maxOverlap or, if it has none, those of the overlap that is on.
func overlapTimes(in *Input) (least, most time.Duration) {
	if in.Spec.Overlaps() {
		return in.Spec.Rotation.Overlap, in.Spec.Rotation.MaxOverlap
	}
	if o := in.Overlap(); o != nil {
		return time.Duration(o.MinLength), time.Duration(o.MaxLength)
	}
	return 0, 0
}

// limits are the times at which something changes for an overlap. One that is not known is zero.
type limits struct{ notBefore, deadline, stuck time.Time }

func limitsOf(in *Input) limits {
	var l limits
	o := in.Overlap()
	least, most := overlapTimes(in)
	if !o.Delivered.IsZero() {
		// The time of a sync is rounded down to whole seconds.
		l.notBefore = o.Delivered.Add(least + time.Second)
	}
	if most > 0 {
		l.deadline = o.Start().Add(most)
	}
	l.stuck = cmp.Or(o.FirstPublished, o.Delivered, o.Start()).Add(least + stuckAfter)
	return l
}
