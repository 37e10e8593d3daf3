package observe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/specs"
)

// Traces is what one search has found of the values that the spec's keys once had.
type Traces struct {
	plan.Search

	scope   *Scope
	listing *store.Listing
	// found describes the first trace of each key. A Ref with no key stands for a whole Secret.
	found map[specs.Ref]string
	// existed has the Secrets that were surely ours under that very name, and are gone with their companions.
	existed map[string]bool
	// renamed has, by key name, an irreplaceable key that has left the spec.
	renamed map[string]specs.Ref
}

// NewTraces starts with the traces that the owner's own Secrets are.
func (s *Scope) NewTraces(listing *store.Listing) *Traces {
	t := &Traces{scope: s, listing: listing, found: map[specs.Ref]string{}, existed: map[string]bool{}, renamed: map[string]specs.Ref{}}
	for _, name := range slices.Sorted(maps.Keys(listing.Owned)) {
		pair := store.NewPair(name, listing.Owned[name].Unpack(), nil)
		// This one has been put back by hand.
		t.Emptied = t.Emptied || pair.Seq() > 0 && !listing.HasCompanion(name)
		for _, key := range pair.Published().Keys() {
			ref, record := specs.Ref{Secret: name, Key: key}, pair.Key(key).Record
			if record.Irreplaceable && s.declared(ref) == nil && len(s.spec.HeirsOfKey(ref)) == 0 {
				t.renamed[key] = ref
			}
			for _, input := range s.derivedFrom(pair, ref) {
				t.Add(input, ref.String()+" was derived from it", record.From != "")
			}
		}
	}
	return t
}

// derivedFrom goes by the record, since the spec may have given the key a new input.
// Only a record from before format 3 does not have it.
func (s *Scope) derivedFrom(pair *store.Pair, ref specs.Ref) []specs.Ref {
	record := pair.Key(ref.Key).Record
	if key := s.declared(ref); record.Origin == state.Derived && pair.Record.Format < state.Format && key != nil {
		return slices.DeleteFunc(slices.Clone(key.Inputs), func(input specs.Ref) bool { return input.Secret == ref.Secret })
	}
	return Inputs(record)
}

// Add notes a trace. ours is false if the value may have come from somewhere else.
func (t *Traces) Add(ref specs.Ref, what string, ours bool) {
	if stored, known := t.listing.Known(ref.Secret); ours && known && stored == nil && !t.listing.HasCompanion(ref.Secret) {
		t.existed[ref.Secret] = true
	}
	t.add(ref, what, ours)
}

func (t *Traces) add(ref specs.Ref, what string, ours bool) {
	stored, known := t.listing.Known(ref.Secret)
	gone := known && stored == nil
	t.Emptied = t.Emptied || ours && gone && !t.listing.HasCompanion(ref.Secret)
	if t.found[ref] != "" || ref.Key == "" && !gone {
		return
	}
	t.found[ref] = what
	secret := t.scope.spec.Secret(ref.Secret)
	if secret == nil || !known {
		return
	}
	// What is left of a derived key that is missing is a trace of its inputs too.
	for _, key := range secret.Keys {
		if (ref.Key == "" || ref.Key == key.Name) && (gone || !stored.Values.Has(key.Name)) {
			for _, input := range key.Inputs {
				t.add(input, what, ours)
			}
		}
	}
}

// NeedsSearch reports whether one of the Secret's keys has no value, and may have had one.
func (s *Scope) NeedsSearch(secret *specs.Secret, listing *store.Listing) bool {
	stored, _ := listing.Known(secret.Name)
	unpublished := func(key *specs.Key) bool { return plan.Kept(key) && (stored == nil || !stored.Values.Has(key.Name)) }
	if !slices.ContainsFunc(secret.Keys, unpublished) {
		return false
	}
	pair := listing.Pair(secret.Name)
	return slices.ContainsFunc(secret.Keys, func(key *specs.Key) bool {
		return unpublished(key) && !pair.Saved().Has(key.Name) && mayHavePast(listing.Roster, pair, key)
	})
}

// mayHavePast is false for a key that is new to a whole companion. Nor does an
// external key that is still to be issued cost every pass a search.
func mayHavePast(roster *state.Roster, pair *store.Pair, key *specs.Key) bool {
	switch standing := roster.Of(pair.Name); {
	case standing == state.Lost || roster == nil || roster.Restored:
		return true
	case key.Type == specs.TypeExternal:
		return standing == state.Seen && pair.Companion == nil
	default:
		return standing != state.Seen || pair.Companion == nil || pair.Companion.Rebuilt || key.MovedFrom != nil
	}
}

// observePast is for a key that has no value in the Secret or its companion.
func observePast(o *Observation, k *key) plan.Past {
	scope, spec := o.subject.scope, k.facts.Spec
	t, standing, external := scope.Traces, scope.Roster.Of(o.Pair.Name), spec.Type == specs.TypeExternal
	switch {
	case k.stored.Revived:
		return plan.Past{Trace: "the Secret has only a value that was retired"}
	case k.stored.Recorded && !k.facts.Was.Reproducible():
		return plan.Past{Trace: "the Secret's state says that it had a value"}
	case !mayHavePast(scope.Roster, o.Pair, spec) || slices.Contains(o.subject.Request.Unissued, spec.Name):
		return plan.Past{}
	case t == nil && external:
		return plan.Past{}
	case t == nil:
		return plan.Past{Unknown: "it had a value when this run began; run it again"}
	}
	switch what, renamed := t.of(o.Pair.Name, spec), t.renamed[spec.Name]; {
	case what != "":
		return plan.Past{Trace: what}
	case standing == state.Lost && !external:
		return plan.Past{Trace: "it has been missing since other values were lost or restored"}
	case renamed != specs.Ref{} && spec.Type.Random():
		return plan.Past{Doubt: fmt.Sprintf("may be a new name for %s, which is irreplaceable and has left the spec; add `movedFrom: %[1]s`", renamed)}
	case t.Denied != "" && standing == state.Seen && o.Pair.Absent():
		return plan.Past{Doubt: "was deleted with its companion, and its copies cannot be looked for: " + t.Denied + "; `restore` it"}
	}
	return plan.Past{Unknown: t.Failed}
}

// of looks under the key's former names too.
func (t *Traces) of(secret string, key *specs.Key) string {
	for _, ref := range append([]specs.Ref{{Secret: secret, Key: key.Name}}, t.scope.FormerNames(key)...) {
		if what := cmp.Or(t.found[ref], t.found[specs.Ref{Secret: ref.Secret}]); what != "" {
			return what
		}
	}
	return ""
}

// Inputs returns the keys of other Secrets that a derived value was made from.
func Inputs(record state.KeyRecord) []specs.Ref {
	var refs []specs.Ref
	for text := range strings.FieldsSeq(record.From) {
		if secret, key, ok := strings.Cut(text, "/"); ok {
			refs = append(refs, specs.Ref{Secret: secret, Key: key})
		}
	}
	return refs
}

// inputsText is what Inputs reads.
func inputsText(secret string, key *specs.Key) string {
	var refs []string
	for _, ref := range key.Inputs {
		if ref.Secret != secret {
			refs = append(refs, ref.String())
		}
	}
	return strings.Join(refs, " ")
}
