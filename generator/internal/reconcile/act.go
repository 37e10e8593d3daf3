package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/internal/workers"
	"github.com/secretseed/secretseed/specs"
)

// actor carries out the steps for one Secret. It decides nothing: whatever it
// runs into becomes a finding, which plan answers with the next step.
type actor struct {
	*shared
	// warnings are what the service's driver had to say of the changes that it made.
	warnings []string
	subject  *observe.Subject
	// pair is the Secret and its companion as last read or written.
	pair     *store.Pair
	findings plan.Findings
	// place is its place among the workers, and leave gives up its turn at the target's server.
	place *workers.Place
	leave func()
}

func (a *actor) warn(warning string) {
	a.warnings = slices.Compact(append(a.warnings, a.subject.Spec.Name+": "+warning))
}

// take carries out a step that was planned from seen, with at most one write.
func (a *actor) take(ctx context.Context, step plan.Step, seen *observe.Observation) (wrote bool, err error) {
	if step.Kind.UsesService() && a.leave == nil {
		// A service may be slow, so its own limit takes over from that of the pass.
		a.place.Leave()
		if a.leave, err = a.Services.enter(ctx, plan.TargetOf(a.subject.Spec)); err != nil {
			return false, err
		}
	}
	switch step.Kind {
	case plan.Finish, plan.Block, plan.Hold:
		return false, nil
	case plan.Fetch:
		return false, a.fetch(ctx, step.Keys)
	case plan.Look:
		a.findings.Outlook = a.lookout.look(ctx, a.subject.Spec, step.Keys)
		return false, ctx.Err()
	case plan.Generate:
		values, err := generate(ctx, a.Maker, a.subject.Spec, step.Keys)
		a.subject.Generated = a.subject.Generated.With(values)
		return false, err
	case plan.Deliver, plan.PutBack, plan.Login, plan.LoginAsAdmin, plan.Repair, plan.CountSessions, plan.RevokeOld:
		return false, a.Services.call(ctx, step.Kind, &visit{secret: a.subject.Spec, seen: seen, store: a.Store, maker: a.Maker, warn: a.warn}, &a.findings)
	case plan.Publish, plan.Delete:
		return a.publish(ctx, step, seen)
	default:
		return a.writeCompanion(ctx, step, seen)
	}
}

func generate(ctx context.Context, maker *value.Maker, secret *specs.Secret, keys []string) (state.Values, error) {
	values := make(state.Values, len(keys))
	for _, key := range keys {
		v, err := maker.Generate(ctx, secret.Key(key))
		if err != nil {
			return nil, fmt.Errorf("making %s: %w", key, err)
		}
		values[key] = v
	}
	return values, nil
}

// fetch reads the Secrets that keys were moved from.
func (a *actor) fetch(ctx context.Context, keys []string) (err error) {
	for _, key := range keys {
		var pairs []*store.Pair
		for _, from := range a.scope.FormerNames(a.subject.Spec.Key(key)) {
			pair := a.pair
			if from.Secret != pair.Name {
				if pair, err = a.Store.Read(ctx, from.Secret); err != nil {
					return err
				}
			}
			pairs = append(pairs, pair)
		}
		a.subject.Fetched[key] = pairs
	}
	return nil
}

func (a *actor) leaveServer() {
	if a.leave != nil {
		a.leave()
		a.leave = nil
	}
}

// publish is the only write of the Secret: all its keys at once, if it is still as it was read.
func (a *actor) publish(ctx context.Context, step plan.Step, seen *observe.Observation) (wrote bool, err error) {
	var pair *store.Pair
	if step.Kind == plan.Publish {
		pair, err = a.Store.WriteSecret(ctx, a.pair, seen.Desired)
	} else {
		pair, err = a.Store.DeleteSecret(ctx, a.pair)
	}
	if err != nil {
		return false, err
	}
	a.pair, a.findings.Altered = pair, step.Kind == plan.Publish && !pair.Secret.Same(seen.Desired)
	a.events.Announce(ctx, pair, step.Entries)
	return true, a.refreshSources(ctx)
}

func (a *actor) writeCompanion(ctx context.Context, step plan.Step, seen *observe.Observation) (wrote bool, err error) {
	edit := amendment{Companion: seen.Companion(), step: step, seen: seen, subject: a.subject, scope: a.scope, actor: a.Store.Actor}
	if a.findings.Snag, err = edit.apply(ctx); err != nil || a.findings.Snag != nil {
		return false, err
	}
	pair, err := a.Store.WriteCompanion(ctx, a.pair, edit.Companion, a.spec.Owner)
	switch {
	case err == nil:
		a.announce(ctx, step)
		a.pair = pair
		a.findings.Stored(step.Kind)
		return true, nil
	case (step.Kind == plan.Postpone || step.Kind == plan.PostponeRevocation) && !store.EndsPass(ctx, err):
		// The failure is reported whether or not the note of it is stored.
		a.findings.Stored(step.Kind)
		return false, nil
	case errors.Is(err, state.ErrTooLarge):
		a.findings.TooLarge = true
		return false, nil
	}
	return false, err
}

// announce posts the Events of a step that has changed the companion of a.pair.
func (a *actor) announce(ctx context.Context, step plan.Step) {
	switch {
	case step.Kind == plan.EndOverlap:
		a.events.Announce(ctx, a.pair, step.Entries)
	case step.Kind == plan.NoteProgress && step.Progress.Stuck && !a.pair.Companion.Overlap.Stuck:
		a.events.Post(ctx, a.pair, "OverlapStuck", "the old value is still valid a day after `overlap` has passed; `secretseed status` says what holds it")
	}
}

// readAgain follows a conflict. What the run had found was about the old pair, so it is dropped.
func (a *actor) readAgain(ctx context.Context) error {
	pair, err := a.Store.Read(ctx, a.pair.Name)
	if err != nil {
		return err
	}
	a.pair, a.findings = pair, plan.Findings{}
	return a.refreshSources(ctx)
}

// refreshSources follows every read and every write of the Secret. Reading in that
// order means that whoever writes it last has derived it from its sources' last values.
func (a *actor) refreshSources(ctx context.Context) error {
	for _, name := range a.subject.Spec.Sources {
		source, err := a.Store.Refresh(ctx, a.subject.Sources[name])
		if err != nil {
			return err
		}
		a.useSource(name, source)
	}
	return nil
}

// useSource takes a Secret that this one reads. source is nil if its own task ended in trouble.
func (a *actor) useSource(name string, source *store.Pair) {
	unreadable := source == nil || source.Damage != ""
	if source == nil {
		source = store.NewPair(name, nil, nil)
	}
	if unreadable && a.findings.HeldUp == nil {
		a.findings.HeldUp = &plan.HeldUp{Source: name, Damage: source.Damage}
	}
	a.subject.Sources[name] = source
}
