package value_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// Hashes of "password", written by Apache's htpasswd and by the reference argon2 program.
const (
	foreignBcrypt = "$2y$04$/Xjtu8XL.w3eyUw64j9m6O5da7hJ1HSsE8qyltHtCY02zo/IQXeVK"
	foreignArgon2 = "$argon2id$v=19$m=256,t=2,p=1$c29tZXNhbHQ$nf65EOgLrQMR/uIPnA4rEsF5h7TKyQwu9U1bMCHGi/4"
)

var thePassword = reading(external, "password")

func hashKey(algorithm string) *specs.Key {
	return &specs.Key{Name: "hash", Type: specs.TypeHash, Algorithm: algorithm, Cost: 5, Inputs: []specs.Ref{source}}
}

// ended is a context under which no slow work starts.
func ended(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestAHashIsKeptUntilItsInputChanges(t *testing.T) {
	for algorithm, prefix := range map[string]string{"bcrypt": "$2a$05$", "argon2id": "$argon2id$v=19$m=65536,t=3,p=4$"} {
		m, key := value.NewMaker(), hashKey(algorithm)
		first := derive(t, m, key, thePassword, value.Derived{})
		if !strings.HasPrefix(first.Value.Reveal(), prefix) {
			t.Errorf("got %q, want %s…", first.Value.Reveal(), prefix)
		}
		for _, fingerprint := range []string{first.Fingerprint, "", "1:wrong", "2:" + first.Fingerprint[2:]} {
			got := derive(t, m, key, thePassword, value.Derived{Value: first.Value, Fingerprint: fingerprint})
			if !got.Value.Equal(first.Value) || got.Fingerprint != first.Fingerprint {
				t.Errorf("%s with fingerprint %q: the hash or its fingerprint changed", algorithm, fingerprint)
			}
		}
		if derive(t, m, key, reading(external, "another"), first).Value.Equal(first.Value) {
			t.Errorf("%s: kept for another input", algorithm)
		}
		// Otherwise whoever sees only the fingerprint could compute it for a guess.
		if derive(t, m, key, thePassword, value.Derived{}).Fingerprint == first.Fingerprint {
			t.Errorf("%s: the fingerprint does not depend on the salt", algorithm)
		}
	}
}

func TestAStoredFingerprintSparesTheSlowCheck(t *testing.T) {
	// printf password | openssl dgst -sha256 -hmac "$HASH" -binary | head -c 16 | basenc --base64url
	have := holding(foreignBcrypt)
	have.Fingerprint = "1:2oTc-UBJN6MTywx2sESmYA"
	got, err := value.NewMaker().Derive(ended(t), hashKey("bcrypt"), thePassword, have, now)
	if err != nil || !got.Value.Equal(have.Value) || got.Fingerprint != have.Fingerprint {
		t.Errorf("got fingerprint %q, %v", got.Fingerprint, err)
	}
	_, err = value.NewMaker().Derive(ended(t), hashKey("bcrypt"), thePassword, holding(foreignBcrypt), now)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("without the fingerprint: got %v, want the slow check to be refused", err)
	}
}

func TestAForeignHashIsKeptWhateverItsCost(t *testing.T) {
	for hash, algorithm := range map[string]string{
		foreignBcrypt:              "bcrypt",
		"$2a$" + foreignBcrypt[4:]: "bcrypt",
		"$2b$" + foreignBcrypt[4:]: "bcrypt",
		foreignBcrypt + "\n":       "bcrypt",
		foreignArgon2:              "argon2id",
		foreignArgon2 + "\n":       "argon2id",
	} {
		for _, m := range []*value.Maker{value.NewMaker(), value.NewDryRunMaker()} {
			if got := derive(t, m, hashKey(algorithm), thePassword, holding(hash)); got.Value.Reveal() != hash || got.Fingerprint == "" {
				t.Errorf("%q: got %q with fingerprint %q", hash, got.Value.Reveal(), got.Fingerprint)
			}
		}
	}
}

func TestANewAlgorithmMakesANewHash(t *testing.T) {
	m := value.NewMaker()
	have := derive(t, m, hashKey("argon2id"), thePassword, holding(foreignArgon2))
	if got := derive(t, m, hashKey("bcrypt"), thePassword, have).Value.Reveal(); !strings.HasPrefix(got, "$2a$") {
		t.Errorf("got %q", got)
	}
}

func TestADamagedOrAbsurdHashIsReplacedWithoutBeingComputed(t *testing.T) {
	argon2With := func(parameters string) string { return strings.Replace(foreignArgon2, "m=256,t=2,p=1", parameters, 1) }
	for hash, algorithm := range map[string]string{
		"password":                                  "bcrypt",
		"$2a$31$" + foreignBcrypt[7:]:               "bcrypt",
		"$2a$17$" + foreignBcrypt[7:]:               "bcrypt",
		"$2a$00$" + foreignBcrypt[7:]:               "bcrypt",
		"$2x$" + foreignBcrypt[4:]:                  "bcrypt",
		foreignBcrypt + "x":                         "bcrypt",
		foreignBcrypt[:59]:                          "bcrypt",
		argon2With("m=4294967295,t=1,p=1"):          "argon2id",
		argon2With("m=131073,t=1,p=1"):              "argon2id",
		argon2With("m=65536,t=65536,p=1"):           "argon2id",
		argon2With("m=65536,t=33,p=1"):              "argon2id",
		argon2With("m=8,t=4294967295,p=1"):          "argon2id",
		argon2With("m=256,t=0,p=1"):                 "argon2id",
		argon2With("m=256,t=2,p=0"):                 "argon2id",
		argon2With("m=4096,t=2,p=256"):              "argon2id",
		argon2With("m=99999999999999999,t=2,p=1"):   "argon2id",
		"$argon2id$v=19$m=256,t=2,p=1$c29tZXNhbHQ$": "argon2id",
	} {
		// Any slow work would fail under this context.
		got, err := value.NewDryRunMaker().Derive(ended(t), hashKey(algorithm), thePassword, holding(hash), now)
		if err != nil || !value.IsPlaceholder(got.Value) {
			t.Errorf("%q: kept, or %v", hash, err)
		}
	}
}

func TestBcryptRefusesAnInputThatItWouldCutShort(t *testing.T) {
	longest := strings.Repeat("s3cr3t", 12)
	have := derive(t, value.NewMaker(), hashKey("bcrypt"), reading(external, longest), value.Derived{})
	for _, m := range []*value.Maker{value.NewMaker(), value.NewDryRunMaker()} {
		// The old hash would verify, since bcrypt ignores the 73rd byte.
		_, err := m.Derive(t.Context(), hashKey("bcrypt"), reading(external, longest+"x"), have, now)
		wantError(t, err, "app/source is longer than the 72 bytes")
		if err != nil && strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%v quotes the value", err)
		}
	}
}

func BenchmarkProvedHash(b *testing.B) {
	m, key := value.NewMaker(), hashKey("bcrypt")
	have := holding(foreignBcrypt)
	for b.Loop() {
		var err error
		if have, err = m.Derive(b.Context(), key, thePassword, have, now); err != nil {
			b.Fatal(err)
		}
	}
}
