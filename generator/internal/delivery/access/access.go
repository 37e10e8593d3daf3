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
	// Names, if any, limits a [Pruning] to those Secrets, and Force lets it remove a copy that may be the last.
	Names []string
	Force bool
	// Postpone leaves the copies of Secrets that do not exist yet to [Keeping.Finish].
	// Made earlier, each would fail its first sync and need a refresh.
	Postpone bool
	// Listed says what the listing had of a Secret before the pass.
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
	// NotTakenFrom names the Secrets that its keys are said to be moved from, although they had their values before that was said.
	NotTakenFrom []string
}

func (l Listed) isSaved() bool { return l.HasCompanion && !l.Lost }

// keeper is one pass over the readers of a spec.
type keeper struct {
	Options
	// prune is true for a [Pruning], and spared has the Secrets that it could not remove.
	prune  bool
	spared map[string]bool
	client *kube.Client
	// eachPod, getSecret and now are the client's.
	getSecret func(ctx context.Context, namespace, name string) (*kube.Secret, error)
	eachPod   func(ctx context.Context, namespace string, seen func(*kube.Pod)) error
	now       func() time.Time
	spec      *specs.Spec
	result    *Result
	// operator and settings are nil if the cluster has none.
	operator *api.Operator
	settings *settings
	// foreign has the Secrets of other owners, and consumers every ExternalSecret. Each is nil until it is needed.
	foreign   map[string]bool
	consumers []*externalSecret
	// namespaces are those that read Secrets, or have.
	namespaces map[string]*namespace
	// pass is nil until it has ended.
	pass *report.Pass
}

func newKeeper(operators *api.Finder, spec *specs.Spec, options Options) *keeper {
	c := operators.Client
	return &keeper{Options: options, client: c, eachPod: c.EachPod, getSecret: c.Get, now: c.ServerTime, spec: spec, result: &Result{}}
}

// start leaves the keeper with no namespace if the cluster cannot be read.
func (k *keeper) start(ctx context.Context, operators *api.Finder) {
	namespaces, err := k.survey(ctx, operators)
	if err != nil {
		k.reportUnkept(err)
		return
	}
	for _, n := range namespaces {
		n.dropRefusedGrants()
	}
	k.namespaces = namespaces
}

// Keeping is the work of [Keep], of which some is left for after the pass.
type Keeping struct {
	*Result
	keeper *keeper
}

// Keep makes the cluster's grants, stores and copies match the spec's readers and exports.
func Keep(ctx context.Context, operators *api.Finder, spec *specs.Spec, options Options) *Keeping {
	k := newKeeper(operators, spec, options)
	k.start(ctx, operators)
	var withReaders []string
	for _, n := range k.namespaces {
		withReaders = append(withReaders, n.secretsRead()...)
	}
	k.keepShared(ctx, withReaders)
	inParallel(k.namespaces, func(n *namespace) { n.keep(ctx) })
	maps.DeleteFunc(k.namespaces, func(_ string, n *namespace) bool { return len(n.postponed) == 0 && !n.awaitsRotation })
	return &Keeping{k.result, k}
}

// Finish makes the copies that were postponed, and lets go of the former readers whose values the pass has rotated.
func (keeping *Keeping) Finish(ctx context.Context, pass *report.Pass) {
	k := keeping.keeper
	postpones := func(n *namespace) bool { return len(n.postponed) > 0 }
	if !k.DryRun && slices.ContainsFunc(slices.Collect(maps.Values(k.namespaces)), postpones) {
		// Times are in whole seconds, so a sync in the second of its Secret's creation could not be told from a stale one.
		_ = k.client.AwaitSecondAfter(ctx, k.now()) // If ctx has ended, the writes say so.
	}
	k.pass = pass
	inParallel(k.namespaces, func(n *namespace) { n.finish(ctx) })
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
		case !k.prune:
			k.result.add(secret.Name, report.Waiting, "its readers have no access yet: %v", err)
		}
	}
}

func (k *keeper) hasReaders() bool {
	return slices.ContainsFunc(k.spec.Secrets, func(s *specs.Secret) bool { return len(s.Readers) > 0 })
}

func (k *keeper) isPublished(name string) bool { return k.Listed(name).Published }
