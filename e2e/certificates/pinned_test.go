package certificates_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// pinnedSpec has a self-signed certificate with those fields, and a client that trusts it.
func pinnedSpec(rotation, fields string) string {
	return fmt.Sprintf(`
- name: server
  rotation: {%s}
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, dnsNames: [shop]%s}
- {name: client, data: [{key: ca.crt, type: trustBundle, from: server/tls.crt}]}`, rotation, fields)
}

// peers is what a server and a client that started at one moment would have.
type peers struct{ key, certificate, bundle string }

func peersOf(f *harness.Site) peers {
	server := f.Values("server")
	return peers{server["tls.key"], server["tls.crt"], f.Value("client", "ca.crt")}
}

// expectHandshake has Go's client and OpenSSL's connect to that server with that client's bundle.
func expectHandshake(t *testing.T, f *harness.Site, server, client peers, want bool) {
	t.Helper()
	pair, err := tls.X509KeyPair([]byte(server.certificate), []byte(server.key))
	harness.Must(t, err)
	web := httptest.NewUnstartedServer(http.NotFoundHandler())
	web.TLS, web.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	web.StartTLS()
	defer web.Close()
	address, roots := web.Listener.Addr().String(), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(client.bundle))
	conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots, ServerName: "shop"})
	if err == nil {
		_ = conn.Close()
	}
	result := openssl(t, f, "s_client", "-connect", address, "-no-CApath", "-CAfile", f.WriteFile("bundle.pem", client.bundle), "-verify_hostname", "shop", "-verify_return_error")
	if (err == nil) != want || (result.Code == 0) != want {
		t.Fatalf("want a handshake to succeed: %t; Go says %v, and OpenSSL %s", want, err, result.Stderr)
	}
}

// bareCertificate is self-signed, and has no key identifiers to tell it from the next.
func bareCertificate(t *testing.T, end time.Time) (key, certificate string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "shop", Organization: []string{"Acme"}}, DNSNames: []string{"shop"}, NotBefore: end.AddDate(0, 0, -90), NotAfter: end}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	harness.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	harness.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func adoptBare(t *testing.T, f *harness.Site, end time.Time) {
	t.Helper()
	key, certificate := bareCertificate(t, end)
	f.Create(harness.NewSecret("server", map[string]string{"tls.key": key, "tls.crt": certificate}))
}

func TestASelfSignedCertificateReachesTheBundlesFirstAndLeavesThemLast(t *testing.T) {
	const due = ", duration: 200d, renewBefore: 100d"
	supplied, _ := bareCertificate(t, time.Now())
	for name, c := range map[string]struct {
		adopted, keepsKey bool
		begin             func(*harness.Site)
	}{
		"a renewal":                   {false, true, func(f *harness.Site) { f.Apply(pinnedSpec("", due)) }},
		"a renewal of an adopted one": {true, true, func(f *harness.Site) { f.Apply(pinnedSpec("", due)) }},
		"a new name":                  {false, true, func(f *harness.Site) { f.Apply(pinnedSpec("", ", ipAddresses: ['::1']")) }},
		"a rotation":                  {true, false, func(f *harness.Site) { f.Do("rotate", "server") }},
		"a set":                       {false, false, func(f *harness.Site) { f.Set("server", "tls.key", supplied).Expect(0) }},
		"a hand edit": {false, false, func(f *harness.Site) {
			f.Edit("server", func(s *corev1.Secret) { s.Data["tls.key"] = []byte(supplied) })
			f.Do("apply")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			if c.adopted {
				adoptBare(t, f, time.Now().AddDate(0, 0, 89))
			}
			f.Apply(pinnedSpec("", ""))
			for _, role := range []string{"server", "client"} {
				harness.Must(t, f.Cluster.AddPod(t.Context(), f.Namespace, role+"-pod", role))
			}
			// endWait shows that the role's pod holds up the next step, and that nothing else does.
			endWait := func(role string) {
				t.Helper()
				before := peersOf(f)
				f.Try("revoke", "server").Expect(1).Says(role + "-pod")
				if f.Do("apply"); peersOf(f) != before {
					t.Fatalf("the change went on while the %s had its old values", role)
				}
				harness.Must(t, f.Cluster.RemovePod(t.Context(), f.Namespace, role+"-pod"))
				f.Do("revoke", "server")
			}
			first := peersOf(f)
			c.begin(f)
			trusting := peersOf(f)
			endWait("client")
			serving := peersOf(f)
			endWait("server")
			last := peersOf(f)

			expectHandshake(t, f, trusting, first, true)
			expectHandshake(t, f, first, trusting, true)
			expectHandshake(t, f, serving, trusting, true)
			expectHandshake(t, f, trusting, serving, true)
			expectHandshake(t, f, serving, last, true)
			expectHandshake(t, f, serving, first, false)
			expectHandshake(t, f, first, last, false)
			was, is := firstCertificate(t, first.certificate).Subject.String(), firstCertificate(t, last.certificate).Subject.String()
			if (last.key == first.key) != c.keepsKey || last.bundle != last.certificate || was != is {
				t.Errorf("kept the key: %t; the bundle is just the certificate: %t; the subject %s became %s", last.key == first.key, last.bundle == last.certificate, was, is)
			}
			f.ExpectSettled()
		})
	}
}

func TestARollbackToASelfSignedCertificateWaitsOnlyIfItHasLeftTheBundles(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	adoptBare(t, f, time.Now().AddDate(0, 0, 89))
	f.Apply(pinnedSpec("", ""))
	first := peersOf(f)
	f.Do("rotate", "server")
	f.Do("revoke", "server")
	second := peersOf(f)
	f.Do("rollback", "server", "--to", "1")
	if now := peersOf(f); now.certificate != first.certificate || now.bundle != second.bundle {
		t.Fatal("the two did not just swap places")
	}
	f.Do("revoke", "server")
	f.Do("rollback", "server", "--to", "2")
	if now := peersOf(f); now.certificate != first.certificate {
		t.Fatal("the server got a certificate that the bundle had lacked")
	}
	expectHandshake(t, f, first, peersOf(f), true)
	expectHandshake(t, f, second, peersOf(f), true)
	f.Do("revoke", "server", "--force")
	if now := peersOf(f); now != (peers{second.key, second.certificate, second.certificate}) {
		t.Error("--force did not take both steps")
	}
	f.ExpectSettled()
}

func TestAnEditThatIsRevertedInTimeNeverReachesTheServer(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Apply(pinnedSpec("overlap: 1h", ""))
	first := peersOf(f)
	f.Apply(pinnedSpec("overlap: 1h", ", organizations: [admins]"))
	f.Declare(pinnedSpec("overlap: 1s", ""))
	harness.Eventually(t, func() error {
		f.Do("apply")
		now := peersOf(f)
		if subject := firstCertificate(t, now.certificate).Subject.String(); subject != "CN=shop" {
			t.Fatalf("the server is %s", subject)
		}
		if now.certificate == first.certificate || now.bundle != now.certificate {
			return errors.New("the overlap has not ended")
		}
		return nil
	})
}

func TestACertificateThatIsPutInTheSecretByHandIsPutRight(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Apply(pinnedSpec("", ""))
	first := peersOf(f)
	other := openssl(t, f, "req", "-x509", "-config", f.WriteFile("empty.cnf", ""), "-key", f.WriteFile("tls.key", first.key),
		"-subj", "/CN=shop", "-days", "90", "-addext", "subjectAltName=DNS:shop").Expect(0).Stdout
	f.Edit("server", func(s *corev1.Secret) { s.Data["tls.crt"] = []byte(other) })
	if f.Do("apply"); peersOf(f) != first {
		t.Error("the server or the client has another certificate")
	}
}

func TestNothingWaitsForACertificateThatHasExpiredOrWithOverlapNone(t *testing.T) {
	for rotation, end := range map[string]time.Time{"": time.Now().Add(-time.Hour), "overlap: none": time.Now().Add(time.Hour)} {
		t.Run(rotation, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			adoptBare(t, f, end)
			harness.Must(t, f.Cluster.AddPod(t.Context(), f.Namespace, "client", "client"))
			old := f.Value("server", "tls.crt")
			f.Apply(pinnedSpec(rotation, ""))
			now := peersOf(f)
			if expectHandshake(t, f, now, now, true); now.certificate == old || strings.Contains(now.bundle, old) {
				t.Error("the old certificate is still published")
			}
			f.ExpectSettled()
		})
	}
}

func TestABackupHasTheNextCertificateAndBringsNoEarlierOneBack(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	f.Apply(pinnedSpec("", ""))
	early := f.BackUp()
	f.Apply(pinnedSpec("", ", organizations: [Acme]"))
	trusting, restore := peersOf(f), f.BackUp()
	f.Lose("server")
	f.OK(restore...)
	f.Do("revoke", "server")
	expectHandshake(t, f, peersOf(f), trusting, true)
	f.Do("revoke", "server")
	last := peersOf(f)
	f.Run(append(early, "--overwrite")...).Says("has a newer value than the backup")
	harness.Equal(t, "the peers after the restore", peersOf(f) == last, true)
	if f.Do("apply"); peersOf(f) != last || last.certificate == trusting.certificate {
		t.Error("the server or the client is back at the first certificate")
	}
}
