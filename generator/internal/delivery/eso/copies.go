package eso

import (
	"context"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Copy is evidence that a Secret or a key has existed: a consumer read it, and
// wrote it to a Secret of its own.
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
	c := newCatalog(spec, nil)
	for _, name := range slices.Concat(MoveOrigins(spec), names) {
		if c.secrets[name] == nil {
			c.secrets[name] = &secret{name: name}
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
	stores := newStores(namespace, all)
	stores.cautious = true
	for _, e := range candidates {
		switch of := stores.externalSecret(e); {
		case of == nil:
		case e.Status.Binding.Name != "" && e.SyncedThisSpec():
			copies = append(copies, c.copies(of, e.Status.Binding.Name, e.Status.RefreshTime)...)
		default:
			unconfirmed = append(unconfirmed, c.unconfirmedCopies(of)...)
		}
	}
	return copies, unconfirmed, nil
}

// unconfirmedCopies says which uses of the consumer's copy would show that it once synced.
// A consumer that reads other things too may have synced before our key was added to it.
func (c *catalog) unconfirmedCopies(of *consumer) []Copy {
	if of.spec.Copy.CreationPolicy == "None" || of.spec.Copy.Manifest != nil {
		return nil
	}
	var copies []Copy
	add := func(r reading, key, keyInCopy string) {
		copies = append(copies, Copy{Secret: r.secret.name, Key: key, Consumer: of.object, Namespace: of.object.Namespace, Name: of.copyName(), KeyInCopy: keyInCopy})
	}
	readings := slices.DeleteFunc(c.readings(of), func(r reading) bool { return r.find != nil || r.remote.MetadataPolicy == fetchMetadata })
	for _, r := range readings {
		switch {
		case !of.keepsNames(r):
		case r.extract:
			for _, key := range r.secret.declaredKeys() {
				add(r, key, key)
			}
		default:
			add(r, r.key, r.keyInCopy)
		}
	}
	entries := len(of.spec.Data) + len(of.spec.DataFrom)
	switch {
	case len(readings) == 0 || len(readings) < entries || of.spec.Copy.Merges():
	case entries == 1:
		add(readings[0], readings[0].key, "")
	case !slices.ContainsFunc(readings, func(r reading) bool { return r.secret != readings[0].secret }):
		add(readings[0], "", "")
	}
	return copies
}

// MoveOrigins names the Secrets that the spec's keys are moved from. The spec may be nil.
func MoveOrigins(spec *specs.Spec) []string {
	if spec == nil {
		return nil
	}
	var names []string
	for _, declared := range spec.Secrets {
		for _, key := range declared.Keys {
			if key.MovedFrom != nil {
				names = append(names, key.MovedFrom.Secret)
			}
		}
	}
	return names
}

// namedBy reports whether an entry of the spec names a Secret of the catalog, in whichever store.
func (c *catalog) namedBy(spec *api.Spec) bool {
	return slices.ContainsFunc(spec.Data, func(entry api.Data) bool { return c.secrets[entry.RemoteRef.Key] != nil }) ||
		slices.ContainsFunc(spec.DataFrom, func(entry api.DataFrom) bool { return entry.Extract != nil && c.secrets[entry.Extract.Key] != nil })
}

// copies returns the evidence that one consumer gives, whose copy has that name.
func (c *catalog) copies(of *consumer, name string, lastSync time.Time) []Copy {
	var copies []Copy
	readings := c.readings(of)
	for _, r := range readings {
		if r.find != nil || r.remote.MetadataPolicy == fetchMetadata {
			continue
		}
		found := Copy{Secret: r.secret.name, Key: r.key, Consumer: of.object, Namespace: of.object.Namespace, Name: name, LastSync: lastSync}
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
func (c *consumer) copiesUnchanged(r reading) bool {
	if !c.keepsNames(r) || c.spec.Copy.Manifest != nil {
		return false
	}
	_, path := r.secret.split(r.reference)
	decoded := r.remote.DecodingStrategy != "" && r.remote.DecodingStrategy != "None"
	// An entry of data that names no key gives the whole Secret as JSON.
	return path == "" && !decoded && (r.extract || r.key != "")
}

// keepsNames reports whether it is known which keys of the copy the reading fills:
// its keyInCopy or, for an extract, those with the names of the Secret's own keys.
func (c *consumer) keepsNames(r reading) bool {
	return !c.spec.Copy.Templated() && r.find == nil && len(r.rewrites) == 0 && (!r.extract || r.key == "")
}

// mayOverwrite reports whether another entry of the consumer could have filled the
// keys of the copy that r fills. The entries of data win over those of dataFrom.
func (c *consumer) mayOverwrite(r reading, all []reading) bool {
	if !r.extract {
		sameKey := func(entry api.Data) bool { return entry.SecretKey == r.keyInCopy && entry.RemoteRef != *r.remote }
		return slices.ContainsFunc(c.spec.Data, sameKey)
	}
	// A Secret that is not declared may have had any key.
	mayHave := func(key string) bool { return r.secret.declared == nil || r.secret.declares(key) }
	harmless := 0
	for _, other := range all {
		if other.extract && other.reference != r.reference && c.keepsNames(other) &&
			other.secret.declared != nil && !slices.ContainsFunc(other.secret.declaredKeys(), mayHave) {
			harmless++
		}
	}
	return harmless < len(c.spec.DataFrom)-1 || slices.ContainsFunc(c.spec.Data, func(entry api.Data) bool { return mayHave(entry.SecretKey) })
}
