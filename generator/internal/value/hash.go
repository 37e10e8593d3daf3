package value

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// hasher is one algorithm for hashing passwords.
type hasher interface {
	// accept returns an error if the algorithm cannot hash all of the input.
	accept(input state.Value) error
	// recognizes reports, cheaply, whether hash is of this algorithm.
	recognizes(hash state.Value) bool
	// verify is false too for a hash that would cost too much to check.
	verify(ctx context.Context, hash, input state.Value) (bool, error)
	hash(ctx context.Context, input state.Value) (string, error)
}

func (m *Maker) hasherOf(key *specs.Key) (hasher, error) {
	switch key.Algorithm {
	case "bcrypt":
		return bcryptHasher{gate: m.gate, cost: key.Cost}, nil
	case "argon2id":
		return argon2Hasher{gate: m.gate}, nil
	}
	if s, ok := schemes[key.Algorithm]; ok {
		return schemeHasher{s, m.gate, key.Salt}, nil
	}
	return nil, fmt.Errorf("unknown hash algorithm %q", key.Algorithm)
}

// hasherFor returns the key's hasher, if it can take that input.
func (m *Maker) hasherFor(key *specs.Key, from state.Value) (hasher, error) {
	h, err := m.hasherOf(key)
	if err != nil {
		return nil, err
	}
	if err := h.accept(from); err != nil {
		return nil, fmt.Errorf("%s %w", key.Inputs[0], err)
	}
	return h, nil
}

func (m *Maker) rehearseHash(d derivation) (string, error) {
	_, err := m.hasherFor(d.key, standIn(d.from().Value))
	return hashStandIn(d.key), err
}

func hashStandIn(key *specs.Key) string {
	const rabbitMQSize, bcryptSize, otherSize = 48, 60, 97
	return filler(cmp.Or(map[string]int{"rabbitmq": rabbitMQSize, "bcrypt": bcryptSize}[key.Algorithm], otherSize))
}

// deriveHash keeps a hash of the spec's algorithm for as long as it verifies,
// whatever its cost. So neither adoption nor an edit of `cost` changes a value.
func (m *Maker) deriveHash(ctx context.Context, d derivation) (Derived, error) {
	from, have := d.from().Value, d.have
	h, err := m.hasherFor(d.key, from)
	if err != nil {
		return Derived{}, err
	}
	switch follows, err := hashFollows(ctx, h, have, from); {
	case err != nil:
		return Derived{}, err
	case follows:
		return fingerprinted(have.Value, from), nil
	case m.dryRun:
		return derivedPlaceholder(d, hashStandIn(d.key)), nil
	}
	hash, err := h.hash(ctx, from)
	if err != nil {
		return Derived{}, err
	}
	return fingerprinted(state.TextValue(hash), from), nil
}

func hashFollows(ctx context.Context, h hasher, have Derived, from state.Value) (bool, error) {
	if !h.recognizes(have.Value) {
		return false, nil
	}
	if hmac.Equal([]byte(have.Fingerprint), []byte(fingerprinted(have.Value, from).Fingerprint)) {
		return true, nil
	}
	return h.verify(ctx, have.Value, from)
}

const (
	fingerprintVersion = "1:"
	fingerprintSize    = 16
)

// fingerprinted records that hash was made from, or verified against, that input. The
// fingerprint is keyed by the salted hash, so without the hash it lets nobody test a
// guess. It is a stored format: a fingerprint of another version is just not believed.
func fingerprinted(hash, from state.Value) Derived {
	return Derived{Value: hash, Fingerprint: fingerprint(hash, from.Bytes())}
}

func fingerprint(key state.Value, message []byte) string {
	mac := hmac.New(sha256.New, key.Bytes())
	mac.Write(message)
	return fingerprintVersion + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:fingerprintSize])
}
