package eso

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// UsualStore is the name of the chart's store.
const UsualStore = "global-secrets"

// Stores tells the stores that read our namespace from the others.
type Stores struct {
	Namespace string
	// Named are the stores that the user says are ours. Only a check sets it.
	Named []string
	All   []*api.Store
	Known map[report.Object]*api.Store
	// expected are the stores that a run would make for the spec's readers, each with its namespace. Only a check sets it.
	expected map[string]string
	// deletedAreOurs counts a store that no longer exists as ours, if an ExternalSecret
	// has written a copy through it. It is for a caller that must not miss a copy.
	deletedAreOurs bool
}

// NewStores is for the Secrets of that namespace.
func NewStores(namespace string, all []*api.Store) *Stores {
	s := &Stores{Namespace: namespace, All: all, Known: map[report.Object]*api.Store{}}
	for _, store := range all {
		s.Known[StoreName(store)] = store
		// A ClusterExternalSecret names a SecretStore without a namespace. Under that name,
		// keep the first such store that reads ours.
		anywhere := report.Object{Kind: store.Kind, Name: store.Metadata.Name}
		if s.Known[anywhere] == nil && s.ReadsUs(store) {
			s.Known[anywhere] = store
		}
	}
	return s
}

// Trust counts the named stores as ours. With no names it counts the chart's
// store, unless it reads another namespace while some store reads ours.
func (s *Stores) Trust(names []string) {
	s.Named = append([]string{}, names...)
	usual := s.Known[report.Object{Kind: api.KindClusterSecretStore, Name: UsualStore}]
	if len(names) == 0 && (usual == nil || s.ReadsUs(usual) || !slices.ContainsFunc(s.All, s.ReadsUs)) {
		s.Named = []string{UsualStore}
	}
}

// ExpectReaders counts the stores of the spec's readers as ours, though no manifest has them. It follows Trust.
func (s *Stores) ExpectReaders(spec *specs.Spec) {
	shared := slices.Clone(s.Named)
	for _, store := range s.All {
		if s.ReadsUs(store) {
			shared = append(shared, store.Metadata.Name)
		}
	}
	s.expected = map[string]string{}
	for _, secret := range spec.Secrets {
		for _, reader := range secret.Readers {
			for _, name := range shared {
				s.expected[name+"-"+reader.Namespace] = reader.Namespace
			}
		}
	}
}

// ReaderOf names the one namespace that a reader's store serves. It is empty for any other store.
func (s *Stores) ReaderOf(name report.Object) string {
	if store := s.Known[name]; store != nil {
		return store.Metadata.Labels[api.ReaderLabel]
	}
	return s.expected[name.Name]
}

// ReadsUs reports whether the store reads our namespace.
func (s *Stores) ReadsUs(store *api.Store) bool { return store.RemoteNamespace() == s.Namespace }

// StoreName is how a report names it.
func StoreName(store *api.Store) report.Object {
	if store.Kind == api.KindClusterSecretStore {
		return report.Object{Kind: store.Kind, Name: store.Metadata.Name}
	}
	return report.Object{Kind: store.Kind, Namespace: store.Metadata.Namespace, Name: store.Metadata.Name}
}

// Ours reports whether the store reads our namespace. One that does not exist
// is ours if it has the namespace's name, as the chart's store does: its
// consumers still count while it is being installed or replaced.
func (s *Stores) Ours(name report.Object) bool {
	if slices.Contains(s.Named, name.Name) {
		return true
	}
	if store := s.Known[name]; store != nil {
		return s.ReadsUs(store)
	}
	return s.expected[name.Name] != "" || s.Named == nil && name.Name == s.Namespace
}

// unusable says why a store of a cluster cannot serve anything.
func (s *Stores) unusable(name report.Object) *problem {
	store := s.Known[name]
	if store == nil {
		return s.Missing(name)
	}
	if ready := store.Status.Conditions.Ready(); !ready.True() {
		return &problem{Reason: report.ReasonStoreNotReady, Message: name.String() + " is not Ready (" + ready.String() + ")"}
	}
	return nil
}

// Missing is the finding for a store that does not exist.
func (s *Stores) Missing(name report.Object) *problem {
	message := "there is no " + name.String()
	if s.WrongKind(name) {
		message += ": add kind: ClusterSecretStore to the reference"
	}
	return &problem{Reason: report.ReasonStoreMissing, Message: message}
}

// WrongKind reports whether name is an unknown SecretStore with the name of a ClusterSecretStore.
func (s *Stores) WrongKind(name report.Object) bool {
	return s.Known[name] == nil && s.Known[report.Object{Kind: api.KindClusterSecretStore, Name: name.Name}] != nil
}

// OursByName reports whether a store of either kind with that name is ours.
func (s *Stores) OursByName(name string) bool {
	return s.Ours(report.Object{Kind: api.KindClusterSecretStore, Name: name}) || s.Ours(report.Object{Kind: api.KindSecretStore, Name: name})
}
