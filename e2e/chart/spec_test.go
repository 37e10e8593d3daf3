package chart_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"pgregory.net/rapid"

	"github.com/secretseed/secretseed/e2e/harness"
)

// specForms each declare the Secrets a and b, and `hidden` with `export: false`. DATA stands for their keys.
var specForms = map[string]string{
	"list":                "- {name: a, DATA}\n- {name: hidden, export: false, DATA}\n- {name: b, export: true, DATA}",
	"mapping":             "$schema: schema.json\nversion: 1\nowner: x\nsecrets:\n  - name: a\n    DATA\n  - name: b\n    DATA\n  - name: hidden\n    export: false\n    DATA\n",
	"several documents":   "# first\n---\n- {name: a, DATA}\n--- # second\nsecrets:\n- {name: b, DATA}\n...\n---\n---\t[{name: hidden, export: false, DATA}]\n---\n",
	"a directive":         "%YAML 1.1\n---\n- {name: a, DATA}\n- {name: b, DATA}\n- {name: hidden, export: false, DATA}\n",
	"indented throughout": "\n   - {name: a, DATA}\n   - {name: b, DATA}\n   - {name: hidden, export: false, DATA}\n",
	"CRLF":                "- {name: a, DATA}\r\n---\r\n- {name: b, DATA}\r\n- name: hidden\r\n  export: false\r\n  DATA\r\n",
	"CR":                  "- {name: a, DATA}\r---\r- {name: b, DATA}\r- name: hidden\r  export: false\r  DATA\r",
	"byte-order marks":    "\ufeff- {name: a, DATA}\n\ufeff---\n- {name: b, DATA}\n\ufeff- {name: hidden, export: false, DATA}\n",
	"no and yes":          "- {name: a, export: yes, DATA}\n- {name: b, export: 'true', DATA}\n- {name: hidden, export: no, DATA}\n",
	"a quoted No":         "- {name: a, DATA}\n- {name: b, DATA}\n- {name: hidden, export: \"No\", DATA}\n",
	"an alias":            "- {name: a, data: [{key: k, rotate: &off false}]}\n- {name: b, DATA}\n- {name: hidden, export: *off, DATA}\n",
	"a merge after the fields that override it": "- &a {name: a, export: true, DATA}\n- {name: b, <<: *a}\n- name: hidden\n  export: false\n  <<: *a\n",
	"a merge of a merge":                        "- &h {name: hidden, export: false, DATA}\n- &a {<<: *h, name: a, export: true}\n- {<<: [*a, *h], name: b}\n",
	"two merge keys":                            "- &a {name: a, export: true, DATA}\n- {name: b, DATA}\n- name: hidden\n  <<: {export: false}\n  <<: *a\n",
	"an anchor of another document":             "- &a {name: a, DATA}\n---\n- {<<: *a, name: b}\n- {<<: *a, name: hidden, export: false}\n",
	"text that looks like a spec": "- name: a\n  description: |\n    ---\n    - name: decoy\n    <<: x\n  DATA\n# - name: comment\n" +
		"- {name: b, description: '<no value> {{ .Release.Name }}', DATA}\n- {name: hidden, export: false, DATA}\n",
	"JSON": "\t{\"secrets\":[\n\t{\"name\":\"a\",\"description\":\"\\ud83d\\udd11 \\/ }{\",\"data\":[{\"key\":\"k\"}]},\n" +
		`{"name":"b","data":[{"key":"k"}]},{"name":"hidden","export":false,"data":[{"key":"k"}]}]}`,
	"a JSON stream": `[{"name":"a","data":[{"key":"k"}]}]{"secrets":[{"name":"b","data":[{"key":"k"}]}]}` + "\n" +
		`[{"name":"hidden","export":false,"data":[{"key":"k"}]}]`,
}

func withData(form string) string { return strings.ReplaceAll(form, "DATA", "data: [{key: k}]") }

func served(t *testing.T, m manifest) []string {
	t.Helper()
	rules := typed[rbacv1.Role](t, m, "Role/secretseed-store").Rules
	if len(rules) != 1 || !slices.Equal(rules[0].Verbs, []string{"get"}) {
		t.Fatalf("the store's rules are %v, want one for get", rules)
	}
	return rules[0].ResourceNames
}

func storedSpec(t *testing.T, m manifest) string {
	t.Helper()
	return typed[corev1.ConfigMap](t, m, "ConfigMap/secretseed").Data["spec.yaml"]
}

func TestTheChartReadsEveryFormOfSpec(t *testing.T) {
	t.Parallel()
	for name, form := range specForms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := render(t, withData(form), withStore)
			if got := served(t, m); !slices.Equal(got, []string{"a", "b"}) {
				t.Errorf("the store serves %q, want a and b", got)
			}
			if got := storedSpec(t, m); got != withData(form) {
				t.Errorf("the ConfigMap holds %q, want %q", got, withData(form))
			}
		})
	}
}

func TestTheBinaryReadsThoseFormsAsTheChartDoes(t *testing.T) {
	t.Parallel()
	for name, form := range specForms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			f.OK("apply", "-f", f.Spec(withData(form)))
			var made []string
			for _, s := range f.List() {
				if !strings.HasPrefix(s.Name, "secretseed-") {
					made = append(made, s.Name)
				}
			}
			if !slices.Equal(made, []string{"a", "b", "hidden"}) {
				t.Errorf("apply made %q", made)
			}
		})
	}
}

func TestNamesThatLookLikeNumbersOrBooleansAreKeptAsTyped(t *testing.T) {
	t.Parallel()
	m := render(t, "namespace: 010\nsecrets:\n- name: 007\n- {name: 1.10, description: 'name: 1'}\n- name: no\n- name: no-1\n- name: 1e3\n", withStore)
	if got, want := served(t, m), []string{"007", "1.10", "1e3", "no", "no-1"}; !slices.Equal(got, want) {
		t.Errorf("the store serves %q, want %q", got, want)
	}
	if got := m["Role/secretseed"].GetNamespace(); got != "010" {
		t.Errorf("the namespace is %q", got)
	}
}

func TestTheChartKnowsEveryFieldOfTheSpecsSchema(t *testing.T) {
	t.Parallel()
	var schema struct{ Definitions map[string]valueSchema }
	harness.Must(t, json.Unmarshal([]byte(harness.ReadFile(t, inCheckout(t, "specs/schema.json"))), &schema))
	var spec strings.Builder
	for field := range schema.Definitions["spec"].Properties {
		if field != "secrets" {
			spec.WriteString(field + ": x\n")
		}
	}
	spec.WriteString("secrets:\n- {name: closed, readers: []}\n-\n")
	for field := range schema.Definitions["secret"].Properties {
		if field != "readers" {
			spec.WriteString("  " + field + ": yes\n")
		}
	}
	if got := served(t, render(t, spec.String(), withStore)); !slices.Equal(got, []string{"yes"}) {
		t.Errorf("the store serves %q from:\n%s", got, &spec)
	}
}

func TestAnyTextIsStoredByteForByte(t *testing.T) {
	t.Parallel()
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{`"`, `'`, `\`, "\t", " ", "---", "<no value>", "{{ . }}", `\x3c`, "%s", ",", "=", "\u00a0", "\u200b", "$(HOME)"}),
		rapid.StringMatching(`[ -~\x{a0}-\x{2027}\x{1f300}-\x{1f6ff}]{1,8}`),
	)
	for seed := range 8 {
		spec := oneSecret
		for _, line := range rapid.SliceOfN(rapid.SliceOf(piece), 20, 40).Example(seed) {
			spec += "# " + strings.Join(line, "") + []string{"\n", "\r\n", " \n\n"}[len(line)%3]
		}
		if got := storedSpec(t, render(t, spec)); got != spec {
			t.Errorf("the ConfigMap holds %q, want %q", got, spec)
		}
	}
}

func TestAStoreWithNothingToServeServesNothing(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"[]", "secrets: []", "owner: x", withData("- {name: hidden, export: false, DATA}")} {
		if got := served(t, render(t, spec, withStore)); !slices.Equal(got, []string{"NONE"}) {
			t.Errorf("for %q the store serves %q, want only a name that no Secret can have", spec, got)
		}
	}
}

func TestASpecInDoubtFailsTheRender(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, spec, says string }{
		{"empty file", "", "--set-file spec="},
		{"only comments", "# nothing\n---\n", "The spec is empty"},
		{"a path instead of text", "config.yaml", "--set-file spec="},
		{"a syntax error", "- name: a\n- name: b: c\n", "line 2"},
		{"a syntax error in a later document", oneSecret + "---\n- name: a\n   export: false\n", "line 4"},
		{"text after JSON", `[{"name":"a"}] x`, "not a YAML list or mapping"},
		{"UTF-16", "\xff\xfe[\x00]\x00", "saved as UTF-8"},
		{"Latin-1", oneSecret + "# caf\xe9\n", "UTF-8"},
		{"too large", oneSecret + strings.Repeat("# padding\n", 110_000), "1 MiB"},
		{"a manifest", "{apiVersion: v1, kind: ConfigMap}", `unknown field "apiVersion"`},
		{"a misspelt namespace", "{namspace: x, secrets: []}", `unknown field "namspace"`},
		{"two namespaces", "namespace: a\n---\nnamespace: b\n", "two namespaces, a and b"},
		{"a namespace with no value", "namespace:", "a namespace's name"},
		{"a namespace that is an alias of a number", "{owner: &n 007, namespace: *n}", "in quotes"},
		{"secrets that are no list", "secrets: {name: a}", "to a list"},
		{"a Secret that is no mapping", "- a", "other than a mapping"},
		{"no name", "- {export: true}", "valid name"},
		{"an empty name", "- {name: ''}", "valid name"},
		{"a wildcard", "- {name: '*'}", "valid name"},
		{"a name that is an alias of a number", "- {description: &n 1.10, name: *n}", "in quotes"},
		{"a companion", "- {name: " + harness.CompanionName("app") + "}", "hold history"},
		{"a Secret declared twice", "- {name: a, export: false}\n---\n- {name: a}\n", "declares a twice"},
		{"a misspelt export", "- {name: a, exprot: false}", `unknown field "exprot"`},
		{"an export that is no boolean", "- {name: a, export: never}", "true or false"},
		{"an export with no value", "- name: a\n  export:\n", "true or false"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			template(t, c.spec, withStore).Expect(1).Says(c.says, "Set ")
		})
	}
}
