package reconcile

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/observe"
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

// task is the work on one Secret, which may take several rounds.
type task struct {
	*Pass
	secret   *specs.Secret
	request  plan.Request
	supplied state.Values
	// isSource is true if another task derives from this Secret.
	isSource bool

	// actor is nil once the task has ended, unless an overlap may give it more to do.
	actor *actor
	// done is closed once result is set for the round. Until the first, result is notRun.
	done   chan struct{}
	result *result
	// restarts are those of the workloads that read the Secret.
	restarts []report.Restart
	// relapsed is as in [change.Consumers]. The overlap then starts again, and is followed once more.
	relapsed bool
}

// resume gives the task what was found of its consumers. An earlier login or count of sessions says nothing of now.
func (a *actor) resume(found *change.Consumers) {
	a.findings.Consumers, a.resumed = found, true
	maps.DeleteFunc(a.findings.Answers, func(call step.Call, answer *change.Answer) bool {
		return call == step.CountSessions || call == step.Login && answer.Outcome == change.Proved
	})
}

// overlapToFollow returns the Secret's overlap, if its change is published and nothing else is under way.
func (t *task) overlapToFollow() *state.Overlap {
	if t.actor == nil || !t.result.readable {
		return nil
	}
	pair := t.actor.pair
	if c := pair.Companion; c != nil && c.Pending == nil && pair.Seq() == c.Seq && c.Overlap != nil && c.Overlap.Revocation == nil {
		return c.Overlap
	}
	return nil
}

// errReadAgain follows a pause for another run's claim.
var errReadAgain = errors.New("waited for a claim")

// run takes the task through one round. It returns only errors that end the pass: the rest go in the result.
func (t *task) run(ctx context.Context, place *workers.Place) error {
	defer close(t.done)
	if t.actor == nil {
		subject := t.scope.Subject(t.secret, t.request)
		subject.Account, subject.Server, subject.Supplied = drivers.Account(t.secret), drivers.Server(t.secret.Target()), t.supplied
		subject.Forbidden = !t.AllowExec && drivers.RunsPrograms(t.secret.Target())
		t.actor = &actor{task: t, subject: subject, journal: journal{task: t}, resumed: true}
	}
	a := t.actor
	a.place, a.journal.changed = place, nil
	defer a.leaveServer()
	sourcesMayChange, err := a.begin(ctx)
	if err == nil && a.resumed {
		err = a.converge(ctx)
	}
	if err != nil && !store.EndsPass(ctx, err) {
		a.journal.fail(err)
		err = nil
	}
	t.result, a.resumed = a.journal.sumUp(a.pair), false
	// Only the result outlives most tasks. At 10,000 Secrets the pairs are most of the memory.
	if a.pair == nil || !sourcesMayChange && (a.pair.Companion == nil || a.pair.Companion.Overlap == nil) {
		t.actor = nil
	}
	return err
}

// begin gets the Secret and its sources. A source that has changed since the last round resumes the task.
func (a *actor) begin(ctx context.Context) (sourcesMayChange bool, err error) {
	if a.pair == nil {
		if a.pair, err = a.listing.Open(ctx, a.secret.Name); err != nil {
			return false, err
		}
		a.listing.DropCompanion(a.secret.Name)
		a.journal.found = a.pair
	}
	for _, name := range a.secret.Sources {
		var source *store.Pair
		changed := false
		if t := a.byName[name]; t == nil {
			source, err = a.listing.Open(ctx, name)
		} else if err = t.await(ctx, a.place); err == nil {
			source, changed = t.result.pair, len(t.result.source.Changed) > 0
			sourcesMayChange = sourcesMayChange || t.actor != nil
		}
		if err != nil {
			return false, err
		}
		// A revocation may change no key of its own Secret, and still end a `previous` key of this one.
		if known := a.subject.Sources[name]; known == nil || changed || source != nil && source.Seq() > known.Seq() {
			a.useSource(name, source)
			a.resumed = true
		}
	}
	return sourcesMayChange, nil
}

// await returns once the round is done with the task. The caller's place is free meanwhile.
func (t *task) await(ctx context.Context, place *workers.Place) error {
	select {
	case <-t.done:
		return nil
	default:
		place.Leave()
	}
	select {
	case <-t.done:
		place.Return(ctx)
	case <-ctx.Done():
	}
	return ctx.Err()
}

// converge reads again, and decides again, whenever someone else got there first.
func (a *actor) converge(ctx context.Context) error {
	for conflicts := 0; conflicts < store.MaxConflicts; {
		err := a.takeSteps(ctx)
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
func (a *actor) takeSteps(ctx context.Context) (err error) {
	var seen *observe.Observation
	var next step.Step
	for range maxSteps {
		if ask, ok := next.(step.Ask); ok && ask.For == step.Consumers {
			// A look at the consumers changes no fact of the Secret.
			seen.Now = state.Now()
		} else if seen, err = a.subject.Observe(ctx, a.pair, state.Now()); err != nil {
			return err
		}
		in := new(seen.Facts)
		in.Findings, in.Now = a.findings, seen.Now
		next = plan.Next(in)
		a.journal.saw(in, next)
		if stop, stops := next.(step.Stop); stops {
			return a.stop(ctx, stop)
		}
		wrote, err := a.take(ctx, next, seen)
		if wrote {
			a.journal.took(next, a.findings.Altered)
			a.Log.V(1).Info("took a step", "secret", a.secret.Name, "step", next.String(), "dryRun", a.DryRun)
		}
		if err != nil {
			return err
		}
	}
	return errors.New("what is written to it does not stay; an admission webhook may be undoing it")
}

// stop ends the round, unless it can wait for another run's claim to end. That run may be dead, so the work may become ours.
func (a *actor) stop(ctx context.Context, stop step.Stop) error {
	a.leaveServer()
	pause := min(claimPoll, time.Until(stop.Until))
	switch deadline, limited := ctx.Deadline(); {
	case stop.Reason != step.Wait || !a.Patient:
		a.journal.end(stop, a.pair)
		return nil
	case limited && time.Until(deadline) < pause+timeToFinish:
		a.journal.end(step.Held(report.Failed, stop.Entries[0].Why+"; try again then"), a.pair)
		return nil
	case !a.waited:
		a.waited = true
		a.Log.Info("waiting for another run's claim on the target", "secret", a.secret.Name, "until", stop.Until)
	}
	if !sleep.For(ctx, pause) {
		return ctx.Err()
	}
	return errReadAgain
}
