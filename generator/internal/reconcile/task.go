package reconcile

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/sleep"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/target/drivers"
	"github.com/secretseed/secretseed/generator/internal/workers"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

const (
	// maxSteps is about twice the longest honest sequence without a new read.
	maxSteps = 40
	// After freeConflicts a task pauses between tries, for longer each time.
	freeConflicts = 4
	conflictPause = 20 * time.Millisecond

	claimPoll = time.Second
	// timeToFinish is left to the rest of the pass by a task that waits for a claim.
	timeToFinish = 3 * time.Second
)

// task is the work on one Secret. It observes, plans and acts until nothing is left to do.
type task struct {
	*shared
	secret   *specs.Secret
	request  plan.Request
	supplied state.Values
	listed   store.Listed
	// isSource is true if another task derives from this Secret.
	isSource bool

	// work is nil once the task has ended, unless an overlap may give it more to do.
	work *work
	// done is closed once result is set for the round. Until the first, result is notRun.
	done   chan struct{}
	result *result
	// consumers and restarts are what the pass has found downstream of the Secret.
	consumers []report.Consumer
	restarts  []report.Restart
}

// work is what a task has in hand while it goes on.
type work struct {
	actor   *actor
	journal *journal
	// resumed is true if the task has steps to take in the next round.
	resumed bool
}

// resume gives the task what was found of its consumers. An earlier login or count of sessions says nothing of now.
func (w *work) resume(found *change.Consumers) {
	findings := &w.actor.findings
	findings.Consumers, w.resumed = found, true
	maps.DeleteFunc(findings.Answers, func(call step.Call, a *change.Answer) bool {
		return call == step.CountSessions || call == step.Login && a.Outcome == change.Proved
	})
}

// overlapToFollow returns the Secret's overlap, if its change is published and nothing else is under way.
func (t *task) overlapToFollow() *state.Overlap {
	if t.work == nil || !t.result.readable {
		return nil
	}
	pair := t.work.actor.pair
	if c := pair.Companion; c != nil && c.Pending == nil && pair.Seq() == c.Seq && c.Overlap != nil && c.Overlap.Revocation == nil {
		return c.Overlap
	}
	return nil
}

// pairs is where a task gets its own Secret, and those that it reads.
type pairs interface {
	open(ctx context.Context, listed store.Listed) (*store.Pair, error)
	source(ctx context.Context, name string, place *workers.Place) (source, error)
}

// source is a Secret that another reads, once a round is done with it.
type source struct {
	// pair is nil if the pass could not bring it into a state that can be read.
	pair *store.Pair
	// changed names the keys that the round changed, and mayChange is true if a later round may change more.
	changed   []string
	mayChange bool
}

// errReadAgain follows a pause for another run's claim.
var errReadAgain = errors.New("waited for a claim")

// run takes the task through one round. It returns only errors that end the pass: the rest go in the result.
func (t *task) run(ctx context.Context, from pairs, place *workers.Place) error {
	defer close(t.done)
	if t.work == nil {
		t.work = &work{
			actor:   &actor{shared: t.shared, subject: t.scope.Subject(t.secret, t.request)},
			journal: &journal{secret: t.secret, request: t.request, dryRun: t.DryRun, allKeys: t.ReportKeys},
			resumed: true,
		}
		subject := t.work.actor.subject
		subject.Account, subject.Server, subject.Supplied = drivers.Account(t.secret), drivers.Server(t.secret.Target()), t.supplied
		subject.Forbidden = !t.AllowExec && drivers.RunsPrograms(t.secret.Target())
	}
	a, j := t.work.actor, t.work.journal
	a.place, j.changed = place, nil
	defer a.leaveServer()
	sourcesMayChange, err := t.begin(ctx, from)
	if err == nil && t.work.resumed {
		err = t.converge(ctx, a, j)
	}
	if err != nil && !store.EndsPass(ctx, err) {
		j.fail(err)
		err = nil
	}
	j.warnings = a.warnings
	t.result, t.listed, t.work.resumed = j.result(a.pair, t.spec.PauseUntil, t.start), store.Listed{}, false
	if a.pair != nil && a.pair.Companion != nil && !t.scope.Roster.Remembers(a.pair.Name, a.pair.Companion.RetiredForGood()) {
		t.result.retired = new(a.pair.Companion.RetiredForGood())
	}
	if t.isSource && j.readable {
		t.result.pair = a.pair
	}
	// Only the result outlives most tasks. At 10,000 Secrets the pairs are most of the memory.
	if a.pair == nil || !sourcesMayChange && (a.pair.Companion == nil || a.pair.Companion.Overlap == nil) {
		t.work = nil
	}
	return err
}

// begin gets the Secret and its sources. A source that has changed since the last round resumes the task.
func (t *task) begin(ctx context.Context, from pairs) (sourcesMayChange bool, err error) {
	a := t.work.actor
	if a.pair == nil {
		if a.pair, err = from.open(ctx, t.listed); err != nil {
			return false, err
		}
		t.work.journal.found = a.pair
	}
	for _, name := range t.secret.Sources {
		source, err := from.source(ctx, name, a.place)
		if err != nil {
			return false, err
		}
		// A revocation may change no key of its own Secret, and still end a `previous` key of this one.
		if known := a.subject.Sources[name]; known == nil || len(source.changed) > 0 || source.pair != nil && source.pair.Seq() > known.Seq() {
			a.useSource(name, source.pair)
			t.work.resumed = true
		}
		sourcesMayChange = sourcesMayChange || source.mayChange
	}
	return sourcesMayChange, nil
}

// converge reads again, and decides again, whenever someone else got there first.
func (t *task) converge(ctx context.Context, a *actor, j *journal) error {
	for conflicts := 0; conflicts < store.MaxConflicts; {
		err := t.takeSteps(ctx, a, j)
		switch {
		case errors.Is(err, store.ErrConflict):
			conflicts++
			sleep.For(ctx, time.Duration(max(0, conflicts-freeConflicts))*conflictPause)
		case !errors.Is(err, errReadAgain):
			return err
		}
		if err := a.readAgain(ctx); err != nil {
			return err
		}
	}
	return store.ErrTooManyConflicts
}

// takeSteps is the loop at the heart of secretseed.
func (t *task) takeSteps(ctx context.Context, a *actor, j *journal) error {
	for range maxSteps {
		seen, err := a.subject.Observe(ctx, a.pair, state.Now())
		if err != nil {
			return err
		}
		in := &plan.Input{
			Owner: t.spec.Owner, PauseUntil: t.spec.PauseUntil, Spec: t.secret, Request: t.request, Forbidden: a.subject.Forbidden,
			Facts: seen.Facts, Findings: a.findings, Stranded: seen.Stranded, Run: t.scope.Run, Start: t.start, Now: seen.Now,
		}
		next := plan.Next(in)
		j.saw(in, next)
		switch stop, stops := next.(step.Stop); {
		case stops && stop.Reason == step.Wait:
			a.leaveServer()
			return t.wait(ctx, stop, a.pair, j)
		case stops:
			j.end(stop, a.pair, in.Fulfilled())
			return nil
		}
		wrote, err := a.take(ctx, next, seen)
		if wrote {
			j.took(next, seen, a.findings.Altered)
			t.Log.V(1).Info("took a step", "secret", t.secret.Name, "step", next.String(), "dryRun", t.DryRun)
		}
		if err != nil {
			return err
		}
	}
	return errors.New("what is written to it does not stay; an admission webhook may be undoing it")
}

// wait lets another run's claim end. That run may be dead, so the work may become ours.
func (t *task) wait(ctx context.Context, stop step.Stop, pair *store.Pair, j *journal) error {
	pause := min(claimPoll, time.Until(stop.Until))
	switch deadline, limited := ctx.Deadline(); {
	case !t.Patient:
		j.end(stop, pair, false)
		return nil
	case limited && time.Until(deadline) < pause+timeToFinish:
		j.end(step.Held(report.Failed, stop.Entries[0].Why+"; try again then"), pair, false)
		return nil
	case !j.waited:
		j.waited = true
		t.Log.Info("waiting for another run's claim on the target", "secret", t.secret.Name, "until", stop.Until)
	}
	if !sleep.For(ctx, pause) {
		return ctx.Err()
	}
	return errReadAgain
}
