package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

const clean = `apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: app
spec:
  refreshInterval: "0"
  secretStoreRef:
    name: store
  target:
    immutable: true
  data:
    - secretKey: "no"
      remoteRef:
        key: "007"
`

func read(text string) (*Set, error) {
	return Read(Options{Paths: []string{"-"}, Stdin: strings.NewReader(text), DefaultNamespace: "web"})
}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestHoweverAManifestIsSavedItReadsTheSame(t *testing.T) {
	want, err := read(clean)
	if err != nil || len(want.ExternalSecrets) != 1 || want.ExternalSecrets[0].Spec.Data[0].RemoteRef.Place.Line != 14 {
		t.Fatalf("got %+v, %v", want, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edited("\n", "\r\n"))
	const asJSON = `{"apiVersion": "external-secrets.io/v1beta1", "kind": "ExternalSecret", "metadata": {"name": "app", "namespace": "web"},
	"spec": {"refreshInterval": "0", "secretStoreRef": {"name": "store"}, "target": {"immutable": true}, "data": [{"secretKey": "no", "remoteRef": {"key": "007"}}]}}`
	for name, text := range map[string]string{
		"byte-order mark":                  "\ufeff" + clean,
		"CRLF":                             edited("\n", "\r\n"),
		"UTF-16":                           utf16,
		"JSON":                             asJSON,
		"JSON array":                       "[" + asJSON + "]",
		"kubectl List":                     `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + `]}`,
		"empty documents":                  "---\n# Source: chart/templates/off.yaml\n---\n" + clean + "---\n",
		"anchors":                          edited("spec:\n", "x: &s {name: store}\nspec:\n", "    name: store", "    <<: *s"),
		"unquoted scalars":                 edited(`"0"`, "0", `"007"`, "007", `"no"`, "no", "true", "yes"),
		"quoted boolean":                   edited("true", `"True"`),
		"a newer field":                    edited("        key:", "        laterAddition: Fail\n        key:"),
		"a status":                         clean + "status: {refreshTime: null, conditions: [{type: Ready}]}\n",
		"careless neighbour":               "{apiVersion: v1, kind: ConfigMap, data: {a: '{{ b }}', a: c}}\n---\n" + clean,
		"a templated condition":            "{{- if .Values.enabled }}\n" + clean + "{{- end }}\n",
		"a template with a mark":           "\ufeff{{- if .Values.enabled }}\r\n" + edited("\n", "\r\n") + "{{- end }}\r\n",
		"a templated namespace":            edited("  name: app\n", "  name: app\n  namespace: {{ .Release.Namespace }}\n"),
		"templated labels":                 edited("  name: app\n", "  name: app\n  {{- include \"labels\" .Values | nindent 2 }}\n"),
		"a comment and an escape":          "{{/* .Values }}\n: */}}\n" + edited(`"007"`, "{{ `\"007\"` }}"),
		"a broken neighbour in a template": "a: {{ .Values.a }}: b: c\n---\n" + clean,
		"in values":                        "extraObjects:\n  - " + strings.ReplaceAll(clean, "\n", "\n    "),
		"in a string":                      "extraObjects:\n  - |\n    " + strings.ReplaceAll(clean, "\n", "\n    "),
		"a namesake":                       "{apiVersion: kubernetes-client.io/v1, kind: ExternalSecret}\n---\n" + clean,
	} {
		got, err := read(text)
		if diff := cmp.Diff(want.Objects, got.Objects, cmpopts.IgnoreTypes(api.Place{}), cmpopts.IgnoreFields(api.ExternalSecret{}, "APIVersion")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestABrokenManifestIsRefusedWithItsPlaceAndCause(t *testing.T) {
	const secret = "hunter2"
	for _, c := range [][2]string{
		{edited("remoteRef", "remoteref"), `:13:7: unknown field "remoteref" (did you mean "remoteRef"?)`},
		{edited("  data:", "  date:"), `(did you mean "data"?)`},
		{edited("kind: ExternalSecret", "kind: externalsecret"), `:1:1: unknown kind (did you mean "ExternalSecret"?)`},
		{edited("kind: ExternalSecret", "kind: ＥｘｔｅｒｎａｌＳｅｃｒｅｔ"), `:1:1: unknown kind (did you mean "ExternalSecret"?)`},
		{strings.Replace(edited("kind: ExternalSecret", "kind: Everywhere"), "secretStoreRef", "externalSecretSpec", 1), `(did you mean "ClusterExternalSecret"?)`},
		{edited("kind:", "Kind:"), `:2:1: unknown field "Kind" (did you mean "kind"?)`},
		{edited("kind: ExternalSecret\n", ""), "the object has no kind"},
		{edited("external-secrets.io/v1", "external-secret.io/v1"), "must be external-secrets.io/v1 or"},
		{edited("/v1", "/v1alpha1"), "must be external-secrets.io/v1 or"},
		{edited("apiVersion: external-secrets.io/v1\n", ""), "must be external-secrets.io/v1 or"},
		{edited("name: store", "kind: clustersecretstore"), `:8:11: unknown kind (did you mean "ClusterSecretStore"?)`},
		{edited("    - secretKey", "      secretKey"), ":12:7: data must be a list"},
		{edited(`"007"`, "["+secret+"]"), ":14:14: key must be text"},
		{edited("true", secret), ":10:16: immutable must be true or false"},
		{clean + "        key: " + secret + "\n", ":15:9: key is given twice"},
		{edited("  name: app", "\tname: app"), ":4:1: the line is indented with a tab"},
		{edited("name: app", "name: {{ name }}"), "helm template CHART |"},
		{edited("immutable: true", "creationPolicy: Ownr"), `unknown creationPolicy (did you mean "Owner"?)`},
		{"kind: Secret\nstringData:\n  password: \"" + secret + "\n", ":3:"},
		{"kind: Secret\nstringData:\n  password: *" + secret + "\n", ":3:"},
		{strings.Repeat(edited("remoteRef", "remoteref")+"---\n", 100), "stopped after 50 faults"},
	} {
		_, err := read(c[0])
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q for:\n%.400s", err, c[1], c[0])
		}
	}
}

func TestWhatRenderingMayAddIsNoted(t *testing.T) {
	const header = "{{ if .Values.on }}\napiVersion: external-secrets.io/v1\nkind: ExternalSecret\nspec:\n  secretStoreRef: {name: store}\n"
	for text, want := range map[string]string{
		"  data: []\n": "",
		"  data:\n    {{- toYaml .Values.data | nindent 4 }}\n":              "a gap at 7",
		"  data:\n{{ toYaml .Values.data | indent 2 }}\n":                    "a gap at 7",
		"  data: {{ .Values.data | toJson }}\n":                              "a gap at 6",
		"  target:\n    name: a\n    {{- include \"t\" . | nindent 4 }}\n":   "",
		"  target:\n    name: a\n    {{- include \"t\" . | nindent 2 }}\n":   "a gap at 8",
		"  target: {{ .Values.target | toJson }}\n":                          "",
		"  {{ if .a }}\n  data: []\n  {{ else }}\n  data: []\n  {{ end }}\n": "unread at 9, naming [store]",
		"  data: {{ .a }}: b: c\n":                                           "unread at 6, naming [store]",
	} {
		set, err := read(header + text)
		got := ""
		for _, e := range set.ExternalSecrets {
			if e.Spec.Gap.Line > 0 {
				got += fmt.Sprint("a gap at ", e.Spec.Gap.Line)
			}
		}
		for _, unread := range set.Unread {
			got += fmt.Sprintf("unread at %d, naming %v", unread.Place.Line, unread.Names)
		}
		if err != nil || got != want || len(set.ExternalSecrets)+len(set.Unread) != 1 {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestWhatAPatternExcludes(t *testing.T) {
	for pattern, want := range map[string]bool{
		"secret.yaml": true, "*.yaml": true, "web": true, "web/": true, "we": false,
		"apps/web": true, "./repo/apps/*": true, "web/templates": false, "**/templates/*.yaml": true, "apps/**/secret.yaml": true, "apps/*.yaml": false,
	} {
		w := &walker{Options: Options{Exclude: []string{pattern}}}
		if got := w.excluded("repo/apps/web/templates/secret.yaml", "repo"); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}

// endless is input that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestRunawayInputIsRefusedByName(t *testing.T) {
	if _, err := Read(Options{Paths: []string{"-"}, Stdin: endless{}}); err == nil || !strings.Contains(err.Error(), "128 MiB") {
		t.Errorf("endless input: %v", err)
	}
	bomb := "a: &a [x, x]\n"
	for c := 'b'; c <= 'z'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "]\n"
	}
	for want, text := range map[string]string{"alias": bomb, "nest": strings.Repeat("[", 100_000)} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word about %q", err, want)
		}
	}
}
