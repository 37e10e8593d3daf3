package observe

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/specs"
)

// FormerNames follows a key's movedFrom, and that key's own in turn, since a
// cluster may have missed some of the renames.
func (s *Scope) FormerNames(key *specs.Key) []specs.Ref {
	var names []specs.Ref
	for from := key.MovedFrom; from != nil && !slices.Contains(names, *from); from = s.movedFrom(*from) {
		names = append(names, *from)
	}
	return names
}

func (s *Scope) movedFrom(ref specs.Ref) *specs.Ref {
	if key := s.declared(ref); key != nil {
		return key.MovedFrom
	}
	return nil
}

// findMoved returns the value under the newest of a key's former names that has
// one, and describes each name up to that. On a new cluster there is none.
func findMoved(o *Observation, k *key) state.Value {
	pairs := o.subject.Fetched[k.facts.Name]
	if pairs == nil {
		return state.Value{}
	}
	scope := o.subject.scope
	for i, from := range scope.FormerNames(k.facts.Spec) {
		source := pairs[i].Key(from.Key)
		former := plan.FormerKey{
			Ref: from, HasValue: !source.Own().Empty(), Damage: pairs[i].Damage, Pending: source.Pending,
			Edited:        source.Differs() && !source.Ahead && !source.Record.Origin.Reproducible(),
			Irreplaceable: source.Record.Irreplaceable,
			Overlapping:   pairs[i].Companion != nil && pairs[i].Companion.Overlap != nil,
			Outdated:      o.Pair.IsRetired(k.facts.Name, source.Own()) || scope.Traces != nil && scope.Traces.existed[o.Pair.Name],
		}
		if former.HasValue && former.Outdated && !former.Irreplaceable && o.AllowsNew() {
			// The user has given up on the value, and this one may have been replaced after a leak.
			return state.Value{}
		}
		if !former.HasValue && scope.movedFrom(from) == nil {
			former.Meant = probablyMeant(o, k.facts.Name, from, pairs[i])
		}
		if k.facts.Former = append(k.facts.Former, former); former.HasValue {
			return source.Own()
		}
	}
	return state.Value{}
}

// probablyMeant looks, among what has left the spec, for what an absent movedFrom was meant to name.
func probablyMeant(o *Observation, name string, from specs.Ref, source *store.Pair) string {
	scope := o.subject.scope
	// A bare name is a key of the same Secret, but is easily taken for the name of another.
	if from.Secret == o.Pair.Name && slices.Contains(scope.Undeclared, from.Key) {
		return specs.Ref{Secret: from.Key, Key: name}.String()
	}
	if source.Secret == nil {
		if secret, ok := nearest.Match(from.Secret, scope.Undeclared); ok {
			return specs.Ref{Secret: secret, Key: from.Key}.String()
		}
		return ""
	}
	left := UndeclaredKeys(source, scope.spec.Secret(from.Secret))
	if len(left) == 0 {
		return ""
	}
	meant, ok := nearest.Match(from.Key, left)
	if !ok {
		meant = left[0]
	}
	return specs.Ref{Secret: from.Secret, Key: meant}.String()
}

// compareWithMoved records that a move is settled once the key has the value of
// its movedFrom. While that is absent nothing is settled: a restore may bring it back.
func compareWithMoved(o *Observation, k *key, moved state.Value) {
	from := k.facts.Spec.MovedFrom
	if from == nil {
		k.record.MovedFrom = ""
		return
	}
	k.facts.AwaitedMove = k.stored.SavedRecord.AwaitsMove == from.String()
	settled, listed := k.record.MovedFrom == from.String(), listedSource(o, *from)
	switch fetched := o.subject.Fetched[k.facts.Name]; {
	case fetched == nil:
		// A key that this owner has recorded before spares each pass the requests for a source that the list lacks.
		worthAsking := listed != nil || !k.stored.Recorded
		k.facts.NeedsFetch = k.value.Empty() || !settled && worthAsking || listed != nil && changedSinceMove(o, k, listed)
	case moved.Empty():
	case moved.Equal(k.value):
		k.record.MovedFrom = from.String()
	default:
		k.facts.Disputed = !settled || changedSinceMove(o, k, fetched[0])
	}
}

// listedSource returns the Secret that has a value under a former name, as far as that is known with no request.
func listedSource(o *Observation, from specs.Ref) *store.Pair {
	pair := o.subject.scope.Former[from.Secret]
	if from.Secret == o.Pair.Name {
		pair = o.Pair
	}
	if pair == nil || pair.Key(from.Key).Own().Empty() {
		return nil
	}
	return pair
}

// changedSinceMove is true if the old name has a newer value than the key, as after
// a rename that was reverted for a time. An old name that is still declared lives a life of its own.
func changedSinceMove(o *Observation, k *key, source *store.Pair) bool {
	from := k.facts.Spec.MovedFrom
	if o.subject.scope.declared(*from) != nil {
		return false
	}
	old := source.Key(from.Key)
	if old.Own().Empty() || old.Own().Equal(k.value) {
		return false
	}
	untouched := k.record.Origin == state.Moved && !k.facts.Differs
	return untouched || old.Record.Changed.After(k.record.Changed) && old.SavedRecord.Since > 0
}
