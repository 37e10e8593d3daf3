package generator

import (
	"context"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// ApplyOptions are for Apply and Plan.
type ApplyOptions struct {
	// SkipScheduled leaves due schedules alone. A raised generation and the rotate annotation still count.
	SkipScheduled bool
	// NoCreate blocks a Secret that would need a new value: a first one, or a rotation.
	NoCreate bool
	// AdoptOnly blocks a Secret in which any value would be created, changed or removed.
	AdoptOnly bool
	// Wait returns only once the consumers have synced.
	Wait bool
	// ArgoCDTrackingID shows the Secrets under that object of an Application.
	ArgoCDTrackingID string
	// ArgoCDInstallationID goes with it, if Argo CD has an installationID.
	ArgoCDInstallationID string
	// AllowNew names Secrets that may get new values although there is evidence that theirs are lost.
	AllowNew []string
}

func (o ApplyOptions) argoCD() observe.ArgoCD {
	return observe.ArgoCD{TrackingID: o.ArgoCDTrackingID, InstallationID: o.ArgoCDInstallationID}
}

func (o ApplyOptions) check(spec *specs.Spec) error {
	if err := o.argoCD().Check(spec); err != nil {
		return &UsageError{err.Error()}
	}
	if _, err := declaredSecrets(spec, o.AllowNew); err != nil {
		return err
	}
	return nil
}

// Apply makes one pass: it creates what is missing, and rotates what is due.
func (g *Generator) Apply(ctx context.Context, spec *specs.Spec, options ApplyOptions) (*report.Pass, error) {
	_, r, err := g.apply(ctx, spec, options, mode{})
	return r, err
}

// Plan reports what Apply would do, and writes nothing.
func (g *Generator) Plan(ctx context.Context, spec *specs.Spec, options ApplyOptions) (*report.Pass, error) {
	_, r, err := g.apply(ctx, spec, options, mode{dryRun: true})
	return r, err
}

// StatusOptions are for Status.
type StatusOptions struct {
	// Tree follows each consumer to its copy and the workloads that use it.
	Tree bool
	// Keys gives the age of every key.
	Keys bool
}

// Status reports each Secret as it stands, and writes nothing.
func (g *Generator) Status(ctx context.Context, spec *specs.Spec, options StatusOptions) (*report.Pass, error) {
	p, r, err := g.apply(ctx, spec, ApplyOptions{}, mode{dryRun: true, tree: options.Tree, keys: options.Keys})
	if err == nil {
		p.session.AddWorkloads(ctx, r)
		r.Unmanaged, err = g.countUnmanaged(ctx, spec)
	}
	return r, err
}

// apply returns only an error if the Secrets could not be listed.
func (g *Generator) apply(ctx context.Context, spec *specs.Spec, options ApplyOptions, m mode) (pass, *report.Pass, error) {
	if err := options.check(spec); err != nil {
		return pass{}, nil, err
	}
	m.undeclared, m.wait, m.argoCD = true, options.Wait, options.argoCD()
	p, access, err := g.startWithReaders(ctx, spec, m)
	if err != nil {
		return pass{}, nil, err
	}
	request := plan.Request{Verb: plan.Apply, SkipScheduled: options.SkipScheduled, NoCreate: options.NoCreate, AdoptOnly: options.AdoptOnly}
	for _, secret := range spec.Secrets {
		request.AllowNew = slices.Contains(options.AllowNew, secret.Name)
		p.Add(secret, request, nil)
	}
	r, err := p.Run(ctx)
	access.Finish(ctx, r)
	access.AddTo(r)
	p.readersWait = access.Waits
	return p, r, err
}
