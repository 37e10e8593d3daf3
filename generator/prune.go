package generator

import (
	"context"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/specs"
)

// PruneOptions are for Prune.
type PruneOptions struct {
	// Names limits the work to those Secrets.
	Names []string
	// Yes removes. Without it, Prune only reports what it would remove.
	Yes bool
	// Force also removes what is irreplaceable, or may still be read.
	Force bool
}

// Prune removes the keys that the spec once declared and no longer does, and a
// Secret that is left with none. Their values stay in the companion, and a login's accounts are locked. It also takes
// away the access of former readers whose pods still use their copy. A Secret that has left the spec keeps its readers unless it is removed.
func (g *Generator) Prune(ctx context.Context, spec *specs.Spec, options PruneOptions) (*report.Pass, error) {
	p, err := g.startPass(ctx, spec, mode{dryRun: !options.Yes})
	if err != nil {
		return nil, err
	}
	if err := checkPrunable(p, spec, options.Names); err != nil {
		return nil, err
	}
	secrets, losses := prunable(p, spec, options.Names)
	deleted, err := g.deletedLogins(ctx, p, spec, options.Names)
	if err != nil {
		return nil, err
	}
	for _, name := range deleted {
		secret := &specs.Secret{Name: name}
		secrets, losses = append(secrets, secret), append(losses, delivery.NewSource(secret, nil, []string{specs.LoginPasswordKey}))
	}
	access := g.consumers.PruneAccess(ctx, spec, delivery.AccessOptions{DryRun: !options.Yes, Force: options.Force, Names: options.Names, Listed: p.listed(spec)})
	if len(losses) == 0 {
		r := p.Report()
		access.Finish(ctx, nil).AddTo(r)
		return r, nil
	}
	readers, err := g.consumers.Readers(ctx, spec.Namespace, losses, access.Leaving(ctx)...)
	spared := map[string]bool{}
	var warnings []string
	declared := findSuccessors(spec)
	for i, secret := range secrets {
		request := plan.Request{Verb: plan.Prune, Keys: losses[i].Changed, Force: options.Force, Objections: readers[secret.Name]}
		if err != nil {
			request.Objections = []string{"cannot tell whether an ExternalSecret reads it: " + err.Error()}
		}
		secret = withFormerLogin(p, spec, declared, secret, &request)
		if options.Force {
			for _, objection := range request.Objections {
				warnings = append(warnings, secret.Name+": "+objection)
			}
			request.Objections = nil
		}
		spared[secret.Name] = len(secret.Keys) == 0
		p.Add(secret, request, nil)
	}
	r, err := p.Run(ctx)
	for _, secret := range r.Secrets {
		if secret.State == report.StatePruned || secret.State == report.StateUndeclared {
			delete(spared, secret.Name)
		}
	}
	access.Finish(ctx, spared).AddTo(r)
	r.Warnings = append(warnings, r.Warnings...)
	return r, err
}

// prunable returns the Secrets that have something to prune, each with what its consumers
// would lose. A Secret that has left the spec comes back as one that declares no key.
func prunable(p pass, spec *specs.Spec, only []string) (secrets []*specs.Secret, losses []delivery.Source) {
	all := slices.Clone(spec.Secrets)
	for _, name := range p.Undeclared() {
		all = append(all, &specs.Secret{Name: name})
	}
	for _, secret := range all {
		stored := p.Listing().Owned[secret.Name].Unpack()
		keys := observe.UndeclaredKeys(store.NewPair(secret.Name, stored, nil), secret)
		if (len(keys) > 0 || len(secret.Keys) == 0) && (len(only) == 0 || slices.Contains(only, secret.Name)) {
			loss := delivery.NewSource(secret, stored, keys)
			loss.Exists = len(keys) < len(stored.Values)
			secrets, losses = append(secrets, secret), append(losses, loss)
		}
	}
	return secrets, losses
}

// checkPrunable accepts a Secret that is pruned already, so that the command can be repeated.
func checkPrunable(p pass, spec *specs.Spec, names []string) error {
	known := slices.Concat(p.Undeclared(), plan.Names(spec.Secrets))
	for _, name := range names {
		if !slices.Contains(known, name) && !p.Listing().HasCompanion(name) {
			return &UsageError{fmt.Sprintf("owner %q has never declared a Secret %q%s", spec.Owner, name, nearest.Hint(name, known))}
		}
	}
	return nil
}
