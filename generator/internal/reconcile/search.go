package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/specs"
)

// lacking returns the declared Secrets that lack a value which they may once have had.
func (p *Pass) lacking() []*specs.Secret {
	return slices.DeleteFunc(slices.Clone(p.spec.Secrets), func(s *specs.Secret) bool { return !p.scope.NeedsSearch(s, p.listing) })
}

// searchForTraces is the one search of a pass. With nothing missing, it makes no request.
func (p *Pass) searchForTraces(ctx context.Context) error {
	if len(p.lacking()) == 0 {
		return nil
	}
	found, trouble := p.Consumers.Traces(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if found != nil {
		// Another run may have created a Secret, and a pod started with it, since the first list.
		listing, err := p.Store.List(ctx, p.spec.Owner, plan.Names(p.spec.Secrets))
		if err != nil {
			return err
		}
		p.listing = listing
	}
	traces := p.scope.NewTraces(p.listing)
	for _, trace := range found {
		traces.Add(specs.Ref{Secret: trace.Secret, Key: trace.Key}, trace.What, trace.Ours)
	}
	switch p.scope.Traces = traces; {
	case delivery.Denied(trouble):
		traces.Denied = trouble.Error()
	case trouble != nil:
		traces.Failed = trouble.Error()
	}
	return p.noteEmptiedNamespace(ctx)
}

// noteEmptiedNamespace lists all that is missing as lost, if the roster went along with other
// Secrets. That was no single deletion, and a key of which nothing else is left may have existed too.
func (p *Pass) noteEmptiedNamespace(ctx context.Context) error {
	if r := p.listing.Roster; r != nil && !r.Restored || r == nil && !p.scope.Traces.Emptied {
		return nil
	}
	lost := map[string]state.Standing{}
	for _, secret := range p.lacking() {
		lost[secret.Name] = state.Lost
	}
	return p.Store.UpdateRoster(ctx, p.listing, func(r *state.Roster) *state.Roster {
		r = r.With(lost)
		r.Restored = false
		return r
	})
}

// updateRoster records what the tasks have found, where the roster still says what it did before them.
func (p *Pass) updateRoster(ctx context.Context) error {
	before, changes := p.listing.Roster, map[string]state.Standing{}
	retired := map[string]state.Retired{}
	for _, t := range p.tasks {
		if t.result.retired != nil && !before.Remembers(t.secret.Name, *t.result.retired) {
			retired[t.secret.Name] = *t.result.retired
		}
		if standing := t.result.standing; standing != state.NeverSeen && standing != before.Of(t.secret.Name) {
			changes[t.secret.Name] = standing
		}
	}
	switch traces, news := p.scope.Traces, len(changes)+len(retired) > 0; {
	case before != nil && !before.Restored && !news:
		return nil
	case before != nil:
	case traces != nil && traces.Failed != "":
		// A first roster would hide from the next search that the namespace has been emptied.
		return nil
	case !news && (traces == nil || p.Report().Failed()):
		// An empty one is only there to spare the next pass its search.
		return nil
	case news && traces != nil && traces.Denied != "":
		p.generalWarnings = append(p.generalWarnings, "this is taken for a first install, since copies and pods could not all be looked at: "+traces.Denied)
	}
	err := p.Store.UpdateRoster(ctx, p.listing, func(r *state.Roster) *state.Roster {
		maps.DeleteFunc(changes, func(name string, _ state.Standing) bool {
			return r.Of(name) == state.Lost && before.Of(name) != state.Lost
		})
		r = r.With(changes)
		for name, list := range retired {
			r.Remember(name, list)
		}
		r.Restored = r.Restored && (before == nil || !before.Restored)
		return r
	})
	if err != nil && !store.EndsPass(ctx, err) {
		p.generalWarnings = append(p.generalWarnings, err.Error())
		return nil
	}
	return err
}
