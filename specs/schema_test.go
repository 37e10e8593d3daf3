package specs

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	compiler := jsonschema.NewCompiler()
	if err == nil {
		err = compiler.AddResource("schema.json", document)
	}
	if err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json")
}

// validate judges text as an editor would.
func validate(schema *jsonschema.Schema, text string) error {
	for doc, readErr := range yamldoc.Documents([]string{"-"}, yamldoc.Options{Stdin: strings.NewReader(text)}) {
		if readErr != nil {
			return readErr
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON(doc.Root)))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func asJSON(n *yaml.Node) []byte {
	var parts [][]byte
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			name, _ := json.Marshal(n.Content[i-1].Value)
			parts = append(parts, slices.Concat(name, []byte(":"), asJSON(child)))
		} else if n.Kind == yaml.SequenceNode {
			parts = append(parts, asJSON(child))
		}
	}
	switch joined := string(bytes.Join(parts, []byte(","))); {
	case n.Kind == yaml.MappingNode:
		return []byte("{" + joined + "}")
	case n.Kind == yaml.SequenceNode:
		return []byte("[" + joined + "]")
	case yamldoc.IsNull(n):
		return []byte("null")
	case n.Tag != "!!str" && json.Valid([]byte(n.Value)):
		return []byte(n.Value)
	}
	text, _ := json.Marshal(n.Value)
	return text
}

func TestTheSchemaAgreesWithTheParserOnEveryExampleAndCase(t *testing.T) {
	schema, texts := compileSchema(t), corpus(t)
	for fields := range validKeys {
		texts[fields] = withKeyK(fields)
	}
	for _, c := range slices.Concat(shapeMistakes, warnings) {
		texts[c.spec] = c.spec
	}
	for name, text := range texts {
		_, loadErr := loadText(text)
		schemaErr := validate(schema, text)
		// Its mistakes are in what a schedule means, which no schema can tell.
		if name == "testdata/schedules.yaml" {
			loadErr = nil
		}
		if (loadErr == nil) != (schemaErr == nil) {
			t.Errorf("%.200s\n  Load: %v\nschema: %v", name, loadErr, schemaErr)
		}
	}
}

// schemaPart is as much of a schema as the next test reads.
type schemaPart struct {
	Definitions, Properties map[string]schemaPart
	Enum                    []json.RawMessage
	AllOf                   []struct {
		Then struct{ PropertyNames schemaPart }
	}
}

func (p schemaPart) names() []string {
	names := slices.Collect(maps.Keys(p.Properties))
	for _, choice := range p.Enum {
		names = append(names, strings.Trim(string(choice), `"`))
	}
	return names
}

func TestTheSchemaHasTheParsersFieldsAndChoices(t *testing.T) {
	var root schemaPart
	if err := json.Unmarshal(Schema(), &root); err != nil {
		t.Fatal(err)
	}
	same := func(name string, part schemaPart, want []string) {
		if got := part.names(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: the schema has %v, and the parser %v", name, got, want)
		}
	}
	for path, want := range vocabulary() {
		definition, property, nested := strings.Cut(path, ".")
		if part := root.Definitions[definition]; nested {
			same(path, part.Properties[property], want)
		} else {
			same(path, part, want)
		}
	}
	for i, name := range keyTypeNames {
		fields := slices.DeleteFunc(slices.Clone(keyFields), func(field string) bool { return !KeyType(name).takes(field) })
		same(name, root.Definitions["key"].AllOf[i].Then.PropertyNames, append(fields, "key", "type"))
	}
}

// vocabulary is every field and choice of a spec, by its place in the schema.
func vocabulary() map[string][]string {
	words := map[string][]string{
		"server": serverFields, "login": loginFields, "login.access": accesses, "targetKind": targetFields,
		"spec": documentFields, "secret": secretFields, "reader": readerFields, "key": keyFields, "rotation": rotationFields, "window": windowFields, "day": dayNames,
		"rotation.target": targetFields, "postgres": postgresFields, "admin": adminFields, "postgres.sslmode": sslModes,
		"mysql": mysqlFields, "mysql.sslmode": sslModes, "valkey": valkeyFields, "valkey.sslmode": tlsOrNotModes, "valkey.restartsFrom": restartSources,
		"mongodb": mongodbFields, "mongodb.sslmode": tlsOrNotModes, "rabbitmq": rabbitmqFields, "rabbitmq.sslmode": tlsOrNotModes,
		"exec": execFields, "program": programFields,
		"http": httpFields, "request": requestFields, "request.basicAuth": basicAuthFields, "request.method": methods,
		"key.type": keyTypeNames, "key.encoding": encodings, "key.format": keyFormats, "key.algorithm": slices.Concat(keyAlgorithms, hashAlgorithms),
	}
	for _, kind := range serverKinds {
		words[kind+"Server"] = TargetKind(kind).rules().server.fields
	}
	return words
}
