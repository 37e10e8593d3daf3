package change

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// send has the target learn the pending values. It never replaces them, since a run may have died after the service
// took them: the call, in target/calls/send.go, first tries whether they log in, and they then only have to be committed.
func send(in *Input) step.Step {
	p := in.Companion.Pending
	switch {
	case !in.Command.FinishesPending:
		return step.Stop{Reason: step.Finish}
	case in.Spec.Target() == nil:
		return step.Blocked("", "has a pending value, but no target; put `target` back, or give the value up with `rotate --abandon`")
	}
	answer := in.Findings.Answers[step.Send]
	if answer != nil && answer.LockedOut && !answer.Stored {
		return undo(in, answer)
	}
	if next := sparePods(in); answer == nil && next != nil {
		return next
	}
	return in.pursue(pursuit{
		call: step.Send, impatient: "rotate", retry: func(c *state.Companion) *state.Retry { return &c.Pending.Retry },
		resumes: &step.Change{Keys: p.Values.Keys(), Cause: p.Cause, Asked: in.Command.Rotates, Report: step.Report{Why: "was pending"}},
		done:    func(a *Answer) step.Step { return accept(in, a) },
		failure: func(a *Answer) report.Entry { return describeUnsent(in, a) },
	}, answer)
}

// sparePods looks again at the pods, which may have started while the change was pending. It returns nil if the change may be sent.
func sparePods(in *Input) step.Step {
	p, outlook, login := in.Companion.Pending, in.Findings.Outlook, in.Findings.Answers[step.Login]
	switch {
	case !in.endsUnasked(p.Overlap) || p.Forced || p.Undoing || p.Cause == state.ByEdit:
		return nil
	case in.ClaimedByAnother() || in.Command.Unattended && in.backingOff(p.RetryAt):
		return nil // Nothing is sent for now.
	case outlook == nil:
		return step.Ask{For: step.Consumers, Keys: p.Values.Keys()}
	case whoWouldFail(outlook) == "":
		return nil
	case login == nil:
		return step.Login
	case login.Outcome == Refused:
		return nil // The service may have the pending values, and publishing them is then the pods' only help.
	case login.Outcome == Failed:
		return step.Held(report.Failed, login.Error+"; the new value stays pending")
	}
	// The change was begun with no overlap, and the account now has room for one.
	if o := newOverlap(in, true); o != nil && o.AccountKey == "" && in.Overlap() == nil {
		o.Copies = outlook.Copies
		return step.Edit{Name: "add overlap", Weight: step.Harmless, Apply: func(c *state.Companion) { c.Pending.Overlap = o }}
	}
	return step.Stop{Reason: step.Hold, Entries: in.Objection("", "stays pending, "+onlyOneValid(outlook)+"give the change up with `rotate --abandon`"+orNoOverlap)}
}

// accept commits the pending values. The target has proved them, so their keys now own its account.
func accept(in *Input, answer *Answer) step.Step {
	p, accountKey := in.Companion.Pending, in.Spec.Target().AccountKey
	e := step.Edit{Name: "accept", Apply: func(c *state.Companion) {
		if answer.EndedOld && c.Overlap == nil {
			c.Pending.Overlap = nil
		}
		c.CommitPending(in.Spec.Roots(p.Values.Keys()), in.Now)
		for key := range p.Values {
			held := c.Keys[key]
			if held.AccountTurn = cmp.Or(in.Service.Turns[key], held.AccountTurn); key == accountKey {
				held.InUse = slices.Index(in.Spec.Key(key).Accounts, p.Values[key].Reveal()) + 1
			}
			c.Keys[key] = held
		}
		if c.Prove(in.Service.Proof); c.Login != nil {
			c.Login.Retry, c.Login.Blocked = state.Retry{}, false
		}
		if answer.MadeDatabase {
			c.Login.Made = in.Now.Truncate(time.Second)
		}
	}}
	// Publishing reports any other change.
	if p.Cause == state.ByEdit {
		edited := slices.DeleteFunc(p.Values.Keys(), func(key string) bool { return key == accountKey })
		e.Entries = step.Entries(edited, report.Saved, "edited by hand; the edit is kept once the target has it")
	}
	return e
}

// undo makes the published values work again, after the service took the pending ones and those did not log in.
func undo(in *Input, sent *Answer) step.Step {
	back, refusal := in.Findings.Answers[step.PutBack], in.Service.Refusal
	switch {
	case back == nil && in.Companion.Pending.Undoing && in.hasClaim():
		return step.PutBack
	case back == nil:
		// This is stored first, so that every report says it if the run dies now.
		return in.claiming("note lockout", nil, func(c *state.Companion) {
			c.Pending.Undoing, c.Refusal = true, cmp.Or(refusal, state.NewLockout(in.Service.Proof.Account, in.Now))
		})
	}
	return step.Edit{Name: "postpone", Weight: step.Excuse, Apply: func(c *state.Companion) {
		p := c.Pending
		p.Retry, p.Undoing = in.retryAfter(p.Retry, sent), back.Outcome == InDoubt
		p.LastError += describePutBack(back)
		switch release(c, back); {
		case back.Outcome != Proved:
			// With the application locked out, the next run must try at once.
			p.RetryAt = time.Time{}
		case refusal.IsLockout():
			c.Refusal = nil
		}
	}}
}

func describePutBack(back *Answer) string {
	switch {
	case back == nil:
		return ""
	case back.Outcome == Proved:
		return "; the published password was put back"
	}
	return "; putting the published password back failed too: " + back.Error
}

// describeUnsent says what went wrong, and where that leaves the user.
func describeUnsent(in *Input, a *Answer) report.Entry {
	entry, p := report.Entry{Action: report.Failed, Why: a.Error + describePutBack(in.Findings.Answers[step.PutBack]) + "; "}, in.Companion.Pending
	if a.Outcome == Impossible {
		entry.Action = report.Blocked
	}
	switch refused := a.Outcome == Refused && !a.LockedOut; {
	case in.Command.Supplies && !slices.Contains(p.Operations, in.Run):
		entry.Why += fmt.Sprintf("that was version %d, which stays pending, and this change was not saved (to skip that version: `rotate --abandon`)", p.Number)
	case refused && in.Spec.Target().HasAdmin:
		entry.Why += "the new value stays pending; once the admin can log in, `rotate` finishes the change"
	case refused:
		entry.Why += "the new value stays pending (if the password was changed elsewhere: `rotate --abandon`, then `set`)"
	case p.Overlap != nil && p.Overlap.AccountKey == "" && in.Spec.Rotation.OverlapByDefault:
		entry.Why += "the new value stays pending (if the service cannot keep two passwords, write `overlap: none`)"
	default:
		entry.Why += "the new value stays pending"
	}
	return entry
}

// Abandon gives the pending change up. It returns nil if there is none.
func Abandon(in *Input) step.Step {
	if in.Pending() == nil {
		return nil
	}
	// Beside the published credential, the service may have taken this one too.
	o := in.Companion.Pending.Overlap
	if o == nil || in.Overlap() != nil || in.Command.Force || in.Service == nil || o.Where != in.Service.Where || o.AccountKey != in.Spec.Target().AccountKey {
		return discard(in)
	}
	return in.pursue(pursuit{
		call: step.Withdraw, retry: func(c *state.Companion) *state.Retry { return &c.Pending.Retry },
		done: func(*Answer) step.Step { return discard(in) },
		failure: func(a *Answer) report.Entry {
			return report.Entry{Action: report.Failed, Why: "the service may have the pending value as a second login: " + a.Error + "; add --force to abandon it all the same"}
		},
	}, in.Findings.Answers[step.Withdraw])
}

func discard(in *Input) step.Step {
	p := in.Companion.Pending
	why := fmt.Sprintf("kept in history as version %d; if the target has it after all, `rollback --to %[1]d` publishes it", p.Number)
	return step.Edit{
		Name: "discard", Apply: func(c *state.Companion) { c.Abandon(in.Run, in.Now) },
		Log:    &state.LogEntry{Cause: state.Abandoned, Version: p.Number, Keys: p.Values.Keys()},
		Report: step.Report{Entries: step.Entries(p.Values.Keys(), report.Abandoned, why)},
	}
}
