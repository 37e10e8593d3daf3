package value_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
	"software.sslmate.com/src/go-pkcs12"
)

const keystoreSpec = chainSpec + `
    - {key: password}
    - {key: keys, type: keystore, from: crt, passwordFrom: password}
    - {key: trust, type: keystore, from: ca, passwordFrom: password}`

func TestAKeystoreChangesOnlyWithWhatItHolds(t *testing.T) {
	w := newWorld(t, keystoreSpec)
	w.apply()
	_, own, rest, err := pkcs12.DecodeChain([]byte(w.values["leaf/keys"]), w.values["leaf/password"])
	if chain := certificates(t, w.values["leaf/crt"]); err != nil || !own.Equal(chain[0]) || len(rest) != 1 || !rest[0].Equal(chain[1]) {
		t.Fatalf("the keystore does not hold the chain (%v)", err)
	}
	clear(w.fingerprints)
	w.applyChanges()
	w.now = w.renewAt["leaf/crt"]
	w.applyChanges("leaf/crt", "leaf/keys")
	delete(w.values, "leaf/password")
	w.applyChanges("leaf/keys", "leaf/trust")
	w.values["leaf/keys"], w.values["leaf/trust"] = w.values["leaf/trust"], w.values["leaf/keys"]
	w.applyChanges("leaf/keys", "leaf/trust")
}

func TestAKeystoreFromAnotherToolIsKept(t *testing.T) {
	w := newWorld(t, keystoreSpec)
	w.apply()
	file, err := pkcs12.LegacyDES.EncodeTrustStore(certificates(t, w.values["leaf/ca"]), w.values["leaf/password"])
	check(t, err)
	w.values["leaf/trust"] = string(file)
	w.applyChanges()
}

func TestADamagedKeystoreIsMadeAgain(t *testing.T) {
	w := newWorld(t, keystoreSpec)
	w.apply()
	rapid.Check(t, func(t *rapid.T) {
		file := w.values["leaf/keys"]
		w.t, w.values["leaf/keys"] = t, file[:rapid.IntRange(0, len(file)-1).Draw(t, "size")]+rapid.SampledFrom([]string{"", "\r\n"}).Draw(t, "end")
		w.applyChanges("leaf/keys")
	})
}

func TestAKeystoreThatCouldNotBeUsedIsAnErrorWithTheReason(t *testing.T) {
	const spec = `[{name: s, data: [{key: tls.crt, type: external}, {key: tls.key, type: external}, {key: password, type: external},
		{key: keys, type: keystore, from: tls.crt, passwordFrom: password}]}]`
	certificate, key := foreignCA(t, unedited)
	_, otherKey := foreignCA(t, unedited)
	for want, values := range map[string][3]string{
		"not printable ASCII":                       {certificate, key, "hunter2\n"},
		"is not the private key of the certificate": {certificate, otherKey, "hunter2"},
		"holds no certificate":                      {"hunter2", key, "hunter2"},
	} {
		w := newWorld(t, strings.ReplaceAll(spec, "\t", " "))
		w.values["s/tls.crt"], w.values["s/tls.key"], w.values["s/password"] = values[0], values[1], values[2]
		_, err := w.try()
		wantError(t, err, want)
	}
}
