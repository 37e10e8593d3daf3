package generator

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/reconcile"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/target/calls"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/internal/workers"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// mode is how a command wants its pass made.
type mode struct {
	dryRun bool
	// impatient does not wait for another run's claim on a target.
	impatient bool
	// undeclared also reports the Secrets that have left the spec.
	undeclared bool
	// keys reports the age of every key.
	keys bool
	// wait waits for the consumers to sync, and tree shows what they lead to.
	wait, tree bool
	argoCD     observe.ArgoCD
}

func (g *Generator) store(namespace string, dryRun bool) store.Store {
	cluster := store.Cluster{Client: g.secrets, Namespace: namespace}
	if dryRun {
		return store.DryRun{Cluster: cluster}
	}
	return cluster
}

// ListEarly begins to list an owner's Secrets, so that the API server works while a long spec is still
// being read. The next command uses that list if its spec turns out to have this namespace and owner.
func (g *Generator) ListEarly(ctx context.Context, namespace, owner string) {
	g.secrets.ListEarly(ctx, store.OwnedBy(namespace, owner))
}

// pass is a pass, with its session with the consumers.
type pass struct {
	*reconcile.Pass
	session *delivery.Session
	// readersWait is true if the readers need another pass.
	readersWait bool
}

// startPass lists the Secrets. This is where a dry run gets its harmless parts.
func (g *Generator) startPass(ctx context.Context, spec *specs.Spec, m mode) (pass, error) {
	session := g.consumers.Begin(spec.Namespace, spec, delivery.Options{DryRun: m.dryRun, Tree: m.tree, Wait: m.wait})
	config := reconcile.Config{
		Store:     g.store(spec.Namespace, m.dryRun),
		Consumers: session,
		AllowExec: g.allowExec,
		DryRun:    m.dryRun, ReportUndeclared: m.undeclared, ReportKeys: m.keys, ArgoCD: m.argoCD, Log: g.log, Progress: g.progress,
	}
	if m.dryRun {
		config.Maker, config.Services = value.NewDryRunMaker(), calls.Assumed{}
	} else {
		config.Maker, config.Services, config.Patient = g.maker, calls.Real(g.newService), !m.impatient
	}
	p, err := reconcile.Start(ctx, spec, config)
	return pass{Pass: p, session: session}, err
}

// runPass makes a whole pass, with the tasks that add gives it.
func (g *Generator) runPass(ctx context.Context, spec *specs.Spec, m mode, add func(*reconcile.Pass)) (*report.Pass, error) {
	p, err := g.startPass(ctx, spec, m)
	if err != nil {
		return nil, err
	}
	add(p.Pass)
	return p.Run(ctx)
}

// readDeclared reads every declared Secret as it stands, in the spec's order.
func (g *Generator) readDeclared(ctx context.Context, listing *store.Listing, spec *specs.Spec) ([]*store.Pair, error) {
	pairs := make([]*store.Pair, len(spec.Secrets))
	return pairs, workers.Each(ctx, len(pairs), g.progress, func(ctx context.Context, i int, _ *workers.Place) (err error) {
		pairs[i], err = listing.Open(ctx, spec.Secrets[i].Name)
		return err
	})
}

// passOn makes a pass that asks something of one Secret, and lets all that derive from it follow.
func (g *Generator) passOn(ctx context.Context, spec *specs.Spec, m mode, secret *specs.Secret, request plan.Request, supplied state.Values) (*report.Pass, error) {
	return g.runPass(ctx, spec, m, func(p *reconcile.Pass) {
		p.Add(secret, request, supplied)
		for _, other := range spec.Secrets {
			p.AddIfDependent(other)
		}
	})
}
