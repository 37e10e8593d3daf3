package eso

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/sleep"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

const (
	// batchDelay is how long changes are collected before their consumers are
	// prompted. A pass that ends sooner prompts them all in Finish.
	batchDelay = time.Second
	// stopGrace is how long prompts may still take once the pass's context has ended.
	stopGrace = 5 * time.Second
)

// Refresher refreshes the consumers of one pass. It prompts those of a changed
// Secret soon after the work on that Secret has ended, so that a slow Secret does
// not keep the others' new values from their applications.
type Refresher struct {
	finder *api.Finder
	scope  Scope

	// background is the context of the early prompts.
	background context.Context
	abandon    context.CancelFunc
	worker     sync.WaitGroup
	// changes holds a token while a change waits for the worker. finishing is closed by Finish.
	changes, finishing chan struct{}
	// refreshed belongs to the worker until that has ended.
	refreshed map[report.Object]bool

	mutex sync.Mutex
	// ended has the Secrets that the pass is done with. It is only appended to, so a batch can read it without a copy.
	ended []Source
	// started is true once the worker has been started, and retired once it needs no more Secrets.
	started, retired bool
}

// NewRefresher makes no request. The spec is nil for a command that has none.
// Finish must be called once, even if the pass fails.
func NewRefresher(finder *api.Finder, namespace string, spec *specs.Spec) *Refresher {
	r := &Refresher{
		finder: finder, scope: Scope{Namespace: namespace, Spec: spec},
		changes: make(chan struct{}, 1), finishing: make(chan struct{}),
		refreshed: map[report.Object]bool{},
	}
	r.background, r.abandon = context.WithCancel(context.Background())
	return r
}

// Ended says that the pass is done with a Secret, whether or not it changed.
// It never blocks, and is safe for concurrent use until Finish is called.
func (r *Refresher) Ended(source Source) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.retired {
		return
	}
	if r.ended == nil && r.scope.Spec != nil {
		r.ended = make([]Source, 0, len(r.scope.Spec.Secrets))
	}
	r.ended = append(r.ended, source)
	if len(source.Changed) == 0 {
		return
	}
	select {
	case r.changes <- struct{}{}:
	default:
	}
	if !r.started {
		r.started = true
		r.worker.Go(r.promptEarly)
	}
}

// promptEarly prompts in batches until Finish is called. It reports no error:
// Finish asks again for whatever is still owed.
func (r *Refresher) promptEarly() {
	defer r.retire()
	for delay := batchDelay; r.awaitBatch(delay); {
		start := time.Now()
		p, err := r.newPrompter(r.background, r.endedSources())
		if err == nil {
			p.partial = true
			err = p.round(r.background)
		}
		if kube.Denied(err) || errors.Is(err, api.ErrNotInstalled) {
			return
		}
		// Each batch lists every ExternalSecret, so a large cluster gets fewer batches.
		delay = max(batchDelay, 2*time.Since(start))
	}
}

// awaitBatch waits for a change, and then for the delay. It returns false once Finish is called.
func (r *Refresher) awaitBatch(delay time.Duration) bool {
	select {
	case <-r.changes:
	case <-r.finishing:
		return false
	}
	select {
	case <-time.After(delay):
		return true
	case <-r.finishing:
		return false
	}
}

// endedSources returns the Secrets that have ended so far, and so takes up the waiting changes.
func (r *Refresher) endedSources() []Source {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	select {
	case <-r.changes:
	default:
	}
	return slices.Clip(r.ended)
}

// retire frees the Secrets that were kept for the early prompts.
func (r *Refresher) retire() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.ended, r.retired = nil, true
}

// newPrompter returns one that covers the sources that have changed.
func (r *Refresher) newPrompter(ctx context.Context, sources []Source) (*prompter, error) {
	scope := r.scope
	scope.Sources = sources
	inv, err := NewInventory(ctx, r.finder, scope)
	if err != nil {
		return nil, err
	}
	p := &prompter{Inventory: inv, covered: map[string]bool{}, refreshed: r.refreshed}
	for i := range sources {
		p.covered[sources[i].Name] = len(sources[i].Changed) > 0
		p.withPushes = p.withPushes || len(sources[i].Changed) > 0
	}
	return p, nil
}

// Finish asks for every refresh that the consumers of the pass's Secrets are still
// owed, and lists them in the pass. With wait it returns once they have synced.
// If a source has changed, the prompts go on for a few seconds after ctx has ended.
func (r *Refresher) Finish(ctx context.Context, sources []Source, wait bool, pass *report.Pass) error {
	prompting, release := ctx, func() {}
	if slices.ContainsFunc(sources, func(s Source) bool { return len(s.Changed) > 0 }) {
		prompting, release = withGrace(ctx, stopGrace)
	}
	defer release()
	r.stopWorker(prompting)

	p, err := r.newPrompter(prompting, sources)
	if err != nil {
		return err
	}
	p.partial, p.withPushes = ctx.Err() != nil, p.withPushes || wait
	for i := range pass.Secrets {
		p.covered[pass.Secrets[i].Name] = true
	}
	if err = p.round(prompting); wait {
		err = p.await(ctx, err)
	}
	p.fill(pass, func(l *LiveConsumer, entry *report.Consumer) { entry.Refreshed = p.refreshed[l.Object] })
	pass.Warnings = append(pass.Warnings, p.unreachedWarnings()...)
	return err
}

// stopWorker lets a batch that has begun run to its end, or to that of ctx.
func (r *Refresher) stopWorker(ctx context.Context) {
	defer r.abandon()
	defer context.AfterFunc(ctx, r.abandon)()
	close(r.finishing)
	r.worker.Wait()
	r.retire()
}

// withGrace returns a context that ends some time after its parent.
func withGrace(parent context.Context, grace time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		sleep.For(ctx, grace)
		cancel(context.Cause(parent))
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
