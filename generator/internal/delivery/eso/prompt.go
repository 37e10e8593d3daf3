package eso

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
)

// parallelRequests is enough to keep ahead of the operator.
const parallelRequests = 16

// prompter asks the operator to refresh the consumers of some Secrets.
type prompter struct {
	*Inventory
	// covered names the Secrets whose consumers are to be refreshed.
	covered map[string]bool
	// refreshed collects the consumers that were prompted.
	refreshed map[report.Object]bool
	// partial is true when the pass has not got to every Secret.
	partial bool
	// withPushes also covers PushSecrets. A pass that changes nothing and does not wait saves that request.
	withPushes bool
}

func (p *prompter) covers(l *LiveConsumer) bool {
	return slices.ContainsFunc(l.Readings, func(reading Reading) bool { return p.covered[reading.Secret.Name] })
}

// endangers reports whether a refresh could destroy the last copy of a lost key.
// A Secret that the pass has not got to may turn out to have one. That matters only
// if it is read whole: a missing property fails the sync, which leaves the copy alone.
func (p *prompter) endangers(r Reading) bool {
	if r.Secret.source == nil {
		return p.partial && r.Key == ""
	}
	return r.lost()
}

// round reads the consumers, and asks for what is owed.
func (p *prompter) round(ctx context.Context) error {
	if err := p.load(ctx); err != nil {
		return err
	}
	if p.withPushes {
		if err := p.LoadPushesIfAllowed(ctx); err != nil {
			return err
		}
	}
	requests, err := p.requests(ctx)
	if err != nil || len(requests) == 0 {
		return err
	}
	var due time.Time
	for _, consumers := range requests {
		for _, l := range consumers {
			due = later(due, l.due())
		}
	}
	if err := p.Operator.AwaitSecondAfter(ctx, due); err != nil {
		return err
	}
	return p.send(ctx, requests)
}

// requests groups the consumers that are owed a refresh by the object to annotate.
func (p *prompter) requests(ctx context.Context) (map[report.Object][]*LiveConsumer, error) {
	parents := sync.OnceValues(func() (map[string]time.Time, error) { return p.parentsAsked(ctx) })
	requests := map[report.Object][]*LiveConsumer{}
	for _, l := range p.Consumers {
		if !p.covers(l) || !l.owed() || slices.ContainsFunc(l.Readings, p.endangers) {
			continue
		}
		object := l.Object
		if l.Parent != "" {
			asked, err := parents()
			if err != nil {
				return nil, err
			}
			// Go by the parent's annotation, which may not have reached the child yet.
			if at, ok := asked[l.Parent]; ok {
				object, l.asked, l.answered = report.Object{Kind: api.KindClusterExternalSecret, Name: l.Parent}, at, false
			}
		}
		if l.owed() {
			requests[object] = append(requests[object], l)
		}
	}
	return requests, nil
}

// parentsAsked returns when each ClusterExternalSecret was last asked to refresh its children.
func (p *prompter) parentsAsked(ctx context.Context) (map[string]time.Time, error) {
	parents, err := p.Operator.ClusterExternalSecrets(ctx)
	asked := map[string]time.Time{}
	for _, parent := range parents {
		asked[parent.Metadata.Name] = askedAt(parent.Spec.ExternalSecretMetadata.Annotations)
	}
	return asked, err
}

// send goes on after a failure, and returns the first.
func (p *prompter) send(ctx context.Context, requests map[report.Object][]*LiveConsumer) error {
	var group errgroup.Group
	var mutex sync.Mutex
	group.SetLimit(parallelRequests)
	now := p.Operator.ServerTime()
	for object, consumers := range requests {
		at := now
		for _, l := range consumers {
			at = later(at, l.due().Add(time.Second))
		}
		group.Go(func() error {
			if err := p.annotate(ctx, object, at); apierrors.IsNotFound(err) {
				return nil
			} else if err != nil {
				return fmt.Errorf("refreshing %s: %w", object, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			for _, l := range consumers {
				l.asked, l.answered, p.refreshed[l.Object] = at, false, true
			}
			return nil
		})
	}
	return group.Wait()
}

func (p *prompter) annotate(ctx context.Context, object report.Object, at time.Time) error {
	switch object.Kind {
	case api.KindClusterExternalSecret:
		return p.Operator.RefreshChildren(ctx, object.Name, at)
	case api.KindPushSecret:
		return p.Operator.RefreshPush(ctx, object.Namespace, object.Name, at)
	}
	return p.Operator.Refresh(ctx, object.Namespace, object.Name, at)
}
