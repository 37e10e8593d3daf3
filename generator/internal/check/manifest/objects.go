package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/internal/yamldoc"
)

var operatorKinds = []string{api.KindExternalSecret, api.KindClusterExternalSecret, api.KindSecretStore, api.KindClusterSecretStore}

// finder collects the objects of one file.
type finder struct {
	api.Objects
	file, namespace string
	used            *usage
	properties      map[*api.RemoteRef]api.Place

	faults []*yamldoc.Error
	// unread and unbuilt are as in [Set].
	unread, unbuilt []Unread
	// empty is set for a file with no document.
	empty *yamldoc.Error
	// hasObject is true once any Kubernetes object was seen, and misnamed once one was that is meant for the operator.
	hasObject, misnamed bool
}

// source is the text that a node was parsed from.
type source struct {
	file string
	// offset is the number of the file's lines before it.
	offset int
	// indirect is true for a template, or for values. What does not fit there may well fit once rendered.
	indirect bool
	holes    []hole
	// depth counts the strings that it is inside.
	depth int
	// trace is set, in place of file and offset, for an object that Kustomize has built.
	trace func(*yaml.Node) api.Place
}

func (in source) place(n *yaml.Node) api.Place {
	if in.trace != nil {
		return in.trace(n)
	}
	return in.line(n.Line)
}

func (in source) line(number int) api.Place {
	return api.Place{File: in.file, Line: in.offset + number}
}

func (in source) errorAt(n *yaml.Node, message string) *yamldoc.Error {
	place := in.place(n)
	err := &yamldoc.Error{File: place.File, Line: place.Line, Message: message}
	if in.trace == nil {
		err.Column = n.Column
	}
	return err
}

func (f *finder) documents(text []byte) iter.Seq2[yamldoc.Document, *yamldoc.Error] {
	// Charts often repeat a label. Only a field that is read here must be given once.
	return yamldoc.Documents([]string{"-"}, yamldoc.Options{Stdin: bytes.NewReader(text), MaxBytes: maxBytes, KeepDuplicates: true, Aliased: &f.used.aliased})
}

// plain reads text that needs no rendering.
func (f *finder) plain(text []byte) {
	for document, err := range f.documents(text) {
		switch {
		case err == nil:
			f.object(document.Root, source{file: f.file})
		case err.Empty:
			err.File, f.empty = f.file, err
		default:
			err.File, f.faults = f.file, append(f.faults, err)
		}
		if len(f.faults) >= maxErrors || f.used.exceeded() != "" {
			return
		}
	}
}

var documentStart = regexp.MustCompile(`(?m)^---`)

// separately reads each document of a template or a string by itself, so that one that does not parse hides no other.
func (f *finder) separately(text string, from source, helm bool) {
	if len(text) > maxTemplateBytes {
		f.leaveText(text, from.line(1), "its text is over the limit of 5 MiB")
		return
	}
	var holes []hole
	if helm {
		text, holes = mask(text)
	}
	lines := 0
	for _, part := range documentStart.Split(text, -1) {
		first, last := lines+1, lines+1+strings.Count(part, "\n")
		in := source{file: from.file, offset: from.offset + lines, indirect: true, depth: from.depth}
		for ; len(holes) > 0 && holes[0].line <= last; holes = holes[1:] {
			in.holes = append(in.holes, hole{holes[0].line - first + 1, holes[0].indent})
		}
		f.part(part, in)
		lines = last - 1
	}
}

func (f *finder) part(text string, in source) {
	switch {
	case f.used.exceeded() != "" || !strings.Contains(text, ":"):
	case len(in.holes) > maxHoles:
		f.leaveText(text, in.line(1), "it is over the limit of 1,000 lines that a template fills")
	default:
		for document, err := range f.documents([]byte(text)) {
			if err == nil {
				f.object(document.Root, in)
			} else if !err.Empty {
				f.leaveText(text, in.line(max(err.Line, 1)), "it is not YAML until it is rendered")
			}
		}
	}
}

// object takes one object, or each of a list. In any other, it looks for nested ones.
func (f *finder) object(n *yaml.Node, in source) {
	if len(f.faults) >= maxErrors || f.used.exceeded() != "" {
		return
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			f.object(item, in)
		}
		return
	}
	kind, apiVersion := textOf(fieldOf(n, "kind")), textOf(fieldOf(n, "apiVersion"))
	group, _, _ := strings.Cut(apiVersion, "/")
	f.hasObject = f.hasObject || kind != "" && apiVersion != ""
	switch items := fieldOf(n, "items"); {
	case items != nil && strings.HasSuffix(strings.ToLower(kind), "list"):
		f.object(items, in)
	case apiVersion == "v1" && kind == "Namespace":
		f.Namespaces = appendLiteral(f, f.Namespaces, n, in, func(*kube.Namespace) {})
	case group == kube.RBACGroup && (kind == "Role" || kind == "ClusterRole"):
		f.Roles = appendLiteral(f, f.Roles, n, in, func(role *kube.Role) { f.place(kind, &role.Metadata) })
	case group == kube.RBACGroup && (kind == "RoleBinding" || kind == "ClusterRoleBinding"):
		f.Bindings = appendLiteral(f, f.Bindings, n, in, func(binding *kube.Binding) { f.place(kind, &binding.Metadata) })
	case isOperators(kind, apiVersion):
		f.operatorObject(kind, n, in)
	case kind == "CustomResourceDefinition":
	default:
		if fault := misnamed(n, group, kind); fault != "" && !in.indirect {
			f.misnamed = true
			f.faults = append(f.faults, in.errorAt(n, fault))
		} else {
			f.nested(n, "", in)
		}
	}
}

func isOperators(kind, apiVersion string) bool {
	group, version, _ := strings.Cut(apiVersion, "/")
	known := group == api.Group && slices.Contains(api.Versions, version) || strings.Contains(apiVersion, Placeholder)
	return known && slices.Contains(operatorKinds, kind)
}

// misnamed says what is wrong with an object that was meant to be one of the operator's.
func misnamed(n *yaml.Node, group, kind string) string {
	_, nearGroup := nearest.Match(group, []string{api.Group})
	meant := group == api.Group || nearGroup
	spec := fieldOf(n, "spec")
	switch match, nearKind := nearest.Match(kind, operatorKinds); {
	case slices.Contains(operatorKinds, kind) && (meant || !strings.Contains(group, ".") && spec != nil):
		return fmt.Sprintf("the apiVersion of this %s must be %s/v1 or %s/v1beta1", kind, api.Group, api.Group)
	case meant && nearKind:
		return fmt.Sprintf("unknown kind (did you mean %q?)", match)
	// With no apiVersion either, it is a chart's values.
	case kind == "" && meant:
		return "the object has no kind"
	case meant && fieldOf(spec, "secretStoreRef") != nil:
		return fmt.Sprintf("unknown kind (did you mean %q?)", api.KindExternalSecret)
	case meant && fieldOf(spec, "externalSecretSpec") != nil:
		return fmt.Sprintf("unknown kind (did you mean %q?)", api.KindClusterExternalSecret)
	}
	return ""
}

func (f *finder) operatorObject(kind string, n *yaml.Node, in source) {
	switch kind {
	case api.KindExternalSecret:
		if e, gap, ok := decodeConsumer[api.ExternalSecret](f, n, in); ok {
			f.place(kind, &e.Metadata)
			e.Spec.Gap, f.ExternalSecrets = gap, append(f.ExternalSecrets, e)
		}
	case api.KindClusterExternalSecret:
		if e, gap, ok := decodeConsumer[api.ClusterExternalSecret](f, n, in); ok {
			e.Spec.ExternalSecretSpec.Gap, f.ClusterExternalSecrets = gap, append(f.ClusterExternalSecrets, e)
		}
	default:
		// One with no provider is a patch to a store that is elsewhere.
		if fieldOf(fieldOf(n, "spec"), "provider") != nil {
			f.Stores = appendLiteral(f, f.Stores, n, in, func(store *api.Store) { f.place(kind, &store.Metadata) })
		}
	}
}

// decodeConsumer returns a consumer, and the first place at which rendering may add entries to it.
func decodeConsumer[T any](f *finder, n *yaml.Node, in source) (out *T, gap api.Place, ok bool) {
	d := &decoder{in: in, used: f.used, properties: f.properties}
	out = decode[T](d, n)
	for _, h := range in.holes {
		if !slices.ContainsFunc(fieldsAround(n, h), addsNoEntry) {
			d.gaps = append(d.gaps, in.line(h.line))
		}
	}
	switch {
	case len(d.errs) > 0 && in.indirect:
		f.leaveUnread(api.Place{File: d.errs[0].File, Line: d.errs[0].Line}, d.errs[0].Message+", unless rendering changes that", namesInNode(n))
	case len(d.errs) > 0:
		f.faults = append(f.faults, d.errs...)
	case len(d.gaps) > 0:
		gap = slices.MinFunc(d.gaps, func(a, b api.Place) int { return a.Line - b.Line })
	}
	return out, gap, len(d.errs) == 0
}

// addsNoEntry reports whether nothing under the field can be a reference.
func addsNoEntry(field string) bool {
	return field == "metadata" || field == "target" || field == "externalSecretMetadata" || strings.HasPrefix(field, "namespace")
}

// fieldsAround names the fields that a hole is in, from the outermost.
func fieldsAround(n *yaml.Node, h hole) []string {
	for i := len(n.Content) - 2; n.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		key, value := n.Content[i], n.Content[i+1]
		if key.Line > h.line {
			continue
		}
		if key.Column-1 < h.indent || yamldoc.IsNull(value) {
			return append([]string{key.Value}, fieldsAround(value, h)...)
		}
		break
	}
	return nil
}

// appendLiteral adds an object that only serves to judge consumers. One that is
// not all there until it is rendered is left out, as if it were not in the input.
func appendLiteral[T any](f *finder, list []*T, n *yaml.Node, in source, finish func(*T)) []*T {
	d := &decoder{in: in, used: f.used, properties: f.properties}
	out := decode[T](d, n)
	if !in.indirect {
		f.faults = append(f.faults, d.errs...)
	}
	if len(d.errs) > 0 || d.unrendered || len(in.holes) > 0 {
		return list
	}
	finish(out)
	return append(list, out)
}

// place gives an object the namespace that it would have in a cluster.
func (f *finder) place(kind string, meta *kube.Meta) {
	if Unrendered(meta.Namespace) != "" {
		meta.Namespace = ""
	}
	if meta.Namespace = cmp.Or(meta.Namespace, f.namespace); strings.HasPrefix(kind, "Cluster") {
		meta.Namespace = ""
	}
}

// fieldOf finds a field of a mapping in any letter case. It returns nil if there is none.
func fieldOf(n *yaml.Node, name string) *yaml.Node {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if strings.EqualFold(n.Content[i].Value, name) {
			return n.Content[i+1]
		}
	}
	return nil
}

func textOf(n *yaml.Node) string {
	if yamldoc.IsNull(n) {
		return ""
	}
	return n.Value
}
