package specs

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// A `login`, and a target's `server`, are short for fields that a spec could write itself. These
// functions build that YAML, so that one piece of code reads both forms. None changes its arguments.

func textAt(at *yaml.Node, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: at.Line, Column: at.Column}
}

func listAt(at *yaml.Node, items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items, Line: at.Line, Column: at.Column}
}

// mappingAt takes each field's name and then its text.
func mappingAt(at *yaml.Node, fields ...string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Line: at.Line, Column: at.Column}
	for _, text := range fields {
		n.Content = append(n.Content, textAt(at, text))
	}
	return n
}

func withoutField(n *yaml.Node, name string) *yaml.Node {
	without := mappingAt(n)
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value != name {
			without.Content = append(without.Content, pair...)
		}
	}
	return without
}

func withField(n *yaml.Node, name string, value *yaml.Node) *yaml.Node {
	with := withoutField(n, name)
	with.Content = append(with.Content, textAt(value, name), value)
	return with
}

// withFields returns the fields of n, and those of defaults that it lacks.
func withFields(defaults, n *yaml.Node) *yaml.Node {
	with := mappingAt(n)
	with.Content = slices.Clone(n.Content)
	for pair := range slices.Chunk(defaults.Content, 2) {
		if !(mapping{node: n}).has(pair[0].Value) {
			with.Content = append(with.Content, pair...)
		}
	}
	return with
}

// movedTo returns a copy of n that stands where at does, which may be in another file.
func movedTo(n, at *yaml.Node) *yaml.Node {
	moved := *n
	moved.Line, moved.Column, moved.Content = at.Line, at.Column, nil
	for _, child := range n.Content {
		moved.Content = append(moved.Content, movedTo(child, at))
	}
	return &moved
}
