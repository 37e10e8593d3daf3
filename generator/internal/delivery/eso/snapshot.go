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

// Snapshot is one reading of a cluster's consumers, which any number of changes can be held against.
// A nil one is that of a cluster without the operator.
type Snapshot struct {
	inv *Inventory
	// readers has the consumers of each of our Secrets.
	readers map[string][]*LiveConsumer
	// writers has, for each of the copies that were asked about, the ExternalSecrets that are up to date with it.
	writers map[report.Object][]writer
	pushes  []*api.PushSecret
}

type writer struct {
	name                   string
	merges                 bool
	syncStarted, syncEnded time.Time
}

// TakeSnapshot lists the consumers. The recorded copies are those that [Snapshot.Rewritten] will be asked about.
func TakeSnapshot(ctx context.Context, finder *api.Finder, scope Scope, recorded []state.Copy) (*Snapshot, error) {
	inv, err := NewInventory(ctx, finder, scope)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{inv: inv, readers: map[string][]*LiveConsumer{}, writers: map[report.Object][]writer{}}
	for _, c := range recorded {
		s.writers[report.Object{Namespace: c.Namespace, Name: c.Name}] = nil
	}
	inv.onListed, inv.deletedAreOurs = s.noticeWriter, true
	if err := inv.load(ctx); err != nil {
		return nil, err
	}
	for _, l := range inv.Consumers {
		for name := range l.describe() {
			s.readers[name] = append(s.readers[name], l)
		}
	}
	return s, nil
}

func (s *Snapshot) noticeWriter(e *api.ExternalSecret) {
	name := report.Object{Namespace: e.Metadata.Namespace, Name: e.CopyName()}
	if known, asked := s.writers[name]; asked && e.Healthy() && e.SyncedThisSpec() && e.Spec.Copy.CreationPolicy != "None" {
		s.writers[name] = append(known, writer{
			name: e.Metadata.Name, merges: e.Spec.Copy.Merges(),
			syncStarted: e.Status.RefreshTime, syncEnded: cmp.Or(e.Metadata.StatusWritten(), s.inv.Operator.ServerTime()),
		})
	}
}

// Copies returns the copies of the keys, which are given by Secret, with those of one consumer next to each other.
// A KeyInCopy is empty if any key may depend on them. The time at stands in for a Secret's last change if that is not known.
func (s *Snapshot) Copies(keys map[string][]string, at time.Time) []Copy {
	if s == nil {
		return nil
	}
	var all []Copy
	seen := map[*LiveConsumer]bool{}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		for _, l := range s.readers[name] {
			if seen[l] || l.Spec.Copy.CreationPolicy == "None" {
				continue
			}
			seen[l] = true
			affected := slices.DeleteFunc(slices.Clone(l.Readings), func(r Reading) bool { return !r.takes(keys[r.Secret.Name]) })
			sync := l.sync(affected, at)
			sync.Withdrawn = (!l.Healthy || sync.State == report.ConsumerFailing) && !slices.ContainsFunc(affected, func(r Reading) bool { return s.mayServe(r, l.Object.Namespace) })
			all = append(all, l.copiesOf(affected, keys, sync)...)
		}
	}
	return all
}

// mayServe is false if the reading goes through a reader's store, or one that is gone, and the spec does not have that reader.
func (s *Snapshot) mayServe(r Reading, namespace string) bool {
	secret, stores := r.Secret.Declared, s.inv.Stores
	return secret == nil || secret.Export || secret.ReadBy(namespace) || stores.Known[r.Store] != nil && stores.ReaderOf(r.Store) == ""
}

func (c *Consumer) copiesOf(affected []Reading, changed map[string][]string, sync *Sync) []Copy {
	var copies []Copy
	add := func(r Reading, key, keyInCopy string) {
		copied := c.newCopy(r, key, keyInCopy)
		copied.Sync = sync
		copies = append(copies, copied)
	}
	for _, r := range affected {
		switch {
		case !c.keepsNames(r):
			add(r, r.Key, "")
		case r.Extract:
			for _, key := range changed[r.Secret.Name] {
				add(r, key, key)
			}
		default:
			add(r, r.Key, r.keyInCopy)
		}
	}
	return copies
}

// sync judges the consumer by the Secrets of one change alone: it may lag behind others.
func (l *LiveConsumer) sync(affected []Reading, at time.Time) *Sync {
	s := &Sync{Version: l.version, Frozen: l.FrozenBy(), Renewal: l.renewal(), Immutable: l.Spec.Copy.Immutable}
	if manifest := l.Spec.Copy.Manifest; manifest != nil {
		s.OtherKind = manifest.Kind
	}
	judged := *l
	judged.changed = time.Time{}
	for _, r := range affected {
		changed := at
		if source := r.Secret.source; source != nil && !source.ChangedAt.IsZero() {
			changed = source.ChangedAt
		}
		judged.changed = later(judged.changed, changed)
	}
	s.CreatedLater = l.created.After(judged.changed)
	if s.State, s.Why = judged.State(); s.State == report.ConsumerSynced {
		// The operator writes the status after the copy, and its own refreshTime is from before.
		s.At = cmp.Or(l.statusWritten, l.now)
	}
	return s
}

// Rewritten is for a recorded copy that no consumer fills from the changed keys any
// more. It returns when the copy was filled from something else, after the time at.
// It is zero if the copy may still have the old value.
func (s *Snapshot) Rewritten(c state.Copy, at time.Time) time.Time {
	if s == nil {
		return time.Time{}
	}
	for _, w := range s.writers[report.Object{Namespace: c.Namespace, Name: c.Name}] {
		// One that merges removes only the keys that it wrote itself.
		if w.syncStarted.After(at) && (!w.merges || w.name == c.Consumer) {
			return w.syncEnded
		}
	}
	return time.Time{}
}

// ReadPushSecrets adds the PushSecrets, which only an overlap needs.
func (s *Snapshot) ReadPushSecrets(ctx context.Context) (err error) {
	if s != nil {
		s.pushes, err = s.inv.Operator.PushSecrets(ctx, s.inv.Namespace)
	}
	return err
}

// Push is a PushSecret that sends a key to another store.
type Push struct {
	Name string
	// Frozen says why it will not send a new value, and what to do. It is empty if it will.
	Frozen string
}

// Pushes returns the PushSecrets that send any of the keys.
func (s *Snapshot) Pushes(keys map[string][]string) []Push {
	if s == nil {
		return nil
	}
	var found []Push
	for _, push := range s.pushes {
		if !slices.ContainsFunc(s.inv.Catalog().pushed(push), func(r Reading) bool { return r.takes(keys[r.Secret.Name]) }) {
			continue
		}
		p := Push{Name: push.Metadata.Name}
		if c := pushConsumer(push); c.FrozenBy() != "" {
			p.Frozen = c.FrozenBy() + "; " + c.renewal()
		}
		found = append(found, p)
	}
	return found
}
