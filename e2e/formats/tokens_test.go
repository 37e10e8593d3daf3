package formats_test

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/e2e/harness"
)

// judged returns what one check of testdata/check.py says of the values.
func judged(t *testing.T, check string, values map[string]string) string {
	t.Helper()
	text, err := json.Marshal(values)
	harness.Must(t, err)
	return run(t, string(text), install(t, "jwcrypto")+"/bin/python", "testdata/check.py", check)
}

func TestJWCryptoVerifiesATokenByThePublishedSetAndSignsWithTheJWK(t *testing.T) {
	for _, kind := range []string{"algorithm: ed25519", "algorithm: ecdsa", "algorithm: ecdsa, size: 521", "algorithm: rsa, size: 2048"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f := applied(t, `
- name: app
  data:
    - {key: jwk, type: privateKey, format: jwk, `+kind+`}
    - {key: pem, type: privateKey, from: jwk}
    - {key: jwks, type: publicKey, from: jwk, format: jwks}
    - {key: token, type: jwt, from: pem, claims: {sub: ours}, duration: 1h}`)
			harness.Equal(t, "subjects", judged(t, "signed", f.Values("app")), "ours theirs")
			f.ExpectSettled()
		})
	}
}

func TestSupabasesKeysVerifyWithItsSecretAfterARotationToo(t *testing.T) {
	t.Parallel()
	f := recipe(t, "supabase.yaml")
	for range 2 {
		harness.Equal(t, "roles", judged(t, "supabase", f.Values("supabase.jwt")), "anon service_role")
		f.Do("rotate", "supabase.jwt")
	}
}

func TestAVAPIDPairIsAScalarAndItsPoint(t *testing.T) {
	t.Parallel()
	f := applied(t, "- {name: app, data: [{key: private, type: privateKey, format: vapid}, {key: public, type: publicKey, from: private}]}")
	harness.Equal(t, "sizes and match", judged(t, "vapid", f.Values("app")), "32 65 True")
	f.ExpectSettled()
}

func TestAutheliasConfigurationIsYAMLWithItsKeyAndItsClientsHash(t *testing.T) {
	t.Parallel()
	f := recipe(t, "authelia.yaml")
	var config struct {
		Providers struct {
			OIDC struct {
				JWKS    []struct{ Key string }
				Clients []struct {
					Secret string `json:"client_secret"`
				}
			}
		} `json:"identity_providers"`
	}
	harness.Must(t, yaml.Unmarshal([]byte(f.Value("authelia.oidc", "oidc.yml")), &config))
	oidc := config.Providers.OIDC
	harness.Equal(t, "key", oidc.JWKS[0].Key, f.Value("authelia.oidc", "signing_key"))
	login := map[string]string{"hash": oidc.Clients[0].Secret, "password": f.Value("authelia.grafana", "client_secret")}
	harness.Equal(t, "hash", judged(t, "pbkdf2", login), "pbkdf2-sha512 True")
}

func TestAKeyInUseGainsAPKCS1CopyAndStaysAsItIs(t *testing.T) {
	t.Parallel()
	const key = "- name: app\n  data:\n    - {key: key, type: privateKey, algorithm: rsa, size: 2048}\n"
	f := applied(t, key)
	before := f.Value("app", "key")
	f.OK("apply", "-f", f.Spec(key+"    - {key: copy, type: privateKey, from: key, format: pkcs1}"))
	harness.Equal(t, "key", f.Value("app", "key"), before)
	harness.Equal(t, "copy", f.Value("app", "copy"), run(t, before, "openssl", "rsa", "-traditional"))
}

func TestPlanAndApplyAgreeThatAJoinedInputIsTooLongForBcrypt(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Create(harness.NewSecret("app", map[string]string{"pepper": strings.Repeat("p", 41)}))
	f.Declare(`- {name: app, data: [{key: pepper, type: external}, {key: password},
  {key: joined, template: "{{ .pepper }}{{ .password }}"}, {key: hash, type: hash, from: joined}]}`)
	for _, command := range []string{"plan", "apply"} {
		f.Try(command).Expect(1).Says("app/joined is longer than the 72 bytes")
	}
}
