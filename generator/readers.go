package generator

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/specs"
)

// startWithReaders is startPass, and sees to the readers before any value changes, so that a former reader gets no new one.
func (g *Generator) startWithReaders(ctx context.Context, spec *specs.Spec, m mode) (pass, *delivery.Access, error) {
	p, err := g.startPass(ctx, spec, m)
	if err != nil {
		return pass{}, nil, err
	}
	listing := p.Listing()
	listed := func(name string) delivery.Listed {
		if packed := listing.Owned[name]; packed != nil {
			return delivery.Listed{Published: true, HasCompanion: listing.HasCompanion(name), Type: packed.Unpack().Type}
		}
		found, known := listing.Known(name)
		return delivery.Listed{Absent: known && found == nil, HasCompanion: listing.HasCompanion(name)}
	}
	// A pass can wait only for the copies that have been asked for.
	access := g.consumers.KeepAccess(ctx, spec, delivery.AccessOptions{DryRun: m.dryRun, Postpone: !m.wait, Listed: listed})
	if access.WroteSecrets {
		p, err = g.startPass(ctx, spec, m)
	}
	return p, access, err
}
