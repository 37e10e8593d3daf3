package plan

import (
	"fmt"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Service is what is known of the account that the Secret's target changes.
type Service struct {
	// Where is as in [state.Overlap].
	Where string
	// ProvedAt is when the current values last logged in on it. It is zero if they never have.
	ProvedAt time.Time
	// OthersChanged is true if another key that has had the account has changed since then.
	OthersChanged bool
	// Worked is true if this key or another is known to have logged in on it.
	Worked bool
	// Refusal is nil unless the current values were refused at the last try.
	Refusal *state.Refusal
}

const (
	// bootstrapGrace is how long an account that has never worked may be refused
	// before that is a failure. Its service may still be starting.
	bootstrapGrace = 24 * time.Hour
	// unreachableRetry is when the loop asks again a service that gave no answer.
	unreachableRetry = time.Minute
)

// proveDue asks the service whether the published values log in. That is the only
// way to know: a person, or a run with another spec, may have changed the password.
func proveDue(in *Input) *Step {
	if in.Findings.Login != nil || whyUnprovable(in) != "" {
		return nil
	}
	switch due, owed := nextProof(in); {
	case in.is(Verify) && in.claimedByAnother():
		return new(waitForClaim(in))
	case in.is(Verify):
	case !in.is(Apply) && !in.Request.Recovering || !owed || due.After(in.Start) || in.claimedByAnother() || justSeeded(in) || in.Forbidden:
		return nil
	}
	return &Step{Kind: Login}
}

// justSeeded is true in the pass that made the first values, which no service can have yet.
func justSeeded(in *Input) bool {
	return in.first(func(k *Key) bool { return in.targeted(k.Name) && k.GeneratedNow }) != nil
}

// whyUnprovable says why a login would tell nothing about the published values, or is empty.
func whyUnprovable(in *Input) string {
	unsettled := in.first(func(k *Key) bool { return in.targeted(k.Name) && (!k.Published || !k.Saved || k.Differs) })
	switch {
	case TargetOf(in.Spec) == nil:
		return "it has no target"
	case in.Companion != nil && in.Companion.Pending != nil:
		return "a new value is pending, and the service may have either; let `apply` finish it"
	case in.Service == nil || unsettled != nil:
		return "a key that its target reads is missing, or was edited by hand; run `apply` first"
	}
	return ""
}

// nextProof returns when a proof is due, if one is owed at all. Zero means at once.
func nextProof(in *Input) (due time.Time, owed bool) {
	s, every := in.Service, in.Spec.Rotation.VerifyEvery
	switch {
	case s.Refusal != nil && in.backingOff(s.Refusal.RetryAt):
		return s.Refusal.RetryAt, true
	case s.Refusal != nil || s.ProvedAt.IsZero() || s.OthersChanged:
		return time.Time{}, true
	case every == 0 || in.Request.SkipScheduled:
		return time.Time{}, false
	case inFuture(s.ProvedAt, in.Now):
		return time.Time{}, true
	}
	return s.ProvedAt.Add(every), true
}

// proofWake is when the loop should come back for a proof, or zero.
func proofWake(in *Input) time.Time {
	if whyUnprovable(in) != "" || in.Forbidden {
		return time.Time{}
	}
	due, owed := nextProof(in)
	if owed && !due.After(in.Start) {
		return in.Now.Add(unreachableRetry)
	}
	return due
}

// answerLogin stores what the service said. The write is conditional, so an
// answer that another run's change has overtaken is never believed.
func answerLogin(in *Input) *Step {
	switch found := in.Findings.Login; {
	case found == nil || found.Noted:
		return nil
	case found.Outcome == Proved:
		return &Step{Kind: NoteProof}
	case found.Repair && found.Outcome != InDoubt:
		return &Step{Kind: Release}
	case found.Outcome == Refused:
		return &Step{Kind: NoteRefusal, Refusal: refusedAgain(in, found)}
	}
	return nil
}

func refusedAgain(in *Input, found *Attempt) *state.Refusal {
	r := state.Refusal{Since: in.Now}
	if old := in.Service.Refusal; old != nil && !inFuture(old.Since, in.Now) {
		r = *old
	}
	r.Count++
	r.Error, r.Worked, r.RetryAt = found.Error, r.Worked || in.Service.Worked, in.Now.Add(backoff(r.Count))
	return &r
}

// repair has the admin give the service the published values, once they have been refused.
func repair(in *Input) *Step {
	found := in.Findings.Login
	switch {
	case !in.Request.Repair || found == nil || found.Repair || found.Outcome != Refused || !TargetOf(in.Spec).HasAdmin:
		return nil
	case in.hasClaim():
		return &Step{Kind: Repair}
	}
	return &Step{Kind: Claim}
}

// verifyAdmin makes a `verify` show that the next rotation can log in too.
func verifyAdmin(in *Input) *Step {
	found := in.Findings.Login
	if !in.is(Verify) || found == nil || found.Outcome != Proved || found.Repair || !TargetOf(in.Spec).HasAdmin || in.Findings.Admin != nil {
		return nil
	}
	return &Step{Kind: LoginAsAdmin}
}

// verdict is the answer to a `verify`. A refusal is among the [Notices].
func verdict(in *Input) []report.Entry {
	var entry report.Entry
	switch found, unprovable := in.Findings.Login, whyUnprovable(in); {
	case !in.is(Verify):
		return nil
	case unprovable != "":
		entry = report.Entry{Action: report.Failed, Why: "cannot be verified: " + unprovable}
	case found == nil || found.Outcome == Refused && !found.Repair:
		return nil
	case found.Outcome == Proved && found.Repair:
		entry = report.Entry{Action: report.Repaired, Why: "was refused; the admin has set the published value, and it logs in"}
	case in.Findings.Admin != nil && in.Findings.Admin.Error != "":
		entry = report.Entry{Action: report.Failed, Why: "the password in the Secret logs in, but the admin cannot, so it could not be rotated: " + in.Findings.Admin.Error}
	case found.Outcome == Proved:
		entry = report.Entry{Action: report.Verified, Why: "the password in the Secret logs in"}
	case found.Repair:
		entry = report.Entry{Action: report.Failed, Why: "could not be repaired: " + found.Error}
	default:
		entry = report.Entry{Action: report.Failed, Why: "cannot be verified: " + found.Error}
	}
	return []report.Entry{entry}
}

// refusalNotice reports a stored refusal. It fails a pass unless the account may
// only be waiting to be set up, or the command is about something else.
func refusalNotice(in *Input, n *Notices) {
	if in.Service == nil || in.Service.Refusal == nil {
		return
	}
	r := in.Service.Refusal
	why := fmt.Sprintf("the published password has not logged in since %s: %s; %s", stamp(r.Since.UTC().Truncate(time.Minute)), r.Error, refusalRemedy(in))
	established := r.Worked || in.Now.Sub(r.Since) >= bootstrapGrace
	justRefused := in.Findings.Login != nil && (in.Findings.Login.Outcome == Refused || in.Findings.Login.Repair)
	if in.Companion.Pending != nil && r.Count == 0 || (in.is(Verify) || in.Request.Recovering) && justRefused || in.is(Apply) && established && !in.Request.SkipScheduled {
		n.Entries = append(n.Entries, report.Entry{Action: report.Refused, Why: why})
		return
	}
	n.Warnings = append(n.Warnings, in.Spec.Name+": "+why)
}

func refusalRemedy(in *Input) string {
	const set = "`set` it to what the service has"
	switch {
	case in.Companion.Pending != nil:
		return "the service may have the pending value, which `apply` publishes once it logs in"
	case TargetOf(in.Spec).HasAdmin:
		return fmt.Sprintf("%s, or have the admin set it: secretseed verify -f SPEC %s --repair", set, in.Spec.Name)
	}
	return set + ", or give the service the published value by hand (`verify --repair` needs an admin)"
}
