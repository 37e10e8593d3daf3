package generator

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/specs"
)

// startWithReaders is startPass, and sees to the readers before any value changes, so that a former reader gets no new one.
func (g *Generator) startWithReaders(ctx context.Context, spec *specs.Spec, m mode) (pass, *delivery.Access, error) {
	p, err := g.startPass(ctx, spec, m)
	if err != nil {
		return pass{}, nil, err
	}
	// A pass can wait only for the copies that have been asked for.
	access := g.consumers.KeepAccess(ctx, spec, delivery.AccessOptions{DryRun: m.dryRun, Postpone: !m.wait, Listed: p.listed(spec)})
	if access.WroteSecrets {
		p, err = g.startPass(ctx, spec, m)
	}
	return p, access, err
}

// listed says what the pass found of a Secret, even after it has run.
func (p pass) listed(spec *specs.Spec) func(name string) delivery.Listed {
	// This reads the companions, which the pass drops.
	listing, notTaken := p.Listing(), map[string][]string{}
	for _, secret := range spec.Secrets {
		if secret.MovedFromSecrets() != nil {
			notTaken[secret.Name] = notTakenFrom(secret, listing.Pair(secret.Name))
		}
	}
	return func(name string) delivery.Listed {
		found, known := listing.Known(name)
		l := delivery.Listed{
			Absent: known && found == nil, HasCompanion: listing.HasCompanion(name),
			Lost: listing.Roster.Of(name) == state.Lost, NotTakenFrom: notTaken[name],
		}
		if listing.Owned[name] != nil {
			l.Published, l.Type = true, found.Type
		}
		return l
	}
}

// notTakenFrom looks for keys that still have their first value, which was generated before they had a movedFrom.
func notTakenFrom(secret *specs.Secret, pair *store.Pair) (origins []string) {
	for _, key := range secret.Keys {
		saved := pair.Key(key.Name).SavedRecord
		if key.MovedFrom != nil && saved.Origin == state.Generated && saved.Since == 0 && saved.MovedFrom == "" && saved.AwaitsMove == "" {
			origins = append(origins, key.MovedFrom.Secret)
		}
	}
	return origins
}
