package specs

import (
	"go.yaml.in/yaml/v3"
)

var secretFields = []string{"name", "data", "login", "description", "type", "labels", "annotations", "export", "readers", "rotation"}

func (s scope) readSecret(n *yaml.Node) {
	secret := &Secret{Name: mapping{s, n}.peek("name"), Position: s.at(n)}
	s.secret = secret
	m, ok := s.mapping(n, "a Secret", secretFields)
	if !ok {
		return
	}
	m.require(secretFields, "name")
	if !m.has("login") && !m.misspells("login", secretFields) {
		m.require(secretFields, "data")
	}
	if name, ok := m.text("name"); ok {
		m.check(m.get("name"), checkSecretName(name))
		m.declare()
	}
	secret.Description = m.optionalText("description")
	m.readExport()
	secret.Labels = m.labels()
	secret.Annotations = m.annotations()
	if m.awaitsServer() {
		m.awaitingServers = append(m.awaitingServers, m.readContents)
	} else {
		m.readContents()
	}
}

func (m mapping) readContents() {
	if m.has("login") {
		m.readLogin()
	} else {
		m.readValues()
	}
	m.readReaders()
}

// readValues reads the Secret's keys, and how they rotate.
func (m mapping) readValues() {
	before := m.errors
	m.secret.Keys = m.readKeys()
	m.secret.Type = m.secretType()
	m.secret.Rotation = m.rotation()
	if m.errors == before {
		m.settleOverlap()
		m.checkOverlap()
	}
}

func (m mapping) declare() {
	if first := m.spec.byName[m.secret.Name]; first != nil {
		m.errorf(m.get("name"), "the Secret is declared twice (first at %s)", first.Position)
		return
	}
	m.spec.byName[m.secret.Name] = m.secret
	m.spec.Secrets = append(m.spec.Secrets, m.secret)
}

// isDeclared is false for a Secret with no name, or with another's. It is
// still read for its problems, but nothing can refer to it.
func (l *loader) isDeclared(secret *Secret) bool { return l.spec.byName[secret.Name] == secret }

func (m mapping) readKeys() []*Key {
	items, ok := m.list("data")
	switch {
	case ok && len(items) == 0:
		m.errorf(m.get("data"), `"data" is empty: a Secret needs at least one key, such as {key: password}`)
	case len(items) > maxKeys:
		m.errorf(items[maxKeys], "the Secret is over the limit of 1,000 keys")
		return nil
	}
	keys := make([]*Key, 0, len(items))
	for _, item := range items {
		key := m.readKey(item)
		if first := m.ownKey(key.Name); first != nil {
			m.scopeOf(m.secret, key).errorf(item, "the key is declared twice (first on line %d)", first.Position.Line)
		} else if key.Name != "" {
			m.keys[keyOf{m.secret, key.Name}] = key
			keys = append(keys, key)
		}
	}
	return keys
}

// keyOf identifies a key. Unlike a Ref, it tells apart two Secrets of one name.
type keyOf struct {
	secret *Secret
	name   string
}

// ownKey is Secret.Key without the search.
func (s scope) ownKey(name string) *Key { return s.keys[keyOf{s.secret, name}] }
