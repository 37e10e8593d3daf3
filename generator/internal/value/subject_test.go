package value_test

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"strings"
	"testing"
)

func selfSigned(fields string) string {
	return `[{name: s, data: [{key: key, type: privateKey, algorithm: ecdsa}, {key: crt, type: certificate, from: key, ` + fields + `}]}]`
}

func (w *world) subject() string {
	var name pkix.RDNSequence
	if _, err := asn1.Unmarshal(certificates(w.t, w.values["s/crt"])[0].RawSubject, &name); err != nil {
		w.t.Fatal(err)
	}
	return name.String()
}

// A CA that is made again for its key must have the subject that every release gave it.
func TestANewSubjectIsEncodedAsTheStandardLibraryDoes(t *testing.T) {
	w := newWorld(t, selfSigned("isCA: true, commonName: Größe, organizations: [b, a & c], organizationalUnits: [u], countries: [DE], provinces: [p], localities: [l]"))
	w.apply()
	want, err := asn1.Marshal(pkix.Name{
		CommonName: "Größe", Organization: []string{"b", "a & c"}, OrganizationalUnit: []string{"u"},
		Country: []string{"DE"}, Province: []string{"p"}, Locality: []string{"l"},
	}.ToRDNSequence())
	check(t, err)
	if !bytes.Equal(certificates(t, w.values["s/crt"])[0].RawSubject, want) {
		t.Errorf("got %s", w.subject())
	}
}

func TestASubjectKeepsWhatTheSpecNeverStated(t *testing.T) {
	const client = "usages: [client]"
	w := newWorld(t, selfSigned(client))
	w.values["s/crt"], w.values["s/key"] = foreignCA(t, func(c *x509.Certificate) {
		c.IsCA, c.ExtKeyUsage = false, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
		c.Subject.SerialNumber = "7"
	})
	w.applyChanges()
	renew := func() { w.now = w.renewAt["s/crt"] }
	newKey := func() { delete(w.values, "s/key") }
	edit := func(fields string) func() { return func() { w.load(selfSigned(client + fields)) } }
	for i, step := range []struct {
		do   func()
		want string
	}{
		{renew, "SERIALNUMBER=7,CN=root,O=Acme,C=DE"},
		{newKey, "SERIALNUMBER=7,CN=root,O=Acme,C=DE"},
		{edit(", organizationalUnits: [Admins]"), "SERIALNUMBER=7,CN=root,OU=Admins,O=Acme,C=DE"},
		{edit(""), "SERIALNUMBER=7,CN=root,O=Acme,C=DE"},
		{edit(", organizations: [Other], commonName: me"), "SERIALNUMBER=7,CN=me,O=Other,C=DE"},
		{edit(", organizations: [Other], countries: []"), "SERIALNUMBER=7,CN=s/crt,O=Other"},
	} {
		step.do()
		if w.applyChanges("s/crt"); w.subject() != step.want {
			t.Fatalf("step %d: got %s, want %s", i, w.subject(), step.want)
		}
	}
}

func TestTheDefaultCommonNameFollowsTheHostNames(t *testing.T) {
	w := newWorld(t, selfSigned("dnsNames: [a]"))
	w.apply()
	w.load(selfSigned("dnsNames: [b]"))
	if w.apply(); w.subject() != "CN=b" {
		t.Errorf("got %s", w.subject())
	}
}

func TestAStrangersCertificatePassesNoSubjectOn(t *testing.T) {
	w := newWorld(t, chainSpec)
	w.values["leaf/crt"], _ = foreignCA(t, unedited)
	if w.apply(); strings.Contains(certificates(t, w.values["leaf/crt"])[0].Subject.String(), "Acme") {
		t.Error("the leaf took the subject")
	}
}
