package specs

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

var sslModes = []string{"verify-full", "verify-ca", "require", "prefer", "allow", "disable"}

// tlsOrNotModes are for a port that speaks TLS or does not, where there is nothing to prefer.
var tlsOrNotModes = []string{"verify-full", "verify-ca", "require", "disable"}

func (m mapping) certificates() string {
	text := m.optionalText("ca")
	switch {
	case m.hasCheckedCA:
	case strings.Contains(text, "PRIVATE KEY-----"):
		m.errorf(m.get("ca"), `"ca" holds a private key: give only certificates, and replace that key if it has been committed`)
	case text != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(text)):
		m.errorf(m.get("ca"), `"ca" must be the PEM text of a certificate, not a path or base64: write "ca: |" and indent the text below it`)
	}
	return text
}

func (m mapping) caFrom() Ref {
	switch n := m.get("caFrom"); {
	case n != nil && !yamldoc.IsNull(m.get("ca")):
		m.errorf(n, `give "ca" or "caFrom", not both`)
	case strings.Contains(m.peek("caFrom"), "-----BEGIN"):
		m.errorf(n, `"caFrom" names a key, as SECRET/KEY: the text of a certificate goes in "ca"`)
	default:
		ref, _ := m.referenceFor("caFrom", asCertificates)
		return ref
	}
	return Ref{}
}

func (s scope) checkHoldsCertificates(u use, input *Key) {
	if input.Type != "" && !input.Type.rules().mayHoldCertificates {
		s.errorAt(u.at, `"caFrom" must name a key that holds certificates, such as an external one, and %s has type %s`, u.ref, input.Type)
	}
}

// checkTLS takes note of an sslmode that does not check who the server is.
func (m mapping) checkTLS(mode string, hosts ...string) {
	hasCA := m.peek("ca") != "" || m.has("caFrom")
	if !strings.HasPrefix(mode, "verify-") && (mode != "require" || !hasCA) {
		m.noteUnverified(m.place("sslmode"), hosts...)
	}
}

// unverifiedTarget is one that sends credentials across a network with TLS off, or to a server that it does not check.
type unverifiedTarget struct {
	secret *Secret
	at     Position
}

func (s scope) noteUnverified(n *yaml.Node, hosts ...string) {
	noted := len(s.unverified) > 0 && s.unverified[len(s.unverified)-1].secret == s.secret
	if !noted && slices.ContainsFunc(hosts, func(host string) bool { return !isLoopback(host) }) {
		s.unverified = append(s.unverified, unverifiedTarget{s.secret, s.at(n)})
	}
}

// warnOfUnverified gives one warning for the whole spec, and leaves a spec with errors to those.
func (l *loader) warnOfUnverified() {
	if len(l.unverified) == 0 || l.errors > 0 {
		return
	}
	first, others := l.unverified[0], ""
	if more := len(l.unverified) - 1; more > 0 {
		others = fmt.Sprintf(" (and on %d more)", more)
	}
	l.scopeOf(first.secret, nil).warnAt(first.at, `TLS is off or unverified on this target%s, so whoever is on the network path may read or change its passwords: `+
		`use sslmode: verify-full or https://, with "ca" or "caFrom" for a private authority`, others)
}
