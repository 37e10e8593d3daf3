// Package value makes, derives and inspects the values of keys. It holds no
// client and stores nothing. No error or sentence of it quotes a value.
package value

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// Maker makes values. It is safe for concurrent use.
type Maker struct {
	dryRun bool
	gate   *gate
}

// NewMaker returns a Maker of real values.
func NewMaker() *Maker { return &Maker{gate: processGate()} }

// NewDryRunMaker returns a Maker for dry runs. Where a real one would make a
// random value or a new hash, it returns a placeholder, which must never be stored.
// It checks existing values exactly as a real one does.
func NewDryRunMaker() *Maker { return &Maker{dryRun: true, gate: processGate()} }

// Generate returns a new value for a random key. It is never empty.
func (m *Maker) Generate(ctx context.Context, key *specs.Key) (state.Value, error) {
	random, ok := randomTypes[key.Type]
	if !ok {
		return state.Value{}, fmt.Errorf("a key of type %s is not random", key.Type)
	}
	if m.dryRun {
		return newPlaceholder(rand.Text(), random.standIn(key)), nil
	}
	text, err := random.generate(m, ctx, key)
	if err != nil {
		return state.Value{}, err
	}
	return state.TextValue(text), nil
}

// Input is a key that a derived key reads, with its value.
type Input struct {
	Key   *specs.Key
	Value state.Value
	// Old is for a trust bundle: the root before or after Value, which must be trusted beside it.
	Old state.Value
	// Keyless is for an issuer: the root before Value, whose certificates are to stay although it can sign no more.
	Keyless state.Value
}

// Derived is the value of a derived key.
type Derived struct {
	Value state.Value
	// Fingerprint records what Value was made from, and is to be passed back with it. For a hash or a
	// keystore it spares the slow check. For a certificate it spares that of the signature, and
	// names the parts of the subject that came from the spec. It may be stored where Value may not.
	Fingerprint string
	// RenewAt is when a certificate or a token is next due. It is zero if that is
	// never, or if renewing would not extend it.
	RenewAt time.Time
}

// Derive returns what a derived key should hold at that time, given what it
// holds now (zero if absent). A value that still follows its inputs and its spec,
// and is not due, comes back unchanged, though perhaps with a new Fingerprint. Every
// input must be present. The result is never empty.
func (m *Maker) Derive(ctx context.Context, key *specs.Key, input func(specs.Ref) Input, have Derived, now time.Time) (Derived, error) {
	derived, ok := derivedTypes[key.Type]
	if !ok {
		return Derived{}, fmt.Errorf("a key of type %s is not computed from other keys", key.Type)
	}
	d, unknown := derivation{key, input, have, now}, false
	for _, ref := range key.Inputs {
		in := input(ref)
		if in.Value.Empty() {
			return Derived{}, fmt.Errorf("%s has no value", ref)
		}
		unknown = unknown || m.dryRun && (IsPlaceholder(in.Value) || IsPlaceholder(in.Old))
	}
	if !unknown {
		return derived.derive(m, ctx, d)
	}
	text, err := derived.rehearse(m, d)
	if err != nil {
		return Derived{}, err
	}
	return derivedPlaceholder(d, text), nil
}

// Misfit says how the existing value of a random key departs from its spec, or
// returns "" if it fits. The sentence draws on the spec alone. An adopted
// password is judged by its length only, and no adopted value by a size that the
// spec did not state. Misfit is cheap enough for every pass.
func Misfit(key *specs.Key, v state.Value, adopted bool) string {
	random, ok := randomTypes[key.Type]
	if !ok || IsPlaceholder(v) {
		return ""
	}
	return random.misfit(key, v.Reveal(), adopted)
}

// sizeBinds is false where a default would be held against a value that came from elsewhere.
func sizeBinds(key *specs.Key, adopted bool) bool { return !adopted || !key.DefaultSize }

// Usable returns an error if v must not be stored in a random or external key.
// A value that is merely a [Misfit] is usable.
func Usable(key *specs.Key, v state.Value) error {
	if v.Empty() {
		return errors.New("the value is empty")
	}
	if usable := randomTypes[key.Type].usable; usable != nil {
		return usable(key, v.Reveal())
	}
	return nil
}
