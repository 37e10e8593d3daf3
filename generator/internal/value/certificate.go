package value

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// certifier makes and judges the certificate of one key.
type certifier struct {
	spec    *specs.Certificate
	subject subject
	from    specs.Ref
	key     privateKey
	// issuer is nil for a self-signed certificate.
	issuer *issuer
	// signingText is the private key that signs, as it is stored, and vouched the mark of the last signature that was checked.
	signingText state.Value
	vouched     string
	now         time.Time
}

// deriveCertificate signs in a dry run too. With a placeholder for a renewed CA,
// the dry run would say that its leaves change, and they do not.
func (*Maker) deriveCertificate(_ context.Context, d derivation) (Derived, error) {
	c, err := newCertifier(d)
	if err != nil {
		return Derived{}, err
	}
	have, damage := readChain(d.have.Value.Reveal())
	last := c.predecessor(have)
	if c.awaitsBundles(last, d) {
		return Derived{Value: d.have.Value, RenewAt: c.renewAt(last), Fingerprint: d.have.Fingerprint}, nil
	}
	own := last
	if own == nil || !c.matches(own) || due(c.renewAt(own), c.now) {
		if own, err = c.issue(last); err != nil {
			return Derived{}, err
		}
	}
	derived := Derived{Value: d.have.Value, RenewAt: c.renewAt(own), Fingerprint: c.subject.fingerprint(own) + markSeparator + c.mark(own)}
	if own != last || damage != nil || !have[1:].withoutRoots().equal(c.intermediates()) {
		derived.Value = append(chain{own}, c.intermediates()...).value()
	}
	return derived, nil
}

// awaitsBundles is true if last is still good, and its issuer's successor is not trusted yet.
func (c certifier) awaitsBundles(last *x509.Certificate, d derivation) bool {
	if last == nil || c.issuer == nil {
		return false
	}
	old, _ := readChain(d.input(*c.spec.Issuer).Keyless.Reveal())
	return len(old) > 0 && c.key.public.Equal(last.PublicKey) && hasSignature(last, old[0]) && c.now.Before(last.NotAfter)
}

// predecessor returns the first of have if that is for the same key or from the same issuer.
// Any other was put there by mistake, or to hold the place, and passes nothing on.
func (c certifier) predecessor(have chain) *x509.Certificate {
	if len(have) == 0 {
		return nil
	}
	issuerName := have[0].RawSubject
	if c.issuer != nil {
		issuerName = c.issuer.chain[0].RawSubject
	}
	if !c.key.public.Equal(have[0].PublicKey) && !bytes.Equal(have[0].RawIssuer, issuerName) {
		return nil
	}
	return have[0]
}

// rehearseCertificate finds the faults of the inputs that exist, by signing with stand-ins for the others.
func (*Maker) rehearseCertificate(d derivation) (string, error) {
	c, err := newCertifier(d)
	if err == nil {
		_, err = c.issue(nil)
	}
	return keyStandIn(d.key), err
}

func newCertifier(d derivation) (certifier, error) {
	key, err := d.signingKey(d.key.Inputs[0])
	if err != nil {
		return certifier{}, err
	}
	ca, err := readIssuer(d)
	spec := d.key.Certificate
	stated, vouched, _ := strings.Cut(d.have.Fingerprint, markSeparator)
	c := certifier{spec: spec, subject: newSubject(spec, stated), from: d.key.Inputs[0], key: key, issuer: ca, signingText: d.from().Value, vouched: vouched, now: d.now}
	if ca != nil {
		c.signingText = d.input(*spec.IssuerKey).Value
	}
	return c, err
}

// markSeparator stands between the two halves of a certificate's Fingerprint: the fields of its subject, and its mark.
const markSeparator = ";"

// mark records that the certificate's signature is that of the signing key, which spares each pass the slow
// check. It is keyed by that private key, so it fits no other certificate or key, and nobody without the key can forge it.
func (c certifier) mark(certificate *x509.Certificate) string {
	return fingerprint(c.signingText, certificate.Raw)
}

func (c certifier) intermediates() chain {
	if c.issuer == nil {
		return nil
	}
	return c.issuer.chain.withoutRoots()
}

func (c certifier) matches(certificate *x509.Certificate) bool {
	signer := certificate
	if c.issuer != nil {
		signer = c.issuer.chain[0]
	}
	return c.key.public.Equal(certificate.PublicKey) && describes(c.spec, certificate) && c.subject.describes(certificate) &&
		pointsTo(certificate, signer) && (hmac.Equal([]byte(c.vouched), []byte(c.mark(certificate))) || hasSignature(certificate, signer))
}

// renewAt is zero if the issuer's own expiry leaves nothing to gain.
func (c certifier) renewAt(certificate *x509.Certificate) time.Time {
	switch {
	case c.issuer != nil && !c.issuer.chain.expiry().After(certificate.NotAfter):
		return time.Time{}
	case c.spec.RenewBefore > 0:
		return certificate.NotAfter.Add(-c.spec.RenewBefore)
	}
	return lifetime{certificate.NotBefore, certificate.NotAfter}.renewAt(c.spec.Duration)
}

// template adds the subject and, for a CA, the limits. last may be nil.
func (c certifier) template(last *x509.Certificate) (*x509.Certificate, error) {
	template, err := newTemplate(c.spec, c.key.public)
	if err != nil {
		return nil, err
	}
	if template.RawSubject, err = c.subject.encode(last); err != nil || !c.spec.IsCA {
		return template, err
	}
	switch {
	case last == nil || !isAuthority(last):
	case c.key.public.Equal(last.PublicKey):
		if c.subject.describes(last) {
			inherit(template, last)
		}
	case c.issuer == nil && len(last.SubjectKeyId) == 0:
		// Both roots will be in one bundle, and with no key identifier only the subject can tell them apart.
		template.RawSubject, err = withAttribute(template.RawSubject, oidSerialNumber, []string{hex.EncodeToString(template.SubjectKeyId)})
	}
	if c.issuer != nil {
		c.issuer.passLimitsOn(template)
	}
	return template, err
}

// issue signs a new certificate. last is the one that it replaces, or nil.
func (c certifier) issue(last *x509.Certificate) (*x509.Certificate, error) {
	signer, err := c.key.signer()
	if err != nil {
		return nil, fmt.Errorf("%s %w", c.from, err)
	}
	template, err := c.template(last)
	if err != nil {
		return nil, err
	}
	life := newLifetime(c.now, c.spec.Duration)
	template.NotBefore, template.NotAfter = life.start, life.end
	if c.spec.IsCA && last != nil && !last.NotBefore.Before(life.start) && !last.NotBefore.After(c.now) {
		// A bundle tells the older root by this, so backdating must not pass the one before.
		template.NotBefore = slices.MinFunc([]time.Time{last.NotBefore.Add(time.Second), c.now.Truncate(time.Second)}, time.Time.Compare)
	}
	parent := template
	if c.issuer != nil {
		if signer, err = c.issuer.key.signer(); err != nil {
			return nil, fmt.Errorf("%s %w", c.spec.IssuerKey, err)
		}
		if limit := c.issuer.chain.expiry(); limit.Before(life.end) {
			template.NotAfter = limit
		}
		parent = c.issuer.chain[0]
	}
	template.AuthorityKeyId = parent.SubjectKeyId
	if c.issuer == nil && !c.spec.IsCA {
		if err := pointToItself(template); err != nil {
			return nil, err
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, c.key.public, signer)
	if err != nil {
		return nil, fmt.Errorf("signing the certificate: %w", err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err == nil && c.issuer != nil {
		err = c.issuer.accepts(certificate, c.now)
	}
	return certificate, err
}
