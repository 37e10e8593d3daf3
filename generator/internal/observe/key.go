package observe

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// key is one key while it is being observed: what is stored, the facts about
// that, and the value and record that publishing would give it.
type key struct {
	stored store.Key
	facts  plan.Key
	value  state.Value
	record state.KeyRecord
}

// madeElsewhere are the origins of values that may be older than their record.
var madeElsewhere = []state.Origin{state.Adopted, state.Moved, state.Restored}

func newKey(pair *store.Pair, name string, spec *specs.Key) key {
	s := pair.Key(name)
	return key{stored: s, record: s.Record, facts: plan.Key{
		Name: name, Spec: spec, Was: s.Record.Origin, Irreplaceable: s.Record.Irreplaceable,
		Places: plan.Places{
			Published: !s.Published.Empty(), Recorded: s.Recorded, Saved: !s.Saved.Empty(), Revived: s.Revived,
			Differs: s.Differs() && !plan.Certificate(spec), Ahead: s.Ahead, InNewest: s.Differs() && s.Published.Equal(pair.Companion.Newest()[name]),
		},
		Account: plan.Account{WasTargeted: s.SavedRecord.Account != "", WasInUse: s.SavedRecord.InUse},
		Age: plan.Age{
			Rotated: s.SavedRecord.Since > 0 && s.SavedRecord.Origin == state.Generated,
			Existed: cmp.Or(s.SavedRecord.ExistedAt, s.Record.Changed), Expires: value.Expiry(s.Published),
			AgeUnknown: !s.SavedRecord.ExistedAt.IsZero() || slices.Contains(madeElsewhere, s.Record.Origin),
		},
	}}
}

// observeKeys takes the declared keys in the spec's order, which has each after
// those that it derives from, and then the keys that have left the spec.
func observeKeys(ctx context.Context, o *Observation) error {
	secret := o.subject.Spec
	o.Facts.Keys = make([]plan.Key, 0, len(secret.Keys))
	for _, spec := range secret.Keys {
		k := newKey(o.Pair, spec.Name, spec)
		k.facts.TargetDropped = targetDropped(o, spec.Name, k.stored)
		k.facts.OtherAccount = k.facts.WasTargeted && k.stored.SavedRecord.Account != o.subject.Account
		if plan.Kept(spec) {
			observeKept(o, &k)
			o.inputs[spec.Name] = inputValue(secret, spec.Name, k.stored, k.value)
		} else {
			if err := observeFollower(ctx, o, &k); err != nil {
				return err
			}
			o.inputs[spec.Name] = k.value
		}
		put(o, &k)
	}
	undeclared := UndeclaredKeys(o.Pair, secret)
	if login := storedLogin(o.Pair.Companion); o.subject.Request.Verb == plan.Prune && o.Pair.Secret == nil && login != nil && !login.Ended {
		undeclared = o.subject.Request.Keys
	}
	for _, name := range undeclared {
		observeUndeclared(o, name)
	}
	return nil
}

// observeKept is for a key whose value is its own: a random or an external one.
func observeKept(o *Observation, k *key) {
	spec, f := k.facts.Spec, &k.facts
	if spec.Type.Random() {
		marked := f.Irreplaceable || k.stored.SavedRecord.Irreplaceable
		f.MarkDropped, f.MarkLifted = marked && !spec.Irreplaceable && !spec.Replaceable, marked && spec.Replaceable
		f.Irreplaceable = spec.Irreplaceable || f.MarkDropped
	}
	f.Reverted = f.Differs && !f.Ahead && f.Was.Reproducible() && !keepsDerivedValue(o, k)
	f.GeneratedNow = o.subject.Generated.Has(spec.Name)
	moved := findMoved(o, k)
	if !f.Published && !f.Saved {
		f.Past = observePast(o, k)
	}
	first, origin := firstValue(o, k, moved)
	k.value = k.stored.Latest()
	switch {
	case f.Saved && (f.Ahead || f.Reverted || !f.Differs):
		k.value, k.record = k.stored.Saved, k.stored.SavedRecord.KeyRecord
	case f.Published && f.Was.Reproducible():
		k.record = state.KeyRecord{Origin: state.Adopted, Changed: o.Pair.Secret.ChangedAt}
	case !f.Published && !first.Empty():
		f.Made, o.subject.made[spec.Name] = true, true
		k.value, k.record = first, state.KeyRecord{Origin: origin, Changed: cmp.Or(o.subject.Request.CopiedAt, o.Now.Truncate(time.Second))}
	}
	k.record.Irreplaceable = f.Irreplaceable
	f.First = !f.Published && (o.subject.made[spec.Name] || neverPublished(o))
	if f.AdminOf = strings.Join(spec.AdminOf, ", "); f.AdminOf == "" {
		f.AdminOf = k.stored.SavedRecord.AdminOf
	}
	if o.subject.Request.AllowNew && k.value.Empty() {
		// The user has given up on the value, so the Secret's state forgets that it had one.
		k.stored.Recorded = false
	}
	if spec.Type == specs.TypeAccount {
		f.InUse = slices.Index(spec.Accounts, k.value.Reveal()) + 1
	}
	compareWithMoved(o, k, moved)
	if spec.Type.Random() && !k.value.Empty() {
		f.Misfit = value.Misfit(spec, k.value, k.record.Origin != state.Generated || f.Differs && !f.Reverted)
	}
}

// keepsDerivedValue is true for a derived key that has become external. What it had before may be
// stale, as a URL with a revoked password is. A value that a service or stored data relies on still comes back.
func keepsDerivedValue(o *Observation, k *key) bool {
	f := &k.facts
	relied := f.WasTargeted || o.subject.Spec.Targets(f.Name) || len(f.Spec.AdminOf) > 0 || k.stored.SavedRecord.AdminOf != "" || k.stored.SavedRecord.Irreplaceable
	return f.Was == state.Derived && f.Spec.Type == specs.TypeExternal && !relied
}

// neverPublished is true if a run has made the companion, and has not got as far as the Secret.
func neverPublished(o *Observation) bool {
	c := o.Pair.Companion
	return o.Pair.Secret == nil && o.subject.scope.Roster.Of(o.Pair.Name) == state.NeverSeen && c != nil && c.Seq == 1 && c.Format == state.Format
}

// firstValue returns the value that this run has in hand for a key that has none.
func firstValue(o *Observation, k *key, moved state.Value) (state.Value, state.Origin) {
	s, name := o.subject, k.facts.Name
	switch {
	case s.Supplied.Has(name) && s.Request.Recovering:
		return s.Supplied[name], state.Restored
	case s.Supplied.Has(name):
		return s.Supplied[name], state.Supplied
	case o.Pair.Secret == nil && savedUndeclared(o.Pair).Values.Has(name):
		return savedUndeclared(o.Pair).Values[name], state.Adopted
	case s.Generated.Has(name):
		return s.Generated[name], state.Generated
	case k.facts.Spec.Type == specs.TypeAccount && moved.Empty():
		return firstAccount(s, k), state.Generated
	}
	return moved, state.Moved
}

// firstAccount is the first of a key's accounts, unless the Secret that its password was moved
// from has the other in use. If the key was lost, either may be in use, and it returns none.
func firstAccount(s *Subject, k *key) state.Value {
	for _, key := range s.Spec.Keys {
		for _, pair := range s.Fetched[key.Name] {
			for _, name := range pair.Saved().Keys() {
				if former := pair.Key(name); former.SavedRecord.InUse != 0 && s.Spec.Targets(key.Name) {
					return former.Saved
				}
			}
		}
	}
	if k.facts.Past != (plan.Past{}) && !s.Request.AllowNew {
		return state.Value{}
	}
	return state.TextValue(k.facts.Spec.Accounts[0])
}

// observeUndeclared still publishes a commit. A run with an older spec that
// passed it over would make the value before it look like a hand edit.
func observeUndeclared(o *Observation, name string) {
	k, request := newKey(o.Pair, name, nil), o.subject.Request
	k.facts.TargetDropped = targetDropped(o, name, k.stored)
	if request.Verb == plan.Prune && slices.Contains(request.Keys, name) {
		k.facts.Changes = true
		delete(o.Desired.Values, name)
		o.Facts.Keys = append(o.Facts.Keys, k.facts)
		return
	}
	if k.value = k.stored.Latest(); k.stored.Ahead {
		k.record = k.stored.SavedRecord.KeyRecord
	}
	put(o, &k)
}

// put adds a key to the facts and to the desired Secret. It never writes an empty value.
func put(o *Observation, k *key) {
	if !k.value.Empty() {
		k.facts.Changes = !k.value.Equal(k.stored.Published)
		o.Desired.Values[k.facts.Name] = k.value
	}
	if !k.value.Empty() || k.stored.Recorded {
		o.record.Keys[k.facts.Name] = k.record
	}
	k.facts.Origin = k.record.Origin
	o.Facts.Keys = append(o.Facts.Keys, k.facts)
}
