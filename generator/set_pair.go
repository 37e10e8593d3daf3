package generator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// tlsPair names a certificate and its private key. The key is zero for a trust bundle's root.
type tlsPair struct{ certificate, key specs.Ref }

// tlsPairs returns every pair that the spec implies.
func tlsPairs(spec *specs.Spec) []tlsPair {
	var pairs []tlsPair
	for _, secret := range spec.Secrets {
		own := func(key string) specs.Ref { return specs.Ref{Secret: secret.Name, Key: key} }
		if secret.Type == string(corev1.SecretTypeTLS) {
			pairs = append(pairs, tlsPair{own(corev1.TLSCertKey), own(corev1.TLSPrivateKeyKey)})
		}
		for _, key := range secret.Keys {
			if key.Type == specs.TypeTrustBundle {
				pairs = append(pairs, tlsPair{certificate: key.Inputs[0]})
			}
			if store := key.Keystore; store != nil && store.Key != nil {
				pairs = append(pairs, tlsPair{key.Inputs[0], *store.Key})
			}
			if c := key.Certificate; c != nil {
				pairs = append(pairs, tlsPair{own(key.Name), key.Inputs[0]})
				if c.Issuer != nil {
					pairs = append(pairs, tlsPair{*c.Issuer, *c.IssuerKey})
				}
			}
		}
	}
	return pairs
}

// supply is the values that are being given to one Secret.
type supply struct {
	spec   *specs.Spec
	secret *specs.Secret
	values state.Values
}

func (s supply) gives(ref specs.Ref) bool {
	return ref.Secret == s.secret.Name && s.values.Has(ref.Key)
}

func (s supply) mayGive(ref specs.Ref) bool {
	return ref.Secret == s.secret.Name && plan.Kept(s.secret.Key(ref.Key))
}

// settlePairs gives each half of a text that holds a whole pair to its own key.
// It refuses a half that does not parse, or does not belong to the other.
func (g *Generator) settlePairs(ctx context.Context, s supply) error {
	var pairs []tlsPair
	for _, pair := range tlsPairs(s.spec) {
		if (s.gives(pair.certificate) || s.gives(pair.key)) && !slices.Contains(pairs, pair) {
			if err := s.checkText(pair); err != nil {
				return err
			}
			pairs = append(pairs, pair)
			s.split(pair)
		}
	}
	for _, pair := range pairs {
		if err := s.checkHalves(pair); err != nil {
			return err
		}
		if err := g.checkMatch(ctx, s, pair); err != nil {
			return err
		}
	}
	return nil
}

// checkText refuses DER or UTF-16 beside PEM. A PEM reader passes over those, so a private
// key would be published with the certificate, or a part of the chain would be dropped.
func (s supply) checkText(pair tlsPair) error {
	for _, ref := range []specs.Ref{pair.certificate, pair.key} {
		if s.gives(ref) && strings.Contains(s.values[ref.Key].Reveal(), "\x00") {
			return &UsageError{fmt.Sprintf("%s cannot be set: all or part of the value is binary, such as DER or PKCS#12, or is UTF-16; give PEM, with every file saved as UTF-8", ref)}
		}
	}
	return nil
}

func (s supply) split(pair tlsPair) {
	if !s.mayGive(pair.certificate) || !s.mayGive(pair.key) || s.gives(pair.certificate) && s.gives(pair.key) {
		return
	}
	given := pair.key
	if s.gives(pair.certificate) {
		given = pair.certificate
	}
	if certificates, key, ok := value.SplitPair(s.values[given.Key]); ok {
		s.values[pair.certificate.Key], s.values[pair.key.Key] = certificates, key
	}
}

func (s supply) checkHalves(pair tlsPair) error {
	if s.gives(pair.certificate) {
		if err := value.CheckCertificates(s.values[pair.certificate.Key]); err != nil {
			return &UsageError{fmt.Sprintf("%s cannot be set: %v", pair.certificate, err)}
		}
	}
	if s.gives(pair.key) {
		if err := value.CheckSigningKey(s.values[pair.key.Key], s.secret.Key(pair.key.Key).Format); err != nil {
			return &UsageError{fmt.Sprintf("%s cannot be set: %v", pair.key, err)}
		}
	}
	return nil
}

// checkMatch judges only halves that are one Secret's own values. Others could not be replaced in one step.
func (g *Generator) checkMatch(ctx context.Context, s supply, pair tlsPair) error {
	if !s.mayGive(pair.certificate) || !s.mayGive(pair.key) {
		return nil
	}
	stored, err := g.store(s.spec.Namespace, true).Read(ctx, s.secret.Name)
	if err != nil {
		return err
	}
	after := func(ref specs.Ref) state.Value {
		if s.gives(ref) {
			return s.values[ref.Key]
		}
		return stored.Key(ref.Key).Latest()
	}
	if !value.Mismatched(after(pair.certificate), after(pair.key)) {
		return nil
	}
	advice := "to replace both, give one PEM text that holds the certificate and the key"
	if s.gives(pair.certificate) && s.gives(pair.key) {
		advice = "the key's own certificate must come first in a chain"
	}
	return &UsageError{fmt.Sprintf("%s would not be the private key of the certificate %s; %s", pair.key, pair.certificate, advice)}
}
