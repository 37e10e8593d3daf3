package manifest

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
)

// maxDepth allows for an object in a string, in values that are a string themselves.
const maxDepth = 2

// nested looks for consumers inside something else, such as a chart's values. n is the value of the field with that name.
func (f *finder) nested(n *yaml.Node, name string, in source) {
	in.indirect = true
	kind := textOf(fieldOf(n, "kind"))
	switch {
	case n.Kind == yaml.ScalarNode:
		f.inString(n, in)
	case isOperators(kind, textOf(fieldOf(n, "apiVersion"))) && fieldOf(fieldOf(n, "spec"), "spec") == nil:
		f.operatorObject(kind, n, in)
	case fieldOf(n, "secretStoreRef") != nil:
		f.bareSpec(n, name, in)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			f.nested(item, name, in)
		}
	default:
		for i := 0; i < len(n.Content); i += 2 {
			inner := n.Content[i].Value
			if inner == "spec" {
				inner = name
			}
			f.nested(n.Content[i+1], inner, in)
		}
	}
}

// bareSpec takes a mapping that has a secretStoreRef, from which a chart will make an ExternalSecret.
func (f *finder) bareSpec(n *yaml.Node, name string, in source) {
	store := textOf(fieldOf(fieldOf(n, "secretStoreRef"), "name"))
	if store == "" || textOf(fieldOf(n, "enabled")) == "false" {
		return
	}
	spec, gap, ok := decodeConsumer[api.Spec](f, n, in)
	if !ok {
		return
	}
	if len(spec.Data)+len(spec.DataFrom) == 0 || slices.ContainsFunc(spec.Data, func(entry api.Data) bool { return entry.RemoteRef.Key == "" }) {
		f.leaveUnread(n.Line+in.offset, "its entries are not in the form that the operator takes", []string{store})
		return
	}
	e := &api.ExternalSecret{Place: api.Place{File: f.file, Line: n.Line + in.offset}, Metadata: kube.Meta{Name: name}, Spec: *spec}
	f.place(api.KindExternalSecret, &e.Metadata)
	e.Spec.Gap, f.ExternalSecrets = gap, append(f.ExternalSecrets, e)
}

// inString reads a string that has a manifest or values in it.
func (f *finder) inString(n *yaml.Node, in source) {
	if in.depth == maxDepth || !strings.Contains(n.Value, "secretStoreRef") || !strings.Contains(n.Value, "\n") {
		return
	}
	text, holes := n.Value, []hole(nil)
	if usesHelm([]byte(text)) {
		text, holes = mask(text)
	}
	// The text of a block starts on the line after its "|".
	f.separately(text, source{offset: in.offset + n.Line, depth: in.depth + 1}, holes)
}

func (f *finder) leaveUnread(line int, why string, names []string) {
	f.unread = append(f.unread, Unread{Place: api.Place{File: f.file, Line: line}, Why: why, Names: names})
}

var nameField = regexp.MustCompile(`\bname["']?:\s*["']?([\w.-]+)`)

func namesInText(text string) []string {
	var names []string
	for _, match := range nameField.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func namesInNode(n *yaml.Node) []string {
	var names []string
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 && n.Content[i-1].Value == "name" {
			names = append(names, child.Value)
		}
		names = append(names, namesInNode(child)...)
	}
	return names
}
