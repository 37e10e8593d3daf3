package certificates_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// adoptLeaf makes the Secret leaf with OpenSSL, and a root to sign it.
func adoptLeaf(t *testing.T, f *harness.Site) (spec func(fields string) string) {
	t.Helper()
	root := "- name: root\n  data:" + rootKeys
	f.Apply(root)
	openssl(t, f, "req", "-x509", "-config", f.WriteFile("empty.cnf", ""), "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-CA", f.WriteFile("root.crt", f.Value("root", "root.crt")), "-CAkey", f.WriteFile("root.key", f.Value("root", "root.key")),
		"-subj", "/C=DE/O=Acme/OU=admins/CN=alice", "-days", "80", "-keyout", "made.key", "-out", "made.crt", "-addext", "extendedKeyUsage=clientAuth").Expect(0)
	made := func(name string) string { return harness.ReadFile(t, filepath.Join(f.Dir, name)) }
	f.Create(harness.NewSecret("leaf", map[string]string{"tls.crt": made("made.crt"), "tls.key": made("made.key")}))
	return func(fields string) string {
		return root + `
- name: leaf
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: root/root.crt, usages: [client]` + fields + "}"
	}
}

func TestADeletedLeafComesBackWithTheSubjectThatItWasAdoptedWith(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	spec := adoptLeaf(t, f)
	expectSubject := func(want string) {
		t.Helper()
		if got := firstCertificate(t, f.Value("leaf", "tls.crt")).Subject.String(); got != want {
			t.Errorf("the subject is %s, want %s", got, want)
		}
	}
	adopted := f.Value("leaf", "tls.crt")
	for i, fields := range []string{"", ", renewBefore: 85d"} {
		f.Apply(spec(fields))
		before := f.Values("leaf")
		if kept := before["tls.crt"] == adopted; kept != (i == 0) {
			t.Fatalf("with %q, the adopted certificate is kept: %t", fields, kept)
		}
		f.Delete("leaf")
		f.Do("apply")
		expectSubject("CN=alice,OU=admins,O=Acme,C=DE")
		if !maps.Equal(f.Values("leaf"), before) {
			t.Errorf("with %q, the Secret did not come back as it was", fields)
		}
		f.ExpectSettled()
	}

	f.Edit("leaf", func(s *corev1.Secret) { s.Data["tls.crt"] = []byte("no certificate") })
	f.Do("apply")
	f.Do("rotate", "leaf")
	expectSubject("CN=alice,OU=admins,O=Acme,C=DE")

	// A part that the spec has stated leaves with its line, even if the Secret is gone at the time.
	f.Apply(spec(", organizationalUnits: [admins]"))
	f.Delete("leaf")
	f.Apply(spec(""))
	expectSubject("CN=alice,O=Acme,C=DE")
	f.ExpectSettled()
}

func TestAnAdoptedCertificateThatTheSpecReplacesStaysInTheHistory(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	spec := adoptLeaf(t, f)
	adopted := f.Value("leaf", "tls.crt")
	for _, name := range []string{"bob", "carol", "dave"} {
		f.Apply(spec(", commonName: " + name))
	}
	var saved strings.Builder
	for _, v := range f.Values(harness.CompanionName("leaf")) {
		saved.WriteString(v)
	}
	if !strings.Contains(saved.String(), adopted) {
		t.Error("the companion no longer has the adopted certificate")
	}
}

func TestADeletedSelfSignedCertificateComesBackAsTheBundlesHaveIt(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Apply(`
- name: server
  data: [{key: tls.key, type: privateKey, algorithm: ecdsa}, {key: tls.crt, type: certificate, from: tls.key, dnsNames: [shop]}]
- {name: client, data: [{key: ca.crt, type: trustBundle, from: server/tls.crt}]}`)
	trusted := f.Value("client", "ca.crt")
	f.Delete("server")
	f.Do("apply")
	if f.Value("server", "tls.crt") != trusted || f.Value("client", "ca.crt") != trusted {
		t.Error("the certificate is not the one that the bundle had")
	}
	f.ExpectSettled()
}
