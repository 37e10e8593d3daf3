// Package reconcile makes a pass: it lists the Secrets, and takes each one, step
// by step, to where the spec and a command want it. Package observe supplies the
// facts, and packages plan and change choose each step; this package only carries them out.
package reconcile

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/go-logr/logr"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/events"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/target/calls"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/internal/workers"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Config is what a pass works with. A dry run differs from a real one only in
// these parts, and in how the report is worded.
type Config struct {
	Store     store.Store
	Maker     *value.Maker
	Services  calls.Services
	Consumers *delivery.Session
	// DryRun has the report describe each Secret as it was found, not as it was left.
	DryRun bool
	// ReportKeys has the report give the age of every key.
	ReportKeys bool
	// ReportUndeclared also reports the Secrets that have left the spec.
	ReportUndeclared bool
	// AllowExec lets targets run programs.
	AllowExec bool
	// Patient waits for another run's claim on a target to end.
	Patient  bool
	ArgoCD   observe.ArgoCD
	Log      logr.Logger
	Progress workers.Progress
}

// Pass is one command's work on a spec: a task for each Secret concerned. While the tasks run, they change only its preflight.
type Pass struct {
	Config
	spec    *specs.Spec
	listing *store.Listing
	scope   *observe.Scope
	events  *events.Announcer
	// derived is worked out only by a pass that has a change to follow.
	derived   func() change.DerivedKeys
	preflight preflight

	// tasks come after those of their sources.
	tasks  []*task
	byName map[string]*task
	// consumers has those of each Secret. It is nil until they have been looked for.
	consumers map[string][]report.Consumer
	// generalWarnings are about no one Secret.
	generalWarnings []string
}

// Start lists the spec's Secrets, and returns a pass that has no task yet.
func Start(ctx context.Context, spec *specs.Spec, config Config) (*Pass, error) {
	start := state.Now()
	scope := observe.NewScope(spec)
	scope.Run, scope.Start, scope.Maker, scope.ArgoCD = rand.Text()[:16], start, config.Maker, config.ArgoCD
	p := &Pass{
		Config: config, spec: spec, scope: scope, byName: map[string]*task{},
		events:  &events.Announcer{Store: config.Store, Log: config.Log},
		derived: sync.OnceValue(func() change.DerivedKeys { return change.FindDerivedKeys(spec) }),
	}
	if err := p.list(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// list takes a new listing, with all that follows from it.
func (p *Pass) list(ctx context.Context) error {
	listing, err := p.Store.List(ctx, p.spec.Owner, plan.Names(p.spec.Secrets))
	if err == nil {
		p.listing, p.scope.Undeclared = listing, listing.Undeclared(func(name string) bool { return p.spec.Secret(name) != nil })
	}
	return err
}

// Listing is the namespace as the pass found it. Run takes the tasks' companions out of it.
func (p *Pass) Listing() *store.Listing { return p.listing }

// Undeclared names the owner's Secrets that have left the spec.
func (p *Pass) Undeclared() []string { return p.scope.Undeclared }

// Add adds a task for one Secret. supplied has the values of a `set`.
func (p *Pass) Add(secret *specs.Secret, request plan.Request, supplied state.Values) {
	t := &task{Pass: p, secret: secret, request: request, supplied: supplied, done: make(chan struct{}), result: notRun}
	p.tasks, p.byName[secret.Name] = append(p.tasks, t), t
}

// AddIfDependent lets a Secret follow if it derives from one that has a task. One that `apply` has yet to make has nothing to follow with.
func (p *Pass) AddIfDependent(secret *specs.Secret) {
	hasTask := func(name string) bool { return p.byName[name] != nil }
	if hasTask(secret.Name) || !slices.ContainsFunc(secret.Sources, hasTask) {
		return
	}
	stored, known := p.listing.Known(secret.Name)
	unmade := known && stored == nil && !p.listing.HasCompanion(secret.Name)
	if !unmade || !slices.ContainsFunc(secret.Keys, func(key *specs.Key) bool { return key.Type.Random() }) {
		p.Add(secret, plan.Request{Verb: plan.Follow}, nil)
	}
}
