package value

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha1" //nolint:gosec // It only names a key.
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/specs"
)

var oidNameConstraints = asn1.ObjectIdentifier{2, 5, 29, 30}

// newTemplate has all of a certificate but its subject, its times and its issuer. It depends
// on the spec and the key alone, so that a CA which is made again verifies what it signed before.
func newTemplate(spec *specs.Certificate, public crypto.PublicKey) (*x509.Certificate, error) {
	id, err := keyID(public)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		SubjectKeyId: id, BasicConstraintsValid: true, IsCA: spec.IsCA,
		KeyUsage: keyUsage(spec, public), DNSNames: spec.DNSNames,
	}
	for _, address := range spec.IPAddresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	for _, text := range spec.URIs {
		uri, err := url.Parse(text)
		if err != nil {
			return nil, err
		}
		template.URIs = append(template.URIs, uri)
	}
	if spec.Server {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if spec.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	return template, nil
}

// pointToItself names a certificate's own serial number in its authority key identifier. Without that, OpenSSL
// takes an earlier one of the same subject in its bundle for the issuer, looks no further, and refuses it.
func pointToItself(template *x509.Certificate) error {
	const serialBytes, directoryName = 16, 4
	template.SerialNumber = new(big.Int).SetBytes(randomBytes(serialBytes))
	id, err := asn1.Marshal(authorityKeyID{
		Key:    template.SubjectKeyId,
		Issuer: []asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: directoryName, IsCompound: true, Bytes: template.RawSubject}},
		Serial: template.SerialNumber,
	})
	template.ExtraExtensions = append(template.ExtraExtensions, pkix.Extension{Id: oidAuthorityKeyID, Value: id})
	return err
}

// inherit keeps what an adopted CA is known by, and the limits that it was given.
func inherit(template, earlier *x509.Certificate) {
	template.RawSubject = earlier.RawSubject
	if len(earlier.SubjectKeyId) > 0 {
		template.SubjectKeyId = earlier.SubjectKeyId
	}
	template.MaxPathLen, template.MaxPathLenZero = earlier.MaxPathLen, earlier.MaxPathLenZero
	takeLimits(template, earlier)
}

// takeLimits gives a CA the usages and the name constraints of another, unless it has its own.
func takeLimits(template, from *x509.Certificate) {
	if !limitsUsage(template) {
		template.ExtKeyUsage, template.UnknownExtKeyUsage = from.ExtKeyUsage, from.UnknownExtKeyUsage
	}
	for _, extension := range from.Extensions {
		if extension.Id.Equal(oidNameConstraints) && template.ExtraExtensions == nil {
			template.ExtraExtensions = []pkix.Extension{extension}
		}
	}
}

func limitsUsage(c *x509.Certificate) bool { return len(c.ExtKeyUsage)+len(c.UnknownExtKeyUsage) > 0 }

func keyUsage(spec *specs.Certificate, public crypto.PublicKey) x509.KeyUsage {
	switch _, isRSA := public.(*rsa.PublicKey); {
	case spec.IsCA:
		return x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	case isRSA:
		return x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment
	}
	return x509.KeyUsageDigitalSignature
}

// keyID is the first method of RFC 5280, as in OpenSSL. Go's own choice varies between its releases.
func keyID(public crypto.PublicKey) ([]byte, error) {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	der, err := x509.MarshalPKIXPublicKey(public)
	if err == nil {
		_, err = asn1.Unmarshal(der, &info)
	}
	sum := sha1.Sum(info.Key.Bytes) //nolint:gosec // It only names a key.
	return sum[:], err
}

// describes reports whether a certificate has the spec's alternative names and usages. Of a
// CA it asks only for what the spec states, since replacing one disturbs every client.
func describes(spec *specs.Certificate, c *x509.Certificate) bool {
	return (c.IsCA == spec.IsCA || spec.IsCA && isAuthority(c)) &&
		sameNames(spec, lowerCase(spec.DNSNames), lowerCase(c.DNSNames)) &&
		sameNames(spec, texts(spec.IPAddresses), texts(c.IPAddresses)) &&
		sameNames(spec, spec.URIs, texts(c.URIs)) &&
		(spec.IsCA || allows(c, x509.ExtKeyUsageServerAuth) == spec.Server && allows(c, x509.ExtKeyUsageClientAuth) == spec.Client)
}

func sameNames(spec *specs.Certificate, want, have []string) bool {
	return spec.IsCA && len(want) == 0 || sameSet(want, have)
}

func sameSet(a, b []string) bool {
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return slices.Equal(set(a), set(b))
}

func allows(c *x509.Certificate, usage x509.ExtKeyUsage) bool {
	unlimited := !limitsUsage(c) || slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny)
	return unlimited || slices.Contains(c.ExtKeyUsage, usage)
}

func lowerCase(names []string) []string {
	lower := make([]string, len(names))
	for i, name := range names {
		lower[i] = strings.ToLower(name)
	}
	return lower
}

func texts[T fmt.Stringer](items []T) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = item.String()
	}
	return all
}
