package value

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/specs"
)

// Servers know a client by its whole subject. So a new certificate keeps whatever part of
// the last one's the spec does not state, unless the spec stated it before: a group
// that is taken out of the spec must leave the certificate.

// subjectField is an attribute of the subject that a spec can state.
type subjectField struct {
	// name is stored, in a certificate's Fingerprint.
	name string
	id   asn1.ObjectIdentifier
	// stated is nil if the spec leaves the field out.
	stated func(*specs.Certificate) []string
}

const commonName = "CN"

// subjectFields are in the order in which a new subject has them.
var subjectFields = []subjectField{
	{"C", asn1.ObjectIdentifier{2, 5, 4, 6}, func(c *specs.Certificate) []string { return c.Countries }},
	{"ST", asn1.ObjectIdentifier{2, 5, 4, 8}, func(c *specs.Certificate) []string { return c.Provinces }},
	{"L", asn1.ObjectIdentifier{2, 5, 4, 7}, func(c *specs.Certificate) []string { return c.Localities }},
	{"O", asn1.ObjectIdentifier{2, 5, 4, 10}, func(c *specs.Certificate) []string { return c.Organizations }},
	{"OU", asn1.ObjectIdentifier{2, 5, 4, 11}, func(c *specs.Certificate) []string { return c.OrganizationalUnits }},
	{commonName, asn1.ObjectIdentifier{2, 5, 4, 3}, func(c *specs.Certificate) []string {
		if c.CommonName == "" {
			return nil
		}
		return []string{c.CommonName}
	}},
}

var oidSerialNumber = asn1.ObjectIdentifier{2, 5, 4, 5}

func (f subjectField) in(c *x509.Certificate) []string {
	var texts []string
	for _, attribute := range c.Subject.Names {
		if text, ok := attribute.Value.(string); ok && attribute.Type.Equal(f.id) {
			texts = append(texts, text)
		}
	}
	return texts
}

// subject is what a spec says of a certificate's subject, and what it said before.
type subject struct {
	spec *specs.Certificate
	// statedBefore names the fields that the last certificate had from the spec.
	statedBefore []string
}

func newSubject(spec *specs.Certificate, fingerprint string) subject {
	return subject{spec, strings.Split(fingerprint, ",")}
}

// fingerprint names the fields that a certificate has from the spec, as it is or as it was.
func (s subject) fingerprint(c *x509.Certificate) string {
	var names []string
	for _, field := range subjectFields {
		wasStated := slices.Contains(s.statedBefore, field.name) && field.in(c) != nil
		if field.stated(s.spec) != nil || wasStated {
			names = append(names, field.name)
		}
	}
	return strings.Join(names, ",")
}

// describes reports whether a certificate's subject can stay. A CA keeps what has left
// the spec, and any certificate its common name, until it is replaced for another reason.
func (s subject) describes(c *x509.Certificate) bool {
	return s.spec.KeepsSubject || !slices.ContainsFunc(subjectFields, func(field subjectField) bool {
		stated := field.stated(s.spec)
		isSettled := stated != nil || field.name != commonName && slices.Contains(s.statedBefore, field.name)
		return isSettled && !sameNames(s.spec, stated, field.in(c))
	})
}

// wanted returns a field's texts in a new certificate. last may be nil.
func (s subject) wanted(field subjectField, last *x509.Certificate) []string {
	if stated := field.stated(s.spec); stated != nil {
		return stated
	}
	if last != nil && !slices.Contains(s.statedBefore, field.name) && (field.name != commonName || s.keepsCommonName(last)) {
		return field.in(last)
	}
	if field.name == commonName {
		return []string{s.spec.DefaultName}
	}
	return nil
}

// keepsCommonName is false for an empty subject, and for a host name that the certificate is no longer for.
func (s subject) keepsCommonName(last *x509.Certificate) bool {
	name := strings.ToLower(last.Subject.CommonName)
	isDropped := slices.Contains(lowerCase(last.DNSNames), name) && !slices.Contains(lowerCase(s.spec.DNSNames), name)
	return len(last.Subject.Names) > 0 && !isDropped
}

// attribute and attributeSET are a name whose texts keep their encoding. The suffix SET tells package asn1 the type.
type (
	attribute struct {
		Type  asn1.ObjectIdentifier
		Value asn1.RawValue
	}
	attributeSET []attribute
)

func readName(der []byte) (name []attributeSET, err error) {
	_, err = asn1.Unmarshal(der, &name)
	return name, err
}

// encode returns the subject of a new certificate. What it keeps of last, which may be nil, keeps its order and its bytes.
func (s subject) encode(last *x509.Certificate) ([]byte, error) {
	der, err := asn1.Marshal(pkix.RDNSequence{})
	if last != nil {
		der = last.RawSubject
	}
	for _, field := range subjectFields {
		if wanted := s.wanted(field, last); err == nil && (last == nil || !sameSet(wanted, field.in(last))) {
			der, err = withAttribute(der, field.id, wanted)
		}
	}
	return der, err
}

// withAttribute replaces an attribute's texts where they stand. A new one goes before the first that follows it in subjectFields.
func withAttribute(der []byte, id asn1.ObjectIdentifier, texts []string) ([]byte, error) {
	name, err := readName(der)
	if err != nil {
		return nil, err
	}
	var added attributeSET
	for _, text := range texts {
		encoded, err := asn1.Marshal(text)
		if err != nil {
			return nil, err
		}
		added = append(added, attribute{id, asn1.RawValue{FullBytes: encoded}})
	}
	rank := func(id asn1.ObjectIdentifier) int {
		return slices.IndexFunc(subjectFields, func(field subjectField) bool { return field.id.Equal(id) })
	}
	isReplaced := func(a attribute) bool { return a.Type.Equal(id) }
	comesLater := func(a attribute) bool { return rank(id) >= 0 && rank(a.Type) > rank(id) }
	placeOf := func(is func(attribute) bool) int {
		return 1 + slices.IndexFunc(name, func(set attributeSET) bool { return slices.ContainsFunc(set, is) })
	}
	place := cmp.Or(placeOf(isReplaced), placeOf(comesLater), len(name)+1) - 1
	for i := range name {
		name[i] = slices.DeleteFunc(name[i], isReplaced)
	}
	return asn1.Marshal(slices.DeleteFunc(slices.Insert(name, place, added), func(set attributeSET) bool { return len(set) == 0 }))
}
