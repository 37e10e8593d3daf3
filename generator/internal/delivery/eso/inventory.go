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

// Inventory holds the stores and the consumers of a namespace, as read from a cluster.
type Inventory struct {
	Scope
	Operator *api.Operator
	Catalog  func() *Catalog
	// opened is the server's time when the inventory was made, which is after the command's last write.
	opened time.Time

	Stores    *Stores
	Consumers []*LiveConsumer
	// version is the resourceVersion at which the consumers were listed.
	version string
	// deletedAreOurs counts a deleted store as ours, so that no copy is missed.
	deletedAreOurs bool
	// onListed, if it is set, is called for every ExternalSecret that is listed, ours or not.
	onListed func(*api.ExternalSecret)
}

// NewInventory returns an empty inventory, or api.ErrNotInstalled for a cluster without the operator.
func NewInventory(ctx context.Context, finder *api.Finder, scope Scope) (*Inventory, error) {
	find := finder.Recall
	if slices.ContainsFunc(scope.Sources, func(s Source) bool { return len(s.Changed) > 0 }) {
		// The request also reads the server's clock.
		find = finder.Discover
	}
	operator, err := find(ctx)
	if err != nil {
		return nil, err
	}
	return &Inventory{
		Scope:    scope,
		Operator: operator,
		Catalog:  sync.OnceValue(func() *Catalog { return NewCatalog(scope.Spec, scope.Sources) }),
		opened:   operator.ServerTime(),
	}, nil
}

// takeInventory makes an inventory and loads it.
func takeInventory(ctx context.Context, finder *api.Finder, scope Scope) (*Inventory, error) {
	inv, err := NewInventory(ctx, finder, scope)
	if err != nil {
		return nil, err
	}
	return inv, inv.load(ctx)
}

// load reads the stores and the consumers.
func (inv *Inventory) load(ctx context.Context) error {
	all, err := inv.Operator.Stores(ctx)
	if err != nil {
		return err
	}
	inv.Stores = NewStores(inv.Namespace, all)
	inv.Stores.deletedAreOurs = inv.deletedAreOurs
	return inv.LoadConsumers(ctx)
}

// LoadConsumers reads the ExternalSecrets that use our Stores, which must be set.
func (inv *Inventory) LoadConsumers(ctx context.Context) error {
	objects, version, err := inv.Operator.ExternalSecrets(ctx, func(e *api.ExternalSecret) bool {
		if inv.onListed != nil {
			inv.onListed(e)
		}
		return inv.Stores.ExternalSecret(e) != nil
	})
	if err != nil {
		return err
	}
	inv.Consumers, inv.version = nil, version
	for _, e := range objects {
		if l := inv.assess(e); l != nil {
			inv.Consumers = append(inv.Consumers, l)
		}
		// The consumer points into the object and keeps it in memory, so drop the largest part.
		e.Metadata = kube.Meta{}
	}
	return nil
}

// changedAt is when a source's data last changed. The server records no time for
// the removal of a key, so one that this command made counts as having just happened.
func (inv *Inventory) changedAt(source *Source) time.Time {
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
func (inv *Inventory) fill(pass *report.Pass, amend func(*LiveConsumer, *report.Consumer)) {
	bySecret := map[string][]report.Consumer{}
	for _, l := range inv.Consumers {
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
func (l *LiveConsumer) describe() map[string]*report.Consumer {
	state, why := l.State()
	entries := map[string]*report.Consumer{}
	for _, r := range l.Readings {
		entry := entries[r.Secret.Name]
		if entry == nil {
			entry = &report.Consumer{
				Namespace: l.Object.Namespace, Name: l.Object.Name, ClusterExternalSecret: l.Parent,
				State: state, Why: why, LastSync: l.syncStarted,
			}
			if l.pushes() {
				entry.Kind = api.KindPushSecret
			}
			entries[r.Secret.Name] = entry
		}
		entry.Keys = append(entry.Keys, r.Key)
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
func (r Reading) changed() bool { return r.Secret.source != nil && r.takes(r.Secret.source.Changed) }

// everChanged reports whether the Secret has been written since it was created.
func (r Reading) everChanged() bool {
	return r.Secret.source != nil && r.Secret.source.ChangedAt.After(r.Secret.source.CreatedAt)
}

// lost reports whether it reads a key that is blocked as lost.
func (r Reading) lost() bool { return r.Secret.source != nil && r.takes(r.Secret.source.Lost) }

// unreachedWarnings names the consumers that a change does not reach, or not yet.
func (inv *Inventory) unreachedWarnings() []string {
	var warnings []string
	for _, l := range inv.Consumers {
		switch {
		case !l.Healthy || !inv.DryRun && l.CaughtUp() || !slices.ContainsFunc(l.Readings, Reading.changed):
		case l.frozen:
			warnings = append(warnings, l.Object.String()+" will keep the old value: "+l.FrozenBy()+"; to renew it, "+l.renewal())
		case l.held != "":
			warnings = append(warnings, l.Object.String()+" will keep the old value for now: "+l.held)
		}
	}
	return warnings
}

// Describe lists the consumers of each Secret of the pass, and writes nothing.
// With tree it names their copies too.
func Describe(ctx context.Context, finder *api.Finder, scope Scope, tree bool, pass *report.Pass) error {
	inv, err := takeInventory(ctx, finder, scope)
	if err != nil {
		return err
	}
	if err := inv.LoadPushesIfAllowed(ctx); err != nil {
		return err
	}
	inv.fill(pass, func(l *LiveConsumer, entry *report.Consumer) {
		if tree {
			entry.Target = l.target()
		}
	})
	pass.Warnings = append(pass.Warnings, inv.unreachedWarnings()...)
	return nil
}

// target names what the consumer writes, and is nil if that is nothing. Only for
// an object of another kind than Secret does its status tell whether that exists.
func (l *LiveConsumer) target() *report.Target {
	if l.Spec.Copy.CreationPolicy == "None" {
		return nil
	}
	t := &report.Target{Name: l.CopyName(), State: report.TargetUnknown}
	if manifest := l.Spec.Copy.Manifest; manifest != nil {
		if t.Kind = manifest.Kind; l.Healthy {
			t.State = report.TargetPresent
		}
	}
	return t
}
