package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/specs"
)

// witness asks the consumers, once in a pass, which values have existed.
type witness struct {
	consumers Consumers
	spec      *specs.Spec
	scope     *observe.Scope
	listing   *store.Listing

	once     sync.Once
	bySecret map[string][]delivery.Copy
	err      error
	// wiped is [plan.Evidence.Wiped], which is settled before any task starts.
	wiped string
}

func (w *witness) ask(ctx context.Context) {
	w.once.Do(func() {
		var copies []delivery.Copy
		copies, w.err = w.consumers.Copies(ctx)
		w.bySecret = map[string][]delivery.Copy{}
		for _, c := range copies {
			w.bySecret[c.Secret] = append(w.bySecret[c.Secret], c)
			w.addSources(c)
		}
	})
}

// addSources counts a copy of a key that is missing as evidence for the keys of other Secrets that it derives from.
func (w *witness) addSources(c delivery.Copy) {
	secret := w.spec.Secret(c.Secret)
	if secret == nil {
		return
	}
	stored, known := w.listing.Known(c.Secret)
	for _, key := range secret.Keys {
		read := c.Key == key.Name || c.Key == "" && w.gone(c.Secret)
		if !read || !known || stored != nil && stored.Values.Has(key.Name) {
			continue
		}
		for _, input := range key.Inputs {
			source := c
			source.Secret, source.Key = input.Secret, input.Key
			if !slices.Contains(w.bySecret[input.Secret], source) {
				w.bySecret[input.Secret] = append(w.bySecret[input.Secret], source)
				w.addSources(source)
			}
		}
	}
}

// evidence returns what there is for one Secret.
func (w *witness) evidence(ctx context.Context, secret *specs.Secret) plan.Evidence {
	w.ask(ctx)
	e := plan.Evidence{Looked: true, Copies: w.copiesOf(secret), Wiped: w.wiped}
	if w.err != nil && !delivery.Denied(w.err) {
		e.Unknown = w.err.Error()
	}
	return e
}

// judgeNamespace finds out whether the owner's Secrets have been lost wholesale. A pass
// with nothing missing makes no request. It returns a warning if it may not look.
func (w *witness) judgeNamespace(ctx context.Context, tasks []*task) (warnings []string) {
	lacking := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return !w.lacks(t.secret, func(*specs.Key) bool { return true }) })
	if len(lacking) == 0 {
		return nil
	}
	w.ask(ctx)
	w.wiped = w.findWiped(ctx, lacking)
	if delivery.Denied(w.err) && slices.ContainsFunc(lacking, w.wouldSeedProtected) {
		return []string{"an irreplaceable or targeted key that is missing is taken for new, since its copies cannot be looked for: " + w.err.Error()}
	}
	return nil
}

// lacks is true if the list shows no value for one of the Secret's random keys that match.
func (w *witness) lacks(secret *specs.Secret, match func(*specs.Key) bool) bool {
	stored, _ := w.listing.Known(secret.Name)
	return slices.ContainsFunc(secret.Keys, func(key *specs.Key) bool {
		return key.Type.Random() && (stored == nil || !stored.Values.Has(key.Name)) && match(key)
	})
}

func (w *witness) wouldSeedProtected(t *task) bool {
	_, known := w.listing.Known(t.secret.Name)
	saved := w.listing.Find(t.secret.Name).Pair().Saved()
	return known && t.request.Verb == plan.Apply && w.lacks(t.secret, func(key *specs.Key) bool { return plan.Protected(t.secret, key) && !saved.Has(key.Name) })
}

// gone is true if neither the Secret nor its companion exists.
func (w *witness) gone(name string) bool {
	stored, known := w.listing.Known(name)
	return stored == nil && (known || w.spec.Secret(name) == nil) && w.listing.HadNothing(name)
}

// copiesOf includes the copies that consumers made under a key's former name.
func (w *witness) copiesOf(secret *specs.Secret) []plan.Copy {
	var copies []plan.Copy
	for _, c := range w.bySecret[secret.Name] {
		copies = append(copies, plan.Copy{Key: c.Key, Where: whereIs(c)})
	}
	for _, key := range secret.Keys {
		for _, from := range w.scope.FormerNames(key) {
			for _, c := range w.bySecret[from.Secret] {
				if c.Key == from.Key || c.Key == "" && w.gone(from.Secret) {
					copies = append(copies, plan.Copy{Key: key.Name, Where: whereIs(c)})
				}
			}
		}
	}
	return copies
}

func whereIs(c delivery.Copy) string { return c.Namespace + "/" + c.Name }

// findWiped names a copy of a Secret that is gone, made before any Secret that the
// owner has now was created. That stays true after a partial restore, with nothing
// stored. A spec with one Secret has no others to tell a deletion from a disaster by.
func (w *witness) findWiped(ctx context.Context, lacking []*task) string {
	var copies []delivery.Copy
	for _, t := range lacking {
		if !t.request.AllowNew && w.gone(t.secret.Name) && !slices.ContainsFunc(t.secret.Keys, w.canBeMoved) {
			copies = append(copies, w.bySecret[t.secret.Name]...)
		}
	}
	if copies == nil || len(w.spec.Secrets) < 2 {
		return ""
	}
	first := slices.MinFunc(copies, func(a, b delivery.Copy) int { return a.LastSync.Compare(b.LastSync) })
	if w.anySurvives(ctx, first.LastSync) {
		return ""
	}
	return whereIs(first)
}

// anySurvives is true if the owner still has a Secret that existed at that time.
func (w *witness) anySurvives(ctx context.Context, from time.Time) bool {
	for _, secret := range w.listing.Owned {
		if !secret.CreatedAt().After(from) {
			return true
		}
	}
	// A declared Secret with no label may be waiting to be adopted, or may have been put back by hand.
	return slices.ContainsFunc(w.spec.Secrets, func(secret *specs.Secret) bool {
		listed := w.listing.Find(secret.Name)
		if !listed.Absent() {
			return false
		}
		pair, err := w.listing.Open(ctx, listed)
		return err == nil && pair.Secret != nil && !pair.Secret.CreatedAt.After(from)
	})
}

func (w *witness) canBeMoved(key *specs.Key) bool {
	return key.MovedFrom != nil && !w.scope.Former[key.MovedFrom.Secret].Absent()
}
