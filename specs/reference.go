package specs

import (
	"cmp"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/nearest"
)

// use is a place where a key, or a target, reads a key. Uses are checked once
// every document has been read.
type use struct {
	secret *Secret
	// key is nil for a target.
	key *Key
	ref Ref
	at  Position
	// purpose is what the key is read for.
	purpose purpose
}

type purpose int

const (
	asValue purpose = iota
	// asAdminPassword goes with an admin whose name is fixed.
	asAdminPassword
	asCertificates
	// asIssuer is a certificate's "issuer".
	asIssuer
	// asKeystoreContent is a keystore's "from", and asKeystorePassword its "passwordFrom".
	asKeystoreContent
	asKeystorePassword
)

func (s scope) use(n *yaml.Node, ref Ref, as purpose) {
	if s.isDeclared(s.secret) {
		s.uses = append(s.uses, use{s.secret, s.key, ref, s.at(n), as})
	}
}

func (m mapping) reference(name string) (Ref, bool) { return m.referenceFor(name, asValue) }

func (m mapping) referenceFor(name string, as purpose) (Ref, bool) {
	text, ok := m.text(name)
	if !ok {
		return Ref{}, false
	}
	ref, err := parseRef(text, m.secret.Name)
	if !m.check(m.get(name), err) {
		return Ref{}, false
	}
	m.use(m.get(name), ref, as)
	return ref, true
}

// template returns nil for a field that is absent, or that it reports.
func (m mapping) template(name string) *Template {
	if n := m.get(name); n != nil {
		return m.templateAt(n, name)
	}
	return nil
}

func (s scope) templateAt(n *yaml.Node, name string) *Template {
	text, ok := s.scalar(n, name)
	if !ok {
		return nil
	}
	t, err := parseTemplate(text, s.secret.Name, s.key == nil)
	if err != nil {
		s.errorf(n, "%s: %v", clip(name, 80), err)
		return nil
	}
	if s.key != nil && (sizes{}).ofAll(t.parts) == 0 {
		s.errorf(n, "the template is empty, and no empty value is ever written")
	}
	for _, ref := range t.refs {
		s.use(n, ref, asValue)
	}
	return t
}

// link resolves every reference, and puts Secrets and keys in dependency order.
func (l *loader) link() {
	if l.gaveUp() {
		return
	}
	l.followChains()
	sources, reported := map[[2]*Secret]bool{}, l.checkServers()
	for _, u := range l.uses {
		source, s := l.spec.byName[u.ref.Secret], l.scopeOf(u.secret, u.key)
		switch input := l.keys[keyOf{source, u.ref.Key}]; {
		case l.gaveUp():
			return
		case input != nil:
			s.checkInput(u, l.behindConversion(u, l.behindPrevious(u, input)))
			if pair := [2]*Secret{u.secret, source}; source != u.secret && !sources[pair] {
				sources[pair] = true
				u.secret.Sources = append(u.secret.Sources, source.Name)
			}
		case !reported[u.ref]:
			s.unknownRef(u)
		}
	}
	l.linkLogins()
	l.findAdmins()
	l.checkCopies()
	l.shareSalts()
	l.order()
	l.checkSizes()
}

func (s scope) unknownRef(u use) {
	switch source := s.spec.byName[u.ref.Secret]; {
	case source != nil && len(source.Keys) > 0:
		s.unknownKey(u, source)
	case source == nil && !s.partial:
		s.unknownSecret(u)
	}
}

func (s scope) unknownSecret(u use) {
	// Each suggestion reads every name, so only the first errors get one.
	const maxSuggestions = 50
	hint := ""
	if s.errors < maxSuggestions {
		hint = nearest.Hint(u.ref.Secret, namesOf(s.spec.Secrets, secretName))
	}
	s.errorAt(u.at, "the spec declares no Secret %s%s", quote(u.ref.Secret), hint)
}

func (s scope) unknownKey(u use, source *Secret) {
	hint := nearest.Hint(u.ref.Key, namesOf(source.Keys, keyName))
	if other := s.spec.byName[u.ref.Key]; hint == "" && other != nil && len(other.Keys) > 0 {
		hint = " (did you mean " + quote(Ref{other.Name, other.Keys[0].Name}.String()) + "?)"
	}
	if hint == "" {
		hint = ": declare it, with type: external if another system supplies it"
	}
	s.errorAt(u.at, "%s declares no key %s%s", clip(source.Name, maxNameLength), quote(u.ref.Key), hint)
}

// behindPrevious lets a publicKey read a `previous` of a private key, which is
// how a rotating signing key goes on publishing its old public half.
func (l *loader) behindPrevious(u use, input *Key) *Key {
	if u.key == nil || u.key.Type != TypePublicKey || input.Type != TypePrevious || len(input.Inputs) == 0 {
		return input
	}
	return cmp.Or(l.declaredKey(input.Inputs[0]), input)
}

// behindConversion lets a key that needs a private key read a converted one, and be checked against the original.
func (l *loader) behindConversion(u use, input *Key) *Key {
	needsKey := u.key != nil && u.purpose != asIssuer && u.key.Type.rules().readsPrivateKey
	if !needsKey || input.Type != TypeConvertedKey || len(input.Inputs) == 0 {
		return input
	}
	return cmp.Or(l.declaredKey(input.Inputs[0]), input)
}

// checkInput refuses a `from` that the key's type cannot work with, and a `caFrom` that cannot hold certificates.
func (s scope) checkInput(u use, input *Key) {
	if u.purpose == asCertificates {
		s.checkHoldsCertificates(u, input)
	}
	if u.key == nil || input.Type == "" || input.Type == TypeExternal || input == u.key {
		return
	}
	if check := u.key.Type.rules().checkInput; check != nil {
		check(s, u, input)
	}
}

func secretName(s *Secret) string { return s.Name }

func keyName(k *Key) string { return k.Name }

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, 0, len(items))
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

func sortedKeys[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }
