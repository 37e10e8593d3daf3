package value

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A company's CA comes with limits. Go's verifier checks most of them. These are the ones
// that only OpenSSL enforces, or for which Go does not give the reason.

// path is the issuer's own certificate and those above it, in order, as far as they were supplied.
func (ca *issuer) path() chain {
	path := ca.chain[:1:1]
	for last := path[0]; !isRoot(last); last = path[len(path)-1] {
		above := slices.IndexFunc(ca.chain, func(c *x509.Certificate) bool { return namesIssuer(last, c) && !slices.Contains(path, c) })
		if above < 0 {
			break
		}
		path = append(path, ca.chain[above])
	}
	return path
}

// levelsLeft is how many CAs may stand between the issuer and a leaf.
func (ca *issuer) levelsLeft() int {
	left := math.MaxInt
	for below, c := range ca.path() {
		if c.MaxPathLen > 0 || c.MaxPathLenZero {
			left = min(left, c.MaxPathLen-below)
		}
	}
	return left
}

// passLimitsOn repeats the root's limits in a new CA. That CA's text leaves the root
// out, so what it signs could not be checked against them otherwise.
func (ca *issuer) passLimitsOn(template *x509.Certificate) {
	if path := ca.path(); isRoot(path[len(path)-1]) {
		takeLimits(template, path[len(path)-1])
	}
	left, hasOwn := ca.levelsLeft(), template.MaxPathLen > 0 || template.MaxPathLenZero
	if left != math.MaxInt && (!hasOwn || template.MaxPathLen >= left) {
		template.MaxPathLen, template.MaxPathLenZero = left-1, left == 1
	}
}

func (ca *issuer) checkLimits(certificate *x509.Certificate) error {
	for _, above := range ca.path() {
		if unknown := above.UnhandledCriticalExtensions; len(unknown) > 0 {
			return fmt.Errorf("its chain has a critical extension that programs written in Go refuse (%s)", extensionName(unknown[0]))
		}
		if err := errors.Join(checkUsages(certificate, above), checkCommonName(certificate, above), checkSubject(certificate, above)); err != nil {
			return errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	return nil
}

func extensionName(id asn1.ObjectIdentifier) string {
	if id.Equal(oidNameConstraints) {
		return "name constraints on the subject, or on another kind of name that they cannot check"
	}
	return id.String()
}

// checkUsages does not take anyExtendedKeyUsage for every usage, because OpenSSL does not.
func checkUsages(certificate, above *x509.Certificate) error {
	lacks := func(usage x509.ExtKeyUsage) bool {
		return !certificate.IsCA && slices.Contains(certificate.ExtKeyUsage, usage) && limitsUsage(above) && !slices.Contains(above.ExtKeyUsage, usage)
	}
	switch {
	case lacks(x509.ExtKeyUsageServerAuth):
		return errors.New("the extended key usage of its chain lacks serverAuth (for a client alone, write usages: [client])")
	case lacks(x509.ExtKeyUsageClientAuth):
		return errors.New("the extended key usage of its chain lacks clientAuth (for a server alone, write usages: [server])")
	}
	return nil
}

// checkCommonName holds a common name that looks like a host's to the constraints on DNS names, if the leaf has none of those.
func checkCommonName(certificate, above *x509.Certificate) error {
	name := strings.ToLower(certificate.Subject.CommonName)
	isHostCharacter := func(r rune) bool {
		return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || strings.ContainsRune("-_.", r)
	}
	if certificate.IsCA || len(certificate.DNSNames) > 0 || !strings.Contains(name, ".") || strings.TrimFunc(name, isHostCharacter) != "" {
		return nil
	}
	within := func(domain string) bool {
		domain = strings.ToLower(domain)
		return domain == "" || name == domain || strings.HasSuffix(name, "."+strings.TrimPrefix(domain, "."))
	}
	if !isPermitted(above.PermittedDNSDomains, above.ExcludedDNSDomains, within) {
		return errors.New("its common name looks like a host's, and is outside the name constraints of its chain")
	}
	return nil
}

func isPermitted[T []byte | string](permitted, excluded []T, within func(T) bool) bool {
	return (len(permitted) == 0 || slices.ContainsFunc(permitted, within)) && !slices.ContainsFunc(excluded, within)
}

// subtree is one entry of the name constraints.
type subtree struct{ Base asn1.RawValue }

// checkSubject applies the constraints on directory names, each of which is the start of a subject.
func checkSubject(certificate, above *x509.Certificate) error {
	var constraints struct {
		Permitted []subtree `asn1:"optional,tag:0"`
		Excluded  []subtree `asn1:"optional,tag:1"`
	}
	_, _ = asn1.Unmarshal(extensionOf(above, oidNameConstraints), &constraints) // With no such extension, both stay empty.
	directoryNames := func(subtrees []subtree) (names [][]byte) {
		const directoryName = 4
		for _, s := range subtrees {
			if s.Base.Tag == directoryName {
				names = append(names, s.Base.Bytes)
			}
		}
		return names
	}
	own := foldedName(certificate.RawSubject)
	within := func(der []byte) bool {
		start := foldedName(der)
		return len(start) <= len(own) && slices.Equal(start, own[:len(start)])
	}
	if !isPermitted(directoryNames(constraints.Permitted), directoryNames(constraints.Excluded), within) {
		return errors.New("its subject is outside the name constraints of its chain (set countries, organizations and the like to fit)")
	}
	return nil
}

// foldedName returns the parts of a name as OpenSSL compares them: without regard to case, spacing or encoding.
func foldedName(der []byte) []string {
	var name pkix.RDNSequence
	_, _ = asn1.Unmarshal(der, &name) // What is no name has no parts.
	var parts []string
	for i := range name {
		parts = append(parts, strings.Join(strings.Fields(strings.ToLower(name[i:i+1].String())), " "))
	}
	return parts
}
