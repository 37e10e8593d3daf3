package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

const (
	// Up to fewOthers Secrets without our label are read one by one.
	fewOthers = 10
	// othersPageSize is small because other people's Secrets may be large.
	othersPageSize = 100
)

// Listing is a namespace as a pass found it. The pages of a list all show one
// moment, so a Secret and its companion can be acted on without reading them again.
type Listing struct {
	// Owned has the Secrets with the owner's label, by name, but no companion.
	Owned map[string]*kube.Packed
	// Version is the list's resourceVersion, from which a watch can start.
	Version string
	// Roster is the owner's, and RosterObject the Secret that holds it. Both are nil if there is none.
	Roster       *state.Roster
	RosterObject *kube.Secret

	// mutex guards companions, since each task drops its own. One that was dropped is nil.
	mutex      sync.Mutex
	companions map[string]*kube.Packed

	cluster Cluster
	owner   string
	// others names the Secrets without that label. It is nil if none is of interest.
	others map[string]bool
	// fetched has those of interest, if there were many.
	fetched map[string]*kube.Packed
}

// OwnedBy selects an owner's Secrets, their companions and its roster.
func OwnedBy(namespace, owner string) kube.Query {
	return kube.Query{Namespace: namespace, Selector: state.OwnerLabel + "=" + owner, PageSize: kube.PageSize, LongPages: true}
}

// List lists the owner's Secrets. It looks at the rest only if one of names is not among them.
func (s Cluster) List(ctx context.Context, owner string, names []string) (*Listing, error) {
	owned, err := s.Client.List(ctx, OwnedBy(s.Namespace, owner))
	if err != nil {
		return nil, err
	}
	l := &Listing{Owned: owned.Secrets, Version: owned.ResourceVersion, companions: make(map[string]*kube.Packed, len(owned.Secrets)/2), cluster: s, owner: owner}
	if err := l.useRoster(l.Owned[state.RosterName(owner)].Unpack()); err != nil {
		return nil, err
	}
	delete(l.Owned, state.RosterName(owner))
	for name, object := range l.Owned {
		if state.IsCompanionName(name) {
			l.companions[name] = object
			delete(l.Owned, name)
		}
	}
	if !slices.ContainsFunc(names, func(name string) bool { return l.Owned[name] == nil }) {
		return l, nil
	}
	rest := kube.Query{Namespace: s.Namespace, Selector: state.OwnerLabel + "!=" + owner, PageSize: kube.PageSize}
	if l.others, err = s.Client.Names(ctx, rest); err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, name := range names {
		if l.others[name] {
			wanted[name] = true
		}
	}
	if len(wanted) <= fewOthers || 2*len(wanted) < len(l.others) {
		return l, nil
	}
	rest.PageSize, rest.Keep = othersPageSize, func(name string) bool { return wanted[name] }
	fetched, err := s.Client.List(ctx, rest)
	if err != nil {
		return nil, err
	}
	l.fetched = fetched.Secrets
	return l, nil
}

func (l *Listing) companion(name string) *kube.Packed {
	name = state.CompanionName(name)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.companions[name]
}

// HasCompanion is true if the list had that of the Secret, even if it has been dropped since.
func (l *Listing) HasCompanion(name string) bool {
	name = state.CompanionName(name)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	_, listed := l.companions[name]
	return listed
}

// DropCompanion frees a Secret's companion, once nothing will ask the list for it again.
func (l *Listing) DropCompanion(name string) {
	name = state.CompanionName(name)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.companions[name] != nil {
		l.companions[name] = nil
	}
}

// Pair parses a Secret and its companion as the list has them. To act on them, use [Listing.Open].
func (l *Listing) Pair(name string) *Pair {
	return NewPair(name, l.Owned[name].Unpack(), l.companion(name).Unpack())
}

// Published yields the values of each of the owner's Secrets, in the order of their names.
func (l *Listing) Published(yield func(string, state.Values) bool) {
	for _, name := range slices.Sorted(maps.Keys(l.Owned)) {
		if !yield(name, l.Owned[name].Unpack().Values) {
			return
		}
	}
}

// Open makes requests only where the lists do not show both objects at one moment.
func (l *Listing) Open(ctx context.Context, name string) (*Pair, error) {
	secret, companion := l.Owned[name].Unpack(), l.companion(name).Unpack()
	if l.others[state.CompanionName(name)] || l.others[name] && companion != nil {
		return l.cluster.Read(ctx, name)
	}
	if secret == nil && l.others[name] {
		if secret = l.fetched[name].Unpack(); secret == nil {
			var err error
			if secret, err = l.cluster.get(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	pair := NewPair(name, secret, companion)
	if pair.Seq() > 0 && companion == nil {
		// It had a companion, which may only have lost its label.
		return l.cluster.Read(ctx, name)
	}
	return pair, nil
}

// Companions yields each companion, with the name of its Secret, declared or not. No task may be running.
func (l *Listing) Companions(yield func(string, *kube.Secret) bool) {
	for _, packed := range l.companions {
		if object := packed.Unpack(); object != nil && !yield(object.Annotations[state.CompanionAnnotation], object) {
			return
		}
	}
}

// Undeclared names, in order, the Secrets that the owner manages and no longer declares.
func (l *Listing) Undeclared(declared func(name string) bool) []string {
	var names []string
	for name, secret := range l.Owned {
		if !declared(name) && secret.Unpack().Annotations[state.RecordAnnotation] != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Known returns what the lists alone say of a Secret: nil and true if it is absent.
func (l *Listing) Known(name string) (*kube.Secret, bool) {
	secret := cmp.Or(l.Owned[name], l.fetched[name]).Unpack()
	return secret, secret != nil || l.others != nil && !l.others[name]
}
