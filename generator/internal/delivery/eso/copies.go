package eso

import (
	"context"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Copy is one of our Secrets, or one of its keys, in a Secret that something else writes.
type Copy struct {
	// Secret and Key are what was read. An empty Key is a read of the whole Secret,
	// which is no evidence for any one key: it counts only if the Secret is absent.
	Secret, Key string
	Consumer    report.Object
	// Namespace and Name are those of the Secret that the operator wrote.
	Namespace, Name string
	// Plain is true when that Secret has the bytes unchanged: under KeyInCopy or,
	// for a read of the whole Secret, under the keys' own names.
	Plain     bool
	KeyInCopy string
	// LastSync is when the consumer last read it, in whole seconds.
	LastSync time.Time
	// Written is true for a reader's copy that has synced before, though not since its spec changed.
	// It shows that the Secret has existed, since secretseed points such a copy at no other.
	Written bool
	// Sync is set for a copy that is held against a change. The copies of one consumer share it.
	Sync *Sync
}

// Sync is how far one consumer has come with one change.
type Sync struct {
	// At is when it last synced, if that brought the change. Otherwise it is zero, and State and Why say what keeps it.
	At    time.Time
	State report.ConsumerState
	Why   string
	// Frozen names the setting that keeps it from taking any new value, if one does. Renewal says what a person can do about that.
	Frozen, Renewal string
	// CreatedLater is true when the consumer was made after the change.
	CreatedLater bool
	// Withdrawn is true if its namespace is no longer a reader, so that it will never bring the change.
	Withdrawn bool
	// Immutable is true if the Secret that it writes is.
	Immutable bool
	// OtherKind is the kind of what it writes, if that is not a Secret.
	OtherKind string
	// Version is the consumer's resourceVersion.
	Version string
}

// Copies returns the evidence for the spec's Secrets, for those that their keys are moved
// from, and for those named. The spec may be nil. A consumer counts if it has written its copy
// and has synced since its spec last changed, whatever its state is now. A find never counts.
//
// unconfirmed are the copies that the other consumers would have written. Their status may have
// been lost, as in a restore. In these, an empty KeyInCopy stands for any use of the copy.
func Copies(ctx context.Context, finder *api.Finder, namespace string, spec *specs.Spec, names ...string) (copies, unconfirmed []Copy, err error) {
	operator, err := finder.Discover(ctx)
	if err != nil {
		return nil, nil, err
	}
	c := NewCatalog(spec, nil)
	for _, name := range slices.Concat(spec.MoveOrigins(), names) {
		if c.Secrets[name] == nil {
			c.Secrets[name] = &Secret{Name: name}
		}
	}
	candidates, _, err := operator.ExternalSecrets(ctx, func(e *api.ExternalSecret) bool { return c.namedBy(&e.Spec) })
	if err != nil || len(candidates) == 0 {
		return nil, nil, err
	}
	all, err := operator.Stores(ctx)
	if err != nil {
		return nil, nil, err
	}
	// Whatever removed the Secrets may have removed their store too, and with it the sign that it was ours.
	stores := NewStores(namespace, all)
	stores.deletedAreOurs = true
	for _, e := range candidates {
		switch of := stores.ExternalSecret(e); {
		case of == nil:
		case e.Status.Binding.Name != "" && e.SyncedThisSpec():
			copies = append(copies, c.copies(of, e.Status.Binding.Name, e.Status.RefreshTime)...)
		default:
			store := report.Object{Kind: api.KindClusterSecretStore, Name: e.Spec.SecretStoreRef.Name}
			for _, one := range c.unconfirmedCopies(of) {
				one.Written = e.Status.Binding.Name != "" && e.Parent() != "" && stores.ReaderOf(store) != ""
				unconfirmed = append(unconfirmed, one)
			}
		}
	}
	return copies, unconfirmed, nil
}

// unconfirmedCopies says which uses of the consumer's copy would show that it once synced.
// A consumer that reads other things too may have synced before our key was added to it.
func (c *Catalog) unconfirmedCopies(of *Consumer) []Copy {
	if of.Spec.Copy.CreationPolicy == "None" || of.Spec.Copy.Manifest != nil {
		return nil
	}
	var copies []Copy
	add := func(r Reading, key, keyInCopy string) { copies = append(copies, of.newCopy(r, key, keyInCopy)) }
	readings := slices.DeleteFunc(c.Readings(of), func(r Reading) bool { return r.Find != nil || r.Remote.MetadataPolicy == fetchMetadata })
	for _, r := range readings {
		switch {
		case !of.keepsNames(r):
		case r.Extract:
			for _, key := range r.Secret.declaredKeys() {
				add(r, key, key)
			}
		default:
			add(r, r.Key, r.keyInCopy)
		}
	}
	entries := len(of.Spec.Data) + len(of.Spec.DataFrom)
	switch {
	case len(readings) == 0 || len(readings) < entries || of.Spec.Copy.Merges():
	case entries == 1:
		add(readings[0], readings[0].Key, "")
	case !slices.ContainsFunc(readings, func(r Reading) bool { return r.Secret != readings[0].Secret }):
		add(readings[0], "", "")
	}
	return copies
}

func (c *Consumer) newCopy(r Reading, key, keyInCopy string) Copy {
	return Copy{Secret: r.Secret.Name, Key: key, Consumer: c.Object, Namespace: c.Object.Namespace, Name: c.CopyName(), KeyInCopy: keyInCopy}
}

// namedBy reports whether an entry of the spec names a Secret of the catalog, in whichever store.
func (c *Catalog) namedBy(spec *api.Spec) bool {
	return slices.ContainsFunc(spec.Data, func(entry api.Data) bool { return c.Secrets[entry.RemoteRef.Key] != nil }) ||
		slices.ContainsFunc(spec.DataFrom, func(entry api.DataFrom) bool { return entry.Extract != nil && c.Secrets[entry.Extract.Key] != nil })
}

// copies returns the evidence that one consumer gives, whose copy has that name.
func (c *Catalog) copies(of *Consumer, name string, lastSync time.Time) []Copy {
	var copies []Copy
	readings := c.Readings(of)
	for _, r := range readings {
		if r.Find != nil || r.Remote.MetadataPolicy == fetchMetadata {
			continue
		}
		found := Copy{Secret: r.Secret.Name, Key: r.Key, Consumer: of.Object, Namespace: of.Object.Namespace, Name: name, LastSync: lastSync}
		if found.Plain = of.copiesUnchanged(r) && !of.mayOverwrite(r, readings); found.Plain {
			found.KeyInCopy = r.keyInCopy
		}
		if !slices.Contains(copies, found) {
			copies = append(copies, found)
		}
	}
	return copies
}

// copiesUnchanged reports whether the bytes that are read go into a Secret as they are.
func (c *Consumer) copiesUnchanged(r Reading) bool {
	if !c.keepsNames(r) || c.Spec.Copy.Manifest != nil {
		return false
	}
	_, path := r.Secret.split(r.Reference)
	decoded := r.Remote.DecodingStrategy != "" && r.Remote.DecodingStrategy != "None"
	// An entry of data that names no key gives the whole Secret as JSON.
	return path == "" && !decoded && (r.Extract || r.Key != "")
}

// keepsNames reports whether it is known which keys of the copy the reading fills:
// its keyInCopy or, for an extract, those with the names of the Secret's own keys.
func (c *Consumer) keepsNames(r Reading) bool {
	return !c.Spec.Copy.Templated() && r.Find == nil && len(r.Rewrites) == 0 && (!r.Extract || r.Key == "")
}

// mayOverwrite reports whether another entry of the consumer could have filled the
// keys of the copy that r fills. The entries of data win over those of dataFrom.
func (c *Consumer) mayOverwrite(r Reading, all []Reading) bool {
	if !r.Extract {
		sameKey := func(entry api.Data) bool { return entry.SecretKey == r.keyInCopy && entry.RemoteRef != *r.Remote }
		return slices.ContainsFunc(c.Spec.Data, sameKey)
	}
	// A Secret that is not declared may have had any key.
	mayHave := func(key string) bool { return r.Secret.Declared == nil || r.Secret.Declares(key) }
	harmless := 0
	for _, other := range all {
		if other.Extract && other.Reference != r.Reference && c.keepsNames(other) &&
			other.Secret.Declared != nil && !slices.ContainsFunc(other.Secret.declaredKeys(), mayHave) {
			harmless++
		}
	}
	return harmless < len(c.Spec.DataFrom)-1 || slices.ContainsFunc(c.Spec.Data, func(entry api.Data) bool { return mayHave(entry.SecretKey) })
}
