package value_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

func templateKey(t *testing.T, template string) *specs.Key {
	t.Helper()
	text := fmt.Sprintf("- {name: app, data: [{key: source, type: external}, {key: out, template: %q}]}", template)
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	check(t, err)
	return spec.Secret("app").Key("out")
}

func TestATemplateOfRealValuesIsRealInADryRunToo(t *testing.T) {
	key := templateKey(t, "app:{{ .source | urlescape }}")
	for _, m := range []*value.Maker{value.NewMaker(), value.NewDryRunMaker()} {
		got := derive(t, m, key, reading(external, "a b"), holding("edited by hand"))
		if got.Value.Reveal() != "app:a%20b" || got.Fingerprint != "" {
			t.Errorf("got %q with fingerprint %q", got.Value.Reveal(), got.Fingerprint)
		}
		_, err := m.Derive(t.Context(), templateKey(t, "{{ .source | json }}"), reading(external, "\xff"), value.Derived{}, now)
		wantError(t, err, "UTF-8")
	}
}

func TestATemplateNeverGivesAnEmptyValue(t *testing.T) {
	// Load refuses the empty templates that it can recognize, so this one is built by hand.
	key := &specs.Key{Type: specs.TypeTemplate, Template: &specs.Template{}}
	_, err := value.NewMaker().Derive(t.Context(), key, thePassword, value.Derived{}, now)
	wantError(t, err, "empty")
}
