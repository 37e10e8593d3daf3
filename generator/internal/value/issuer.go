package value

import (
	"crypto/x509"
	"fmt"
	"time"

	"github.com/secretseed/secretseed/specs"
)

// issuer is a CA that can sign now.
type issuer struct {
	ref specs.Ref
	// chain starts with its own certificate.
	chain chain
	key   privateKey
}

// readIssuer returns nil for a self-signed certificate, and in a dry run for an issuer that is yet to be made.
func readIssuer(d derivation) (*issuer, error) {
	spec := d.key.Certificate
	if spec.Issuer == nil || IsPlaceholder(d.input(*spec.Issuer).Value) {
		return nil, nil //nolint:nilnil // Having no issuer is no error.
	}
	certificates, err := readChain(d.input(*spec.Issuer).Value.Reveal())
	if err != nil {
		return nil, fmt.Errorf("the issuer %s %w", spec.Issuer, err)
	}
	ca := &issuer{ref: *spec.Issuer, chain: certificates}
	if err := ca.maySign(spec, d.now); err != nil {
		return nil, err
	}
	// A key that is yet to be made cannot be that of a certificate which exists.
	if !IsPlaceholder(d.input(*spec.IssuerKey).Value) {
		if ca.key, err = d.signingKey(*spec.IssuerKey); err != nil {
			return nil, err
		}
	}
	if ca.key.public == nil || !ca.key.public.Equal(certificates[0].PublicKey) {
		return nil, fmt.Errorf("%s is not the private key of the issuer %s", spec.IssuerKey, spec.Issuer)
	}
	return ca, nil
}

func (ca *issuer) maySign(spec *specs.Certificate, now time.Time) error {
	switch own, expiry := ca.chain[0], ca.chain.expiry(); {
	case !isAuthority(own) && !own.BasicConstraintsValid:
		return fmt.Errorf("the issuer %s is not a CA: it has no basic constraints, which only a version 1 root may lack", ca.ref)
	case !isAuthority(own):
		return fmt.Errorf("the issuer %s is not a CA", ca.ref)
	case own.KeyUsage != 0 && own.KeyUsage&x509.KeyUsageCertSign == 0:
		return fmt.Errorf("the issuer %s may not sign certificates: its key usage lacks keyCertSign", ca.ref)
	case spec.IsCA && ca.levelsLeft() < 1:
		return fmt.Errorf("the issuer %s may not sign another CA: the path length of its chain leaves no room for one", ca.ref)
	case !now.Before(expiry):
		return fmt.Errorf("the issuer %s expired on %s", ca.ref, expiry.UTC().Format(time.RFC3339))
	}
	return nil
}

// accepts refuses a new certificate that clients would, such as one outside the issuer's name constraints.
func (ca *issuer) accepts(certificate *x509.Certificate, now time.Time) error {
	options := x509.VerifyOptions{
		Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(),
		CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	for _, root := range ca.chain.anchors() {
		options.Roots.AddCert(root)
	}
	for _, intermediate := range ca.chain.withoutRoots() {
		options.Intermediates.AddCert(intermediate)
	}
	err := ca.checkLimits(certificate)
	if err == nil {
		_, err = certificate.Verify(options)
	}
	if err != nil {
		return fmt.Errorf("a certificate from the issuer %s would not verify: %w", ca.ref, err)
	}
	return nil
}
