package eso

import (
	"cmp"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
)

// Consumer is an ExternalSecret or a ClusterExternalSecret, seen from our namespace.
type Consumer struct {
	Object report.Object
	Place  api.Place
	Spec   *api.Spec
	// References are its entries that read our stores.
	References []Reference
	// Foreign is true when it also has a dataFrom for another store or a generator,
	// so that the names of its keys cannot all be known.
	Foreign bool
	// pushesOnce is true for a PushSecret that leaves alone what the other store has already.
	pushesOnce bool
}

// Reference is one entry of data or dataFrom. One of remote and find is set.
type Reference struct {
	Place  api.Place
	Store  report.Object
	Remote *api.RemoteRef
	Find   *api.Find
	// Extract is true when remote gives many keys.
	Extract bool
	// keyInCopy is the secretKey of an entry of data.
	keyInCopy string
	Rewrites  []api.Rewrite
}

// ExternalSecret returns nil for one that reads none of our stores.
func (s *Stores) ExternalSecret(e *api.ExternalSecret) *Consumer {
	ours := s.Ours
	if s.deletedAreOurs && e.Status.Binding.Name != "" {
		ours = func(store report.Object) bool { return s.Ours(store) || store.Name != "" && s.Known[store] == nil }
	}
	return newConsumer(ExternalSecretName(e), e.Place, &e.Spec, ours)
}

// ExternalSecretName is how a report names it.
func ExternalSecretName(e *api.ExternalSecret) report.Object {
	return report.Object{Kind: api.KindExternalSecret, Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}
}

// ParentName is how a report names a ClusterExternalSecret.
func ParentName(e *api.ClusterExternalSecret) report.Object {
	return report.Object{Kind: api.KindClusterExternalSecret, Name: e.Metadata.Name}
}

// ClusterExternalSecret returns nil for one that reads none of our stores.
func (s *Stores) ClusterExternalSecret(e *api.ClusterExternalSecret) *Consumer {
	return newConsumer(ParentName(e), e.Place, &e.Spec.ExternalSecretSpec, s.Ours)
}

// newConsumer returns nil for an object that reads none of our stores.
func newConsumer(object report.Object, place api.Place, spec *api.Spec, ours func(store report.Object) bool) *Consumer {
	c := &Consumer{Object: object, Place: place, Spec: spec}
	for i := range spec.Data {
		entry := &spec.Data[i]
		if store := c.Store(entry.SourceRef); ours(store) {
			place := cmp.Or(entry.RemoteRef.Place, entry.Place)
			c.References = append(c.References, Reference{Place: place, Store: store, Remote: &entry.RemoteRef, keyInCopy: entry.SecretKey})
		}
	}
	for _, entry := range spec.DataFrom {
		ref := Reference{Place: entry.Place, Store: c.Store(entry.SourceRef), Find: entry.Find, Rewrites: entry.Rewrite}
		if entry.Find == nil {
			ref.Remote, ref.Extract = entry.Extract, true
		}
		if ours(ref.Store) && (ref.Find != nil || ref.Remote != nil) {
			c.References = append(c.References, ref)
		} else {
			c.Foreign = true
		}
	}
	if len(c.References) == 0 {
		return nil
	}
	return c
}

// Store names the store that an entry reads. It is zero for a generator.
func (c *Consumer) Store(source *api.SourceRef) report.Object {
	ref := c.Spec.SecretStoreRef
	switch {
	case source == nil:
	case source.StoreRef != nil:
		ref = *source.StoreRef
	case source.GeneratorRef != nil:
		return report.Object{}
	}
	if kind := cmp.Or(ref.Kind, api.KindSecretStore); kind != api.KindClusterSecretStore {
		return report.Object{Kind: kind, Namespace: c.Object.Namespace, Name: ref.Name}
	}
	return report.Object{Kind: ref.Kind, Name: ref.Name}
}

// CopyName names the Secret that the operator writes for the consumer.
func (c *Consumer) CopyName() string { return cmp.Or(c.Spec.Copy.Name, c.Object.Name) }

// Reading is one reference's use of one Secret.
type Reading struct {
	*Reference
	Secret *Secret
	// Key is empty for every key.
	Key string
}

// takes reports whether the reading depends on any of the keys.
func (r Reading) takes(keys []string) bool {
	if r.Remote != nil && r.Remote.MetadataPolicy == fetchMetadata {
		return false
	}
	return r.Key == "" && len(keys) > 0 || slices.Contains(keys, r.Key)
}

// Readings returns what the consumer reads of the Secrets in the catalog.
func (c *Catalog) Readings(of *Consumer) []Reading {
	var all []Reading
	for i := range of.References {
		ref := &of.References[i]
		if ref.Find != nil {
			found, _ := c.find(ref.Find) // A broken find reads nothing, and resolve says why.
			for _, s := range found {
				all = append(all, Reading{Reference: ref, Secret: s})
			}
		} else if s := c.Secrets[ref.Remote.Key]; s != nil {
			key, _ := s.split(ref)
			all = append(all, Reading{Reference: ref, Secret: s, Key: key})
		}
	}
	return all
}

// split divides a reference's property into a key and a JSON path. An exact key
// comes first. Otherwise the text before the first dot is the key, if there is
// such a key; extract has no paths.
func (s *Secret) split(ref *Reference) (key, path string) {
	property := ref.Remote.Property
	if ref.Remote.MetadataPolicy == fetchMetadata {
		return "", ""
	}
	key, path, _ = strings.Cut(property, ".")
	if ref.Extract || path == "" || s.knows(property) || !s.knows(key) {
		return property, ""
	}
	return key, path
}

// knows reports whether s has the key, will have it, or has just lost it.
func (s *Secret) knows(key string) bool {
	return s.Has(key) || s.Declares(key) || s.source != nil && slices.Contains(s.source.Changed, key)
}
