package specs

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/internal/yamldoc"
)

// mapping reads the fields of one YAML mapping. Its methods report what is
// wrong with a field and return a default, so that one pass finds every problem.
type mapping struct {
	scope
	node *yaml.Node
}

// mapping checks that n is a mapping, and that each of its fields is known and given once.
func (s scope) mapping(n *yaml.Node, what string, known []string) (mapping, bool) {
	m := mapping{s, n}
	if n.Kind != yaml.MappingNode {
		s.errorf(n, "%s must be a mapping with fields such as %q, not %s", what, known[0], kindOf(n))
		return m, false
	}
	for name, value := range m.entries() {
		if !slices.Contains(known, name.Value) {
			s.errorf(name, "%s", unknownField(name.Value, value, what, known))
		}
	}
	return m, true
}

// entries yields each field once, and reports those that are given again.
func (m mapping) entries() iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(name, value *yaml.Node) bool) {
		lines := map[string]int{}
		for pair := range slices.Chunk(m.node.Content, 2) {
			name := pair[0]
			switch first, again := lines[name.Value]; {
			case m.gaveUp():
				return
			case again && isBlank(pair[1]):
				m.errorf(name, "this field is given twice (first on line %d)", first)
			case again:
				m.errorf(name, "%s is given twice (first on line %d)", quote(name.Value), first)
			case !yield(name, pair[1]):
				return
			default:
				lines[name.Value] = name.Line
			}
		}
	}
}

// field returns the name and the value of a field, or nils.
func (m mapping) field(name string) (key, value *yaml.Node) {
	if m.node.Kind == yaml.MappingNode {
		for i := 0; i < len(m.node.Content); i += 2 {
			if m.node.Content[i].Value == name {
				return m.node.Content[i], m.node.Content[i+1]
			}
		}
	}
	return nil, nil
}

func (m mapping) get(name string) *yaml.Node {
	_, value := m.field(name)
	return value
}

func (m mapping) has(name string) bool { return m.get(name) != nil }

// peek returns a field's text without judging it.
func (m mapping) peek(name string) string {
	if n := m.get(name); !yamldoc.IsNull(n) {
		return n.Value
	}
	return ""
}

// place is where to report a problem with a field that may have been left to its default.
func (m mapping) place(name string) *yaml.Node {
	if n := m.get(name); n != nil {
		return n
	}
	return m.node
}

// require reports each of the fields that is missing, unless a misspelling of it has been reported.
func (m mapping) require(known []string, names ...string) {
	for _, name := range names {
		if !m.has(name) && !m.misspells(name, known) {
			m.errorf(m.node, "%q is missing", name)
		}
	}
}

func (m mapping) misspells(name string, known []string) bool {
	for pair := range slices.Chunk(m.node.Content, 2) {
		if written := pair[0].Value; !slices.Contains(known, written) && meantField(written, known) == name {
			return true
		}
	}
	return false
}

// child reads a field that is a mapping itself.
func (m mapping) child(name string, known []string) (mapping, bool) {
	n := m.get(name)
	if n == nil {
		return mapping{}, false
	}
	return m.mapping(n, quote(name), known)
}

func (m mapping) list(name string) ([]*yaml.Node, bool) {
	n := m.get(name)
	if n == nil {
		return nil, false
	}
	if n.Kind != yaml.SequenceNode {
		m.errorf(n, `%q must be a list, with "- " before each item, not %s`, name, kindOf(n))
		return nil, false
	}
	return n.Content, true
}

// pairs yields the entries of a field whose names are free, such as labels.
func (m mapping) pairs(name string) iter.Seq2[*yaml.Node, *yaml.Node] {
	n := m.get(name)
	if !yamldoc.IsNull(n) && n.Kind == yaml.MappingNode {
		return mapping{m.scope, n}.entries()
	}
	if !yamldoc.IsNull(n) {
		m.errorf(n, "%q must be a mapping of names to values, not %s", name, kindOf(n))
	}
	return func(func(name, value *yaml.Node) bool) {}
}

func kindOf(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case yamldoc.IsNull(n):
		return "empty"
	}
	return "a single value"
}

func isBlank(n *yaml.Node) bool { return yamldoc.IsNull(n) && n.Value == "" }

const longestWord = 40

var (
	plainWord = regexp.MustCompile(`^[\pL\p{Zs}$_][\pL\p{Zs}_.-]*$`)
	// synonyms maps what other tools call a field to what it may be called here.
	synonyms = map[string]string{
		"keys": "data", "stringData": "data", "name": "key", "size": "length", "len": "length",
		"charset": "alphabet", "cron": "schedule", "interval": "every", "tz": "timeZone",
		"rotate": "rotation", "username": "user", "user": "username", "dbname": "database",
		"mariadb": "mysql", "redis": "valkey", "postgresql": "postgres", "host": "hosts", "authSource": "database",
	}
)

func meantField(written string, known []string) string {
	if ours := synonyms[written]; slices.Contains(known, ours) {
		return ours
	}
	match, _ := nearest.Match(written, known)
	return match
}

// unknownField names a field only if it looks like one. YAML makes a field out
// of "value:hunter2", and out of the second half of {value: hunter,2}.
func unknownField(written string, value *yaml.Node, what string, known []string) string {
	if at := strings.IndexAny(written, ":= "); at > 0 && slices.Contains(known, written[:at]) {
		return fmt.Sprintf("write %q with a colon and then a space before its value", written[:at])
	}
	meant := meantField(written, known)
	switch {
	case meant != "":
		return fmt.Sprintf("unknown field %s (did you mean %q?)", quote(written), meant)
	case isBlank(value):
		return "unknown field with no value: between { and }, put a value that holds a comma in quotes"
	case plainWord.MatchString(written) && utf8.RuneCountInString(written) <= longestWord:
		return fmt.Sprintf("unknown field %s: %s takes %s", quote(written), what, strings.Join(known, ", "))
	}
	return fmt.Sprintf("unknown field: %s takes %s", what, strings.Join(known, ", "))
}
