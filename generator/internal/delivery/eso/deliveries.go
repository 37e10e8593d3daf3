package eso

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Delivery is how far one consumer has come with one change.
type Delivery struct {
	// Copy has as Synced the time of the consumer's latest sync, if that came after the change.
	state.Copy
	// State and Why say what keeps it, while Synced is zero.
	State report.ConsumerState
	Why   string
	// Renewal says how a person makes it sync, if it is frozen.
	Renewal string
	// CreatedLater is true when the consumer was made after the change.
	CreatedLater bool
	// OtherKind is the kind of the copy, if that is not a Secret.
	OtherKind string
	// Version is the consumer's resourceVersion.
	Version string
}

// Deliveries is one reading of a cluster's consumers, which any number of changes can be held against.
// A nil one is that of a cluster without the operator.
type Deliveries struct {
	inv *Inventory
	// readers has the consumers of each of our Secrets.
	readers map[string][]*LiveConsumer
	// writers has, for each of the copies that were asked about, the ExternalSecrets that are up to date with it.
	writers map[report.Object][]writer
}

type writer struct {
	name                   string
	merges                 bool
	syncStarted, syncEnded time.Time
}

// ReadDeliveries lists the consumers. The recorded copies are those that [Deliveries.Rewritten] will be asked about.
func ReadDeliveries(ctx context.Context, finder *api.Finder, scope Scope, recorded []state.Copy) (*Deliveries, error) {
	inv, err := NewInventory(ctx, finder, scope)
	if err != nil {
		return nil, err
	}
	d := &Deliveries{inv: inv, readers: map[string][]*LiveConsumer{}, writers: map[report.Object][]writer{}}
	for _, c := range recorded {
		d.writers[report.Object{Namespace: c.Namespace, Name: c.Name}] = nil
	}
	inv.onListed, inv.deletedAreOurs = d.noticeWriter, true
	if err := inv.load(ctx); err != nil {
		return nil, err
	}
	for _, l := range inv.Consumers {
		for name := range l.describe() {
			d.readers[name] = append(d.readers[name], l)
		}
	}
	return d, nil
}

func (d *Deliveries) noticeWriter(e *api.ExternalSecret) {
	name := report.Object{Namespace: e.Metadata.Namespace, Name: e.CopyName()}
	if known, asked := d.writers[name]; asked && e.Healthy() && e.SyncedThisSpec() && e.Spec.Copy.CreationPolicy != "None" {
		d.writers[name] = append(known, writer{
			name: e.Metadata.Name, merges: e.Spec.Copy.Merges(),
			syncStarted: e.Status.RefreshTime, syncEnded: cmp.Or(e.Metadata.StatusWritten(), d.inv.Operator.ServerTime()),
		})
	}
}

// Of returns a Delivery for each consumer that copies any of the keys, which are given
// by Secret. The time at stands in for that of a Secret whose last change is not known.
func (d *Deliveries) Of(keys map[string][]string, at time.Time) []Delivery {
	if d == nil {
		return nil
	}
	var all []Delivery
	seen := map[*LiveConsumer]bool{}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		for _, l := range d.readers[name] {
			if seen[l] || l.Spec.Copy.CreationPolicy == "None" {
				continue
			}
			seen[l] = true
			affected := slices.DeleteFunc(slices.Clone(l.Readings), func(r Reading) bool { return !r.takes(keys[r.Secret.Name]) })
			if len(affected) > 0 {
				all = append(all, l.delivery(affected, keys, at))
			}
		}
	}
	return all
}

func (l *LiveConsumer) delivery(affected []Reading, keys map[string][]string, at time.Time) Delivery {
	d := Delivery{Version: l.version, Renewal: l.renewal()}
	d.Copy = state.Copy{Consumer: l.Object.Name, Namespace: l.Object.Namespace, Name: l.CopyName(), Keys: l.keysInCopy(affected, keys)}
	if manifest := l.Spec.Copy.Manifest; manifest != nil {
		d.OtherKind = manifest.Kind
	}
	// Judge it by the Secrets of this change alone: it may lag behind others.
	judged := *l
	judged.changed = time.Time{}
	for _, r := range affected {
		changed := at
		if source := r.Secret.source; source != nil && !source.ChangedAt.IsZero() {
			changed = source.ChangedAt
		}
		judged.changed = later(judged.changed, changed)
	}
	d.CreatedLater = l.created.After(judged.changed)
	if d.State, d.Why = judged.State(); d.State == report.ConsumerSynced {
		// The operator writes the status after the copy, and its own refreshTime is from before.
		d.Synced = cmp.Or(l.statusWritten, l.now)
	}
	return d
}

// keysInCopy names the keys of the copy that the readings fill from the changed
// keys. It returns nil if any key of the copy may depend on them.
func (c *Consumer) keysInCopy(affected []Reading, changed map[string][]string) []string {
	var names []string
	for _, r := range affected {
		switch {
		case !c.keepsNames(r):
			return nil
		case r.Extract:
			names = append(names, changed[r.Secret.Name]...)
		default:
			names = append(names, r.keyInCopy)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Rewritten is for a recorded copy that no consumer fills from the changed keys any
// more. It returns when the copy was filled from something else, after the time at.
// It is zero if the copy may still have the old value.
func (d *Deliveries) Rewritten(c state.Copy, at time.Time) time.Time {
	if d == nil {
		return time.Time{}
	}
	for _, w := range d.writers[report.Object{Namespace: c.Namespace, Name: c.Name}] {
		// One that merges removes only the keys that it wrote itself.
		if w.syncStarted.After(at) && (!w.merges || w.name == c.Consumer) {
			return w.syncEnded
		}
	}
	return time.Time{}
}

// Pushers lists the PushSecrets once, and returns a function that names those which send any of the keys.
func (d *Deliveries) Pushers(ctx context.Context) (func(keys map[string][]string) []string, error) {
	var pushes []*api.PushSecret
	var err error
	if d != nil {
		pushes, err = d.inv.Operator.PushSecrets(ctx, d.inv.Namespace)
	}
	return func(keys map[string][]string) []string {
		var names []string
		for _, push := range pushes {
			if slices.ContainsFunc(d.inv.Catalog().pushed(push), func(r Reading) bool { return r.takes(keys[r.Secret.Name]) }) {
				names = append(names, push.Metadata.Name)
			}
		}
		return names
	}, err
}
