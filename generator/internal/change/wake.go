package change

import (
	"cmp"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
)

const (
	// unreachableRetry is when the loop asks again a service that gave no answer.
	unreachableRetry = time.Minute
	// maxSessionPoll bounds the time between two counts of sessions, which no watch can tell of.
	maxSessionPoll = 5 * time.Minute
)

// Wake is when the loop should look at the Secret again, if nothing that it watches changes. It may be zero.
func Wake(in *Input) time.Time {
	var wake time.Time
	if whyUnprovable(in) == "" {
		due, owed := loginDue(in)
		if wake = due; owed && !due.After(in.Start) {
			wake = in.Now.Add(unreachableRetry)
		}
	}
	if in.Overlap() == nil {
		return wake
	}
	limits := limitsOf(in)
	wake = state.FirstAfter(in.Start, wake, limits.notBefore, limits.deadline, limits.stuck, in.Overlap().Expires)
	if in.Findings.Answers[step.CountSessions] != nil || in.lastLogin() != nil {
		// Only the service stands in the way. The longer it has, the less often it is asked.
		waited := in.Now.Sub(cmp.Or(limits.notBefore, in.Overlap().Began))
		wake = state.FirstAfter(in.Start, wake, in.Now.Add(min(max(waited/4, time.Second), maxSessionPoll)))
	}
	return wake
}
