package specs

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

// JWT is what a spec says of a JSON Web Token. The key that signs it is its key's one input.
type JWT struct {
	// Claims is a JSON object, without "iat" and "exp".
	Claims string
	// Duration is 0 for a token that does not expire.
	Duration time.Duration
}

// minHMACBytes is what RFC 7518 requires of a key for HS256.
const minHMACBytes = 32

func jwtRules() keyRules {
	const tokenBytes = 80
	return keyRules{
		name: TypeJWT, class: classDerived, readsPrivateKey: true, expires: true,
		fields:     []string{"from", "claims", "duration"},
		read:       mapping.readJWT,
		checkInput: scope.checkJWTInput,
		leastSize:  func(*Key, sizes) int { return tokenBytes },
		sample:     unknownSample,
	}
}

func (m mapping) readJWT() {
	m.readFrom()
	m.key.JWT = &JWT{Claims: "{}", Duration: m.duration("duration", 0)}
	for name := range m.pairs("claims") {
		if name.Value == "iat" || name.Value == "exp" {
			m.errorf(name, `the claim %s is set when the token is made: give its lifetime in "duration"`, quote(name.Value))
		}
	}
	if n := m.get("claims"); n != nil && n.Kind == yaml.MappingNode {
		m.key.JWT.Claims = m.claimJSON(n)
	}
}

// claimJSON keeps YAML's numbers, booleans and null where JSON spells them the same. Any other scalar is text.
func (s scope) claimJSON(n *yaml.Node) string {
	var parts []string
	switch {
	case n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			parts = append(parts, jsonString(pair[0].Value)+":"+s.claimJSON(pair[1]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, s.claimJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case yamldoc.IsNull(n):
		return "null"
	}
	text, _ := s.scalar(n, "claims")
	if n.Tag != "!!str" && json.Valid([]byte(text)) {
		return text
	}
	return jsonString(text)
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) //nolint:errchkjson // Any string can be encoded.
	return string(quoted)
}

func (s scope) checkJWTInput(u use, input *Key) {
	switch input.Type {
	case TypePassword, TypeBytes, TypeUUID:
		if (sizes{}).ofKey(input) < minHMACBytes {
			s.errorAt(u.at, `HS256 needs a secret of at least %d characters: raise the "length" of %s`, minHMACBytes, u.ref)
		}
	case TypePrivateKey:
		s.checkSigningKey(u, input)
	default:
		s.errorAt(u.at, `"from" must name a random or external key, and %s has type %s`, u.ref, input.Type)
	}
}
