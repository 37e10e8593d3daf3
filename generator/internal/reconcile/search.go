package reconcile

import (
	"context"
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
		if err := p.list(ctx); err != nil {
			return err
		}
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
	if !traces.LosesAll(p.listing.Roster) {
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

// updateRoster records what the tasks have found.
func (p *Pass) updateRoster(ctx context.Context) error {
	u := plan.RosterUpdate{Before: p.listing.Roster, Standings: map[string]state.Standing{}, Retired: map[string]state.Retired{}}
	if traces := p.scope.Traces; traces != nil {
		u.Search = &traces.Search
	}
	for _, t := range p.tasks {
		if t.result.retired != nil && !u.Before.Remembers(t.secret.Name, *t.result.retired) {
			u.Retired[t.secret.Name] = *t.result.retired
		}
		if standing := t.result.standing; standing != state.NeverSeen && standing != u.Before.Of(t.secret.Name) {
			u.Standings[t.secret.Name] = standing
		}
	}
	write, warning := u.Decide(func() bool { return p.Report().Failed() })
	if !write {
		return nil
	}
	if warning != "" {
		p.generalWarnings = append(p.generalWarnings, warning)
	}
	err := p.Store.UpdateRoster(ctx, p.listing, u.Apply)
	if err != nil && !store.EndsPass(ctx, err) {
		p.generalWarnings = append(p.generalWarnings, err.Error())
		return nil
	}
	return err
}
