package generator

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/reconcile"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// VerifyOptions are for Verify.
type VerifyOptions struct {
	// Names limits the work to those Secrets. Without it, all that have a target are verified.
	Names []string
	// Repair has the target's admin set the published values where they are refused.
	Repair bool
}

// Verify logs in on each target with the published values, and records what the service said.
func (g *Generator) Verify(ctx context.Context, spec *specs.Spec, options VerifyOptions) (*report.Pass, error) {
	secrets, err := declaredSecrets(spec, options.Names)
	if err != nil {
		return nil, err
	}
	for _, name := range options.Names {
		if spec.Secret(name).Target() == nil {
			return nil, &UsageError{name + " has no target, so there is no service to ask"}
		}
	}
	return g.runPass(ctx, spec, mode{}, func(p *reconcile.Pass) {
		for _, secret := range secrets {
			if secret.Target() != nil {
				p.Add(secret, plan.Request{Verb: plan.Verify, Repair: options.Repair}, nil)
			}
		}
	})
}
