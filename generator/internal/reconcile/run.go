package reconcile

import (
	"cmp"
	"context"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/observe"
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
		if !slices.ContainsFunc(p.tasks, func(t *task) bool { return len(t.result.source.Changed) > 0 || t.relapsed }) {
			break
		}
		err = cmp.Or(err, p.refresh(ctx, err != nil))
	}
	return p.Report(), err
}

func (p *Pass) round(ctx context.Context, tasks []*task) error {
	err := workers.Each(ctx, len(tasks), p.Progress, func(ctx context.Context, i int, place *workers.Place) error {
		t := tasks[i]
		err := t.run(ctx, place)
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
		if t.actor != nil {
			t.done, tasks = make(chan struct{}), append(tasks, t)
		}
	}
	return tasks
}

// refresh prompts the consumers, and keeps what is found of them for the report.
func (p *Pass) refresh(ctx context.Context, stopped bool) error {
	p.consumers = map[string][]report.Consumer{}
	r := p.Report()
	r.Warnings = nil
	err := p.Consumers.Finish(ctx, p.sources(), stopped, r)
	for _, s := range r.Secrets {
		if s.Consumers != nil {
			p.consumers[s.Name] = s.Consumers
		}
	}
	for _, warning := range r.Warnings {
		if !slices.Contains(p.generalWarnings, warning) {
			p.generalWarnings = append(p.generalWarnings, warning)
		}
	}
	return err
}

// prepare gathers what the tasks need to know of each other's Secrets.
func (p *Pass) prepare() {
	p.scope.Accounts = observe.FindAccounts(p.listing, p.spec, drivers.Account)
	p.scope.Holders = &observe.Holders{Spec: p.spec, Secrets: p.listing.Published}
	p.scope.Former, p.scope.Roster = formerSecrets(p.spec, p.listing), p.listing.Roster
	for _, source := range p.untouchedSources() {
		p.Consumers.Ended(source)
	}
	for _, t := range p.tasks {
		for _, name := range t.secret.Sources {
			if source := p.byName[name]; source != nil {
				source.isSource = true
			}
		}
	}
}

func formerSecrets(spec *specs.Spec, listing *store.Listing) map[string]*store.Pair {
	former := map[string]*store.Pair{}
	for _, name := range spec.MoveOrigins() {
		former[name] = listing.Pair(name)
	}
	return former
}
