package observe

import (
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// storedCertificate returns the certificate that is to be kept, or else to pass its subject on to the next.
func storedCertificate(o *Observation, k *key) value.Derived {
	found := findCertificate(o, k)
	if !found.Equal(k.stored.Published) && found.Equal(k.stored.Saved) {
		return value.Derived{Value: found, Fingerprint: k.stored.SavedRecord.Fingerprint}
	}
	return value.Derived{Value: found, Fingerprint: k.record.Fingerprint}
}

// findCertificate returns the certificate that a private key has had, wherever that is kept, or else the last one.
func findCertificate(o *Observation, k *key) state.Value {
	name, from := k.facts.Name, k.facts.Spec.Inputs[0]
	candidates := []state.Value{k.stored.Published, k.stored.Saved, o.subject.Supplied[name]}
	switch {
	case isPinned(k.facts.Spec) && k.stored.SavedRecord.Origin == state.Derived:
		// No bundle has one that was put in the Secret by hand.
		candidates = candidates[1:]
	case o.Pair.IsRetired(name, k.stored.Published):
		candidates = append(candidates[1:], k.stored.Published)
	}
	candidates = append(candidates, k.stored.Previous)
	if c := o.Pair.Companion; c != nil {
		for _, v := range slices.Backward(c.History) {
			candidates = append(candidates, v.Values[name])
		}
	}
	// After a rename, it is among the keys that have left the spec.
	for _, pair := range append([]*store.Pair{o.Pair}, o.subject.Fetched[from.Key]...) {
		values := pair.Saved().With(pair.Published())
		for _, other := range values.Keys() {
			if pair.Name != o.Pair.Name || o.subject.Spec.Key(other) == nil {
				candidates = append(candidates, values[other])
			}
		}
	}
	for _, certificate := range candidates {
		if value.Certifies(certificate, o.Value(from)) {
			return certificate
		}
	}
	// A dry run's placeholder certifies nothing.
	if value.IsPlaceholder(k.stored.Saved) || k.stored.Published.Empty() {
		return k.stored.Saved
	}
	return k.stored.Published
}

// resumeReplacement gives a companion that replaces a lost one the overlap which the bundles show that it had.
func resumeReplacement(o *Observation, c *state.Companion) {
	secret, scope := o.subject.Spec, o.subject.scope
	keys := o.Pair.Published().Keys()
	if !o.Pair.LostHistory() || !secret.Overlaps() || secret.Target() != nil || change.FirstWait(secret, keys) == "" {
		return
	}
	overlap := state.Overlap{MinLength: state.Duration(secret.Rotation.Overlap), MaxLength: state.Duration(secret.Rotation.MaxOverlap), Wait: state.ForServers}
	for name, values := range scope.Holders.Secrets {
		for _, key := range values.Keys() {
			bundle := scope.declared(specs.Ref{Secret: name, Key: key})
			if bundle == nil || bundle.Type != specs.TypeTrustBundle || bundle.Inputs[0].Secret != secret.Name {
				continue
			}
			from := secret.Key(bundle.Inputs[0].Key)
			if old := value.Beside(values[key], o.Pair.Published()[from.Name]); plan.Certificate(from) && !old.Empty() && !overlap.Old.Values.Has(from.Name) {
				overlap.Old.Values = overlap.Old.Values.With(state.Values{from.Name: old})
				overlap.Changed = append(overlap.Changed, from.Inputs[0].Key)
			}
		}
	}
	if slices.Sort(overlap.Changed); secret.Roots(overlap.Changed) != nil {
		overlap.Wait = state.ForBundles
	}
	if overlap.Changed != nil {
		c.BeginWait(overlap, o.Now)
	}
}

// privateKeyEdited keeps the old certificate in the companion until the edit is committed, since an overlap needs both.
func privateKeyEdited(o *Observation, certificate *specs.Key) bool {
	private := o.Facts.Key(certificate.Inputs[0].Key)
	return certificate.Inputs[0].Secret == o.Pair.Name && private != nil && private.Edited()
}
