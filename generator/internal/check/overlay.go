package check

import (
	"cmp"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
)

// checkOverlay judges the consumers of one Kustomize overlay. Overlays are often for different clusters,
// so its own stores, namespaces and rights come before any of the same name in the rest of the input.
func (k *checker) checkOverlay(overlay *api.Objects) {
	for _, store := range overlay.Stores {
		defer override(k.stores.Known, eso.StoreName(store), store)()
		if own := rightsOf(store, overlay, &k.budget); own.known {
			k.rights[store] = own
		}
	}
	for _, namespace := range overlay.Namespaces {
		defer override(k.namespaces, namespace.Metadata.Name, namespace.Metadata.Labels)()
	}
	k.checkConsumers(overlay)
}

// uniteNamesakes makes one store of those that have the same name and read our namespace. A repository
// has one for each cluster, and does not say which a consumer will meet, so it admits what any of them does.
func uniteNamesakes(s *eso.Stores) {
	united := map[report.Object]*api.Store{}
	for _, store := range s.All {
		name := eso.StoreName(store)
		switch all := united[name]; {
		case !s.ReadsUs(store):
		case all == nil:
			first := *store
			first.Spec.Conditions = slices.Clone(store.Spec.Conditions)
			united[name], s.Known[name] = &first, &first
		case len(all.Spec.Conditions) == 0 || len(store.Spec.Conditions) == 0:
			all.Spec.Conditions = nil
		default:
			all.Spec.Conditions = append(all.Spec.Conditions, store.Spec.Conditions...)
		}
	}
}

// placeOfFault is the place of a reference, or in an overlay that of its property, if that is what is wrong.
func (k *checker) placeOfFault(ref *eso.Reference, p *problem) api.Place {
	if p != nil && p.Reason == report.ReasonUndeclaredKey {
		return cmp.Or(k.properties[ref.Remote], ref.Place)
	}
	return ref.Place
}

// override replaces an entry that the map has, until restore is called.
func override[K comparable, V any](m map[K]V, key K, value V) (restore func()) {
	before := m[key]
	m[key] = value
	return func() { m[key] = before }
}
