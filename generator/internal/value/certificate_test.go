package value_test

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
)

const (
	rootSpec = `
- name: root
  data:
    - {key: key, type: privateKey, algorithm: ecdsa}
    - {key: crt, type: certificate, from: key, isCA: true, commonName: root, duration: 900d}`
	chainSpec = rootSpec + `
- name: mid
  data:
    - {key: key, type: privateKey}
    - {key: crt, type: certificate, from: key, isCA: true, issuer: root/crt, duration: 300d}
- name: leaf
  data:
    - {key: key, type: privateKey, algorithm: ecdsa}
    - {key: crt, type: certificate, from: key, issuer: mid/crt, dnsNames: [shop.svc]}
    - {key: ca, type: trustBundle, from: crt}`
	suppliedSpec = `
- name: ca
  data: [{key: tls.key, type: external}, {key: tls.crt, type: external}]
- name: leaf
  data:
    - {key: key, type: privateKey, algorithm: ecdsa}
    - {key: crt, type: certificate, from: key, issuer: ca/tls.crt, dnsNames: [shop.svc]}
    - {key: ca, type: trustBundle, from: crt}`
)

func certificates(t fataler, text string) (all []*x509.Certificate) {
	t.Helper()
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, certificate)
	}
	return all
}

func (w *world) verify(chain, bundle string) error {
	options := x509.VerifyOptions{DNSName: "shop.svc", CurrentTime: w.now, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM([]byte(bundle))
	options.Intermediates.AppendCertsFromPEM([]byte(chain))
	_, err := certificates(w.t, chain)[0].Verify(options)
	return err
}

func (w *world) checkLeaf() {
	w.t.Helper()
	_, err := tls.X509KeyPair([]byte(w.values["leaf/crt"]), []byte(w.values["leaf/key"]))
	if err := cmp.Or(err, w.verify(w.values["leaf/crt"], w.values["leaf/ca"])); err != nil {
		w.t.Fatal(err)
	}
}

func unedited(*x509.Certificate) {}

// foreignCA is a root that another tool might have made, after edit.
func foreignCA(t *testing.T, edit func(*x509.Certificate)) (certificate, key string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "root", Organization: []string{"Acme"}, Country: []string{"DE"}},
		NotBefore: now.Add(-day), NotAfter: now.Add(30 * day), SubjectKeyId: []byte("its own id"),
		BasicConstraintsValid: true, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
	}
	edit(template)
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	keyDER, err := x509.MarshalECPrivateKey(private)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}))
}

func TestALeafComesWithItsIntermediateAndIsRenewedWithAThirdLeft(t *testing.T) {
	w := newWorld(t, chainSpec)
	w.apply()
	w.now = now.Add(-4 * time.Minute)
	w.checkLeaf()
	if n := len(certificates(t, w.values["leaf/crt"])); n != 2 || w.values["leaf/ca"] != w.values["root/crt"] {
		t.Errorf("the chain has %d certificates, or the bundle is not the root", n)
	}
	start := now.Truncate(time.Second)
	if due, end := w.renewAt["leaf/crt"], value.Expiry(state.TextValue(w.values["leaf/crt"])); !due.Equal(start.Add(60*day)) || !end.Equal(start.Add(90*day)) {
		t.Errorf("it is due at %v and ends at %v", due, end)
	}
	w.now = w.renewAt["leaf/crt"].Add(-time.Second)
	w.applyChanges()
	w.now = w.now.Add(time.Second)
	w.applyChanges("leaf/crt")
	w.checkLeaf()
}

func TestAChainVerifiesAfterAnyWaitOrLoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, chainSpec)
		for range 4 {
			w.apply()
			w.checkLeaf()
			chain := certificates(t, w.values["leaf/crt"]+w.values["leaf/ca"])
			if chain[0].NotAfter.After(chain[1].NotAfter) || chain[1].NotAfter.After(chain[2].NotAfter) {
				t.Fatal("a certificate outlives its issuer")
			}
			for name, at := range w.renewAt {
				if !at.IsZero() && !at.After(w.now) {
					t.Fatal(name, "is still due")
				}
			}
			w.now = w.now.Add(time.Duration(rapid.IntRange(0, 1000).Draw(t, "days")) * day)
			delete(w.values, rapid.SampledFrom([]string{"", "", "root/key", "mid/key", "leaf/key"}).Draw(t, "lost"))
		}
	})
}

func TestACAThatIsMadeAgainVerifiesWhatItSignedBefore(t *testing.T) {
	w := newWorld(t, chainSpec)
	w.apply()
	delete(w.values, "root/crt")
	w.applyChanges("root/crt", "leaf/ca")
	w.checkLeaf()
}

func TestOnlyAnEditOfWhatACertificateSaysReplacesIt(t *testing.T) {
	for fields, replaces := range map[string]bool{
		"dnsNames: [SHOP.svc], duration: 1d":                  false,
		"dnsNames: [shop.svc], commonName: shop.svc":          false,
		"dnsNames: [shop.svc], usages: [client, server]":      false,
		"dnsNames: [shop.svc], commonName: shop":              true,
		"dnsNames: [shop.svc, b]":                             true,
		"dnsNames: [shop.svc], usages: [server]":              true,
		"dnsNames: [shop.svc], organizations: [a, b]":         true,
		"dnsNames: [shop.svc], uris: ['spiffe://a/b']":        true,
		"dnsNames: [shop.svc], ipAddresses: ['::1', 1.2.3.4]": true,
		"dnsNames: [shop.svc], isCA: true":                    true,
	} {
		w := newWorld(t, chainSpec)
		w.apply()
		w.load(strings.Replace(chainSpec, "dnsNames: [shop.svc]", fields, 1))
		if changed := w.apply(); (len(changed) > 0) != replaces {
			t.Errorf("%s: changed %v", fields, changed)
		}
	}
}

func TestARootWithOverlapTakesANewSubjectOnlyWithANewKey(t *testing.T) {
	spec := strings.Replace(chainSpec, "- name: root", "- name: root\n  rotation: {overlap: 1h}", 1)
	w := newWorld(t, spec)
	w.apply()
	w.load(strings.Replace(spec, "commonName: root", "commonName: next", 1))
	for _, want := range []string{"root", "root", "next"} {
		if want == "next" {
			delete(w.values, "root/key")
		}
		w.apply()
		if got := certificates(t, w.values["root/crt"])[0].Subject.CommonName; got != want {
			t.Errorf("at %v it is %s, want %s", w.now, got, want)
		}
		w.now = w.renewAt["root/crt"]
	}
}

func TestABundleHasTheOldRootOnlyWhileItIsGiven(t *testing.T) {
	w := newWorld(t, chainSpec)
	w.apply()
	oldRoot, oldLeaf := w.values["root/crt"], w.values["leaf/crt"]
	w.old["root/crt"] = oldRoot
	w.applyChanges()
	delete(w.values, "root/key")
	w.apply()
	w.checkLeaf()
	check(t, w.verify(oldLeaf, w.values["leaf/ca"]))
	clear(w.old)
	w.applyChanges("leaf/ca")
	if w.verify(oldLeaf, w.values["leaf/ca"]) == nil {
		t.Error("the old root is still trusted")
	}
}

func TestAnAdoptedCAIsKeptAndRenewedWithItsNameAndLimits(t *testing.T) {
	w := newWorld(t, rootSpec)
	w.values["root/crt"], w.values["root/key"] = foreignCA(t, func(c *x509.Certificate) {
		c.MaxPathLenZero, c.PermittedDNSDomains = true, []string{"svc"}
	})
	w.applyChanges()
	identity := func() string {
		c := certificates(t, w.values["root/crt"])[0]
		return fmt.Sprintf("%x %x %t %v", c.RawSubject, c.SubjectKeyId, c.MaxPathLenZero, c.PermittedDNSDomains)
	}
	before := identity()
	w.now = now.Add(25 * day)
	w.applyChanges("root/crt")
	if after := identity(); after != before {
		t.Errorf("it was %s, and is %s", before, after)
	}
}

func TestALeafEndsWithItsIssuerAndIsNotRenewedInVain(t *testing.T) {
	w := newWorld(t, suppliedSpec)
	w.values["ca/tls.crt"], w.values["ca/tls.key"] = foreignCA(t, unedited)
	w.apply()
	w.now = now.Add(29 * day)
	w.applyChanges()
	w.checkLeaf()
	if at := w.renewAt["leaf/crt"]; !at.IsZero() {
		t.Errorf("it is due at %v", at)
	}
}

func TestAnIssuerThatCannotSignIsAnErrorWithTheReason(t *testing.T) {
	for want, edit := range map[string]func(*x509.Certificate){
		"ca/tls.crt expired on 2030-01-02": func(c *x509.Certificate) { c.NotAfter = now.Add(-time.Hour) },
		"ca/tls.crt is not a CA":           func(c *x509.Certificate) { c.IsCA = false },
		"lacks keyCertSign":                func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageCRLSign },
		"not authorized to sign":           func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.com"} },
		"not yet valid":                    func(c *x509.Certificate) { c.NotBefore = now.Add(time.Hour) },
	} {
		w := newWorld(t, suppliedSpec)
		w.values["ca/tls.crt"], w.values["ca/tls.key"] = foreignCA(t, edit)
		_, err := w.try()
		wantError(t, err, want)
	}
	certificate, key := foreignCA(t, unedited)
	for want, pair := range map[string][2]string{
		"is not the private key of the issuer":         {certificate, generate(t, privateKey("ed25519", 0, "pkcs8"))},
		"ca/tls.key is a kind of key that cannot sign": {certificate, generate(t, privateKey("x25519", 0, "pkcs8"))},
		"holds no certificate":                         {"hunter2", key},
		"damaged or cut off":                           {certificate[:200], key},
	} {
		w := newWorld(t, suppliedSpec)
		w.values["ca/tls.crt"], w.values["ca/tls.key"] = pair[0], pair[1]
		_, err := w.try()
		wantError(t, err, want)
	}
}

func TestExpiryIsTheEarliestOfAnyCertificatesInAValue(t *testing.T) {
	late, key := foreignCA(t, unedited)
	end := now.Add(day).Truncate(time.Second)
	early, _ := foreignCA(t, func(c *x509.Certificate) { c.NotAfter = end })
	for text, want := range map[string]time.Time{"": {}, "hunter2": {}, key: {}, late[:200]: {}, key + late + "text\n" + early: end} {
		if got := value.Expiry(state.TextValue(text)); !got.Equal(want) {
			t.Errorf("%.30q: got %v, want %v", text, got, want)
		}
	}
}

func TestAFingerprintVouchesOnlyForItsOwnCertificateAndSigningKey(t *testing.T) {
	w, other := newWorld(t, chainSpec), newWorld(t, chainSpec)
	w.apply()
	other.apply()
	for name, changed := range map[string][]string{"root/crt": {"root/crt", "leaf/ca"}, "leaf/crt": {"leaf/crt"}} {
		block, rest := pem.Decode([]byte(w.values[name]))
		block.Bytes[len(block.Bytes)-1] ^= 1
		w.values[name] = string(pem.EncodeToMemory(block)) + string(rest)
		w.applyChanges(changed...)
		w.checkLeaf()
	}
	for _, part := range []string{"leaf/key", "leaf/crt"} {
		w.values[part], w.fingerprints[part] = other.values[part], other.fingerprints[part]
	}
	w.applyChanges("leaf/crt")
	w.checkLeaf()
}

func TestACertificateWithNoFingerprintIsCheckedAndKept(t *testing.T) {
	w := newWorld(t, chainSpec)
	w.apply()
	before := w.fingerprints["leaf/crt"]
	clear(w.fingerprints)
	w.applyChanges()
	if _, mark, _ := strings.Cut(before, ";"); mark == "" || !strings.HasSuffix(w.fingerprints["leaf/crt"], mark) {
		t.Errorf("the fingerprint was %q, and is %q", before, w.fingerprints["leaf/crt"])
	}
}
