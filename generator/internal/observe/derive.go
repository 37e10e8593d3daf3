package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// observeFollower is for a literal or derived key, whose value follows from the
// spec and the other keys. One that cannot be derived keeps what it has.
func observeFollower(ctx context.Context, o *Observation, k *key) error {
	spec := k.facts.Spec
	have := value.Derived{Value: k.stored.Published, Fingerprint: k.record.Fingerprint}
	k.value = have.Value
	for _, ref := range spec.Inputs {
		if o.Value(ref).Empty() {
			k.facts.Lacks = ref.String()
			return nil
		}
	}
	noteOverlappingSources(o, spec)
	if plan.Certificate(spec) {
		have = storedCertificate(o, k)
	}
	want, origin := value.Derived{}, state.Derived
	switch spec.Type {
	case specs.TypeLiteral:
		want.Value, origin = state.TextValue(spec.Value), state.Literal
	case specs.TypePrevious:
		want.Value, origin = previous(o, k)
	default:
		var err error
		if want, err = derive(ctx, o, spec, have); err == nil && isPinned(spec) {
			want, err = holdBack(ctx, o, k, have, want)
		}
		if err != nil {
			k.facts.Unusable = err.Error()
			return ctx.Err()
		}
	}
	if !want.Value.Equal(k.value) {
		k.record.Changed = o.Now.Truncate(time.Second)
		if s := o.Pair.Secret; s != nil && slices.Contains(s.WrittenByOthers, spec.Name) {
			k.record.WrongAt = s.ChangedAt
		}
	}
	k.value, k.facts.RenewAt = want.Value, want.RenewAt
	k.record = state.KeyRecord{Origin: origin, Changed: k.record.Changed, WrongAt: k.record.WrongAt, Fingerprint: want.Fingerprint, Irreplaceable: k.record.Irreplaceable && !origin.Reproducible()}
	if origin == state.Derived {
		k.record.From = inputsText(o.Pair.Name, spec)
	}
	k.facts.Reissued = plan.Certificate(spec) && k.facts.Saved && !k.value.Equal(k.stored.Saved) && !privateKeyEdited(o, spec)
	k.facts.FollowsSource = slices.ContainsFunc(spec.Inputs, func(ref specs.Ref) bool {
		source := o.subject.Sources[ref.Secret]
		// The end of an overlap changes these two with no change to their input.
		endsOverlap := spec.Type == specs.TypePrevious || spec.Type == specs.TypeTrustBundle
		return source != nil && (endsOverlap || source.Key(ref.Key).Record.Changed.After(k.stored.Record.Changed))
	})
	return nil
}

// noteOverlappingSources fills in [state.Record.Sources] for one derived key.
func noteOverlappingSources(o *Observation, spec *specs.Key) {
	note := func(name string, seq int64) {
		if o.record.Sources == nil {
			o.record.Sources = map[string]int64{}
		}
		o.record.Sources[name] = max(o.record.Sources[name], seq)
	}
	for _, ref := range spec.Inputs {
		source := o.subject.Sources[ref.Secret]
		if source == nil || source.Record == nil {
			continue
		}
		for name, seq := range source.Record.Sources {
			note(name, seq)
		}
		if o.subject.scope.spec.Secret(ref.Secret).Overlaps() {
			note(ref.Secret, source.Seq())
		}
	}
}

// previous returns the value of a `previous` key. It keeps one that is older than
// anything the source's companion knows, since that may be a real previous value still in use.
func previous(o *Observation, k *key) (state.Value, state.Origin) {
	from := k.facts.Spec.Inputs[0]
	source, record := o.Pair, &o.record
	if from.Secret != o.Pair.Name {
		source = o.subject.Sources[from.Secret]
		record = source.Record
	}
	moved := record != nil && record.Keys[from.Key].Origin == state.Moved
	switch known := source.Key(from.Key); {
	case known.SavedRecord.PreviousRevoked != 0:
		// The overlap is over, so the old value must no longer be accepted.
	case !known.Previous.Empty():
		return known.Previous, state.Derived
	case k.facts.Published && (!k.facts.Was.Reproducible() || moved || source.LostHistory()):
		return k.stored.Published, state.Adopted
	case !k.facts.Published && k.facts.Saved:
		return k.stored.Saved, state.Adopted
	}
	return o.Value(from), state.Derived
}

// kindOf returns the key that says what kind of value ref holds.
func kindOf(spec *specs.Spec, ref specs.Ref) *specs.Key {
	declared := spec.Secret(ref.Secret).Key(ref.Key)
	if declared.Type == specs.TypePrevious {
		return kindOf(spec, declared.Inputs[0])
	}
	return declared
}

// withOldRoot adjusts an input of the key spec while the root that it comes from is being replaced.
func withOldRoot(o *Observation, spec *specs.Key, ref specs.Ref, input value.Input) value.Input {
	source := cmp.Or(o.subject.Sources[ref.Secret], o.Pair)
	if source.Companion == nil || source.Companion.Overlap == nil || source.Companion.Overlap.Wait == "" {
		return input
	}
	overlap, c := source.Companion.Overlap, spec.Certificate
	switch old := overlap.Old.Values; {
	case spec.Type == specs.TypeTrustBundle && overlap.Next != nil:
		input.Old = overlap.Next.Values[ref.Key]
	case spec.Type == specs.TypeTrustBundle:
		input.Old = old[ref.Key]
	case overlap.Wait != state.ForBundles || c == nil || c.Issuer == nil || !old.Has(c.Issuer.Key):
	case !old.Has(c.IssuerKey.Key):
		// The old root's key was lost with a companion. What it has signed can still stay.
		input.Keyless = old[ref.Key]
	case ref == *c.Issuer || ref == *c.IssuerKey:
		input.Value = old[ref.Key]
	}
	return input
}

// cachedHash is a hash, with the old hash and the input that it was worked out from.
type cachedHash struct {
	from []state.Value
	hash value.Derived
}

func derive(ctx context.Context, o *Observation, spec *specs.Key, have value.Derived) (value.Derived, error) {
	scope, hashes := o.subject.scope, o.subject.hashes
	input := func(ref specs.Ref) value.Input {
		return withOldRoot(o, spec, ref, value.Input{Key: kindOf(scope.spec, ref), Value: o.Value(ref)})
	}
	if spec.Type != specs.TypeHash {
		return scope.Maker.Derive(ctx, spec, input, have, o.Now)
	}
	from := []state.Value{have.Value, o.Value(spec.Inputs[0])}
	if last := hashes[spec.Name]; slices.EqualFunc(last.from, from, state.Value.Equal) {
		return last.hash, nil
	}
	hash, err := scope.Maker.Derive(ctx, spec, input, have, o.Now)
	if err == nil {
		hashes[spec.Name] = cachedHash{from, hash}
	}
	return hash, err
}
