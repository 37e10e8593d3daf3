package change

import (
	"cmp"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
)

// Prove asks the service whether the published values log in, when that is due. It is the only
// way to know: a person, or a run with another spec, may have changed the password.
func Prove(in *Input) step.Step {
	switch login := in.lastLogin(); {
	case whyUnprovable(in) != "":
		return nil
	case login == nil && in.Command.Verify && in.ClaimedByAnother():
		return in.WaitForClaim()
	case login == nil && !in.Command.Verify && !loginIsDue(in):
		return nil
	case nextLoginStep(in) != nil:
		return nextLoginStep(in)
	case !in.Command.Verify || !in.Spec.Target().HasAdmin || in.Findings.Answers[step.Repair] != nil:
		return nil
	case in.repairs(login) && in.hasClaim():
		return step.Repair
	case in.repairs(login):
		return in.claiming("claim", nil, func(*state.Companion) {})
	case login.Outcome == Proved && in.Findings.Answers[step.LoginAsAdmin] == nil:
		// This shows that the next rotation can log in too.
		return step.LoginAsAdmin
	}
	return nil
}

// repairs is true for a refused password, and for any failure of a `login`, whose account may be locked.
func (in *Input) repairs(login *Answer) bool {
	return in.Command.Repair && (login.Outcome == Refused || login.Outcome == Failed && in.Service.Login != nil)
}

// lastLogin is the last answer on the published values. A repair ends with a login.
func (in *Input) lastLogin() *Answer {
	return cmp.Or(in.Findings.Answers[step.Repair], in.Findings.Answers[step.Login])
}

// nextLoginStep makes the call, and then stores what the service said. It returns nil once both are done.
func nextLoginStep(in *Input) step.Step {
	note := func(name string, apply func(*state.Companion)) step.Step {
		return step.Edit{Name: name, Weight: step.Note, Apply: apply}
	}
	switch answer, repaired := in.lastLogin(), in.Findings.Answers[step.Repair] != nil; {
	case answer == nil:
		return step.Login
	case answer.Stored:
	case answer.Outcome == Proved:
		return note("note proof", func(c *state.Companion) { c.Prove(in.Service.Proof); c.Claim = nil })
	case repaired && answer.Outcome != InDoubt:
		return note("release", func(c *state.Companion) { c.Claim = nil })
	case answer.Outcome == Refused:
		return note("note refusal", func(c *state.Companion) { c.Refusal = refusedAgain(in, answer) })
	case answer.Outcome == Failed && !in.Service.ProvedAt.IsZero():
		return note("note failure", func(c *state.Companion) {
			c.Current.Proved = new(*c.Current.Proved)
			c.Current.Proved.Failure = answer.Error
		})
	}
	return nil
}

func refusedAgain(in *Input, answer *Answer) *state.Refusal {
	r := state.Refusal{Account: in.Service.Proof.Account, Since: in.Now}
	if old := in.Service.Refusal; old != nil && !state.InFuture(old.Since, in.Now) {
		r = *old
	}
	retry := in.retryAfter(state.Retry{Refusals: r.Refusals}, answer)
	r.Refusals, r.RetryAt, r.LastError, r.Worked = retry.Refusals, retry.RetryAt, retry.LastError, r.Worked || in.Service.Worked
	return &r
}

// whyUnprovable says why a login would tell nothing about the published values, or is empty.
func whyUnprovable(in *Input) string {
	switch {
	case in.Spec.Target() == nil:
		return "it has no target"
	case in.Pending() != nil:
		return "a new value is pending, and the service may have either; let `apply` finish it"
	case in.Service == nil || in.Service.Unsettled:
		return "a key that its target reads is missing, or was edited by hand; run `apply` first"
	}
	return ""
}

func loginIsDue(in *Input) bool {
	due, owed := loginDue(in)
	return (in.Command.Unattended || in.Command.Recovering) && owed && !due.After(in.Start) && !in.ClaimedByAnother() && !in.Service.JustMade
}

// loginDue returns when one is due, if one is owed at all. Zero means at once.
func loginDue(in *Input) (due time.Time, owed bool) {
	s, every := in.Service, in.Spec.Rotation.VerifyEvery
	switch {
	case in.Forbidden:
		return time.Time{}, false
	case s.Refusal != nil && in.backingOff(s.Refusal.RetryAt):
		return s.Refusal.RetryAt, true
	case s.Refusal != nil || s.ProvedAt.IsZero() || s.OthersChanged:
		return time.Time{}, true
	case every == 0 || in.Command.Deploying:
		return time.Time{}, false
	case state.InFuture(s.ProvedAt, in.Now):
		return time.Time{}, true
	}
	return s.ProvedAt.Add(every), true
}

// Unverified reports whether the Secret has a target on which its published values did not log in at the last try, or were never tried.
func Unverified(in *Input) bool {
	return in.Spec.Target() != nil && (in.Service == nil || in.Service.ProvedAt.IsZero())
}
