package observe

import (
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Secrets yields the name and the published values of each of some Secrets.
type Secrets = iter.Seq2[string, state.Values]

// Holder is a key that has the value of the key Of in it, and does not derive from that.
type Holder struct {
	specs.Ref
	Of specs.Ref
	// Public is true if it has only the public half, as a certificate does.
	Public bool
}

// FindHolders looks for all those values at once, so that the work is linear in the size of the Secrets.
func FindHolders(spec *specs.Spec, wanted map[specs.Ref]state.Value, secrets Secrets) map[specs.Ref][]Holder {
	if len(wanted) == 0 {
		return nil
	}
	var parts value.Parts[Holder]
	for ref, v := range wanted {
		parts.Add(v, Holder{Of: ref})
		if key := declaredKey(spec, ref); key != nil && key.Type == specs.TypePrivateKey {
			for _, half := range value.PublicHalves(v, key.Format) {
				parts.Add(half, Holder{Of: ref, Public: true})
			}
		}
	}
	found := map[specs.Ref][]Holder{}
	for name, values := range secrets {
		for _, key := range values.Keys() {
			ref := specs.Ref{Secret: name, Key: key}
			if declared := declaredKey(spec, ref); declared != nil && declared.Type.Derived() {
				continue
			}
			for _, holder := range parts.In(values[key]) {
				known := found[holder.Of]
				if holder.Ref = ref; ref != holder.Of && !twoAccounts(spec, ref, holder.Of) && (known == nil || known[len(known)-1].Ref != ref) {
					found[holder.Of] = append(known, holder)
				}
			}
		}
	}
	return found
}

// twoAccounts is true for keys that each have a target of their own, and so only happen to share a password.
func twoAccounts(spec *specs.Spec, a, b specs.Ref) bool {
	targeted := func(ref specs.Ref) bool {
		return spec.Secret(ref.Secret) != nil && spec.Secret(ref.Secret).Targets(ref.Key)
	}
	return a.Secret != b.Secret && targeted(a) && targeted(b)
}

// Searchable is false for a key whose value may be in another by right, as a host's or an account's name is.
func Searchable(key *specs.Key) bool { return key != nil && key.Type.Random() }

// Holders answers all the searches of a pass from one, which it makes when it is first asked.
type Holders struct {
	Spec *specs.Spec
	// Secrets are the owner's, as the pass found them.
	Secrets Secrets

	once   sync.Once
	values map[specs.Ref]state.Value
	found  map[specs.Ref][]Holder
}

func (h *Holders) of(ref specs.Ref, v state.Value) []Holder {
	h.once.Do(func() {
		h.values = map[specs.Ref]state.Value{}
		for name, values := range h.Secrets {
			for key, v := range values {
				if ref := (specs.Ref{Secret: name, Key: key}); Searchable(declaredKey(h.Spec, ref)) {
					h.values[ref] = v
				}
			}
		}
		h.found = FindHolders(h.Spec, h.values, h.Secrets)
	})
	if h.values[ref].Equal(v) {
		return h.found[ref]
	}
	return FindHolders(h.Spec, map[specs.Ref]state.Value{ref: v}, h.Secrets)[ref]
}

// ownHolders finds, among the keys of this Secret, the holders of those of its values that are searched for.
func (o *Observation) ownHolders(values state.Values) (holders []Holder) {
	wanted := map[specs.Ref]state.Value{}
	for key, v := range values {
		if Searchable(o.subject.Spec.Key(key)) {
			wanted[specs.Ref{Secret: o.Pair.Name, Key: key}] = v
		}
	}
	found := FindHolders(o.subject.scope.spec, wanted, func(yield func(string, state.Values) bool) { yield(o.Pair.Name, o.Desired.Values) })
	for _, key := range values.Keys() {
		holders = append(holders, found[specs.Ref{Secret: o.Pair.Name, Key: key}]...)
	}
	return holders
}

// observeEmbedded finds the keys that a rotation will leave behind, or has. Most Secrets have no key that could be.
func observeEmbedded(o *Observation) {
	spec, underived := o.subject.Spec, len(o.Desired.Values)
	for _, key := range spec.Keys {
		if key.Type.Derived() && o.Desired.Values.Has(key.Name) {
			underived--
		}
	}
	c := o.Pair.Companion
	if underived < 2 || spec.Rotation == nil && (c == nil || c.Previous.Values == nil) {
		return
	}
	seen := map[Holder]bool{}
	note := func(values state.Values, old bool) {
		for _, h := range o.ownHolders(values) {
			if !h.Public && !seen[h] {
				o.Facts.Embedded, seen[h] = append(o.Facts.Embedded, plan.Embedded{Key: h.Of.Key, In: h.Key, Old: old}), true
			}
		}
	}
	if note(o.Desired.Values, false); c != nil {
		note(c.Previous.Values, true)
	}
}

// noLongerEmbedded finds a key that contains another's value now, and would be given a value that does not in after.
func (o *Observation) noLongerEmbedded(after *Observation) *report.Entry {
	then := after.ownHolders(after.Desired.Values)
	for _, h := range o.ownHolders(o.Desired.Values) {
		if !h.Public && !o.Desired.Values[h.Key].Equal(after.Desired.Values[h.Key]) && !slices.Contains(then, h) {
			return &report.Entry{Key: h.Key, Why: "contains the value of " + h.Of.Key + " now, and would get a value that does not; add --force to go ahead"}
		}
	}
	return nil
}

// stranded has a row for each key, of this Secret or another, that a change to those would leave with an old value.
func (o *Observation) stranded(keys []string) (rows []report.Entry) {
	values := o.Pair.Saved().Only(keys)
	// The list may be older than this look at the Secret itself.
	for _, holder := range o.ownHolders(values) {
		if !slices.Contains(keys, holder.Key) {
			rows = append(rows, report.Entry{Key: holder.Key, Why: holder.describe(holder.Key, holder.Of.Key)})
		}
	}
	for _, key := range keys {
		if !values.Has(key) || !Searchable(o.subject.Spec.Key(key)) {
			continue
		}
		for _, holder := range o.subject.scope.Holders.of(specs.Ref{Secret: o.Pair.Name, Key: key}, values[key]) {
			if holder.Secret != o.Pair.Name {
				rows = append(rows, report.Entry{Key: key, Why: "is not changed, because " + holder.String() + " " + holder.describe(holder.String(), holder.Of.String())})
			}
		}
	}
	return rows
}

func (h Holder) describe(name, of string) string {
	if h.Public {
		return fmt.Sprintf("has the public half of %s, and would not change with it; declare %s as a `certificate`, `publicKey` or `trustBundle` from that, or `set` both at once", of, name)
	}
	return plan.WhyStranded(name, of)
}
