package value

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
)

const (
	blockCertificate = "CERTIFICATE"
	certificateStart = "-----BEGIN " + blockCertificate + "-----"
)

// These follow the name of what was read.
var (
	errNoCertificate     = errors.New("holds no certificate in PEM")
	errBrokenCertificate = errors.New("holds a certificate that is damaged or cut off")
)

// chain is the certificates of one PEM text, in their order.
type chain []*x509.Certificate

// readChain skips other blocks. With an error, it still returns the certificates that it could read.
func readChain(text string) (chain, error) {
	if !strings.Contains(text, certificateStart) {
		return nil, errNoCertificate
	}
	read, err := recentChain(text)
	return slices.Clone(read), err
}

var recentChain = remembering(parseChain)

func parseChain(text string) (chain, error) {
	var read chain
	damage := errBrokenCertificate
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != blockCertificate {
			continue
		}
		switch certificate, err := x509.ParseCertificate(block.Bytes); {
		case err == nil:
			read = append(read, certificate)
		case !strings.Contains(err.Error(), "malformed"):
			// What follows a quote is the certificate's own text.
			reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "x509: "), ` "`)
			damage = fmt.Errorf("holds a certificate that programs written in Go cannot read (%s)", reason)
		}
	}
	if len(read) != strings.Count(text, certificateStart) {
		return read, damage
	}
	return read, nil
}

// Expiry returns when the first of the PEM certificates in v expires, or the
// zero time if it holds none. It is cheap for a value with no certificate.
func Expiry(v state.Value) time.Time {
	certificates, _ := readChain(v.Reveal())
	return certificates.expiry()
}

func (c chain) expiry() time.Time {
	var first time.Time
	for _, certificate := range c {
		if first.IsZero() || certificate.NotAfter.Before(first) {
			first = certificate.NotAfter
		}
	}
	return first
}

func (c chain) value() state.Value {
	var text strings.Builder
	for _, certificate := range c {
		text.WriteString(encodePEM(blockCertificate, certificate.Raw))
	}
	return state.TextValue(text.String())
}

func (c chain) equal(other chain) bool { return slices.EqualFunc(c, other, (*x509.Certificate).Equal) }

func (c chain) withoutRoots() chain { return slices.DeleteFunc(slices.Clone(c), isRoot) }

// anchors returns the roots, or the last certificate of a chain that was supplied without its root.
func (c chain) anchors() chain {
	if roots := slices.DeleteFunc(slices.Clone(c), func(x *x509.Certificate) bool { return !isRoot(x) }); len(roots) > 0 {
		return roots
	}
	return c[len(c)-1:]
}

func isRoot(certificate *x509.Certificate) bool { return namesIssuer(certificate, certificate) }

// isAuthority is true of a version 1 root too, which has no extensions to say so, and which verifiers take for a CA.
func isAuthority(c *x509.Certificate) bool { return c.IsCA || c.Version == 1 && isRoot(c) }

// namesIssuer reports whether a verifier would look for certificate's signature under issuer.
func namesIssuer(certificate, issuer *x509.Certificate) bool {
	return bytes.Equal(certificate.RawIssuer, issuer.RawSubject) &&
		(len(certificate.AuthorityKeyId) == 0 || len(issuer.SubjectKeyId) == 0 || bytes.Equal(certificate.AuthorityKeyId, issuer.SubjectKeyId))
}

// pointsTo is namesIssuer, and holds the certificate to the issuer's serial number too, if it names one.
func pointsTo(certificate, issuer *x509.Certificate) bool {
	serial := issuerSerial(certificate)
	return namesIssuer(certificate, issuer) && (serial == nil || serial.Cmp(issuer.SerialNumber) == 0)
}

func hasSignature(certificate, issuer *x509.Certificate) bool {
	return issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}

var oidAuthorityKeyID = asn1.ObjectIdentifier{2, 5, 29, 35}

// authorityKeyID is that extension, as in RFC 5280.
type authorityKeyID struct {
	Key    []byte          `asn1:"optional,tag:0"`
	Issuer []asn1.RawValue `asn1:"optional,tag:1"`
	Serial *big.Int        `asn1:"optional,tag:2"`
}

// issuerSerial is nil unless a certificate names its issuer's serial number. OpenSSL then refuses it once that issuer is renewed.
func issuerSerial(certificate *x509.Certificate) *big.Int {
	extension := extensionOf(certificate, oidAuthorityKeyID)
	// Most have room only for the key's identifier and two headers, and are not worth parsing.
	if len(extension) <= len(certificate.AuthorityKeyId)+4 {
		return nil
	}
	var id authorityKeyID
	_, _ = asn1.Unmarshal(extension, &id) // If that is damaged, Serial stays nil.
	return id.Serial
}

func extensionOf(c *x509.Certificate, id asn1.ObjectIdentifier) []byte {
	for _, extension := range c.Extensions {
		if extension.Id.Equal(id) {
			return extension.Value
		}
	}
	return nil
}
