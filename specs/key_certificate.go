package specs

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Certificate is what a spec says of an X.509 certificate. The private key that
// it is for is the first of its key's Inputs.
type Certificate struct {
	// Issuer is the certificate of the CA that signs, and IssuerKey its private
	// key. Both are nil for a self-signed certificate.
	Issuer, IssuerKey *Ref
	IsCA              bool

	// CommonName is empty if the spec gives none. A new certificate then takes DefaultName.
	CommonName, DefaultName string
	// Each list of the subject is nil if the spec leaves it out, and empty if the spec says that there is none.
	Organizations, OrganizationalUnits []string
	Countries, Provinces, Localities   []string

	DNSNames    []string
	IPAddresses []netip.Addr
	URIs        []string
	// KeepsSubject is true for a root in a Secret with `overlap`. An edit of its subject
	// waits for its next key, since only a new key goes through the waits.
	KeepsSubject bool
	// Pinned is true for a self-signed certificate that is no CA, and that a trust bundle has. Clients accept only that very
	// certificate, so the next one must reach the bundles first. It is false under `overlap: none`, which gives that up.
	Pinned bool
	// Server and Client are its usages. A CA has neither.
	Server, Client bool

	Duration time.Duration
	// RenewBefore is 0 for a third of the certificate's life.
	RenewBefore time.Duration
}

const (
	defaultLeafDuration = 90 * day
	defaultCADuration   = 3650 * day
	// maxSubjectName is RFC 5280's limit on a common name and on an organization.
	maxSubjectName = 64

	certificateStart = "-----BEGIN CERTIFICATE-----\n"

	usageServer = "server"
	usageClient = "client"
)

var (
	certificateUsages = []string{usageServer, usageClient}
	countryCode       = regexp.MustCompile(`^[A-Z]{2}$`)
	dnsName           = regexp.MustCompile(`^(\*\.)?([-\w]{1,63}\.)*[-\w]{1,63}$`)
)

func certificateRules() keyRules {
	return keyRules{
		name: TypeCertificate, class: classDerived, mayHoldCertificates: true, readsPrivateKey: true, expires: true,
		fields: []string{
			"from", "issuer", "issuerKey", "isCA", "commonName",
			"organizations", "organizationalUnits", "countries", "provinces", "localities",
			"dnsNames", "ipAddresses", "uris", "usages", "duration", "renewBefore",
		},
		read:       mapping.readCertificate,
		checkInput: scope.checkCertificateInput,
		leastSize:  certificateSize,
		sample:     always(certificateStart),
		isPEM:      func(*Key) bool { return true },
	}
}

func certificateSize(*Key, sizes) int {
	const pemBytes = 256
	return pemBytes
}

func (m mapping) readCertificate() {
	c := &Certificate{IsCA: m.boolean("isCA", false)}
	m.key.Certificate = c
	m.readFrom()
	if c.IsCA && len(m.key.Inputs) > 0 && m.key.Inputs[0].Secret != m.secret.Name {
		m.errorf(m.get("from"), `a CA and its private key are replaced together, so "from" must name a key of the same Secret`)
	}
	m.readIssuer(c)
	m.readSubject(c)
	m.readAlternativeNames(c)
	m.readUsages(c)
	m.readLifetime(c)
}

func (m mapping) readIssuer(c *Certificate) {
	if ref, ok := m.referenceFor("issuer", asIssuer); ok {
		c.Issuer = &ref
		m.key.addInput(ref)
	}
	if ref, ok := m.reference("issuerKey"); ok {
		c.IssuerKey = &ref
		m.key.addInput(ref)
	}
	if m.has("issuerKey") && !m.has("issuer") {
		m.errorf(m.get("issuerKey"), `"issuerKey" needs "issuer", the certificate that it belongs to`)
	}
}

func (k *Key) addInput(ref Ref) {
	if !slices.Contains(k.Inputs, ref) {
		k.Inputs = append(k.Inputs, ref)
	}
}

func (m mapping) readSubject(c *Certificate) {
	const rule = "one line of at most 64 characters"
	fits := func(name string) bool {
		return name != "" && utf8.RuneCountInString(name) <= maxSubjectName && !strings.ContainsFunc(name, unicode.IsControl)
	}
	var given bool
	if c.CommonName, given = m.text("commonName"); given && !fits(c.CommonName) {
		m.errorf(m.get("commonName"), `"commonName" must be %s: a longer host name goes in "dnsNames"`, rule)
	}
	list := func(name, rule string, valid func(string) bool) []string {
		if !m.has(name) {
			return nil
		}
		return append([]string{}, m.texts(name, rule, valid)...)
	}
	c.Organizations, c.OrganizationalUnits = list("organizations", rule, fits), list("organizationalUnits", rule, fits)
	c.Provinces, c.Localities = list("provinces", rule, fits), list("localities", rule, fits)
	c.Countries = list("countries", "a code of two capital letters, such as DE", countryCode.MatchString)
}

func (m mapping) readAlternativeNames(c *Certificate) {
	c.DNSNames = m.texts("dnsNames", `a host name in ASCII, such as shop.shop.svc or *.example.com, with no port (an address goes in "ipAddresses")`, isDNSName)
	c.URIs = m.texts("uris", "an absolute URI in ASCII, such as spiffe://example.com/shop", isAbsoluteURI)
	for _, text := range m.texts("ipAddresses", "an IP address, such as 10.0.0.1 or ::1", isIPAddress) {
		c.IPAddresses = append(c.IPAddresses, netip.MustParseAddr(text).Unmap())
	}
	c.DefaultName = Ref{m.secret.Name, m.key.Name}.String()
	if len(c.DNSNames) > 0 && !c.IsCA {
		c.DefaultName = c.DNSNames[0]
	}
	c.DefaultName = c.DefaultName[:min(len(c.DefaultName), maxSubjectName)]
}

func isDNSName(text string) bool {
	return len(text) <= maxNameLength && dnsName.MatchString(text) && !isIPAddress(text)
}

func isIPAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Zone() == ""
}

// isAbsoluteURI takes only what reads back from a certificate as it was written.
func isAbsoluteURI(text string) bool {
	uri, err := url.Parse(text)
	return err == nil && uri.IsAbs() && uri.String() == text && (uri.Host == "" || dnsName.MatchString(uri.Hostname())) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (m mapping) readUsages(c *Certificate) {
	before := m.errors
	usages := m.texts("usages", "server or client", func(usage string) bool { return slices.Contains(certificateUsages, usage) })
	switch {
	case c.IsCA && m.has("usages"):
		m.errorf(m.get("usages"), `a CA only signs certificates: remove "usages" or "isCA"`)
	case m.has("usages") && len(usages) == 0 && m.errors == before:
		m.errorf(m.get("usages"), `"usages" is empty: list server, client or both`)
	case !c.IsCA:
		c.Server = len(usages) == 0 || slices.Contains(usages, usageServer)
		c.Client = len(usages) == 0 || slices.Contains(usages, usageClient)
	}
	if c.Server && m.errors == before && !slices.ContainsFunc([]string{"dnsNames", "ipAddresses", "uris"}, m.has) {
		m.warnf(m.node, `clients look for a server's name in "dnsNames" or "ipAddresses", and this certificate has neither: add one, or write usages: [client]`)
	}
}

func (m mapping) readLifetime(c *Certificate) {
	c.Duration = defaultLeafDuration
	if c.IsCA {
		c.Duration = defaultCADuration
	}
	c.Duration, c.RenewBefore = m.duration("duration", c.Duration), m.duration("renewBefore", 0)
	if c.RenewBefore >= c.Duration {
		m.errorf(m.get("renewBefore"), `"renewBefore" must be shorter than the duration of %s, or every pass would renew`, formatInterval(c.Duration))
	}
}

func (s scope) checkCertificateInput(u use, input *Key) {
	switch {
	case u.key.Certificate.IsCA && u.ref == u.key.Inputs[0] && s.declaredKey(u.ref).Type == TypeConvertedKey:
		s.errorAt(u.at, `a CA is replaced when its own key is, so "from" must name the key that %s is converted from`, u.ref)
	case u.purpose != asIssuer:
		s.checkSigningKey(u, input)
	case input.Type == TypeLiteral:
	case input.Type != TypeCertificate:
		s.errorAt(u.at, `"issuer" must name a certificate, external or literal key, and %s has type %s`, u.ref, input.Type)
	case !input.Certificate.IsCA:
		s.errorAt(u.at, `the issuer %s is not a CA: give it "isCA: true"`, u.ref)
	}
}

func (s scope) checkSigningKey(u use, input *Key) {
	switch {
	case input.Type != TypePrivateKey:
		s.errorAt(u.at, `this must name a privateKey or external key, and %s has type %s`, u.ref, input.Type)
	case input.Algorithm == algorithmX25519:
		s.errorAt(u.at, `%s is an x25519 key, which cannot sign: use algorithm ecdsa, rsa or ed25519`, u.ref)
	}
}
