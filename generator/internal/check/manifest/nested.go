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
	if f.used.exceeded() != "" {
		return
	}
	in.indirect = true
	kind := textOf(fieldOf(n, "kind"))
	switch {
	case n.Kind == yaml.ScalarNode:
		f.inString(n, in)
	case isOperators(kind, textOf(fieldOf(n, "apiVersion"))) && fieldOf(fieldOf(n, "spec"), "spec") == nil:
		f.operatorObject(kind, n, in)
	case fieldOf(n, "secretStoreRef") != nil:
		f.bareSpec(n, name, in)
	case patchesConsumers(n):
		f.leavePatch(n, in)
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

// patchesConsumers reports whether n is a patch that Flux or Argo CD will apply to the references of ExternalSecrets.
func patchesConsumers(n *yaml.Node) bool {
	patch, target := textOf(fieldOf(n, "patch")), textOf(fieldOf(fieldOf(n, "target"), "kind"))
	return patch != "" && (strings.HasSuffix(target, api.KindExternalSecret) || mentionsConsumer(patch)) && referenceWord.MatchString(patch)
}

var referenceWord = regexp.MustCompile(`\b(data|dataFrom|secretStoreRef)\b`)

// leavePatch reports such a patch, and judges the whole references that it has.
func (f *finder) leavePatch(n *yaml.Node, in source) {
	if f.used.take(1, 0) {
		why := "this patch is not built here, so its ExternalSecrets are judged without it: check a folder whose kustomization has it, or pipe in what is built with it"
		f.unbuilt = append(f.unbuilt, Unread{Place: in.place(n), Why: why})
	}
	f.inString(fieldOf(n, "patch"), in)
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
		f.leaveUnread(in.place(n), "its entries are not in the form that the operator takes", []string{store})
		return
	}
	e := &api.ExternalSecret{Place: in.place(n), Metadata: kube.Meta{Name: name}, Spec: *spec}
	f.place(api.KindExternalSecret, &e.Metadata)
	e.Spec.Gap, f.ExternalSecrets = gap, append(f.ExternalSecrets, e)
}

// inString reads a string that has a manifest or values in it.
func (f *finder) inString(n *yaml.Node, in source) {
	if in.depth == maxDepth || !strings.Contains(n.Value, "secretStoreRef") || !strings.Contains(n.Value, "\n") {
		return
	}
	// The text of a block starts on the line after its "|".
	start := in.place(n)
	f.separately(n.Value, source{file: start.File, offset: start.Line, depth: in.depth + 1}, usesHelm([]byte(n.Value)))
}

func (f *finder) leaveUnread(place api.Place, why string, names []string) {
	if f.used.take(1, len(names)) {
		f.unread = append(f.unread, Unread{Place: place, Why: why, Names: names})
	}
}

// leaveText is leaveUnread for text that was not parsed, and may have no consumer at all.
func (f *finder) leaveText(text string, place api.Place, why string) {
	if mentionsConsumer(text) {
		f.leaveUnread(place, why, namesInText(text))
	}
}

var nameField = regexp.MustCompile(`\bname["']?:\s*["']?([\w.-]+)`)

func namesInText(text string) []string {
	var names []string
	for _, match := range nameField.FindAllStringSubmatch(text, maxEntries) {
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
