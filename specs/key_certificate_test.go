package specs

import (
	"fmt"
	"testing"
)

const theCA = "{key: ca, type: certificate, from: id, isCA: true}, "

func withCertificate(fields string) string {
	return withKeys(sources + theCA + "{key: k, type: certificate, from: id, usages: [client], " + fields + "}")
}

func TestAChainsKeysReadTheirIssuersAndItsBundleOnlyTheRoot(t *testing.T) {
	spec := mustLoad(t, `
- {name: trust, data: [{key: b, type: trustBundle, from: leaf/crt}]}
- {name: leaf, data: [{key: crt, type: certificate, from: key, issuer: mid/crt, dnsNames: [a]}, {key: key, type: privateKey}]}
- {name: mid, data: [{key: crt, type: certificate, from: key, issuer: root/ca.crt, isCA: true}, {key: key, type: privateKey}]}
- {name: root, data: [{key: ca.crt, type: external}, {key: ca.key, type: external, maxAge: 1h}]}`)
	inputs := func(secret, key string) []Ref { return spec.Secret(secret).Key(key).Inputs }
	got := fmt.Sprint(inputs("trust", "b"), spec.Secret("trust").Sources, inputs("leaf", "crt"), inputs("mid", "crt"), spec.Secret("root").Key("ca.key").MaxAge)
	if want := "[root/ca.crt] [root] [leaf/key mid/crt mid/key] [mid/key root/ca.crt root/ca.key] 1h0m0s"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOneMistakeInACertificateTokenOrFormatGivesOneError(t *testing.T) {
	checkMistakes(t, []mistake{
		{withCertificate("issuer: p"), "a certificate, external or literal key"},
		{withCertificate("issuer: nothing"), `declares no key "nothing"`},
		{withCertificate("issuer: x"), `name it in "issuerKey"`},
		{withCertificate("issuer: x, issuerKey: p"), "a privateKey or external key"},
		{withCertificate("issuer: ca, issuerKey: id"), `remove "issuerKey"`},
		{withCertificate("issuerKey: id"), `needs "issuer"`},
		{withKeyK("type: certificate, from: id, isCA: true, issuer: k}, {key: b, type: trustBundle, from: k"), "cycle: k -> k"},
		{withCertificate("isCA: true"), "a CA only signs"},
		{withCertificate("dnsNames: ['a:443']"), "a host name"},
		{withCertificate("dnsNames: [10.0.0.1]"), `an address goes in "ipAddresses"`},
		{withCertificate("dnsNames: a"), "must be a list"},
		{withCertificate("ipAddresses: [10.0.0.0/8]"), "an IP address"},
		{withCertificate("uris: [shop]"), "an absolute URI"},
		{withCertificate(fmt.Sprintf("commonName: a%064d", 0)), "at most 64 characters"},
		{withCertificate("renewBefore: 90d"), "shorter than the duration of 90d"},
		{withCertificate("maxAge: 1d"), "does not belong to type certificate"},
		{withCertificate("}, {key: l, type: certificate, from: id, issuer: k, uris: ['a:b']"), "s/k is not a CA"},
		{withKeyK("type: certificate, from: id, usages: [peer]"), "server or client"},
		{withKeyK("type: certificate, from: id, usages: []"), `"usages" is empty`},
		{withKeyK("type: privateKey, format: age}, {key: c, type: certificate, from: k, isCA: true"), "cannot sign"},
		{withKeyK("") + "- {name: t, data: [{key: c, type: certificate, from: s/id, isCA: true}]}", "of the same Secret"},
		{withKeyK("type: privateKey, from: id}, {key: c, type: certificate, from: k, isCA: true"), "is converted from"},
		{withKeyK("type: trustBundle, from: p"), "must lead to a certificate"},
		{withKeyK("type: jwt, from: p, claims: {exp: 5}"), `give its lifetime in "duration"`},
		{withKeyK("type: jwt, from: p, claims: [hunter2]"), "must be a mapping"},
		{withKeyK("length: 31}, {key: t, type: jwt, from: k"), "at least 32 characters"},
		{withKeyK("type: privateKey}, {key: c, type: certificate, from: k, usages: [client], countries: [Germany]"), "two capital letters"},
		{withKeyK("type: external}, {key: j, type: keystore, from: k, passwordFrom: k"), "the private key of s/k is not known"},
		{withKeyK("length: 40}, {key: j, type: keystore, from: k, passwordFrom: k"), "must name a certificate, trustBundle"},
		{withKeyK("type: external}, {key: b, type: trustBundle, from: k}, {key: j, type: keystore, from: b, passwordFrom: b"), "one line of text"},
		{withKeyK("type: external}, {key: b, type: trustBundle, from: k}, {key: j, type: keystore, from: b"), `"passwordFrom"`},
		{withKeyK("value: hunter2}, {key: t, type: jwt, from: k"), "a random or external key"},
		{withKeyK("type: privateKey, format: jwks"), "is for a publicKey"},
		{withKeyK("type: privateKey, format: vapid, size: 384"), "size 256"},
		{withKeyK("type: privateKey, from: id, format: sec1"), "cannot hold an rsa key"},
		{withKeyK("type: privateKey, from: x, format: age"), "no private key is converted"},
		{withKeyK("type: privateKey, from: p"), "a privateKey or external key"},
		{withKeyK("type: privateKey, from: id, irreplaceable: true"), "does not belong to type privateKey with from"},
		{withKeyK("template: '{{ .p | indent }}'"), "a number of spaces"},
		{withKeyK("template: '{{ .p | nindent 101 }}'"), "a number of spaces"},
	}, false)
}

func TestADoubtfulCertificateLoadsWithAWarning(t *testing.T) {
	const tls = "  type: kubernetes.io/tls"
	checkMistakes(t, []mistake{
		{withKeyK("type: certificate, from: id"), "this certificate has neither"},
		{withKeys("{key: tls.crt}, {key: tls.key, type: privateKey}") + tls, "write {key: tls.crt, type: certificate"},
		{withKeys("{key: tls.crt, type: external}, {key: tls.key}") + tls, "write {key: tls.key, type: privateKey"},
		{withKeyK(`template: "key: |\n  {{ .id }}"`), `write {{- key "s/id" | nindent 2 }}`},
	}, true)
}

func TestIndentAndNindentWorkAsInHelm(t *testing.T) {
	for text, want := range map[string]string{
		`{{ "a\nb" | indent 2 }}`:       "  a\n  b",
		`k: {{- nindent 1 "a\nb\n" }}.`: "k:\n a\n b\n .",
	} {
		if got, err := render(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}
