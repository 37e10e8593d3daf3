package manifest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/internal/yamldoc"
)

// decoder fills the types of package api from YAML, by their JSON names. The YAML
// library would do it with errors that quote values, and pass over misspellings.
//
// The operator gains fields and values with each release, so an unknown one is
// a fault only if it looks like a misspelling of a known one.
type decoder struct {
	in   source
	used *usage
	// properties is as in [Set].
	properties map[*api.RemoteRef]api.Place
	errs       []*yamldoc.Error
	// unrendered is true once a value was not literal. gaps has the places at which
	// such a value stands for fields or entries that may be references.
	unrendered bool
	gaps       []api.Place
}

func decode[T any](d *decoder, n *yaml.Node) *T {
	out := new(T)
	if d.used.take(1, 0) {
		d.value(n, reflect.ValueOf(out).Elem(), field{name: "the object"})
	}
	return out
}

// field is a struct's field as a manifest has it.
type field struct {
	name string
	// oneOf lists the values that the operator is known to take.
	oneOf []string
	// templated is true where "{{" is meant for the operator.
	templated bool
	// inert is true inside a field that has no references.
	inert bool
}

func (d *decoder) fail(n *yaml.Node, message string) {
	if len(d.errs) < maxErrors {
		d.errs = append(d.errs, d.in.errorAt(n, message))
	}
}

func (d *decoder) value(n *yaml.Node, out reflect.Value, f field) {
	if yamldoc.IsNull(n) {
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.value(n, out.Elem(), f)
	case reflect.Struct:
		if d.expect(n, yaml.MappingNode, f, "a mapping") {
			d.structure(n, out, f.inert)
		}
	case reflect.Map:
		if d.expect(n, yaml.MappingNode, f, "a mapping") && d.used.take(0, len(n.Content)) {
			out.Set(reflect.ValueOf(d.textMap(n, f)))
		}
	case reflect.Slice:
		if d.expect(n, yaml.SequenceNode, f, "a list") && d.roomFor(len(n.Content), out.Type().Elem()) {
			out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
			for i, item := range n.Content {
				d.value(item, out.Index(i), field{name: "each entry of " + f.name, inert: f.inert})
			}
		}
	case reflect.Bool:
		out.SetBool(d.boolean(n, f))
	default:
		out.SetString(d.text(n, f))
	}
}

func (d *decoder) roomFor(count int, entry reflect.Type) bool {
	if entry.Kind() == reflect.String {
		return d.used.take(0, count)
	}
	return d.used.take(count, 0)
}

func (d *decoder) expect(n *yaml.Node, kind yaml.Kind, f field, shape string) bool {
	switch {
	case n.Kind == kind:
	case n.Kind != yaml.ScalarNode || Unrendered(shown(n.Value)) == "":
		d.fail(n, f.name+" must be "+shape)
	case f.inert:
		d.unrendered = true
	default:
		d.unrendered, d.gaps = true, append(d.gaps, d.in.place(n))
	}
	return n.Kind == kind
}

func (d *decoder) structure(n *yaml.Node, out reflect.Value, inert bool) {
	t := out.Type()
	names := make([]string, t.NumField())
	for i := range names {
		if names[i] = t.Field(i).Tag.Get("json"); t.Field(i).Type == reflect.TypeFor[api.Place]() {
			out.Field(i).Set(reflect.ValueOf(d.in.place(n)))
		}
	}
	if ref, ok := out.Addr().Interface().(*api.RemoteRef); ok && d.in.trace != nil && fieldOf(n, "property") != nil {
		d.properties[ref] = d.in.place(fieldOf(n, "property"))
	}
	seen := make([]bool, len(names))
	for at := 0; at < len(n.Content); at += 2 {
		key := n.Content[at]
		switch i := slices.Index(names, key.Value); {
		case i < 0:
			if hint := nearest.Hint(key.Value, names); hint != "" {
				d.fail(key, fmt.Sprintf("unknown field %q%s", key.Value, hint))
			}
		case seen[i]:
			d.fail(key, names[i]+" is given twice")
		case t.Field(i).Tag.Get("json") != "-" && t.Field(i).Tag.Get("manifest") != "-":
			tag := t.Field(i).Tag
			seen[i] = true
			d.value(n.Content[at+1], out.Field(i), field{
				name: names[i], oneOf: strings.Fields(tag.Get("oneOf")),
				templated: tag.Get("manifest") == "templated", inert: inert || addsNoEntry(names[i]),
			})
		}
	}
}

func (d *decoder) textMap(n *yaml.Node, f field) map[string]string {
	entries := make(map[string]string, len(n.Content)/2)
	f.name = "each value of " + f.name
	for at := 0; at < len(n.Content); at += 2 {
		entries[shown(n.Content[at].Value)] = d.text(n.Content[at+1], f)
	}
	return entries
}

func (d *decoder) text(n *yaml.Node, f field) string {
	if !d.expect(n, yaml.ScalarNode, f, "text") {
		return ""
	}
	text := textOf(n)
	if f.templated {
		return text
	}
	if text = shown(text); Unrendered(text) != "" {
		d.unrendered = true
	} else if hint := nearest.Hint(text, f.oneOf); hint != "" && !slices.Contains(f.oneOf, text) {
		d.fail(n, "unknown "+f.name+hint)
	}
	return text
}

// shown returns masked text as a message should have it.
func shown(text string) string { return strings.ReplaceAll(text, Placeholder, shownAction) }

func (d *decoder) boolean(n *yaml.Node, f field) bool {
	switch strings.ToLower(n.Value) {
	case "true", "yes", "on", "y":
		return true
	case "false", "no", "off", "n":
	default:
		if Unrendered(shown(n.Value)) == "" {
			d.fail(n, f.name+" must be true or false")
		}
	}
	return false
}
