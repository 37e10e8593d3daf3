package importer

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

func load(t rapid.TB, text string) *specs.Spec {
	t.Helper()
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return spec
}

func TestAValueIsRecognizedByItsForm(t *testing.T) {
	for text, want := range map[string]string{
		"Xk3mPq9ZrT2vLw8Y":                         "length: 16",
		"Xk3mPq9ZrT2vLw8Y\n":                       "length: 16",
		"pässw0rd!with$":                           "length: 14, special: true",
		"a/b+c=":                                   "type: password, special: true",
		"hunter2":                                  "type: password",
		"0F1E2D3C4B5A6978":                         `length: 16, alphabet: "0123456789ABCDEF"`,
		"JBSWY3DPEHPK3PXP":                         "type: bytes, length: 10, encoding: base32",
		"AAECAwQFBgcICQoLDA0_Dw":                   "type: bytes, length: 16, encoding: base64url, padding: false",
		"AAECAwQFBgcICQoLDA0/Dw":                   "type: bytes, length: 16, padding: false",
		"20481024":                                 `length: 8, alphabet: "0123456789"`,
		"0f1e2d3c4b5a69788796a5b4c3d2e1f0":         "type: bytes, length: 16, encoding: hex",
		"AAECAwQFBgcICQoLDA0ODw==":                 "type: bytes, length: 16",
		"AAECAwQFBgcICQoLDA0_Dw==":                 "type: bytes, length: 16, encoding: base64url",
		"base64:AAECAwQFBgcICQoLDA0ODw==":          `type: bytes, length: 16, prefix: "base64:"`,
		"6f1c1c1e-3b0a-4b7e-9d55-0c2f6f1e8a11":     "type: uuid",
		"\x00\xff\x10\n":                           "type: bytes, length: 4, encoding: raw",
		strings.Repeat("\xff", 300):                "",
		`{"auths":{}}`:                             "",
		"postgres://u:p@db/shop":                   "",
		"eyJhbGciOiJIUzI1NiJ9.e30.c2ln":            "",
		"admin:$2y$10$abcdefghijklmnopqrstuv":      "",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5":         "",
		"0x0f1e2d3c4b5a6978":                       `type: bytes, length: 8, encoding: hex, prefix: "0x"`,
		"\x30\x08\x02\x01\x01\x04\x03\x91\xe2\xf3": "",
		"\xff\xfeX\x00k\x003\x00m\x00P\x00":        "",
		"p\xe4ssw\xf6rter-lang":                    "",
		"\ufeff0f1e2d3c4b5a6978":                   "",
		`["Xk3mPq9ZrT2vLw8Y"]`:                     "",
		"$pbkdf2-sha512$310000$c2FsdA$aGFzaA":      "",
		"SCRAM-SHA-256$4096:c2FsdA==$YQ==:Yg==":    "",
		"admin:{SHA}c2FsdHNhbHRzYWx0":              "",
		"two\nlines":                               "",
	} {
		if got := recognize(state.TextValue(text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAPrivateKeyIsRecognizedAsTheKindThatMadeIt(t *testing.T) {
	for _, kind := range []string{
		"ed25519, format: pkcs8", "ed25519, format: openssh", "ecdsa, size: 384, format: pkcs8", "rsa, size: 2048, format: pkcs1", "x25519, format: age",
	} {
		want := "type: privateKey, algorithm: " + kind
		made, err := value.NewMaker().Generate(t.Context(), load(t, "[{name: s, data: [{key: k, "+want+"}]}]").Secrets[0].Keys[0])
		if got := recognize(made); err != nil || got != want {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
		if got := recognize(state.TextValue(made.Reveal() + "\n" + made.Reveal())); got != "" {
			t.Errorf("two keys would rotate to one: %q", got)
		}
	}
}

func TestAnySecretGivesAValidSpecThatFitsIt(t *testing.T) {
	names := rapid.OneOf(rapid.StringMatching(`\.?[A-Za-z0-9_-][A-Za-z0-9_.-]{0,5}`), rapid.SampledFrom([]string{"null", "Null", "no", "007", "1e3", "-", "---"}))
	texts := rapid.OneOf(rapid.String(), rapid.StringMatching(`[A-Za-z0-9+/]{0,44}={0,2}`), rapid.StringMatching(`[0-9a-f]{0,40}`))
	rapid.Check(t, func(t *rapid.T) {
		secret := &kube.Secret{Name: "null", Type: rapid.SampledFrom([]string{"Opaque", "opaque", "tls", "example.com/x", "a: b\n#"}).Draw(t, "type"), Values: state.Values{}}
		for key, text := range rapid.MapOfN(names, texts, 1, 4).Draw(t, "values") {
			secret.Values[key] = state.TextValue(text)
		}
		request := Request{Namespace: "123", Owner: "true"}
		if rapid.Bool().Draw(t, "generated") {
			request.Generated = []string{"*/*"}
		}
		result, err := Write(request, map[string]*kube.Secret{secret.Name: secret})
		if err != nil {
			t.Fatal(err)
		}
		declared := load(t, result.Spec).Secret(secret.Name)
		for name, v := range secret.Values {
			key := declared.Key(name)
			if key.Type != specs.TypeExternal && (v.Empty() || request.Generated == nil) {
				t.Fatalf("%s could be made up:\n%s", name, result.Spec)
			}
			if misfit := value.Misfit(key, v, true); misfit != "" && !strings.HasSuffix(v.Reveal(), "\n") {
				t.Fatalf("%s: %s:\n%s", name, misfit, result.Spec)
			}
		}
	})
}

func TestAGlobMustNameASecretAndAKey(t *testing.T) {
	for glob, fine := range map[string]bool{"*/*": true, "db/pass[a-z]*": true, "password": false, "db/": false, "/k": false, "a/b/c": false, "db/[": false} {
		if err := (Request{Namespace: "shop", Owner: "default", Generated: []string{glob}}).Check(); (err == nil) != fine {
			t.Errorf("%q: %v", glob, err)
		}
	}
}

func TestAGlobForASkippedSecretSaysWhyItIsSkipped(t *testing.T) {
	theirs := &kube.Secret{Name: "db", Type: "Opaque", Labels: map[string]string{state.OwnerLabel: "team"}, Values: state.Values{"password": state.TextValue("made-by-hand")}}
	_, err := Write(Request{Namespace: "n", Owner: specs.DefaultOwner, Generated: []string{"db/password"}}, map[string]*kube.Secret{"db": theirs})
	if err == nil || !strings.Contains(err.Error(), "db is left out: ") || !strings.Contains(err.Error(), "team") {
		t.Errorf("got %v", err)
	}
}

func TestANameAndAURLAreNeverOfferedAsRandom(t *testing.T) {
	values := state.Values{"DB_USER": state.TextValue("orders"), "password": state.TextValue("made-by-hand"), "dsn": state.TextValue("user=orders password=made-by-hand")}
	result, err := Write(Request{Namespace: "n", Owner: specs.DefaultOwner, Generated: []string{"*/*"}}, map[string]*kube.Secret{"db": {Name: "db", Type: "Opaque", Values: values}})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"DB_USER, type: external}  # it looks like a user's name", "dsn, type: external}  # it contains password", "password, length: 12"} {
		if !strings.Contains(result.Spec, want) {
			t.Errorf("no %q in:\n%s", want, result.Spec)
		}
	}
}

// imported returns the declaration that --generated gives a value, and the warnings of the import and of the spec.
func imported(t rapid.TB, text string) (*specs.Key, string) {
	secret := &kube.Secret{Name: "app", Type: "Opaque", Values: state.Values{"key": state.TextValue(text)}}
	result, err := Write(Request{Namespace: "n", Owner: specs.DefaultOwner, Generated: []string{"*/*"}}, map[string]*kube.Secret{"app": secret})
	if err != nil {
		t.Fatal(err)
	}
	spec := load(t, result.Spec)
	if len(spec.Warnings) > 0 {
		t.Fatalf("%v in:\n%s", spec.Warnings, result.Spec)
	}
	return spec.Secret("app").Key("key"), strings.Join(result.Warnings, "\n")
}

type upperHex struct{}

func (upperHex) EncodeToString(b []byte) string { return strings.ToUpper(hex.EncodeToString(b)) }

func (upperHex) DecodeString(text string) ([]byte, error) {
	return hex.DecodeString(strings.NewReplacer("a", "!", "b", "!", "c", "!", "d", "!", "e", "!", "f", "!").Replace(text))
}

func TestARotationKeepsTheEncoding(t *testing.T) {
	codecs := []codec{
		base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding,
		base32.StdEncoding, base32.StdEncoding.WithPadding(base32.NoPadding), upperHex{},
	}
	rapid.Check(t, func(r *rapid.T) {
		// Rapid's own bytes are mostly small, and would look like a narrower encoding.
		old := make([]byte, rapid.IntRange(16, 64).Draw(r, "size"))
		_, _ = rand.NewChaCha8([32]byte{rapid.Byte().Draw(r, "seed")}).Read(old)
		for _, c := range codecs {
			key, warning := imported(r, c.EncodeToString(old))
			if key.Type == specs.TypeExternal && strings.Contains(warning, "could be base64 or base64url") {
				continue
			}
			made, err := value.NewMaker().Generate(t.Context(), key)
			if err != nil {
				r.Fatal(err, warning)
			}
			if got, err := c.DecodeString(made.Reveal()); err != nil || len(got) != len(old) {
				r.Fatalf("%q became %q: %v", c.EncodeToString(old), made.Reveal(), err)
			}
		}
	})
}

func TestNoKeyRotatesToAWeakValueOrAGuessedEncoding(t *testing.T) {
	if key, _ := imported(t, "hunter2"); key.Type != specs.TypePassword || key.Length != 32 {
		t.Errorf("a short password became %+v", key)
	}
	for text, want := range map[string]string{
		"4711": "easy to guess", "c0ffee42": "easy to guess", "\x00\xff\x10": "easy to guess", "AAECAwQFBgcICQoLDA0ODw==": "write {key: key, type: bytes, length: 16}",
	} {
		if key, warning := imported(t, text); key.Type != specs.TypeExternal || !strings.Contains(warning, want) {
			t.Errorf("%q became %s, with the warning %q", text, key.Type, warning)
		}
	}
}
