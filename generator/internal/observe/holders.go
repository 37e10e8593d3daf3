package observe

import (
	"fmt"
	"iter"
	"slices"
	"sync"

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

// Stranded has a row for each key, of this Secret or another, that a change to those would leave with an old value.
func (o *Observation) Stranded(keys []string) []report.Entry {
	name, scope := o.Pair.Name, o.subject.scope
	wanted := map[specs.Ref]state.Value{}
	for _, key := range keys {
		if Searchable(o.subject.Spec.Key(key)) {
			wanted[specs.Ref{Secret: name, Key: key}] = o.Pair.Saved()[key]
		}
	}
	// The list may be older than this look at the Secret itself.
	own := FindHolders(scope.spec, wanted, func(yield func(string, state.Values) bool) { yield(name, o.Desired.Values) })
	var rows []report.Entry
	for _, key := range keys {
		ref := specs.Ref{Secret: name, Key: key}
		if wanted[ref].Empty() {
			continue
		}
		for _, holder := range own[ref] {
			if !slices.Contains(keys, holder.Key) {
				rows = append(rows, report.Entry{Key: holder.Key, Why: holder.describe(holder.Key, key)})
			}
		}
		for _, holder := range scope.Holders.of(ref, wanted[ref]) {
			if holder.Secret != name {
				rows = append(rows, report.Entry{Key: key, Why: "is not changed, because " + holder.String() + " " + holder.describe(holder.String(), ref.String())})
			}
		}
	}
	return rows
}

func (h Holder) describe(name, of string) string {
	if h.Public {
		return fmt.Sprintf("has the public half of %s, and would not change with it; declare %s as a `certificate`, `publicKey` or `trustBundle` from that, or `set` both at once", of, name)
	}
	return fmt.Sprintf("contains the value of %s, and would not change with it; declare %s as a template that reads %[1]s, or take it out of the Secret (`prune`, if it has left the spec)", of, name)
}
