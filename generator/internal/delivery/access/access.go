// Package access keeps what lets a Secret's readers, and nobody else, have it: for each reading
// namespace an account, a Role, its binding and a store, and for each copy a ClusterExternalSecret.
// It also keeps the Role that says which Secrets the shared store serves.
//
// Those objects are its only state. Trouble here is reported on the Secrets that
// it concerns, and never stops the seeding.
package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// parallel is how many namespaces are seen to at once.
const parallel = 16

// Options say how to keep the readers.
type Options struct {
	// DryRun only reports.
	DryRun bool
	// Prune only takes access away, and does so even while a pod uses the copy. Names, if any, limits that to those Secrets.
	Prune bool
	Names []string
	// Force lets Prune remove a copy that may be the last.
	Force bool
	// Spared are the Secrets that Prune could not remove, and whose readers stay with them.
	Spared map[string]bool
	// Postpone leaves the copies of Secrets that do not exist yet to [Result.Finish].
	// Made earlier, each would fail its first sync and need a refresh.
	Postpone bool
	// Listed says what the pass's listing has of a Secret.
	Listed func(name string) Listed
}

// Listed is what a listing says of one Secret.
type Listed struct {
	// Published is true if the owner has it, and Absent if the namespace does not. Otherwise it is someone else's so far.
	Published, Absent, HasCompanion bool
	// Lost is true if the roster says that it lacks a value which it once had.
	Lost bool
	// Type is set if it is Published.
	Type string
}

func (l Listed) isSaved() bool { return l.HasCompanion && !l.Lost }

// keeper is one pass over the readers of a spec.
type keeper struct {
	Options
	client *kube.Client
	// eachPod and now are the client's.
	eachPod func(ctx context.Context, namespace string, seen func(*kube.Pod)) error
	now     func() time.Time
	spec    *specs.Spec
	result  *Result
	// operator and settings are nil if the cluster has none.
	operator *api.Operator
	settings *settings
	// foreign has the Secrets of other owners, and consumers every ExternalSecret. Each is nil until it is needed.
	foreign   map[string]bool
	consumers []*externalSecret

	writingSecret sync.Mutex
}

// Keep makes the cluster's grants, stores and copies match the spec's readers and exports.
func Keep(ctx context.Context, operators *api.Finder, spec *specs.Spec, options Options) *Result {
	k := &keeper{Options: options, client: operators.Client, eachPod: operators.Client.EachPod, now: operators.Client.ServerTime, spec: spec, result: &Result{}}
	namespaces, err := k.survey(ctx, operators)
	if err != nil {
		k.reportUnkept(err)
		namespaces = nil
	}
	if !k.Prune {
		var withReaders []string
		for _, n := range namespaces {
			withReaders = append(withReaders, n.granted()...)
		}
		k.keepShared(ctx, withReaders)
	}
	inParallel(namespaces, func(n *namespace) { n.keep(ctx) })
	k.result.postponed = maps.Clone(namespaces)
	maps.DeleteFunc(k.result.postponed, func(_ string, n *namespace) bool { return len(n.postponed) == 0 })
	if !k.DryRun {
		k.result.clock = k.client
	}
	return k.result
}

// Finish makes the copies that were postponed. A copy goes over to another Secret only if the pass has left that fit for use.
func (r *Result) Finish(ctx context.Context, pass *report.Pass) {
	if len(r.postponed) > 0 && r.clock != nil {
		// Times are in whole seconds, so a sync in the second of its Secret's creation could not be told from a stale one.
		_ = r.clock.AwaitSecondAfter(ctx, r.clock.ServerTime()) // If ctx has ended, the writes say so.
	}
	r.pass = pass
	inParallel(r.postponed, func(n *namespace) {
		for _, g := range n.postponed {
			if from := n.switchesFrom(g); from != "" && !fitForUse(g.secret, pass) {
				n.result.add(g.secret.Name, report.Waiting, "the copy %s/%s is made from %s until this Secret is ready", n.name, g.As, from)
			} else if err := n.settle(ctx, func() error { return n.putCopier(ctx, g) }); err != nil {
				n.fail(g.secret.Name, err)
			}
		}
	})
}

// fitForUse reports whether the pass has published the Secret, or would, with no sign that its values do not work.
func fitForUse(secret *specs.Secret, pass *report.Pass) bool {
	at := slices.IndexFunc(pass.Secrets, func(s report.Secret) bool { return s.Name == secret.Name })
	if at < 0 {
		return false
	}
	switch found := pass.Secrets[at]; found.State {
	case report.StateReady, report.StateOverlapping, report.StateDue, report.StateOutdated, report.StateMissing:
		return true
	case report.StateWaiting:
		// It lacks a key that another system issues, unless it is the server that is awaited.
		return secret.Target() == nil && !found.Changed.IsZero()
	default:
		return false
	}
}

func inParallel(namespaces map[string]*namespace, work func(*namespace)) {
	var running sync.WaitGroup
	places := make(chan struct{}, parallel)
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		places <- struct{}{}
		running.Go(func() {
			work(namespaces[name])
			<-places
		})
	}
	running.Wait()
}

// reportUnkept says why no reader could be seen to. A spec with no readers needs neither the operator nor the chart.
func (k *keeper) reportUnkept(err error) {
	absent := errors.Is(err, api.ErrNotInstalled) || errors.Is(err, errNoSettings)
	if !k.hasReaders() && k.settings != nil {
		k.result.warn("former readers may still have access: " + err.Error())
	}
	for _, secret := range k.spec.Secrets {
		switch {
		case len(secret.Readers) == 0:
		case !absent:
			k.result.add(secret.Name, report.Failed, "its readers cannot be seen to: %v", err)
		case !k.Prune:
			k.result.add(secret.Name, report.Waiting, "its readers have no access yet: %v", err)
		}
	}
}

func (k *keeper) hasReaders() bool {
	return slices.ContainsFunc(k.spec.Secrets, func(s *specs.Secret) bool { return len(s.Readers) > 0 })
}

func (k *keeper) isPublished(name string) bool { return k.Listed(name).Published }

// mayBeLast reports whether a copy may have values that are nowhere else. Its ClusterExternalSecret is then left exactly as it is:
// removing that deletes the copy, and after an edit its last sync no longer counts as a trace.
func (k *keeper) mayBeLast(copier *object) bool {
	name := copier.copied()
	listed := k.Listed(name)
	switch {
	case k.Force:
		return false
	case k.spec.Secret(name) != nil:
		// A deleted Secret is waited for if the pass brings it back from its companion.
		return !listed.isSaved() || listed.Absent && !k.Prune
	case listed.isSaved():
		return false
	}
	// Nothing will bring it back under that name.
	heirs := k.spec.Heirs(name)
	return len(heirs) == 0 || slices.ContainsFunc(heirs, func(heir *specs.Secret) bool {
		return !k.Listed(heir.Name).isSaved() && (k.result.pass == nil || !fitForUse(heir, k.result.pass))
	})
}
