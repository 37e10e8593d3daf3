package generator

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// startWithReaders is startPass, and sees to the readers before any value changes, so that a former reader gets no new one.
func (g *Generator) startWithReaders(ctx context.Context, spec *specs.Spec, m mode) (pass, *delivery.Access, error) {
	p, err := g.startPass(ctx, spec, m)
	if err != nil {
		return pass{}, nil, err
	}
	// A pass can wait only for the copies that have been asked for.
	access := g.consumers.KeepAccess(ctx, spec, delivery.AccessOptions{DryRun: m.dryRun, Postpone: !m.wait, Listed: p.listed})
	if access.WroteSecrets {
		p, err = g.startPass(ctx, spec, m)
	}
	return p, access, err
}

// listed says what the pass found of a Secret.
func (p pass) listed(name string) delivery.Listed {
	listing := p.Listing()
	found, known := listing.Known(name)
	l := delivery.Listed{Absent: known && found == nil, HasCompanion: listing.HasCompanion(name), Lost: listing.Roster.Of(name) == state.Lost}
	if listing.Owned[name] != nil {
		l.Published, l.Type = true, found.Type
	}
	return l
}
