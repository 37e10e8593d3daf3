package specs

import (
	"slices"
	"strings"
)

// maxChain is the most certificates in one chain.
const maxChain = 16

// followChains adds the references that a chain of certificates implies: each
// certificate reads its issuer's private key, each keystore its certificate's, and each trust bundle its root.
func (l *loader) followChains() {
	var implied []use
	for i, u := range l.uses {
		switch s := l.scopeOf(u.secret, u.key); {
		case u.purpose == asIssuer:
			if ref, ok := s.impliedIssuerKey(u); ok {
				u.key.Certificate.IssuerKey = &ref
				u.key.addInput(ref)
				implied = append(implied, use{u.secret, u.key, ref, u.at, asValue})
			}
		case u.purpose == asKeystoreContent:
			if ref, ok := s.impliedKeystoreKey(u); ok {
				u.key.Keystore.Key = &ref
				u.key.addInput(ref)
				implied = append(implied, use{u.secret, u.key, ref, u.at, asValue})
			}
		case u.key != nil && u.key.Type == TypeTrustBundle:
			root := s.rootOf(u)
			l.uses[i].ref, u.key.Inputs = root, []Ref{root}
			if key := l.declaredKey(root); key != nil && l.errors == 0 {
				l.scopeOf(l.spec.byName[root.Secret], key).pin()
			}
		}
	}
	l.uses = append(l.uses, implied...)
}

// declaredKey returns nil if the spec has no such key.
func (l *loader) declaredKey(ref Ref) *Key { return l.keys[keyOf{l.spec.byName[ref.Secret], ref.Key}] }

// impliedIssuerKey finds the private key of an issuer, where the spec leaves out "issuerKey".
func (s scope) impliedIssuerKey(u use) (Ref, bool) {
	issuer, given := s.declaredKey(u.ref), u.key.Certificate.IssuerKey != nil
	switch {
	case issuer == nil:
	case issuer.Type == TypeCertificate && given:
		s.errorAt(u.at, `remove "issuerKey": it is for a supplied issuer, and %s names its own key in "from"`, u.ref)
	case issuer.Type == TypeCertificate:
		return s.privateKeyOf(u.ref)
	case !given && (issuer.Type == TypeExternal || issuer.Type == TypeLiteral):
		if beside, ok := s.privateKeyOf(u.ref); ok {
			return beside, true
		}
		s.errorAt(u.at, `the private key of the issuer %s is not known: declare it as NAME.key beside NAME.crt, or name it in "issuerKey"`, u.ref)
	}
	return Ref{}, false
}

// privateKeyOf finds that of a declared key: a certificate's own "from", or NAME.key beside a supplied NAME.crt.
func (s scope) privateKeyOf(certificate Ref) (Ref, bool) {
	if key := s.declaredKey(certificate); key.Type == TypeCertificate {
		if len(key.Inputs) == 0 {
			return Ref{}, false
		}
		return key.Inputs[0], s.declaredKey(key.Inputs[0]) != nil
	}
	stem, isCrt := strings.CutSuffix(certificate.Key, ".crt")
	beside := Ref{certificate.Secret, stem + ".key"}
	return beside, isCrt && s.declaredKey(beside) != nil
}

// rootOf follows issuers for as long as the spec declares them. A cycle is reported later.
func (s scope) rootOf(u use) Ref {
	chain := []Ref{u.ref}
	for len(chain) <= maxChain {
		last := chain[len(chain)-1]
		key := s.declaredKey(last)
		if key == nil || key.Certificate == nil {
			return last
		}
		issuer := key.Certificate.Issuer
		if issuer == nil || s.declaredKey(*issuer) == nil || slices.Contains(chain, *issuer) {
			return last
		}
		chain = append(chain, *issuer)
	}
	s.errorAt(u.at, "the chain of %s is over the limit of %d certificates", u.ref, maxChain)
	return u.ref
}
