package eso

import (
	"cmp"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
)

// consumer is an ExternalSecret or a ClusterExternalSecret, seen from our namespace.
type consumer struct {
	object report.Object
	place  api.Place
	spec   *api.Spec
	// references are its entries that read our stores.
	references []reference
	// foreign is true when it also has a dataFrom for another store or a generator,
	// so that the names of its keys cannot all be known.
	foreign bool
}

// reference is one entry of data or dataFrom. One of remote and find is set.
type reference struct {
	place  api.Place
	store  report.Object
	remote *api.RemoteRef
	find   *api.Find
	// extract is true when remote gives many keys.
	extract bool
	// keyInCopy is the secretKey of an entry of data.
	keyInCopy string
	rewrites  []api.Rewrite
}

func (s *stores) externalSecret(e *api.ExternalSecret) *consumer {
	ours := s.ours
	if s.cautious && e.Status.Binding.Name != "" {
		ours = func(store report.Object) bool { return s.ours(store) || store.Name != "" && s.known[store] == nil }
	}
	return newConsumer(externalSecretName(e), e.Place, &e.Spec, ours)
}

func externalSecretName(e *api.ExternalSecret) report.Object {
	return report.Object{Kind: api.KindExternalSecret, Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}
}

func parentName(e *api.ClusterExternalSecret) report.Object {
	return report.Object{Kind: api.KindClusterExternalSecret, Name: e.Metadata.Name}
}

func (s *stores) clusterExternalSecret(e *api.ClusterExternalSecret) *consumer {
	return newConsumer(parentName(e), e.Place, &e.Spec.ExternalSecretSpec, s.ours)
}

// newConsumer returns nil for an object that reads none of our stores.
func newConsumer(object report.Object, place api.Place, spec *api.Spec, ours func(store report.Object) bool) *consumer {
	c := &consumer{object: object, place: place, spec: spec}
	for i := range spec.Data {
		entry := &spec.Data[i]
		if store := c.store(entry.SourceRef); ours(store) {
			place := cmp.Or(entry.RemoteRef.Place, entry.Place)
			c.references = append(c.references, reference{place: place, store: store, remote: &entry.RemoteRef, keyInCopy: entry.SecretKey})
		}
	}
	for _, entry := range spec.DataFrom {
		ref := reference{place: entry.Place, store: c.store(entry.SourceRef), find: entry.Find, rewrites: entry.Rewrite}
		if entry.Find == nil {
			ref.remote, ref.extract = entry.Extract, true
		}
		if ours(ref.store) && (ref.find != nil || ref.remote != nil) {
			c.references = append(c.references, ref)
		} else {
			c.foreign = true
		}
	}
	if len(c.references) == 0 {
		return nil
	}
	return c
}

// store names the store that an entry reads. It is zero for a generator.
func (c *consumer) store(source *api.SourceRef) report.Object {
	ref := c.spec.SecretStoreRef
	switch {
	case source == nil:
	case source.StoreRef != nil:
		ref = *source.StoreRef
	case source.GeneratorRef != nil:
		return report.Object{}
	}
	if kind := cmp.Or(ref.Kind, api.KindSecretStore); kind != api.KindClusterSecretStore {
		return report.Object{Kind: kind, Namespace: c.object.Namespace, Name: ref.Name}
	}
	return report.Object{Kind: ref.Kind, Name: ref.Name}
}

// copyName names the Secret that the operator writes for the consumer.
func (c *consumer) copyName() string { return cmp.Or(c.spec.Copy.Name, c.object.Name) }

// reading is one reference's use of one Secret.
type reading struct {
	*reference
	secret *secret
	// key is empty for every key.
	key string
}

// takes reports whether the reading depends on any of the keys.
func (r reading) takes(keys []string) bool {
	if r.remote != nil && r.remote.MetadataPolicy == fetchMetadata {
		return false
	}
	return r.key == "" && len(keys) > 0 || slices.Contains(keys, r.key)
}

// readings returns what the consumer reads of the Secrets in the catalog.
func (c *catalog) readings(of *consumer) []reading {
	var all []reading
	for i := range of.references {
		ref := &of.references[i]
		if ref.find != nil {
			found, _ := c.find(ref.find) // A broken find reads nothing, and resolve says why.
			for _, s := range found {
				all = append(all, reading{reference: ref, secret: s})
			}
		} else if s := c.secrets[ref.remote.Key]; s != nil {
			key, _ := s.split(ref)
			all = append(all, reading{reference: ref, secret: s, key: key})
		}
	}
	return all
}

// split divides a reference's property into a key and a JSON path. An exact key
// comes first. Otherwise the text before the first dot is the key, if there is
// such a key; extract has no paths.
func (s *secret) split(ref *reference) (key, path string) {
	property := ref.remote.Property
	if ref.remote.MetadataPolicy == fetchMetadata {
		return "", ""
	}
	key, path, _ = strings.Cut(property, ".")
	if ref.extract || path == "" || s.knows(property) || !s.knows(key) {
		return property, ""
	}
	return key, path
}

// knows reports whether s has the key, will have it, or has just lost it.
func (s *secret) knows(key string) bool {
	return s.has(key) || s.declares(key) || s.source != nil && slices.Contains(s.source.Changed, key)
}
