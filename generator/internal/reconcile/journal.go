package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
)

// journal notes what a task does, for the report.
type journal struct {
	*task
	// found is the Pair that the task started from.
	found *store.Pair
	// last is what the last step was chosen from. described is what the report tells of:
	// a dry run tells of the Secret as it was found, and a real one as it is left.
	last, described *plan.Input
	overlap         *report.Overlap

	// entries are those of the steps that wrote, and closing those of the step that ended the last round.
	entries, closing []report.Entry
	// changed names the keys whose published values this round wrote or removed.
	changed []string
	// warnings are what the service's driver had to say of the changes that it made.
	warnings []string
	// asked is the last step that tried to carry out the request.
	asked *step.Change
	// firstWrite describes the first step that wrote anything.
	firstWrite string
	rotated    bool

	// state is empty if the pass ended before the task did.
	state report.State
	// readable is true if other Secrets may derive from what this one has published.
	readable bool
	// wake is when there will be more to do: a claim or a back-off ends, or a rotation is due.
	wake time.Time
}

// saw notes a step before it is taken, since its write may land although it seems to fail.
func (j *journal) saw(in *plan.Input, next step.Step) {
	if c := changeOf(next); c != nil && c.Asked {
		j.asked = c
	}
	if j.last, j.closing = in, nil; !j.DryRun || j.firstWrite == "" {
		j.described = in
	}
	if !j.DryRun || j.isFoundOverlap(in) {
		j.overlap = change.DescribeOverlap(&in.Input)
	}
}

// isFoundOverlap is true while the input has the overlap that the task found, and no pretended one.
func (j *journal) isFoundOverlap(in *plan.Input) bool {
	found := j.found.Companion
	return found != nil && found.Overlap != nil && in.Companion.Overlap != nil && in.Companion.Overlap.Began.Equal(found.Overlap.Began)
}

// changeOf returns the change that a step begins or takes over, or nil.
func changeOf(s step.Step) *step.Change {
	if edit, ok := s.(step.Edit); ok {
		return edit.Resumes
	}
	if c, ok := s.(step.Change); ok {
		return &c
	}
	return nil
}

// took notes a step that wrote something. altered is true if the cluster stored something else.
func (j *journal) took(taken step.Step, altered bool) {
	c := changeOf(taken)
	j.rotated = j.rotated || c != nil && c.Cause == state.ByRotation
	var said step.Report
	switch s := taken.(type) {
	case step.Stop, step.Ask, step.Call:
	case step.Save:
		said = s.Report
	case step.Change:
		said = s.Report
	case step.Edit:
		if said = s.Report; s.Weight != step.Decisive && s.Weight != step.Harmless {
			return
		}
	case step.Publish:
		said = s.Report
		for _, k := range j.last.Keys {
			if k.Changes {
				j.changed = append(j.changed, k.Name)
			}
		}
	}
	for _, entry := range said.Entries {
		// A write that does not stay is made again and again, and is worth no more than one row.
		if !altered || entry.Key != "" && !slices.Contains(j.entries, entry) {
			j.entries = append(j.entries, entry)
		}
	}
	j.firstWrite = cmp.Or(j.firstWrite, said.Why, "its companion was brought up to date")
}

// end notes the step that ends the task.
func (j *journal) end(stop step.Stop, pair *store.Pair) {
	if stop.Reason == step.Finish {
		j.answer()
	}
	if j.firstWrite != "" && stop.Reason != step.Hold && !j.has(report.Action.Writes) {
		j.closing = append(j.closing, report.Entry{Action: report.Updated, Why: j.firstWrite})
	}
	j.closing = slices.Concat(j.closing, stop.Entries, plan.Refusal(j.described))
	j.wake, j.readable, j.state = stop.Until, stop.Reason != step.Block, j.stateReached(pair)
}

func (j *journal) fail(err error) {
	j.closing, j.state, j.readable = []report.Entry{{Action: report.Failed, Why: err.Error()}}, report.StateFailed, false
}

func (j *journal) said(action report.Action) bool {
	return j.has(func(a report.Action) bool { return a == action })
}

func (j *journal) has(match func(report.Action) bool) bool {
	matches := func(e report.Entry) bool { return match(e.Action) }
	return slices.ContainsFunc(j.entries, matches) || slices.ContainsFunc(j.closing, matches)
}

// answer makes sure that a request gets a reply, even if another run published
// its commit, or there was nothing to do.
func (j *journal) answer() {
	var entry report.Entry
	switch verb, fulfilled := j.request.Verb, j.last.Fulfilled(); {
	case fulfilled && j.asked != nil && !j.said(plan.ActionOf(j.asked.Cause)):
		entry = report.Entry{Action: plan.ActionOf(j.asked.Cause), Why: j.asked.Why}
	case fulfilled || !j.last.Exists || j.request.Recovering:
		return
	case verb == plan.Set && !j.said(report.Set) && len(j.request.Keys) > 1:
		entry = report.Entry{Action: report.Kept, Why: "has these values already"}
	case verb == plan.Set && !j.said(report.Set):
		entry = report.Entry{Key: j.request.Keys[0], Action: report.Kept, Why: "has this value already"}
	case verb == plan.Rollback && !j.said(report.RolledBack):
		entry = report.Entry{Action: report.Kept, Why: fmt.Sprintf("version %d is current already", j.request.Version)}
	case verb == plan.Abandon:
		entry = report.Entry{Action: report.Kept, Why: "has no pending value"}
	case verb == plan.Revoke && j.overlap == nil && j.firstWrite == "":
		entry = report.Entry{Action: report.Kept, Why: "has no old value that is still valid"}
	default:
		return
	}
	j.closing = append(j.closing, entry)
}

// shown is the Pair that the report describes, given the one that the task ended with.
func (j *journal) shown(last *store.Pair) *store.Pair {
	if j.DryRun {
		return j.found
	}
	return last
}

func (j *journal) stateReached(last *store.Pair) report.State {
	shown, unwritten, verb := j.shown(last), j.DryRun && j.firstWrite != "", j.request.Verb
	switch {
	case j.said(report.Refused):
		return report.StateRefused
	case j.said(report.Blocked):
		return report.StateBlocked
	case len(j.secret.Keys) == 0 && j.said(report.Failed):
		return report.StateFailed
	case len(j.secret.Keys) == 0 && j.DryRun:
		return report.StateUndeclared
	case len(j.secret.Keys) == 0:
		return report.StatePruned
	case shown.Pending() != nil:
		return report.StatePending
	case j.overlap != nil:
		return report.StateOverlapping
	case j.said(report.Failed):
		return report.StateFailed
	case shown.Secret == nil && (unwritten || last.Secret == nil && verb == plan.RotateAll):
		return report.StateMissing
	case unwritten && j.rotated && verb == plan.Apply:
		return report.StateDue
	case unwritten && verb == plan.Apply:
		return report.StateOutdated
	case j.said(report.Waiting):
		return report.StateWaiting
	case change.Unverified(&j.described.Input):
		return report.StateUnverified
	}
	return report.StateReady
}
