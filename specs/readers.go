package specs

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

var readerFields = []string{"namespace", "as", "keys", "labels", "annotations"}

// Reader is a namespace that may read a Secret.
type Reader struct {
	Namespace string
	// As names the copy that it gets, and is empty if it gets none.
	As string
	// Keys is nil for a copy of every key.
	Keys                []string
	Labels, Annotations map[string]string
	Position            Position
}

// ReadBy reports whether the namespace is among the Secret's Readers.
func (s *Secret) ReadBy(namespace string) bool {
	return slices.ContainsFunc(s.Readers, func(r Reader) bool { return r.Namespace == namespace })
}

// ExportedByDefault reports whether the shared store serves the Secret only because the spec says nothing about it.
func (s *Secret) ExportedByDefault() bool { return s.Export && !s.SaysExport }

func (m mapping) readReaders() {
	if n := m.get("readers"); n != nil && n.Kind != yaml.SequenceNode {
		m.errorf(n, `"readers" must be a list of namespaces, such as [shop], or [] for none`)
		return
	}
	items, ok := m.list("readers")
	if !ok {
		return
	}
	if m.secret.SaysExport && m.secret.Export {
		m.errorf(m.get("export"), `"export: true" would serve the Secret to more than its "readers": remove one of the two`)
	}
	m.secret.Export, m.secret.Withheld = false, withheldForReaders
	for _, item := range items {
		m.secret.Readers = append(m.secret.Readers, m.reader(item))
	}
}

func (s scope) reader(n *yaml.Node) Reader {
	r := Reader{Position: s.at(n)}
	if n.Kind != yaml.MappingNode {
		if name, ok := s.scalar(n, "readers"); ok && s.check(n, checkNamespace(name)) {
			r.Namespace = name
		}
		return r
	}
	m, ok := s.mapping(n, "a reader", readerFields)
	if !ok {
		return r
	}
	m.require(readerFields, "namespace")
	if name, ok := m.text("namespace"); ok && m.check(m.get("namespace"), checkNamespace(name)) {
		r.Namespace = name
	}
	m.readCopy(&r)
	return r
}

func (m mapping) readCopy(into *Reader) {
	if name, ok := m.text("as"); ok && m.check(m.get("as"), checkSecretName(name)) {
		into.As = name
	}
	for _, field := range []string{"keys", "labels", "annotations"} {
		if m.has(field) && !m.has("as") {
			m.errorf(m.get(field), `%q describes a copy, and does not limit access: give the copy a name with "as"`, field)
		}
	}
	if n := m.get("keys"); n != nil && n.Kind == yaml.SequenceNode && len(n.Content) == 0 {
		m.errorf(n, `"keys" is empty: name at least one, or remove the field to copy them all`)
	}
	into.Keys = m.texts("keys", "a key of this Secret", func(name string) bool { return m.ownKey(name) != nil })
	into.Labels, into.Annotations = m.labels(), m.annotations()
}

// checkCopies refuses two copies with one name, and a copy in the place of a declared Secret.
func (l *loader) checkCopies() {
	first := map[[2]string]Position{}
	for _, secret := range l.spec.Secrets {
		for _, r := range secret.Readers {
			place := [2]string{r.Namespace, r.As}
			switch at, taken := first[place]; {
			case r.As == "" || r.Namespace == "":
			case taken:
				l.scopeOf(secret, nil).errorAt(r.Position, `%s gets two copies named %s (first at %s): give one another "as"`, r.Namespace, r.As, at)
			case r.Namespace == l.spec.Namespace && l.spec.byName[r.As] != nil:
				l.scopeOf(secret, nil).errorAt(r.Position, `this copy would replace the declared Secret %s: give it another "as"`, r.As)
			default:
				first[place] = r.Position
			}
		}
	}
}
