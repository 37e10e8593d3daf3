package reconcile

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/target/drivers"
	"github.com/secretseed/secretseed/generator/internal/workers"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// maxRounds lets one pass end an overlap, make the rotation that waited for it, and follow that too.
const maxRounds = 4

// Run does the tasks, refreshes the consumers, and follows the changes to the pods.
// What it finds there may end an overlap, so the tasks that have one get another round.
// It returns a report even with an error, which means that it had to stop early.
func (p *Pass) Run(ctx context.Context) (*report.Pass, error) {
	if err := p.searchForTraces(ctx); err != nil {
		return p.Report(), err
	}
	p.prepare()
	err := p.round(ctx, p.tasks)
	err = cmp.Or(err, p.refresh(ctx, err != nil))
	for round := 1; err == nil && round < maxRounds; round++ {
		var again bool
		if again, err = p.follow(ctx); !again || ctx.Err() != nil {
			break
		}
		err = cmp.Or(p.round(ctx, p.unfinished()), err)
		if !slices.ContainsFunc(p.tasks, func(t *task) bool { return len(t.result.source.Changed) > 0 }) {
			break
		}
		err = cmp.Or(err, p.refresh(ctx, err != nil))
	}
	return p.Report(), err
}

func (p *Pass) round(ctx context.Context, tasks []*task) error {
	err := workers.Each(ctx, len(tasks), p.Progress, func(ctx context.Context, i int, place *workers.Place) error {
		t := tasks[i]
		err := t.run(ctx, p, place)
		if t.result.source.Name != "" {
			p.Consumers.Ended(t.result.source)
		}
		return err
	})
	if err != nil {
		return err
	}
	return p.updateRoster(ctx)
}

// unfinished readies the tasks that may have more to do for another round.
func (p *Pass) unfinished() []*task {
	var tasks []*task
	for _, t := range p.tasks {
		if t.result != notRun {
			t.result.source.Changed = nil
		}
		if t.work != nil {
			t.done, tasks = make(chan struct{}), append(tasks, t)
		}
	}
	return tasks
}

// refresh prompts the consumers, and keeps what is found of them for the report.
func (p *Pass) refresh(ctx context.Context, stopped bool) error {
	r := &report.Pass{Secrets: make([]report.Secret, 0, len(p.tasks))}
	for _, t := range p.tasks {
		if t.result.report.Name != "" {
			r.Secrets = append(r.Secrets, report.Secret{Name: t.secret.Name})
		}
	}
	if p.ReportUndeclared {
		p.undeclared = p.undeclaredReports()
		r.Secrets = append(r.Secrets, p.undeclared...)
	}
	err := p.Consumers.Finish(ctx, p.sources(), stopped, r)
	declared := len(r.Secrets) - len(p.undeclared)
	for _, s := range r.Secrets[:declared] {
		p.byName[s.Name].consumers = s.Consumers
	}
	p.undeclared = slices.Clone(r.Secrets[declared:])
	for _, warning := range r.Warnings {
		if !slices.Contains(p.warnings, warning) {
			p.warnings = append(p.warnings, warning)
		}
	}
	return err
}

// prepare gathers what the tasks need to know of each other's Secrets, and hands each its own.
func (p *Pass) prepare() {
	p.scope.Accounts = observe.FindAccounts(p.listing, p.spec, drivers.Account)
	p.scope.Former, p.scope.Roster = formerSecrets(p.spec, p.listing), p.listing.Roster
	for _, source := range p.untouchedSources() {
		p.Consumers.Ended(source)
	}
	p.preparePreflight()
	for _, t := range p.tasks {
		t.listed = p.listing.Take(t.secret.Name)
		for _, name := range t.secret.Sources {
			if source := p.byName[name]; source != nil {
				source.isSource = true
			}
		}
	}
}

func (p *Pass) preparePreflight() {
	for _, t := range p.tasks {
		if verb := t.request.Verb; (t.secret.Overlaps() || t.secret.Target() != nil) && (verb == plan.Apply || verb == plan.RotateAll) {
			p.preflight.expected = append(p.preflight.expected, t.secret)
		}
	}
	p.preflight.sources = sync.OnceValue(func() (sources []delivery.Source) {
		for _, secret := range p.spec.Secrets {
			stored, _ := p.listing.Known(secret.Name)
			sources = append(sources, delivery.NewSource(secret, stored, nil))
		}
		return sources
	})
}

func formerSecrets(spec *specs.Spec, listing *store.Listing) map[string]*store.Pair {
	former := map[string]*store.Pair{}
	for _, secret := range spec.Secrets {
		for _, key := range secret.Keys {
			if from := key.MovedFrom; from != nil && former[from.Secret] == nil {
				former[from.Secret] = listing.Find(from.Secret).Pair()
			}
		}
	}
	return former
}

// open returns the Pair that a task starts from.
func (p *Pass) open(ctx context.Context, listed store.Listed) (*store.Pair, error) {
	return p.listing.Open(ctx, listed)
}

// source waits until the round is done with a Secret that another reads.
func (p *Pass) source(ctx context.Context, name string, place *workers.Place) (source, error) {
	t := p.byName[name]
	if t == nil {
		pair, err := p.open(ctx, p.listing.Find(name))
		return source{pair: pair}, err
	}
	select {
	case <-t.done:
	default:
		place.Leave()
		select {
		case <-t.done:
		case <-ctx.Done():
		}
		if ctx.Err() != nil || !place.Return(ctx) {
			return source{}, ctx.Err()
		}
	}
	return source{pair: t.result.pair, changed: t.result.source.Changed, mayChange: t.work != nil}, nil
}
