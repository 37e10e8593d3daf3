package chart_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/secretseed/secretseed/e2e/harness"
)

// specForms each declare the Secrets a and b for the owner team, in the namespace HOME. DATA stands for their keys.
var specForms = map[string]string{
	"mapping":                       "$schema: schema.json\nversion: 1\nowner: team\nsecrets:\n  - name: a\n    DATA\n  - name: b\n    DATA\nnamespace: HOME",
	"several documents":             "# first\n---\n- {name: a, DATA}\n--- # second\nowner: team\nsecrets:\n- {name: b, DATA}\n...\n---\n---\t{namespace: HOME}\n---\n",
	"a directive":                   "%YAML 1.1\n---\nnamespace: HOME\nowner: team\nsecrets: [{name: a, DATA}, {name: b, DATA}]\n",
	"indented throughout":           "\n   namespace: HOME\n   owner: 'team'\n   secrets: [{name: a, DATA}, {name: b, DATA}]\n",
	"CRLF":                          "- {name: a, DATA}\r\n- {name: b, DATA}\r\n---\r\nnamespace: HOME\r\nowner: team\r\n",
	"CR":                            "- {name: a, DATA}\r- {name: b, DATA}\r---\rnamespace: HOME\rowner: team\r",
	"byte-order marks":              "\ufeffowner: team\n\ufeff---\n- {name: a, DATA}\n- {name: b, DATA}\n---\n\ufeffnamespace: HOME\n",
	"an anchor of another document": "- &a {name: a, description: &t team, DATA}\n---\nnamespace: HOME\nowner: *t\nsecrets: [{<<: *a, name: b}]\n",
	"text that looks like a spec": "- name: a\n  description: |\n    ---\n    namespace: decoy\n  DATA\n# owner: comment\n" +
		"- {name: b, description: '<no value> {{ .Release.Name }}', readers: [{namespace: decoy}], DATA}\n---\n{namespace: HOME, owner: team}\n",
	"JSON": "\t{\"secrets\":[\n\t{\"name\":\"a\",\"description\":\"\\ud83d\\udd11 \\/ }{ \u00e0\",\"data\":[{\"key\":\"k\"}]},\n" +
		`{"name":"b","data":[{"key":"k"}]}],"namespace":"HOME","owner":"team"}`,
	"a JSON stream": `[{"name":"a","data":[{"key":"k"}]}]{"owner":"team","secrets":[{"name":"b","data":[{"key":"k"}]}]}` + "\n" + `{"namespace":"HOME"}`,
}

func withData(form string) string { return strings.ReplaceAll(form, "DATA", "data: [{key: k}]") }

// sharedRole names the Role in which the binary lists what the shared store serves.
func sharedRole(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return fmt.Sprintf("secretseed-shared-%x", sum[:4])
}

func storedSpec(t *testing.T, m manifest) string {
	t.Helper()
	return typed[corev1.ConfigMap](t, m, "ConfigMap/secretseed").Data["spec.yaml"]
}

func TestTheChartAndTheBinaryFindTheSameNamespaceAndOwner(t *testing.T) {
	t.Parallel()
	for name, form := range specForms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			spec := strings.ReplaceAll(withData(form), "HOME", f.Namespace)
			m := render(t, spec, withStore)
			if role := m["Role/"+sharedRole("team")]; role == nil || role.GetNamespace() != f.Namespace {
				t.Errorf("the owner's Role is %v", role)
			}
			harness.Equal(t, "the stored spec", storedSpec(t, m), spec)
			f.OK("apply", "-f", f.Spec(spec))
			harness.Equal(t, "the owner", f.Secret("b").Labels["secretseed.dev/owner"], "team")
		})
	}
}

func TestTheChartLeavesEveryOtherFieldToTheBinary(t *testing.T) {
	t.Parallel()
	m := render(t, "novel: [{namespace: decoy}]\nsecrets: [{name: app, novel: {owner: decoy}}]\n", withStore)
	harness.Equal(t, "the namespace", m["Role/"+sharedRole("default")].GetNamespace(), "global-secrets")
}

func TestSpecsAreStoredAsTheFilesOfOneFolder(t *testing.T) {
	t.Parallel()
	files := map[string]string{"spec.yaml": oneSecret, "00-top.yml": "namespace: vault", "shop.json": `[{"name": "shop"}]`, "later.yaml": "# nothing yet\n"}
	flags := []string{withLoop}
	for file, text := range files {
		if file != "spec.yaml" {
			flags = append(flags, "--set-file=specs."+strings.ReplaceAll(file, ".", `\.`)+"="+tempFile(t, text))
		}
	}
	m := render(t, oneSecret, flags...)
	harness.Equal(t, "the files", typed[corev1.ConfigMap](t, m, "ConfigMap/secretseed").Data, files)
	harness.Equal(t, "the namespace", m["Role/secretseed"].GetNamespace(), "vault")

	delete(files, "spec.yaml")
	harness.Equal(t, "the files without spec", typed[corev1.ConfigMap](t, render(t, "", flags...), "ConfigMap/secretseed").Data, files)

	pod := func(m manifest) map[string]string {
		return typed[appsv1.Deployment](t, m, "Deployment/secretseed").Spec.Template.Annotations
	}
	if maps.Equal(pod(m), pod(render(t, oneSecret, append(flags, `--set-file=specs.more\.yaml=`+tempFile(t, "[]"))...))) {
		t.Error("another file does not replace the loop's pod")
	}
}

func TestBadSpecsFailTheRender(t *testing.T) {
	t.Parallel()
	for values, says := range map[string]string{
		`{shop: {yaml: "[]"}}`:                     "escape the dot",
		`{shop.txt: "[]"}`:                         `not "shop.txt"`,
		`{.hidden.yaml: "[]"}`:                     `not ".hidden.yaml"`,
		`{team/shop.yaml: "[]"}`:                   `not "team/shop.yaml"`,
		`{shop.yaml: [{name: app}]}`:               "not to a structure",
		`{spec.yaml: "[]"}`:                        "either spec or",
		`{shop.yaml: "a: b: c"}`:                   "shop.yaml is not a YAML",
		`{a.yaml: "owner: a", b.yaml: "owner: b"}`: "two owners, a and b",
		`{a.yaml: "#` + strings.Repeat("x", 1<<19) + `", b.yaml: "#` + strings.Repeat("x", 1<<19) + `"}`: "1 MiB",
	} {
		template(t, oneSecret, withStore, "-f", tempFile(t, "specs: "+values)).Expect(1).Says(says)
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
		{"two namespaces", "namespace: a\n---\nnamespace: b\n", "two namespaces, a and b"},
		{"a namespace with no value", "namespace:", "to a name"},
		{"a namespace that looks like a number", "namespace: 010", "in quotes"},
		{"an owner that looks like a boolean", "owner: no", "in quotes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			template(t, c.spec, withStore).Expect(1).Says(c.says, "Set ")
		})
	}
}
