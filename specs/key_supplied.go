package specs

import (
	"regexp"
	"strings"
)

func literalRules() keyRules {
	return keyRules{
		name: TypeLiteral, class: classSupplied, mayBeJSON: true, mayHoldCertificates: true,
		fields:    []string{"value"},
		read:      mapping.readLiteral,
		leastSize: func(key *Key, _ sizes) int { return len(key.Value) },
		sample:    func(key *Key, _ *Samples) Sample { return sampleOf(key.Value) },
	}
}

func externalRules() keyRules {
	return keyRules{
		name: TypeExternal, class: classSupplied, mayBeJSON: true, mayHoldCertificates: true,
		fields: []string{"hint", "maxAge"},
		read:   func(m mapping) { m.key.Hint, m.key.MaxAge = m.optionalText("hint"), m.duration("maxAge", 0) },
		sample: unknownSample,
	}
}

var (
	curlyQuoted    = regexp.MustCompile(`^[“„‘].*[”“’]$`)
	templateAction = regexp.MustCompile(`\{\{-? *\.(\w+)`)
)

func (m mapping) readLiteral() {
	m.require(keyFields, "value")
	n := m.get("value")
	if n == nil {
		return
	}
	value, ok := m.scalar(n, "value")
	if m.key.Value = value; ok && value == "" {
		m.errorf(n, `"value" is empty, and no empty value is ever written: use type: external for one that comes later`)
	}
	if curlyQuoted.MatchString(value) {
		m.warnf(n, "the value is in curly quotes, which are stored with it: YAML takes only straight ones")
	}
	if n.Style == 0 && strings.TrimSpace(value) != value {
		m.warnf(n, "the value starts or ends with an invisible character, such as a no-break space, which is stored with it")
	}
	if action := templateAction.FindStringSubmatch(value); action != nil && m.ownKey(action[1]) != nil {
		m.warnf(n, `"value" is stored as typed, braces and all: to fill in a key, use "template"`)
	}
}
