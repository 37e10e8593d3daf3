package certificates_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	isCA    = "basicConstraints=critical,CA:TRUE\nsubjectKeyIdentifier=hash\n"
	noKeyID = "subjectKeyIdentifier=none\nauthorityKeyIdentifier=none\n"
)

// signed has OpenSSL make NAME.crt and NAME.key, with those extensions. issuer is the name of an earlier one, or empty for a root.
func signed(t *testing.T, f *harness.Site, name, issuer, subject, extensions string, options ...string) (certificate, key string) {
	t.Helper()
	openssl(t, f, "req", "-new", "-config", f.WriteFile("empty.cnf", ""), "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", subject, "-keyout", name+".key", "-out", "request").Expect(0)
	args := append([]string{"x509", "-req", "-in", "request", "-days", "300", "-out", name + ".crt"}, options...)
	if extensions != "" {
		args = append(args, "-extfile", f.WriteFile("extensions", extensions))
	}
	if issuer == "" {
		args = append(args, "-key", name+".key")
	} else {
		args = append(args, "-CA", issuer+".crt", "-CAkey", issuer+".key")
	}
	openssl(t, f, args...).Expect(0)
	return harness.ReadFile(t, filepath.Join(f.Dir, name+".crt")), harness.ReadFile(t, filepath.Join(f.Dir, name+".key"))
}

func createPair(f *harness.Site, name, certificate, key string) {
	f.Create(harness.NewSecret(name, map[string]string{"tls.crt": certificate, "tls.key": key}))
}

// trusts is as lenient as clients are, unlike verifyChain.
func trusts(t *testing.T, f *harness.Site, bundle, chain string, options ...string) {
	t.Helper()
	chain = f.WriteFile("chain.pem", chain)
	args := append([]string{"verify", "-no-CApath", "-no-CAstore", "-CAfile", f.WriteFile("bundle.pem", bundle), "-untrusted", chain}, options...)
	openssl(t, f, append(args, chain)...).Expect(0)
}

func TestWhatACompanysCAIssuesVerifiesOrIsRefusedWithTheReason(t *testing.T) {
	const (
		direct   = "issuer: corp/tls.crt, "
		indirect = "issuer: own/tls.crt, "
		client   = "usages: [client], commonName: app"
		ownCA    = `
- name: own
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, issuer: corp/tls.crt}`
		ourDomain  = isCA + "nameConstraints=critical,permitted;DNS:corp.example"
		ourSubject = "permitted;dirName:name\n[name]\nC=DE\nO=ACME"
	)
	for name, c := range map[string]struct {
		// root and issuing are extensions. Without issuing, the root signs.
		root, issuing string
		withoutRoot   bool
		options       []string
		leaf, refusal string
	}{
		"a chain":                        {root: isCA, issuing: isCA, leaf: direct + client},
		"an intermediate alone":          {root: isCA, issuing: isCA, withoutRoot: true, leaf: direct + client, refusal: "holds no root"},
		"a version 1 root":               {leaf: direct + client},
		"no basic constraints":           {root: "keyUsage=keyCertSign", leaf: direct + client, refusal: "no basic constraints"},
		"a negative serial number":       {root: isCA, options: []string{"-set_serial", "-5"}, leaf: direct + client, refusal: "negative serial number"},
		"for clients":                    {root: isCA + "extendedKeyUsage=clientAuth", leaf: direct + client},
		"for servers":                    {root: isCA + "extendedKeyUsage=serverAuth", leaf: direct + client, refusal: "lacks clientAuth"},
		"for any usage":                  {root: isCA + "extendedKeyUsage=anyExtendedKeyUsage", leaf: direct + client, refusal: "lacks clientAuth"},
		"its root is for servers":        {root: isCA + "extendedKeyUsage=serverAuth", issuing: isCA, leaf: direct + client, refusal: "lacks clientAuth"},
		"for servers, through our own":   {root: isCA + "extendedKeyUsage=serverAuth", leaf: indirect + client, refusal: "lacks clientAuth"},
		"its domain, through our own":    {root: ourDomain, leaf: indirect + "dnsNames: [a.corp.example]"},
		"another, through our own":       {root: ourDomain, leaf: indirect + "dnsNames: [a.example]", refusal: "not authorized to sign"},
		"another as the common name":     {root: ourDomain, leaf: direct + client + ".example", refusal: "common name looks like a host's"},
		"its subject":                    {root: isCA + "nameConstraints=" + ourSubject, leaf: direct + client + ", countries: [DE], organizations: [Acme]"},
		"another subject":                {root: isCA + "nameConstraints=" + ourSubject, leaf: direct + client, refusal: "subject is outside"},
		"a critical limit on subjects":   {root: isCA + "nameConstraints=critical," + ourSubject, leaf: direct + client, refusal: "name constraints on the subject"},
		"room for our own":               {root: "basicConstraints=CA:TRUE,pathlen:2", issuing: isCA, leaf: indirect + client},
		"its root leaves no room for it": {root: "basicConstraints=CA:TRUE,pathlen:1", issuing: isCA, leaf: indirect + client, refusal: "path length"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			root, key := signed(t, f, "root", "", "/CN=root", c.root, c.options...)
			chain := root
			if c.issuing != "" {
				if chain, key = signed(t, f, "issuing", "root", "/CN=issuing", c.issuing); !c.withoutRoot {
					chain += root
				}
			}
			createPair(f, "corp", chain, key)
			text := suppliedCorp + strings.Replace(leafOfCorp, direct+"dnsNames: [wiki]", c.leaf, 1)
			if strings.HasPrefix(c.leaf, indirect) {
				text += ownCA
			}
			f.Declare(text)
			if c.refusal != "" {
				if f.Try("apply").Expect(1).Says(c.refusal); f.Exists("leaf") {
					t.Error("the leaf was published")
				}
				return
			}
			f.Do("apply")
			trusts(t, f, f.Value("leaf", "ca.crt"), f.Value("leaf", "tls.crt"), "-purpose", "sslclient")
			f.ExpectSettled()
		})
	}
}

const adoptedCorp = `
- name: corp
  rotation: {overlap: 1s, generation: 0}
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, commonName: corp%s}`

func TestOpenSSLTrustsLeavesWithNoKeyIdentifierWhileTheirRootIsReplaced(t *testing.T) {
	for name, extensions := range map[string]string{"the root has one": isCA, "the root has none": "basicConstraints=CA:TRUE\n" + noKeyID, "version 1": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			f.GrantEverywhere(harness.Rule("", "pods", "list"))
			root, rootKey := signed(t, f, "root", "", "/CN=corp", extensions)
			adopted, key := signed(t, f, "leaf", "root", "/CN=wiki", "subjectAltName=DNS:wiki\n"+noKeyID)
			createPair(f, "corp", root, rootKey)
			createPair(f, "leaf", adopted, key)
			text := fmt.Sprintf(adoptedCorp, "") + leafOfCorp
			f.Declare(text)
			if f.Do("apply"); f.Value("leaf", "tls.crt") != adopted {
				t.Fatal("the adopted leaf was replaced")
			}
			before, next := f.Values("leaf"), f.Spec(strings.Replace(text, "generation: 0", "generation: 1", 1))
			harness.Eventually(t, func() error {
				applyOneStep(t, f, next)
				after := f.Values("leaf")
				trusts(t, f, after["ca.crt"], before["tls.crt"])
				trusts(t, f, after["ca.crt"], after["tls.crt"])
				trusts(t, f, before["ca.crt"], after["tls.crt"])
				if before = after; strings.Contains(after["ca.crt"], root) {
					return errors.New("the old root is still trusted")
				}
				return nil
			})
		})
	}
}

func TestALeafThatNamesItsIssuersSerialNumberFollowsARenewalAndKeepsItsSubject(t *testing.T) {
	t.Parallel()
	f := harness.NewSite(t)
	root, rootKey := signed(t, f, "root", "", "/CN=corp", isCA)
	adopted, key := signed(t, f, "leaf", "root", "/DC=example/C=DE/L=Bonn/O=Shop/OU=b/OU=a/CN=admin/emailAddress=a@example.com",
		"subjectAltName=DNS:wiki\nauthorityKeyIdentifier=keyid,issuer:always")
	createPair(f, "corp", root, rootKey)
	createPair(f, "leaf", adopted, key)
	if f.OK("apply", "-f", f.Spec(fmt.Sprintf(adoptedCorp, "")+leafOfCorp)); f.Value("leaf", "tls.crt") != adopted {
		t.Fatal("the adopted leaf was replaced")
	}
	f.Declare(fmt.Sprintf(adoptedCorp, ", renewBefore: 400d") + leafOfCorp)
	for _, command := range [][]string{{"apply"}, {"rotate", "leaf"}} {
		f.Do(command[0], command[1:]...)
		trusts(t, f, f.Value("leaf", "ca.crt"), f.Value("leaf", "tls.crt"))
		if got := firstCertificate(t, f.Value("leaf", "tls.crt")); !bytes.Equal(got.RawSubject, firstCertificate(t, adopted).RawSubject) {
			t.Errorf("after %s, the subject is %s", command[0], got.Subject)
		}
	}
	f.ExpectSettled()
}
