package change

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// A `login` is a target whose accounts secretseed also creates. That is no phase of a change: it
// brings in no value, and can be repeated at any time. The server is surveyed when the companion
// says that work is owed, and whenever the password is due to be tried. Only then is the claim taken.

// Provision returns the next step towards a server that has what the Secret's login asks for, or nil.
func Provision(in *Input) step.Step {
	c := in.Command
	if in.Spec.Provision() == nil || whyUnprovable(in) != "" || c.KeepsOld && !c.Verify || c.Revoke {
		return nil
	}
	login, survey, work := in.Service.Login, in.Findings.Answers[step.Survey], in.Findings.Answers[step.Provision]
	owed := login.Pruned || login.Granted != in.Service.Grant
	switch {
	case work != nil && work.Outcome != Proved:
		return postponeProvision(in, work)
	case work != nil && owed:
		return noteProvision(in, work)
	case work != nil, survey == nil && !owed && !c.Verify && !loginIsDue(in):
		return nil
	case survey == nil && in.ClaimedByAnother():
		return in.WaitForClaim()
	case survey == nil && c.Unattended && in.backingOff(login.RetryAt):
		return holdProvision(in, fmt.Sprintf("; it is not tried again until %s, so that no account is locked (`verify --repair` tries at once)", state.Stamp(login.RetryAt.UTC())))
	case survey == nil:
		return step.Survey
	case survey.Outcome == NotAsked && login.LastError != "":
		return holdProvision(in, "")
	case survey.Outcome != Impossible && survey.Fault == "" && !owed:
		// If the server could not be asked, the login that follows says so.
		return nil
	case survey.Outcome != Proved && survey.Outcome != NotAsked:
		return postponeProvision(in, survey)
	case c.Verify && !c.Repair:
		return reportFault(in, survey)
	case in.hasClaim():
		return step.Provision
	}
	return in.claiming("claim", nil, func(c *state.Companion) { c.Login.Granted = "" })
}

// AwaitSurvey returns nil once the server has been seen to have room for the login, or to have it. Until then it holds the Secret as it is.
func AwaitSurvey(in *Input) step.Step {
	switch survey := in.Findings.Answers[step.Survey]; {
	case survey == nil && in.Command.Unattended && in.backingOff(in.Service.Login.RetryAt):
		return holdProvision(in, "")
	case survey == nil:
		return step.Survey
	case survey.Outcome == Proved || survey.Outcome == NotAsked:
		return nil
	case survey.CostLogin && in.Command.Supplies:
		// The published password is refused, so nothing works that could be broken, and this may be the right one.
		return nil
	default:
		return postponeProvision(in, survey)
	}
}

// MoveLogin takes the server's new address, once the login's database has been found there.
func MoveLogin(in *Input) step.Step {
	switch survey := in.Findings.Answers[step.Survey]; {
	case survey == nil:
		return step.Survey
	case survey.Outcome != Proved && survey.Outcome != NotAsked:
		return step.Blocked("", "its login was not moved to the new address: "+survey.Error)
	}
	return step.Edit{Name: "move login", Apply: func(c *state.Companion) {
		if c.Login.Address, c.Login.Granted = in.Spec.Provision().Server.Address(), ""; c.Overlap != nil {
			c.Overlap.Where = in.Service.Where
		}
		if c.Pending != nil && c.Pending.Overlap != nil {
			c.Pending.Overlap = new(*c.Pending.Overlap)
			c.Pending.Overlap.Where = in.Service.Where
		}
	}}
}

// noteProvision stores that all is in place, and the proof of the login that followed.
func noteProvision(in *Input, work *Answer) step.Step {
	return step.Edit{Name: "note accounts", Weight: step.Harmless, Report: step.Report{Entries: describeProvision(in, work)}, Apply: func(c *state.Companion) {
		l := c.Login
		if l.Owns = in.Spec.Provision().Access == specs.AccessOwner; !l.IsMade() || work.MadeDatabase {
			l.Made = in.Now.Truncate(time.Second)
		}
		l.Mark, l.Granted, l.Pruned, l.Retry, l.Blocked = cmp.Or(work.Mark, l.Mark), in.Service.Grant, false, state.Retry{}, false
		if c.Claim = nil; work.LoggedIn {
			c.Prove(in.Service.Proof)
		}
	}}
}

func describeProvision(in *Input, work *Answer) []report.Entry {
	p, login := in.Spec.Provision(), in.Service.Login
	accounts := "the account " + p.Accounts()[0]
	if names := p.Accounts(); len(names) > 1 {
		accounts = "the accounts " + strings.Join(names, " and ")
	}
	rights := fmt.Sprintf("%s access to %s", p.Access, login.Database)
	entry := report.Entry{Action: report.Updated, Why: fmt.Sprintf("%s on %s: %s", accounts, login.Server, rights)}
	switch {
	case login.Pruned:
		entry.Action, entry.Why = report.Restored, fmt.Sprintf("%s on %s, which `prune` had locked", accounts, login.Server)
	case login.IsMade() && work.Fault != "":
		entry.Why += "; until now, " + work.Fault
	case login.IsMade():
	case p.Adopt || work.Mark != "" && work.Mark != login.Mark:
		entry.Action, entry.Why = report.Adopted, fmt.Sprintf("%s on %s, with %s", accounts, login.Server, rights)
	case p.Access == specs.AccessOwner && (work.MadeDatabase || work.Mark == ""):
		// A dry run has seen no mark, and takes the database to be missing.
		entry.Action, entry.Why = report.Created, fmt.Sprintf("the database %s on %s, owned by %s and closed to others", login.Database, login.Server, accounts)
	default:
		entry.Action, entry.Why = report.Created, fmt.Sprintf("%s on %s, with %s", accounts, login.Server, rights)
	}
	return []report.Entry{entry}
}

// postponeProvision stores a failure, unless it is the one that is stored, and then reports it.
func postponeProvision(in *Input, a *Answer) step.Step {
	next := *in.Service.Login
	next.Granted, next.Retry, next.Blocked = "", in.retryAfter(next.Retry, a), a.Outcome == Impossible
	if a.Stored || next == *in.Service.Login && !in.hasClaim() {
		return holdProvision(in, "")
	}
	return step.Edit{Name: "postpone", Weight: step.Excuse, Apply: func(c *state.Companion) {
		c.Login = &next
		release(c, a)
	}}
}

// holdProvision reports the stored failure. At bootstrap the server may come later than secretseed, which is no failure for a day.
func holdProvision(in *Input, more string) step.Step {
	login, age := in.Service.Login, in.Now.Sub(in.Companion.Current.Created)
	entry := report.Entry{Action: report.Failed, Why: "its accounts could not be set up: " + login.LastError + more}
	starting := !login.IsMade() && age < bootstrapGrace && login.RetryAt.IsZero() && !in.Command.Verify
	switch {
	case login.Blocked:
		entry = report.Entry{Action: report.Blocked, Why: login.LastError + more}
	case starting || in.Command.Deploying:
		entry = report.Entry{Action: report.Waiting, Why: "its accounts are set up once the server can be asked: " + login.LastError + more}
	}
	retry := in.Now.Add(min(max(age/4, time.Second), unreachableRetry))
	return step.Stop{Reason: step.Hold, Until: cmp.Or(state.FirstAfter(in.Now, login.RetryAt), retry), Entries: []report.Entry{entry}}
}

// reportFault is for `verify`, which changes nothing on the server. It leaves the work to the next `apply`.
func reportFault(in *Input, survey *Answer) step.Step {
	switch {
	case survey.Fault == "":
		return nil
	case in.Service.Login.Granted != "":
		return step.Edit{Name: "note fault", Weight: step.Note, Apply: func(c *state.Companion) { c.Login.Granted = "" }}
	}
	return step.Held(report.Failed, survey.Fault+"; `apply` or `verify --repair` mends that")
}

// LockAccounts returns the next step towards locking the accounts of a login that is being pruned, or nil once they are.
func LockAccounts(in *Input) step.Step {
	login, answer := in.Companion.Login, in.Findings.Answers[step.LockAccounts]
	switch {
	case answer == nil && login.Pruned && in.hasClaim():
		return step.LockAccounts
	case answer == nil:
		return in.claiming("claim", nil, func(c *state.Companion) { c.Login.Pruned = true })
	}
	entry := report.Entry{Action: report.Revoked, Why: fmt.Sprintf("its accounts on %s are locked; the database %s is as it was, and declaring the login again unlocks them", login.Server, login.Database)}
	stops := answer.Outcome != Proved && login.IsMade() && !in.Command.Force
	if answer.Outcome != Proved {
		entry = report.Entry{Action: report.Kept, Why: "its accounts could not be locked: " + answer.Error}
	}
	e := step.Edit{Name: "release", Weight: step.Harmless, Report: step.Report{Entries: []report.Entry{entry}}, Apply: func(c *state.Companion) { c.Claim, c.Login.Ended = nil, !stops }}
	switch claimed := in.Companion.Claim != nil; {
	case claimed && stops:
		e.Weight = step.Note
		return e
	case claimed:
		return e
	case stops:
		return step.Held(report.Failed, entry.Why+"; add --force to prune it and leave them as they are")
	}
	return nil
}
