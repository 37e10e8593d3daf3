package change

import (
	"fmt"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// Every change to a service follows one protocol. The intent is stored first. The call is made
// under a claim, which keeps other runs away. Then the outcome is stored, in a write that fails if
// the companion has changed, so that an answer which another run has overtaken is never believed.

const (
	// claimLength is how long a run may keep others away from a target.
	claimLength = time.Minute
	// ClaimMargin is the end of a claim, in which no request to the target may be in flight.
	ClaimMargin = 15 * time.Second
	// shortestClaim is the least of a claim that is worth starting a call with.
	shortestClaim = 40 * time.Second
	// longestClaim is more than any run with a sound clock asks for.
	longestClaim = 10 * time.Minute

	// freeRefusals is how many attempts may cost a failed login before runs back
	// off, when what went wrong was not itself a refusal.
	freeRefusals = 2
	firstBackoff = time.Minute
	maxBackoff   = time.Hour
)

// Answer is how a call to a service went.
type Answer struct {
	Outcome Outcome
	// Error says what went wrong, in words that hold no value.
	Error string
	// CostLogin is true if the account had a failed login on the way.
	CostLogin bool
	// LockedOut is true if the service took new values in place of the published ones, and they did not log in.
	LockedOut bool
	// EndedOld is true if it was given them in place of the published ones, and not beside those.
	EndedOld bool
	// Sessions is the answer to a count of them.
	Sessions int
	// Fault and Mark are what a survey found of a login. MadeDatabase is true if its database
	// was missing, and LoggedIn if the published values worked once all was in place.
	Fault, Mark            string
	MadeDatabase, LoggedIn bool
	// Stored is true once the companion has been told.
	Stored bool
}

// Outcome is how a call to a service ended.
type Outcome int

// The outcomes.
const (
	Failed     Outcome = iota // it could not be reached, or would not do it
	Proved                    // it did what was asked
	Refused                   // it turned a login down
	InDoubt                   // the change may have landed, or may still land
	Impossible                // no call can succeed until a person has changed something
	NotAsked                  // this is a dry run
)

// pursuit is one change to a service, whose intent is stored.
type pursuit struct {
	call step.Call
	// retry finds the record of the failed attempts in a companion.
	retry func(*state.Companion) *state.Retry
	// resumes is as in [step.Edit].
	resumes *step.Change
	// done returns the step that stores success, and failure words an answer for the report.
	done    func(*Answer) step.Step
	failure func(*Answer) report.Entry
	// impatient names the command that tries at once, whatever the back-off.
	impatient string
}

// pursue returns the next step of the protocol. answer is nil until this run has made the call.
func (in *Input) pursue(p pursuit, answer *Answer) step.Step {
	retry := *p.retry(in.Companion)
	switch {
	case answer == nil && in.hasClaim():
		return p.call
	case answer == nil && in.Command.Unattended && in.backingOff(retry.RetryAt):
		entry := p.failure(&Answer{Error: retry.LastError})
		entry.Why += fmt.Sprintf("; it is not tried again until %s, so that the account is not locked (`%s` tries at once)", state.Stamp(retry.RetryAt.UTC()), p.impatient)
		return step.Stop{Reason: step.Hold, Until: retry.RetryAt, Entries: []report.Entry{entry}}
	case answer == nil:
		return in.claiming("claim", p.resumes, func(*state.Companion) {})
	case answer.Outcome == Proved:
		return p.done(answer)
	case answer.Stored:
		return step.Stop{Reason: step.Hold, Until: retry.RetryAt, Entries: []report.Entry{p.failure(answer)}}
	}
	return step.Edit{Name: "postpone", Weight: step.Excuse, Apply: func(c *state.Companion) {
		*p.retry(c) = in.retryAfter(retry, answer)
		release(c, answer)
	}}
}

// claiming makes an edit and takes the claim, in one write.
func (in *Input) claiming(name string, resumes *step.Change, apply func(*state.Companion)) step.Edit {
	return step.Edit{Name: name, Weight: step.Claiming, Resumes: resumes, Apply: func(c *state.Companion) {
		apply(c)
		if c.Claim = NewClaim(in.Run, in.Now); resumes != nil && resumes.Asked {
			c.Pending.Operations = append(c.Pending.Operations, in.Run)
		}
	}}
}

// NewClaim returns a run's claim from that time on.
func NewClaim(run string, now time.Time) *state.Claim {
	return &state.Claim{Holder: run, Until: now.Add(claimLength)}
}

// release keeps the claim for as long as the call may still land.
func release(c *state.Companion, answer *Answer) {
	if answer.Outcome != InDoubt {
		c.Claim = nil
	}
}

// ClaimedByAnother reports whether another run may be calling the target.
func (in *Input) ClaimedByAnother() bool {
	if c := in.Companion; c == nil || c.Claim == nil || c.Claim.Holder == in.Run {
		return false
	}
	left := in.Companion.Claim.Until.Sub(in.Now)
	return left > 0 && left <= longestClaim
}

// hasClaim is true if this run has enough of a claim left to start a call with.
func (in *Input) hasClaim() bool {
	claim := in.Companion.Claim
	return claim != nil && claim.Holder == in.Run && claim.Until.Sub(in.Now) >= shortestClaim
}

// WaitForClaim is the step to take while another run has the claim.
func (in *Input) WaitForClaim() step.Stop {
	until := in.Companion.Claim.Until
	why := "another run is setting a new value on its target, and has until " + until.Format("15:04:05 MST")
	return step.Stop{Reason: step.Wait, Until: until, Entries: []report.Entry{{Action: report.Waiting, Why: why}}}
}

// retryAfter adds a failed attempt to the record. Refused logins lock an account, so runs back off after them.
func (in *Input) retryAfter(r state.Retry, answer *Answer) state.Retry {
	r.LastError, r.RetryAt = answer.Error, time.Time{}
	if answer.CostLogin {
		r.Refusals++
	}
	if answer.Outcome == Refused || answer.LockedOut || answer.CostLogin && r.Refusals > freeRefusals {
		r.RetryAt = in.Now.Add(backoff(r.Refusals))
	}
	return r
}

// backoff is how long unattended runs leave a target alone after that many refusals.
func backoff(refusals int) time.Duration {
	return min(firstBackoff<<min(max(refusals-1, 0), 8), maxBackoff)
}

// backingOff ignores a time further off than any run with a sound clock would store.
func (in *Input) backingOff(retryAt time.Time) bool {
	return in.Now.Before(retryAt) && retryAt.Sub(in.Now) <= maxBackoff
}
