package value_test

import (
	"testing"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

func placeholder(t *testing.T, key *specs.Key) state.Value {
	t.Helper()
	v, err := value.NewDryRunMaker().Generate(ended(t), key)
	if err != nil || !value.IsPlaceholder(v) {
		t.Fatalf("got no placeholder: %v", err)
	}
	return v
}

func TestAPlaceholderIsNewEachTimeAndFitsAnySpec(t *testing.T) {
	key := privateKey("rsa", 8192, "pkcs8")
	v := placeholder(t, key)
	if v.Equal(placeholder(t, key)) {
		t.Error("got the same placeholder twice")
	}
	if misfit := value.Misfit(key, v, false); misfit != "" {
		t.Error(misfit)
	}
	if value.IsPlaceholder(state.TextValue("placeholder-" + generate(t, passwordKey(64, "")))) {
		t.Error("a stored value passed for a placeholder")
	}
}

func TestWhatDerivesFromAPlaceholderIsAPlaceholderThatFollowsIt(t *testing.T) {
	m, from := value.NewDryRunMaker(), passwordKey(32, "")
	for _, key := range []*specs.Key{hashKey("bcrypt"), hashKey("argon2id"), publicKey("age"), templateKey(t, "{{ .source }}")} {
		input := reading(from, placeholder(t, from).Reveal())
		first := derive(t, m, key, input, holding(foreignBcrypt))
		if !value.IsPlaceholder(first.Value) {
			t.Errorf("%s: got a real value", key.Type)
		}
		if !derive(t, m, key, input, first).Value.Equal(first.Value) {
			t.Errorf("%s: changed though its input did not", key.Type)
		}
		if derive(t, m, key, reading(from, placeholder(t, from).Reveal()), first).Value.Equal(first.Value) {
			t.Errorf("%s: did not follow its input", key.Type)
		}
	}
}

func TestADryRunChecksAHashButMakesNone(t *testing.T) {
	m, key, input := value.NewDryRunMaker(), hashKey("bcrypt"), reading(external, "another")
	first := derive(t, m, key, input, holding(foreignBcrypt))
	if !value.IsPlaceholder(first.Value) {
		t.Error("a stale hash was kept, or a real one made")
	}
	if again := derive(t, m, key, input, first); !again.Value.Equal(first.Value) || again.Fingerprint != first.Fingerprint {
		t.Error("a second look found more to do")
	}
}
