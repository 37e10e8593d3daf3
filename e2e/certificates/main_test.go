// Package certificates_test has real programs accept secretseed's certificates,
// and shows what it refuses.
package certificates_test

import (
	"crypto/x509"
	"encoding/pem"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func recipe(t *testing.T, name string) string {
	t.Helper()
	return harness.ReadFile(t, "../../specs/examples/recipes/"+name)
}

// openssl runs in the fixture's folder.
func openssl(t *testing.T, f *harness.Site, args ...string) harness.Result {
	t.Helper()
	c := harness.Offline(t, args...)
	c.Path, c.Dir = harness.MustTool(t, "openssl"), f.Dir
	return c.Run()
}

// verify checks the tls.crt of a Secret against its ca.crt.
func verify(t *testing.T, f *harness.Site, name string, options ...string) harness.Result {
	t.Helper()
	return verifyChain(t, f, f.Value(name, "tls.crt"), f.Value(name, "ca.crt"), options...)
}

func verifyChain(t *testing.T, f *harness.Site, chain, bundle string, options ...string) harness.Result {
	t.Helper()
	chain, bundle = f.WriteFile("chain.pem", chain), f.WriteFile("bundle.pem", bundle)
	args := append([]string{"verify", "-x509_strict", "-check_ss_sig", "-no-CApath", "-CAfile", bundle, "-untrusted", chain}, options...)
	return openssl(t, f, append(args, chain)...)
}

func firstCertificate(t *testing.T, text string) *x509.Certificate {
	t.Helper()
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		t.Fatalf("%q is not PEM", text)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	harness.Must(t, err)
	return certificate
}
