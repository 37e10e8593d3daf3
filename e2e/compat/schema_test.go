package compat_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// schema is the part of JSON Schema that says which fields there are, and what they take.
type schema struct {
	Ref                 string `json:"$ref"`
	Definitions         map[string]*schema
	Properties          map[string]*schema
	Items, Then, Else   *schema
	AllOf, AnyOf, OneOf []*schema
	Required            []string
	Type                typeNames
	Enum                []json.RawMessage
	Const, Default      json.RawMessage
}

// UnmarshalJSON also reads the schemas `true` and `false`, which say nothing of fields.
func (s *schema) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	type object schema
	return json.Unmarshal(text, (*object)(s))
}

// typeNames is written as one name or as a list of them.
type typeNames []string

func (n *typeNames) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(n))
}

// fields is what a schema says of its fields, by their paths.
type fields struct {
	definitions map[string]*schema
	allowed     facts
	// required lists, for each object, the fields that it must always have.
	required map[string][]string
}

func readFields(t *testing.T, name, text string) fields {
	t.Helper()
	var root schema
	harness.Must(t, json.Unmarshal([]byte(text), &root))
	f := fields{definitions: root.Definitions, allowed: facts{}, required: map[string][]string{}}
	f.add(name, &root)
	return f
}

// add reads a schema that always applies at path.
func (f fields) add(path string, s *schema) {
	f.required[path] = append(f.required[path], s.Required...)
	if s.Ref != "" {
		f.required[path] = append(f.required[path], f.definition(s).Required...)
	}
	f.addAllowed(path, s)
}

func (f fields) definition(s *schema) *schema {
	name, property, isProperty := strings.Cut(strings.TrimPrefix(s.Ref, "#/definitions/"), "/properties/")
	if isProperty {
		return f.definitions[name].Properties[property]
	}
	return f.definitions[name]
}

func (f fields) addAllowed(path string, s *schema) {
	if s == nil {
		return
	}
	f.allowed[path+" exists"] = true
	for _, name := range s.Type {
		f.allowed[path+" takes type "+name] = true
	}
	for _, value := range s.Enum {
		f.allowed[path+" takes "+string(value)] = true
	}
	if s.Const != nil {
		f.allowed[path+" takes "+string(s.Const)] = true
	}
	if s.Default != nil {
		f.allowed[path+" defaults to "+string(s.Default)] = true
	}
	for name, property := range s.Properties {
		f.add(path+"."+name, property)
	}
	if s.Items != nil {
		f.add(path+"[]", s.Items)
	}
	for _, branch := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*schema{s.Then, s.Else, f.definition(s)}) {
		f.addAllowed(path, branch)
	}
}

// expectFieldsKept fails the test if a field is gone or takes less, or if an object requires more.
func expectFieldsKept(t *testing.T, then, now fields, example string) {
	t.Helper()
	expectKept(t, then.allowed, now.allowed, example)
	for path, required := range then.required {
		for _, name := range now.required[path] {
			if !slices.Contains(required, name) {
				t.Errorf("%s.%s is required today, but not in the release", path, name)
			}
		}
	}
}

func TestSpecFieldsAreKept(t *testing.T) {
	t.Parallel()
	read := func(b build) fields { return readFields(t, "spec", b.offline(t, "schema")) }
	expectFieldsKept(t, read(release), read(today), `spec.secrets[].rotation.target.postgres.sslmode takes "require"`)
}

func TestReleasedExamplesAreStillValid(t *testing.T) {
	t.Parallel()
	examples := release.path(t, "specs/examples")
	recipes, err := filepath.Glob(filepath.Join(examples, "recipes", "*.yaml"))
	if err != nil || len(recipes) == 0 {
		t.Fatalf("found no recipes in %s: %v", examples, err)
	}
	for _, spec := range append(recipes, examples) {
		expectSameAnswer(t, 0, harness.Offline(t, "validate", "-f", spec))
	}
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// The schema does not show what the program itself accepts, and the examples use only some fields.
func TestSpecsInTheReleasedManualAreStillValid(t *testing.T) {
	t.Parallel()
	blocks := yamlBlock.FindAllStringSubmatch(harness.ReadFile(t, release.path(t, "docs/reference/spec.md")), -1)
	if len(blocks) == 0 {
		t.Fatal("found no spec in the released manual")
	}
	for _, block := range blocks {
		firstLine, _, _ := strings.Cut(block[1], "\n")
		t.Run(firstLine, func(t *testing.T) {
			expectSameAnswer(t, 0, harness.Offline(t, "validate", "-f", "-").Input(block[1]))
		})
	}
}
