package reconcile

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// preflight looks at the consumers before a change that could fail a login is made. One look
// serves all the rotations of a pass, so that a thousand do not make a thousand lists.
type preflight struct {
	consumers Consumers
	derived   func() change.DerivedKeys
	// expected are the Secrets that the pass may rotate, and sources the Secrets as it found them.
	expected []*specs.Secret
	sources  func() []delivery.Source

	mutex sync.Mutex
	seen  map[string]*change.Outlook
}

// look says what changing those keys would reach. What cannot be read now holds the old value later.
func (l *preflight) look(ctx context.Context, secret *specs.Secret, keys []string) *change.Outlook {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	id := func(secret *specs.Secret, keys []string) string {
		return fmt.Sprint(secret.Name, slices.Sorted(slices.Values(keys)))
	}
	if outlook := l.seen[id(secret, keys)]; outlook != nil {
		return outlook
	}
	var ids []string
	var changes []delivery.Change
	ask := func(secret *specs.Secret, keys []string) {
		ids = append(ids, id(secret, keys))
		var wait state.Wait
		if secret.Roots(keys) != nil {
			wait = state.ForBundles
		}
		changes = append(changes, delivery.Change{Secret: secret.Name, Keys: l.derived().Awaited(secret.Name, keys, wait), Overlap: true})
	}
	ask(secret, keys)
	if l.seen == nil {
		l.seen = map[string]*change.Outlook{}
		for _, other := range l.expected {
			ask(other, rotatingKeys(other))
		}
	}
	for i, found := range l.consumers.Look(ctx, l.sources(), changes) {
		l.seen[ids[i]] = &change.Outlook{Copies: found.Copies, Pods: found.Pods, Frozen: found.Frozen, Denied: found.Denied, Unfinished: found.Unfinished}
	}
	return l.seen[ids[0]]
}

// rotatingKeys names the keys that a scheduled rotation changes.
func rotatingKeys(secret *specs.Secret) []string {
	var keys []string
	for _, key := range secret.Keys {
		if key.Rotate || key.Type == specs.TypeAccount {
			keys = append(keys, key.Name)
		}
	}
	return keys
}
