package eso

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Scope is a namespace and what a command knows of it.
type Scope struct {
	Namespace string
	// Spec is nil for a command that has none.
	Spec    *specs.Spec
	Sources []Source
	// DryRun is true when the Changed keys of the Sources have not changed yet.
	DryRun bool
}

// inventory holds the stores and the consumers of a namespace, as read from a cluster.
type inventory struct {
	Scope
	operator *api.Operator
	catalog  func() *catalog
	// opened is the server's time when the inventory was made, which is after the command's last write.
	opened time.Time

	stores    *stores
	consumers []*liveConsumer
	// version is the resourceVersion at which the consumers were listed.
	version string
	// cautious is as for stores.
	cautious bool
	// notice, if it is set, is shown every ExternalSecret that is listed, ours or not.
	notice func(*api.ExternalSecret)
}

// newInventory returns an empty inventory, or api.ErrNotInstalled for a cluster without the operator.
func newInventory(ctx context.Context, finder *api.Finder, scope Scope) (*inventory, error) {
	operator, err := finder.Discover(ctx)
	if err != nil {
		return nil, err
	}
	return &inventory{
		Scope:    scope,
		operator: operator,
		catalog:  sync.OnceValue(func() *catalog { return newCatalog(scope.Spec, scope.Sources) }),
		opened:   operator.ServerTime(),
	}, nil
}

// takeInventory makes an inventory and loads it.
func takeInventory(ctx context.Context, finder *api.Finder, scope Scope) (*inventory, error) {
	inv, err := newInventory(ctx, finder, scope)
	if err != nil {
		return nil, err
	}
	return inv, inv.load(ctx)
}

// load reads the stores and the consumers.
func (inv *inventory) load(ctx context.Context) error {
	all, err := inv.operator.Stores(ctx)
	if err != nil {
		return err
	}
	inv.stores = newStores(inv.Namespace, all)
	inv.stores.cautious = inv.cautious
	return inv.loadConsumers(ctx)
}

func (inv *inventory) loadConsumers(ctx context.Context) error {
	objects, version, err := inv.operator.ExternalSecrets(ctx, func(e *api.ExternalSecret) bool {
		if inv.notice != nil {
			inv.notice(e)
		}
		return inv.stores.externalSecret(e) != nil
	})
	if err != nil {
		return err
	}
	inv.consumers, inv.version = nil, version
	for _, e := range objects {
		if l := inv.assess(e); l != nil {
			inv.consumers = append(inv.consumers, l)
		}
		// The consumer points into the object and keeps it in memory, so drop the largest part.
		e.Metadata = kube.Meta{}
	}
	return nil
}

// changedAt is when a source's data last changed. The server records no time for
// the removal of a key, so one that this command made counts as having just happened.
func (inv *inventory) changedAt(source *Source) time.Time {
	if source == nil {
		return time.Time{}
	}
	removed := slices.ContainsFunc(source.Changed, func(key string) bool { return source.Values[key].Empty() })
	if !inv.DryRun && (removed || len(source.Changed) > 0 && source.ChangedAt.IsZero()) {
		return later(inv.opened, source.ChangedAt)
	}
	return source.ChangedAt
}

// fill lists, under each Secret of the pass, the consumers that read it.
func (inv *inventory) fill(pass *report.Pass, amend func(*liveConsumer, *report.Consumer)) {
	bySecret := map[string][]report.Consumer{}
	for _, l := range inv.consumers {
		for name, entry := range l.describe() {
			amend(l, entry)
			bySecret[name] = append(bySecret[name], *entry)
		}
	}
	for i := range pass.Secrets {
		pass.Secrets[i].Consumers = bySecret[pass.Secrets[i].Name]
	}
}

// describe returns the consumer as it is reported under each Secret that it reads.
func (l *liveConsumer) describe() map[string]*report.Consumer {
	state, why := l.state()
	entries := map[string]*report.Consumer{}
	for _, r := range l.readings {
		entry := entries[r.secret.name]
		if entry == nil {
			entry = &report.Consumer{
				Namespace: l.object.Namespace, Name: l.object.Name, ClusterExternalSecret: l.parent,
				State: state, Why: why, LastSync: l.syncStarted,
			}
			if l.pushes() {
				entry.Kind = api.KindPushSecret
			}
			entries[r.secret.name] = entry
		}
		entry.Keys = append(entry.Keys, r.key)
		entry.Reached = entry.Reached || r.changed()
	}
	for _, entry := range entries {
		slices.Sort(entry.Keys)
		if entry.Keys = slices.Compact(entry.Keys); entry.Keys[0] == "" {
			entry.Keys = nil
		}
	}
	return entries
}

// changed reports whether the command changed what is read, or would.
func (r reading) changed() bool { return r.secret.source != nil && r.takes(r.secret.source.Changed) }

// lost reports whether it reads a key that is blocked as lost.
func (r reading) lost() bool { return r.secret.source != nil && r.takes(r.secret.source.Lost) }

// unreachedWarnings names the consumers that a change does not reach, or not yet.
func (inv *inventory) unreachedWarnings() []string {
	var warnings []string
	for _, l := range inv.consumers {
		switch {
		case !l.healthy || !inv.DryRun && l.caughtUp() || !slices.ContainsFunc(l.readings, reading.changed):
		case l.frozen:
			warnings = append(warnings, l.object.String()+" will keep the old value: "+l.frozenBy()+"; to renew it, "+l.renewal())
		case l.held != "":
			warnings = append(warnings, l.object.String()+" will keep the old value for now: "+l.held)
		}
	}
	return warnings
}

// Describe lists the consumers of each Secret of the pass, and writes nothing.
// With tree it adds their copies and workloads.
func Describe(ctx context.Context, finder *api.Finder, scope Scope, tree bool, pass *report.Pass) error {
	inv, err := takeInventory(ctx, finder, scope)
	if err != nil {
		return err
	}
	if err := inv.loadPushesIfAllowed(ctx); err != nil {
		return err
	}
	var copies map[*liveConsumer]*report.Target
	if tree {
		if copies, err = inv.copiesInTree(ctx); err != nil {
			pass.Warnings = append(pass.Warnings, "the tree is incomplete: "+err.Error())
		}
	}
	inv.fill(pass, func(l *liveConsumer, entry *report.Consumer) { entry.Target = copies[l] })
	pass.Warnings = append(pass.Warnings, inv.unreachedWarnings()...)
	return nil
}
