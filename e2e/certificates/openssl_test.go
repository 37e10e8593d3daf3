package certificates_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const chains = `
- name: root
  data:
    - {key: tls.key, type: privateKey, KIND}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, organizations: [Größe & Co]}
    - {key: ca.crt, type: trustBundle, from: tls.crt}
- name: intermediate
  data:
    - {key: tls.key, type: privateKey, KIND}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, issuer: root/tls.crt}
    - {key: ca.crt, type: trustBundle, from: tls.crt}
- name: leaf
  type: kubernetes.io/tls
  data:
    - {key: tls.key, type: privateKey, KIND}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: intermediate/tls.crt, dnsNames: ["*.shop.svc"], ipAddresses: ["::1"], uris: ["spiffe://a/b"]}
    - {key: ca.crt, type: trustBundle, from: tls.crt}
- name: alone
  data:
    - {key: tls.key, type: privateKey, KIND}
    - {key: tls.crt, type: certificate, from: tls.key, dnsNames: [alone]}
    - {key: ca.crt, type: trustBundle, from: tls.crt}
`

func TestOpenSSLStrictlyAcceptsEveryChainBeforeAndAfterNewKeys(t *testing.T) {
	for _, kind := range []string{"algorithm: ecdsa", "format: sec1, size: 384", "algorithm: rsa, size: 2048", "algorithm: ed25519"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			f.Declare(strings.ReplaceAll(chains, "KIND", kind))
			for _, command := range [][]string{{"apply"}, {"rotate", "intermediate"}, {"rotate", "root"}} {
				f.Do(command[0], command[1:]...)
				verify(t, f, "root").Expect(0)
				verify(t, f, "intermediate").Expect(0)
				verify(t, f, "alone", "-purpose", "sslserver", "-verify_hostname", "alone").Expect(0)
				verify(t, f, "leaf", "-purpose", "sslserver", "-verify_hostname", "a.shop.svc", "-verify_ip", "::1").Expect(0)
				verify(t, f, "leaf", "-purpose", "sslclient").Expect(0)
				f.ExpectSettled()
			}
			verify(t, f, "leaf", "-verify_hostname", "other.svc").Expect(2)
		})
	}
}

func TestOpenSSLAcceptsTheRecipesForTheirOwnUsageOnly(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.OK("apply", "-f", f.Spec(recipe(t, "mutual-tls.yaml")), "-f", f.Spec(recipe(t, "linkerd.yaml")))
	verify(t, f, "orders.server", "-purpose", "sslserver", "-verify_hostname", "orders.shop.svc").Expect(0)
	verify(t, f, "orders.client", "-purpose", "sslclient").Expect(0)
	verify(t, f, "orders.client", "-purpose", "sslserver").Expect(2)
	verify(t, f, "linkerd.issuer").Expect(0)
}

// foreignPair has OpenSSL make a self-signed certificate and its key.
func foreignPair(t *testing.T, f *harness.Site, isCA string) (certificate, key string) {
	t.Helper()
	openssl(t, f, "req", "-x509", "-config", f.WriteFile("empty.cnf", ""), "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/C=DE/O=Acme/CN=corp", "-days", "300", "-keyout", "made.key", "-out", "made.crt", "-addext", "subjectKeyIdentifier=hash",
		"-addext", "basicConstraints=critical,CA:"+isCA, "-addext", "keyUsage=critical,keyCertSign").Expect(0)
	return harness.ReadFile(t, filepath.Join(f.Dir, "made.crt")), harness.ReadFile(t, filepath.Join(f.Dir, "made.key"))
}

const leafOfCorp = `
- name: leaf
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: corp/tls.crt, dnsNames: [wiki]}
    - {key: ca.crt, type: trustBundle, from: tls.crt}
`

func TestACAFromOpenSSLIsAdoptedAndThenRenewedWithNoNewLeaf(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	certificate, key := foreignPair(t, f, "TRUE")
	f.Create(harness.NewSecret("corp", map[string]string{"tls.crt": certificate, "tls.key": key}))
	spec := func(fields string) string {
		return "- {name: corp, data: [{key: tls.key, type: privateKey, algorithm: ecdsa}, {key: tls.crt, type: certificate, from: tls.key, isCA: true" + fields + "}]}" + leafOfCorp
	}
	f.Apply(spec(""))
	if f.Value("corp", "tls.crt") != certificate {
		t.Fatal("the adopted certificate was replaced")
	}
	leaf, due := f.Value("leaf", "tls.crt"), spec(", renewBefore: 400d")
	f.Apply(due)
	if renewed := f.Value("corp", "tls.crt"); renewed == certificate || f.Value("leaf", "ca.crt") != renewed || f.Value("leaf", "tls.crt") != leaf {
		t.Error("the renewal did not change just the root and its bundle")
	}
	verify(t, f, "leaf").Expect(0)
	f.ExpectSettled()
}
