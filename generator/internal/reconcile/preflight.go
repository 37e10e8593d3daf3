package reconcile

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/specs"
)

// preflight is what the consumers looked like before the changes that could fail a login.
type preflight struct {
	sync.Mutex
	// sources are the Secrets as the pass found them.
	sources  []delivery.Source
	outlooks map[string]*change.Outlook
}

// look says what changing those keys would reach. What cannot be read now holds the old value later.
// The first look serves all the rotations that the pass may make, so that a thousand do not make a thousand lists.
func (p *Pass) look(ctx context.Context, secret *specs.Secret, keys []string) *change.Outlook {
	seen := &p.preflight
	seen.Lock()
	defer seen.Unlock()
	if outlook := seen.outlooks[changeID(secret, keys)]; outlook != nil {
		return outlook
	}
	var ids []string
	var changes []delivery.Change
	ask := func(secret *specs.Secret, keys []string) {
		ids = append(ids, changeID(secret, keys))
		changes = append(changes, delivery.Change{Secret: secret.Name, Keys: p.derived().Awaited(secret.Name, keys, change.FirstWait(secret, keys)), Overlap: true})
	}
	ask(secret, keys)
	if seen.outlooks == nil {
		seen.outlooks = map[string]*change.Outlook{}
		for _, other := range p.spec.Secrets {
			stored, _ := p.listing.Known(other.Name)
			seen.sources = append(seen.sources, delivery.NewSource(other, stored, nil))
			if t := p.byName[other.Name]; t != nil && t.mayRotateUnnamed() {
				ask(other, rotatingKeys(other))
			}
		}
	}
	for i, found := range p.Consumers.Look(ctx, seen.sources, changes) {
		seen.outlooks[ids[i]] = &change.Outlook{Copies: found.Copies, Pods: found.Pods, Frozen: found.Frozen, Denied: found.Denied, Unfinished: found.Unfinished}
	}
	return seen.outlooks[ids[0]]
}

func changeID(secret *specs.Secret, keys []string) string {
	return fmt.Sprint(secret.Name, slices.Sorted(slices.Values(keys)))
}

// mayRotateUnnamed is true if the task may come to a rotation that needs a look, with no command naming its Secret.
func (t *task) mayRotateUnnamed() bool {
	return (t.secret.Overlaps() || t.secret.Target() != nil) && (t.request.Verb == plan.Apply || t.request.Verb == plan.RotateAll)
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
