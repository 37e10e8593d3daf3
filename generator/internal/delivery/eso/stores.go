package eso

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
)

// usualStore is the name of the chart's store.
const usualStore = "global-secrets"

// stores tells the stores that read our namespace from the others.
type stores struct {
	namespace string
	// named are the stores that the user says are ours. Only a check sets it.
	named []string
	all   []*api.Store
	known map[report.Object]*api.Store
	// cautious is for a caller that must not miss a copy. It takes any store that does
	// not exist for ours, if an ExternalSecret has written a copy through it.
	cautious bool
}

func newStores(namespace string, all []*api.Store) *stores {
	s := &stores{namespace: namespace, all: all, known: map[report.Object]*api.Store{}}
	for _, store := range all {
		s.known[storeName(store)] = store
		// A ClusterExternalSecret names a SecretStore without a namespace. Under that name,
		// keep the first such store that reads ours.
		anywhere := report.Object{Kind: store.Kind, Name: store.Metadata.Name}
		if s.known[anywhere] == nil && s.readsUs(store) {
			s.known[anywhere] = store
		}
	}
	return s
}

// trust counts the named stores as ours. With no names it counts the chart's
// store, unless it reads another namespace while some store reads ours.
func (s *stores) trust(names []string) {
	s.named = append([]string{}, names...)
	usual := s.known[report.Object{Kind: api.KindClusterSecretStore, Name: usualStore}]
	if len(names) == 0 && (usual == nil || s.readsUs(usual) || !slices.ContainsFunc(s.all, s.readsUs)) {
		s.named = []string{usualStore}
	}
}

func (s *stores) readsUs(store *api.Store) bool { return store.RemoteNamespace() == s.namespace }

func storeName(store *api.Store) report.Object {
	if store.Kind == api.KindClusterSecretStore {
		return report.Object{Kind: store.Kind, Name: store.Metadata.Name}
	}
	return report.Object{Kind: store.Kind, Namespace: store.Metadata.Namespace, Name: store.Metadata.Name}
}

// ours reports whether the store reads our namespace. One that does not exist
// is ours if it has the namespace's name, as the chart's store does: its
// consumers still count while it is being installed or replaced.
func (s *stores) ours(name report.Object) bool {
	if slices.Contains(s.named, name.Name) {
		return true
	}
	if store := s.known[name]; store != nil {
		return s.readsUs(store)
	}
	return s.named == nil && name.Name == s.namespace
}

// unusable says why a store of a cluster cannot serve anything.
func (s *stores) unusable(name report.Object) *problem {
	store := s.known[name]
	if store == nil {
		return s.missing(name)
	}
	if ready := store.Status.Conditions.Ready(); !ready.True() {
		return &problem{Reason: report.ReasonStoreNotReady, Message: name.String() + " is not Ready (" + ready.String() + ")"}
	}
	return nil
}

func (s *stores) missing(name report.Object) *problem {
	message := "there is no " + name.String()
	if s.wrongKind(name) {
		message += ": add kind: ClusterSecretStore to the reference"
	}
	return &problem{Reason: report.ReasonStoreMissing, Message: message}
}

// wrongKind reports whether name is an unknown SecretStore with the name of a ClusterSecretStore.
func (s *stores) wrongKind(name report.Object) bool {
	return s.known[name] == nil && s.known[report.Object{Kind: api.KindClusterSecretStore, Name: name.Name}] != nil
}

// oursByName reports whether a store of either kind with that name is ours.
func (s *stores) oursByName(name string) bool {
	return s.ours(report.Object{Kind: api.KindClusterSecretStore, Name: name}) || s.ours(report.Object{Kind: api.KindSecretStore, Name: name})
}
