package reconcile

import (
	"context"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/target/calls"
	"github.com/secretseed/secretseed/generator/internal/workers"
)

// actor carries out the steps for one Secret. It decides nothing: whatever it
// runs into becomes a finding, which plan answers with the next step.
type actor struct {
	*task
	subject *observe.Subject
	// pair is the Secret and its companion as last read or written.
	pair     *store.Pair
	findings change.Findings
	journal  journal
	// resumed is true if it has steps to take in the next round, and waited once it has waited for a claim.
	resumed, waited bool
	// place is its place among the workers, and leave gives up its turn at the target's server.
	place *workers.Place
	leave func()
}

// take carries out a step that was planned from seen, with at most one write.
func (a *actor) take(ctx context.Context, next step.Step, seen *observe.Observation) (wrote bool, err error) {
	if next.Effects().UsesService && a.leave == nil {
		// A service may be slow, so its own limit takes over from that of the pass.
		a.place.Leave()
		if a.leave, err = a.Services.Enter(ctx, a.subject.Target()); err != nil {
			return false, err
		}
	}
	switch s := next.(type) {
	case step.Stop:
	case step.Ask:
		err = a.ask(ctx, s, seen)
	case step.Call:
		err = a.call(ctx, s, seen)
	case step.Save:
		wrote, err = a.save(ctx, s, seen)
	case step.Change:
		wrote, err = a.change(ctx, s, seen)
	case step.Edit:
		wrote, err = a.edit(ctx, s, seen)
	case step.Publish:
		wrote, err = a.publish(ctx, s, seen)
	}
	return wrote, err
}

func (a *actor) ask(ctx context.Context, s step.Ask, seen *observe.Observation) error {
	switch s.For {
	case step.FormerValues:
		return a.fetch(ctx, s.Keys)
	case step.FirstValues:
		values, err := seen.Generate(ctx, s.Keys)
		a.subject.Generated = a.subject.Generated.With(values)
		return err
	case step.Consumers:
		a.findings.Outlook = a.look(ctx, a.secret, s.Keys)
	}
	return ctx.Err()
}

// fetch reads the Secrets that keys were moved from.
func (a *actor) fetch(ctx context.Context, keys []string) (err error) {
	for _, key := range keys {
		var pairs []*store.Pair
		for _, from := range a.scope.FormerNames(a.secret.Key(key)) {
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

func (a *actor) call(ctx context.Context, call step.Call, seen *observe.Observation) (err error) {
	warn := func(warning string) {
		a.journal.warnings = slices.Compact(append(a.journal.warnings, a.secret.Name+": "+warning))
	}
	if a.findings.Answers == nil {
		a.findings.Answers = map[step.Call]*change.Answer{}
	}
	answer, err := a.Services.Call(ctx, call, &calls.Visit{Secret: a.secret, Target: a.subject.Target(), Seen: seen, Store: a.Store, Warn: warn})
	if err == nil {
		a.findings.Answers[call] = answer
	}
	return err
}

func (a *actor) leaveServer() {
	if a.leave != nil {
		a.leave()
		a.leave = nil
	}
}

// publish is the only write of the Secret: all its keys at once, if it is still as it was read.
func (a *actor) publish(ctx context.Context, s step.Publish, seen *observe.Observation) (wrote bool, err error) {
	var pair *store.Pair
	if s.Delete {
		pair, err = a.Store.DeleteSecret(ctx, a.pair)
	} else {
		pair, err = a.Store.WriteSecret(ctx, a.pair, seen.Desired)
	}
	if err != nil {
		return false, err
	}
	a.pair, a.findings.Altered = pair, !s.Delete && !pair.Secret.Same(seen.Desired)
	a.events.Announce(ctx, pair, s.Entries)
	return true, a.refreshSources(ctx)
}

// readAgain follows a conflict. What the run had found was about the old pair, so it is dropped.
func (a *actor) readAgain(ctx context.Context) error {
	pair, err := a.Store.Read(ctx, a.pair.Name)
	if err != nil {
		return err
	}
	a.pair, a.findings = pair, change.Findings{}
	return a.refreshSources(ctx)
}

// refreshSources follows every read and every write of the Secret. Reading in that
// order means that whoever writes it last has derived it from its sources' last values.
func (a *actor) refreshSources(ctx context.Context) error {
	for _, name := range a.secret.Sources {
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
	if unreadable && a.findings.Obstacle == nil {
		a.findings.Obstacle = plan.HeldUpBy(name, source.Damage)
	}
	a.subject.Sources[name] = source
}
