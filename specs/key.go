package specs

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readKey leaves the Name or the Type empty if it cannot tell.
func (s scope) readKey(n *yaml.Node) *Key {
	key := &Key{Name: mapping{s, n}.peek("key"), Position: s.at(n)}
	s.key = key
	m, ok := s.mapping(n, "a key", keyFields)
	if !ok {
		return key
	}
	m.require(keyFields, "key")
	if name, ok := m.text("key"); ok {
		m.check(m.get("key"), checkKeyName(name))
	}
	if key.Type = KeyType(m.choice("type", string(m.impliedType()), keyTypeNames)); key.Type == "" {
		return key
	}
	if key.Type == TypePrivateKey && m.has("from") {
		key.Type = TypeConvertedKey
	}
	m.refuseOtherTypesFields()
	key.Type.rules().read(m)
	if key.Type.Random() {
		m.readRandomFields()
	}
	return key
}

func (m mapping) impliedType() KeyType {
	switch {
	case m.has("value"):
		return TypeLiteral
	case m.has("template"):
		return TypeTemplate
	}
	return TypePassword
}

func (m mapping) refuseOtherTypesFields() {
	for pair := range slices.Chunk(m.node.Content, 2) {
		name := pair[0].Value
		if name == "key" || name == "type" || m.key.Type.takes(name) || !slices.Contains(keyFields, name) {
			continue
		}
		takers := slices.DeleteFunc(slices.Clone(keyTypeNames), func(t string) bool {
			return !KeyType(t).takes(name)
		})
		m.errorf(pair[0], "%q does not belong to type %s: it is a field of %s", name, m.key.Type, strings.Join(takers, ", "))
	}
}

func (m mapping) readFrom() {
	m.require(keyFields, "from")
	if ref, ok := m.reference("from"); ok {
		m.key.Inputs = []Ref{ref}
	}
}

func (m mapping) readRandomFields() {
	key := m.key
	key.MaxAge = m.duration("maxAge", 0)
	key.DefaultSize = key.Length+key.Size > 0 && !m.has("length") && !m.has("size")
	key.Irreplaceable = m.boolean("irreplaceable", false)
	key.Replaceable = m.has("irreplaceable") && !key.Irreplaceable
	key.Rotate = m.boolean("rotate", !key.Irreplaceable)
	key.SaysRotate = m.has("rotate")
	if key.Rotate && key.Irreplaceable {
		m.errorf(m.get("rotate"), `an irreplaceable key never rotates with its Secret: remove "rotate" or "irreplaceable"`)
	}
	if text, ok := m.text("movedFrom"); ok {
		key.MovedFrom = m.movedFrom(m.get("movedFrom"), text)
	}
}

// movedFrom is the one reference that may name what the spec no longer declares.
func (m mapping) movedFrom(n *yaml.Node, text string) *Ref {
	ref, err := parseRef(text, m.secret.Name)
	if !m.check(n, err) || !m.check(n, checkKeyName(ref.Key)) || ref.Secret != m.secret.Name && !m.check(n, checkSecretName(ref.Secret)) {
		return nil
	}
	if ref == (Ref{m.secret.Name, m.key.Name}) {
		m.errorf(n, `"movedFrom" names the key itself: give its old name, as SECRET/KEY`)
	}
	return &ref
}
