package observe

import (
	"context"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

func isPinned(key *specs.Key) bool { return key.Certificate != nil && key.Certificate.Pinned }

// holdBack returns the pinned certificate to publish. If want would replace the one that clients trust, it becomes its successor instead.
func holdBack(ctx context.Context, o *Observation, k *key, have, want value.Derived) (_ value.Derived, err error) {
	spec, successor := k.facts.Spec, value.Derived{}
	if value.Supersedes(want.Value, have.Value) {
		successor, want = want, have
	}
	if c := o.Pair.Companion; c != nil && c.Overlap != nil && c.Overlap.Next != nil && c.Overlap.Next.Values.Has(spec.Name) {
		successor, err = reviseSuccessor(ctx, o, spec, c.Overlap.Next, c.Overlap.Began)
	}
	if k.facts.Superseded = !successor.Value.Empty(); k.facts.Superseded {
		if o.successors == nil {
			o.successors = map[string]value.Derived{}
		}
		o.successors[spec.Name] = successor
	}
	return want, err
}

// reviseSuccessor returns nothing unless the spec has changed since the certificate was announced.
// It is judged as of that time, or one that is soon due itself would never be published.
func reviseSuccessor(ctx context.Context, o *Observation, spec *specs.Key, next *state.Successor, announced time.Time) (value.Derived, error) {
	input := func(ref specs.Ref) value.Input {
		return value.Input{Key: o.subject.Spec.Key(ref.Key), Value: o.inputs.With(next.Values)[ref.Key]}
	}
	have := value.Derived{Value: next.Values[spec.Name], Fingerprint: next.Fingerprints[spec.Name]}
	want, err := o.subject.scope.Maker.Derive(ctx, spec, input, have, announced)
	if want.Value.Equal(have.Value) {
		return value.Derived{}, err
	}
	return want, err
}

// addSuccessors gives a change the certificates that the bundles must have before it is committed.
func (o *Observation) addSuccessors(ctx context.Context, c *state.Change, keys []string) (err error) {
	after := o
	if c.Cause != state.ByRenewal {
		if after, _, err = o.Rehearse(ctx, c.Values, c.Cause); err != nil {
			return err
		}
	}
	c.Fingerprints, c.EditedAt = map[string]string{}, o.Facts.Secret.WrittenAt
	for _, name := range o.subject.Spec.Pinned(keys) {
		next, ok := after.successors[name]
		if !ok {
			next = value.Derived{Value: after.Desired.Values[name], Fingerprint: after.record.Keys[name].Fingerprint}
		}
		c.Values, c.Fingerprints[name] = c.Values.With(state.Values{name: next.Value}), next.Fingerprint
	}
	return nil
}
