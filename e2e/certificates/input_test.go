package certificates_test

import (
	"maps"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const suppliedCorp = "- {name: corp, data: [{key: tls.crt, type: external}, {key: tls.key, type: external}]}"

func TestSetTakesAWholePairAndRefusesABrokenOne(t *testing.T) {
	for name, text := range map[string]string{
		"an issuer":    suppliedCorp + leafOfCorp,
		"a TLS Secret": "- {name: corp, type: kubernetes.io/tls, data: [{key: tls.crt, type: external}, {key: tls.key, type: external}]}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			f.Declare(text)
			set := func(key, value string) harness.Result {
				return f.Set("corp", key, value)
			}
			holds := func(certificate, key string) {
				t.Helper()
				if !maps.Equal(f.Values("corp"), map[string]string{"tls.crt": certificate, "tls.key": key}) {
					t.Fatal("the Secret does not hold the pair")
				}
			}
			certificate, key := foreignPair(t, f, "TRUE")
			nextCertificate, nextKey := foreignPair(t, f, "TRUE")
			set("tls.key", key).Expect(0)
			set("tls.crt", nextCertificate).Expect(2).Says("one PEM text")
			set("tls.crt", certificate).Expect(0)
			holds(certificate, key)
			f.ExpectNoWrites(func() {
				set("tls.crt", "hunter2").Expect(2).Says("holds no certificate")
				set("tls.crt", certificate+nextCertificate[:200]).Expect(2).Says("cut off")
				set("tls.key", certificate).Expect(2).Says("not a private key")
				set("tls.key", nextKey).Expect(2).Says("one PEM text")
				set("tls.crt", nextCertificate+key).Expect(2).Says("would not be the private key")
			})
			set("tls.crt", nextCertificate+nextKey).Expect(0)
			holds(nextCertificate, nextKey)
			lastCertificate, lastKey := foreignPair(t, f, "TRUE")
			set("tls.key", lastKey+lastCertificate).Expect(0)
			holds(lastCertificate, lastKey)
		})
	}
}

func TestASuppliedIssuerSignsOnlyIfItIsACA(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Declare(suppliedCorp + leafOfCorp)
	certificate, key := foreignPair(t, f, "FALSE")
	f.Create(harness.NewSecret("corp", map[string]string{"tls.crt": certificate, "tls.key": key}))
	for _, command := range []string{"plan", "apply"} {
		f.Try(command).Expect(1).Says("blocked", "the issuer corp/tls.crt is not a CA")
	}
	certificate, key = foreignPair(t, f, "TRUE")
	f.Set("corp", "tls.crt", certificate+key).Expect(0)
	f.Do("apply")
	verify(t, f, "leaf", "-verify_hostname", "wiki").Expect(0)
}

func TestATLSSecretOfRandomTextIsAdoptedButNeverMade(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Declare("- {name: web, type: kubernetes.io/tls, data: [{key: tls.crt}, {key: tls.key}]}")
	f.Do("validate").Says("{key: tls.crt, type: certificate, from: tls.key", "{key: tls.key, type: privateKey")
	f.Try("apply").Expect(1).Says("blocked")
	certificate, key := foreignPair(t, f, "FALSE")
	secret := harness.NewSecret("web", map[string]string{"tls.crt": certificate, "tls.key": key})
	secret.Type = "kubernetes.io/tls"
	f.Create(secret)
	f.Do("apply")
	f.Try("rotate", "web").Expect(1)
	if f.Value("web", "tls.crt") != certificate || f.Value("web", "tls.key") != key {
		t.Error("the adopted pair changed")
	}
}
