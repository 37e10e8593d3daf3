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
	storedType := func(name string) string {
		if packed := listing.Owned[name]; packed != nil {
			return packed.Unpack().Type
		}
		return ""
	}
	// A pass can wait only for the copies that have been asked for.
	access := g.consumers.KeepAccess(ctx, spec, delivery.AccessOptions{DryRun: m.dryRun, Postpone: !m.wait, StoredType: storedType})
	if access.WroteSecrets {
		p, err = g.startPass(ctx, spec, m)
	}
	return p, access, err
}
