// Package observe turns the bytes of a Secret and its companion into the facts
// that package plan decides on. On the way it works out what publishing would
// make of the Secret. It makes no request, and is given the time.
package observe

import (
	"context"
	"time"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// Observation is one look at a Pair.
type Observation struct {
	Pair *store.Pair
	Now  time.Time
	// Desired is the Secret as publishing would leave it.
	Desired *kube.Secret
	// Facts has no Findings, which only the run knows.
	Facts plan.Input

	subject *Subject
	// record is the state annotation of Desired.
	record state.Record
	// undeclared is what the companion is to keep of Desired, besides the declared keys.
	undeclared state.Undeclared
	// inputs has the value of each declared key as derived keys and targets read it.
	inputs state.Values
	// successors has the next certificate of each key that is [plan.Key.Superseded].
	successors map[string]value.Derived
	// accounts maps each key of the target to the account that it will own once the companion is next written.
	accounts map[string]state.AccountTurn
}

// Observe looks at the subject's Secret as it is in pair.
func (s *Subject) Observe(ctx context.Context, pair *store.Pair, now time.Time) (*Observation, error) {
	pair, keys := pair.Remembering(s.scope.Roster), len(s.Spec.Keys)
	o := &Observation{Pair: pair, Now: now, Facts: Stored(pair), subject: s, inputs: make(state.Values, keys)}
	f, spec := &o.Facts, s.scope.spec
	f.Owner, f.PauseUntil, f.Spec, f.Request, f.Forbidden = spec.Owner, spec.PauseUntil, s.Spec, s.Request, s.Forbidden
	f.Run, f.Start, f.Now, f.Stranded = s.scope.Run, s.scope.Start, now, o.stranded
	o.record = state.Record{Seq: pair.Seq(), Keys: make(map[string]state.KeyRecord, keys)}
	if pair.Companion != nil {
		o.record.Seq = pair.Companion.Seq
	}
	startDesired(o)
	observeRequests(o)
	if err := observeKeys(ctx, o); err != nil {
		return nil, err
	}
	if err := observeMetadata(o); err != nil {
		return nil, err
	}
	leaveToWriter(o)
	observeSecret(o)
	observeUndeclaredParts(o)
	observeEmbedded(o)
	observeRequestedValues(o)
	observeAccount(o)
	observeService(o)
	observeCompanion(o)
	f.Command = plan.CommandOf(f)
	return o, nil
}

// Value is a key's value as derived keys and targets read it. The key is the
// Secret's own, or one of its sources'.
func (o *Observation) Value(ref specs.Ref) state.Value {
	if ref.Secret == o.Pair.Name {
		return o.inputs[ref.Key]
	}
	pair, secret := o.subject.Sources[ref.Secret], o.subject.scope.spec.Secret(ref.Secret)
	source, declared := pair.Key(ref.Key), secret.Key(ref.Key)
	// A hand edit may have to begin an overlap, which only its own Secret's task can do.
	if secret.Overlaps() && source.Differs() && pair.Seq() == pair.Companion.Seq && (plan.Kept(declared) || plan.Certificate(declared)) {
		return source.Saved
	}
	return inputValue(secret, ref.Key, source, source.Published)
}

// inputValue is what derived keys read in place of value. A hand edit does not
// count until the target has it: they would hold a password that does not work.
func inputValue(secret *specs.Secret, name string, key store.Key, value state.Value) state.Value {
	if (secret.Targets(name) || hasLostTarget(secret, key)) && !key.Saved.Empty() && !key.Ahead {
		return key.Saved
	}
	return value
}

// hasLostTarget is true if a target has read the key, and the spec now says nothing of one.
func hasLostTarget(secret *specs.Secret, key store.Key) bool {
	return key.SavedRecord.Account != "" && secret.Target() == nil && !secret.SaysNoTarget()
}

// Stored returns the facts about a pair that do not depend on a spec.
func Stored(pair *store.Pair) plan.Input {
	f := plan.Input{Damage: pair.Damage, Secret: plan.Secret{Writer: savedUndeclared(pair).Writer}}
	if s := pair.Secret; s != nil {
		f.Exists, f.Secret = true, plan.Secret{
			Owner: s.Labels[state.OwnerLabel], Controller: s.Controller(), DeletedWith: s.DeletedWith(), Type: s.Type, Writer: s.Writer(),
			Seq: pair.Seq(), WrittenAt: s.ChangedAt, Request: state.RequestID(pair.Annotation(state.RotateAnnotation)),
		}
	}
	if pair.Companion != nil {
		f.Companion, f.Upkeep.Owner = pair.Companion, pair.Owner()
	}
	return f
}

func observeSecret(o *Observation) {
	scope, s := o.subject.scope, &o.Facts.Secret
	o.Facts.HasPreviousReader = scope.readAsPrevious[o.Pair.Name]
	s.Outdated = !s.LeftAlone && (o.Pair.Secret == nil || !o.Desired.Same(o.Pair.Secret))
	s.Emptied = len(o.Desired.Values) == 0
	s.Needs = lackedKey(o.Desired)
	for i := range o.Facts.Keys {
		if k := &o.Facts.Keys[i]; k.Changes && k.Unusable == "" {
			k.Unusable = whyServerRefuses(o.Desired, k.Name)
		}
	}
}
