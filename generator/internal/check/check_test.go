package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/check/manifest"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

const testSpec = `
- name: app
  labels: {team: blue}
  data:
    - {key: password, special: true}
    - {key: tls.key, type: bytes}
    - {key: config, template: '{"db": {"password": {{ json .password }}}}'}
- name: issued
  data:
    - {key: token, type: external}
    - {key: wrapped, template: '{{ .token }}'}
- name: private
  export: false
  data: [{key: password}]
- name: shapes
  data:
    - {key: url-safe, type: bytes, encoding: base64url}
    - {key: unpadded, type: bytes, padding: false}
    - {key: tunnel, type: privateKey, format: wireguard}
    - {key: peer, type: publicKey, from: tunnel}
    - {key: raw, type: bytes, encoding: raw}
    - {key: pem, type: privateKey}
    - {key: old, type: previous, from: url-safe}
`

func loadSpec(t testing.TB, text string) *specs.Spec {
	t.Helper()
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func readManifests(t testing.TB, text string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read(manifest.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// externalSecret is the manifest of an ExternalSecret web/app that reads the chart's store, unless its fields name another.
func externalSecret(fields string) string {
	if !strings.Contains(fields, "secretStoreRef") {
		fields += ", secretStoreRef: {kind: ClusterSecretStore, name: global-secrets}"
	}
	return "---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {namespace: web, name: app}, spec: {" + fields + "}}\n"
}

func data(remoteRef string) string { return "data: [{secretKey: out, remoteRef: {" + remoteRef + "}}]" }

// reasons gives those of the findings, then those of the warnings with a question mark, but for unread Secrets.
func reasons(result *report.Check) string {
	var all []string
	for _, f := range result.Findings {
		all = append(all, string(f.Reason))
	}
	for _, f := range result.Warnings {
		if f.Reason != report.ReasonUnread {
			all = append(all, string(f.Reason)+"?")
		}
	}
	return strings.Join(all, " ")
}

func TestReferencesResolveAsTheOperatorResolvesThem(t *testing.T) {
	spec := loadSpec(t, testSpec)
	for _, c := range [][2]string{
		{data("key: app, property: password"), ""},
		{data("key: app"), ""},
		{data("key: app, property: tls.key"), ""},
		{data("key: app, property: config.db.password"), ""},
		{data("key: app, property: config.db.user"), "bad-value"},
		{data("key: app, property: password.x"), "bad-value"},
		{data("key: app, property: config."), "undeclared-key"},
		{data("key: app, property: Password"), "undeclared-key"},
		{data("key: nothing, property: password"), "undeclared-secret"},
		{data("property: password"), "bad-reference"},
		{data("key: private, property: password"), "not-exported"},
		{data("key: issued, property: token"), ""},
		{data("key: issued, property: wrapped.any.path, decodingStrategy: Base64"), ""},
		{data("key: app, property: tls.key, decodingStrategy: Base64"), ""},
		{data("key: app, property: tls.key, decodingStrategy: Base64URL"), "bad-value"},
		{data("key: app, property: password, decodingStrategy: Base64"), "bad-value"},
		{data("key: app, property: password, decodingStrategy: Auto"), ""},
		{data("key: shapes, property: old, decodingStrategy: Base64URL"), ""},
		{data("key: shapes, property: unpadded, decodingStrategy: Base64"), "bad-value"},
		{data("key: shapes, property: peer, decodingStrategy: Base64"), ""},
		{data("key: shapes, property: pem, decodingStrategy: Base64"), "bad-value"},
		{data("key: app, property: labels.team, metadataPolicy: Fetch"), ""},
		{data("key: app, property: labels.tier, metadataPolicy: Fetch"), "bad-value"},
		{data("key: shapes, property: raw"), ""},
		{data("key: shapes, property: raw, nullBytePolicy: Fail"), "bad-value"},
		{data("key: app, property: password, nullBytePolicy: Fail"), ""},
		{data("key: Vendor Portal"), "bad-reference"},
		{data("key: nothing, property: a b"), "bad-reference"},
		{data("key: 'app-${CLUSTER}'"), "nothing-checked unjudged"},
		{data("key: app") + ", dataFrom: [{extract: {key: '{{ .Values.name }}'}}], target: {template: {data: {a: '{{ .any }}'}}}", "unjudged"},
		{data("key: app") + ", dataFrom: [{extract: {key: app}, sourceRef: {storeRef: {name: '${STORE}'}}}]", "unjudged?"},
		{data("key: app") + ", target: {template: {data: {a: 'https://${DOMAIN}/{{ .out }}'}}}", ""},
		{data("key: app") + ", target: {template: {data: {a: '{{ .${NAME} }}'}}}", "unjudged?"},
		{"dataFrom: [{extract: {key: app}, rewrite: [{regexp: {source: '(.*)', target: '${PREFIX}_$1'}}]}], target: {template: {data: {a: '{{ .any }}'}}}", ""},
		{"dataFrom: [{extract: {key: app}, rewrite: [{merge: {}}]}]", "bad-value"},
		{"dataFrom: [{extract: {key: issued}, rewrite: [{merge: {}}]}]", ""},
		{"dataFrom: [{extract: {key: app}}]", ""},
		{"dataFrom: [{extract: {key: app, property: config}}]", ""},
		{"dataFrom: [{extract: {key: app, property: password}}]", "bad-value"},
		{"dataFrom: [{extract: {key: app}, rewrite: [{regexp: {source: '^', target: 'a/'}}]}]", "bad-reference"},
		{"dataFrom: [{find: {tags: {team: blue}}}]", "unproved?"},
		{"dataFrom: [{find: {tags: {team: red}, name: {regexp: app}}}]", "no-match unproved?"},
		{"dataFrom: [{find: {tags: {secretseed.dev/owner: default}}}]", "not-exported unproved?"},
		{"dataFrom: [{find: {name: {regexp: '('}}}]", "bad-reference unproved?"},
		{data("key: app") + ", target: {template: {data: {a: '{{ .out | upper }}'}}}", ""},
		{data("key: app") + ", target: {template: {data: {a: '{{ .password }}'}}}", "bad-template"},
		{data("key: app") + ", target: {template: {data: {a: '{{ or .out .other }}{{ with .out }}{{ .inner }}{{ end }}'}}}", ""},
		{data("key: app") + ", target: {template: {data: {a: '{{ .out '}}}", "bad-template"},
		{data("key: app") + ", dataFrom: [{sourceRef: {generatorRef: {name: g}}}], target: {template: {data: {a: '{{ .made }}'}}}", ""},
		{data("key: app") + ", refreshInterval: 0", "never-refreshes?"},
		{data("key: app") + ", refreshInterval: 0s, refreshPolicy: OnChange", ""},
		{data("key: app") + ", refreshPolicy: CreatedOnce", "never-refreshes?"},
		{data("key: app") + ", target: {immutable: yes}", "never-refreshes?"},
		{data("key: app") + ", refreshPolicy: OnChange, dataFrom: [{sourceRef: {generatorRef: {name: g}}}]", "never-refreshes?"},
		{data("key: app") + ", secretStoreRef: {}", "nothing-checked unjudged?"},
		{"secretStoreRef: {}, dataFrom: [{sourceRef: {generatorRef: {name: g}}}]", "nothing-checked"},
		{data("key: nothing") + ", secretStoreRef: {name: vault}", "nothing-checked"},
		{"secretStoreRef: {name: vault}, data: [{remoteRef: {key: nothing}, sourceRef: {storeRef: {kind: ClusterSecretStore, name: global-secrets}}}]", "undeclared-secret"},
		{"data: [{remoteRef: {key: app}}, {remoteRef: {key: nothing}, sourceRef: {storeRef: {name: vault}}}]", ""},
	} {
		if got := reasons(Manifests(spec, readManifests(t, externalSecret(c[0])), nil)); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}

func store(kind, name, remote, fields string) string {
	return fmt.Sprintf(`---
{apiVersion: external-secrets.io/v1, kind: %s, metadata: {name: %s, namespace: web}, spec: {
  provider: {kubernetes: {remoteNamespace: '%s', auth: {serviceAccount: {name: reader, namespace: x}}}}, %s}}
`, kind, name, remote, fields)
}

func TestTheStoreMustServeTheConsumer(t *testing.T) {
	spec := loadSpec(t, strings.Replace(testSpec, "export: false", "export: true", 1))
	usual := func(fields string) string {
		return store("ClusterSecretStore", "global-secrets", "global-secrets", fields)
	}
	role := func(rule string) string {
		return usual("") + `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r, namespace: global-secrets}, rules: [{apiGroups: [""], resources: [secrets], ` + rule + `}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b, namespace: global-secrets},
 roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: reader, namespace: x}]}
`
	}
	toFill := func(serves string) string {
		return strings.Replace(role(""), `}, rules: [{apiGroups: [""], resources: [secrets], }]`, ", labels: {secretseed.dev/serves: "+serves+"}}", 1)
	}
	const labelled = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: web, labels: {tier: front}}}\n"
	const parent = `---
{apiVersion: external-secrets.io/v1, kind: ClusterExternalSecret, metadata: {name: all}, spec: {namespaceSelector: {matchLabels: {tier: front}},
 externalSecretSpec: {secretStoreRef: {kind: ClusterSecretStore, name: global-secrets}, dataFrom: [{extract: {key: app}}]}}}
`
	reader, finder := externalSecret(data("key: app")), externalSecret("dataFrom: [{find: {name: {regexp: app}}}]")
	for name, c := range map[string][2]string{
		"ours by its manifest":          {store("SecretStore", "own", "global-secrets", "") + externalSecret(data("key: x")+", secretStoreRef: {name: own}"), "undeclared-secret"},
		"another's by its manifest":     {store("SecretStore", "own", "other", "") + externalSecret(data("key: x")+", secretStoreRef: {name: own}"), "nothing-checked"},
		"no remote namespace":           {store("ClusterSecretStore", "global-secrets", "", "") + reader, "store-elsewhere"},
		"usual name, another's store":   {store("ClusterSecretStore", "global-secrets", "other", "") + store("ClusterSecretStore", "mine", "global-secrets", "") + reader, "nothing-checked"},
		"kind left out":                 {usual("") + externalSecret(data("key: app")+", secretStoreRef: {name: global-secrets}"), "store-missing"},
		"kind left out, store not seen": {externalSecret(data("key: app") + ", secretStoreRef: {name: global-secrets}"), "unproved?"},
		"namespace listed":              {usual("conditions: [{namespaces: [db]}, {namespaces: [web]}]") + reader, ""},
		"namespace not listed":          {usual("conditions: [{namespaces: [db]}]") + reader, "namespace-shut-out"},
		"pattern is not anchored":       {usual("conditions: [{namespaceRegexes: [e]}]") + reader, ""},
		"labels unknown":                {usual("conditions: [{namespaceSelector: {matchLabels: {tier: back}}}]") + reader, "unproved?"},
		"labels differ":                 {usual("conditions: [{namespaceSelector: {matchLabels: {tier: back}}}]") + labelled + reader, "namespace-shut-out"},
		"label exists":                  {usual("conditions: [{namespaceSelector: {matchExpressions: [{key: tier, operator: Exists}]}}]") + labelled + reader, ""},
		"selected by name alone":        {usual("conditions: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [web]}]}}]") + reader, "namespace-shut-out"},
		"a child is shut out":           {usual("conditions: [{namespaces: [db]}]") + labelled + parent, "namespace-shut-out"},
		"apply fills the Role in":       {toFill("names") + reader, ""},
		"to be filled in, no find":      {toFill("names") + finder, "store-forbidden"},
		"to be filled in, with find":    {toFill("find") + finder, ""},
		"may get it":                    {role("verbs: [get], resourceNames: [app]") + reader, ""},
		"may get only another":          {role("verbs: [get], resourceNames: [issued]") + reader, "store-forbidden"},
		"may not list":                  {role("verbs: [get]") + finder, "store-forbidden"},
		"may do anything":               {role("verbs: ['*']") + finder + reader, ""},
	} {
		if got := reasons(Manifests(spec, readManifests(t, c[0]), nil)); got != c[1] {
			t.Errorf("%s: got %q, want %q", name, got, c[1])
		}
	}
	for text, want := range map[string]string{toFill("find"): "store-forbidden", role("verbs: ['*']"): "unproved?"} {
		if got := reasons(Manifests(loadSpec(t, testSpec), readManifests(t, text+finder), nil)); got != want {
			t.Errorf("a find beside a Secret that is kept out: got %q, want %q", got, want)
		}
	}
}

func TestTheSuggestedLinesMendTheSpec(t *testing.T) {
	manifests := readManifests(t, externalSecret(data("key: '007', property: 'no'"))+externalSecret(data("key: '007', property: a.b"))+externalSecret("dataFrom: [{extract: {key: whole}}, {extract: {key: mail.relay}}], target: {template: {data: {a: '{{ .TOKEN }}{{ .MAIL_RELAY_USER }}'}}}"))
	var fixes []string
	for _, f := range Manifests(loadSpec(t, testSpec), manifests, nil).Findings {
		fixes = append(fixes, f.Fix)
	}
	mended := testSpec + strings.Join(slices.Compact(fixes), "")
	if got := reasons(Manifests(loadSpec(t, mended), manifests, nil)); len(fixes) != 4 || got != "" || !strings.Contains(mended, "mail.relay\n  data:\n    - {key: MAIL_RELAY_USER") {
		t.Errorf("%d findings, and then %q with:\n%s", len(fixes), got, mended)
	}
}

func FuzzCheck(f *testing.F) {
	spec := loadSpec(f, testSpec)
	f.Add("{{- if .Values.on }}\nkind: ExternalSecret\napiVersion: external-secrets.io/v1\nspec:\n  data:\n  {{- toYaml .Values.data | nindent 4 }}\n---\n{{ `a` }}: {{/* b */}}\n{{ end }}")
	f.Add("values: |\n  a:\n    secretStoreRef: {name: global-secrets}\n    dataFrom: [{extract: {key: '${A}'}}]\n")
	f.Add(externalSecret(data("key: app, property: config.db.password, decodingStrategy: Base64") + ", target: {template: {data: {a: '{{ or .out }}'}}}"))
	f.Add(externalSecret("dataFrom: [{find: {tags: {a: b}}, rewrite: [{regexp: {source: a, target: b}}]}, {extract: {key: app, metadataPolicy: Fetch}}, {}]"))
	f.Add(store("ClusterSecretStore", "global-secrets", "x", "conditions: [{namespaceSelector: {}}]") + externalSecret(data("key: a/b")))
	f.Add(`{"kind": "List", "items": [null, [], {"apiVersion": "external-secrets.io/v1", "kind": "ClusterExternalSecret", "spec": {"namespaces": [null]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		set, err := manifest.Read(manifest.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
		if err != nil {
			return
		}
		result := Manifests(spec, set, nil)
		if result.References == 0 && len(result.Findings) == 0 {
			t.Error("a check of nothing passed")
		}
	})
}

// BenchmarkCheck should take ten times as long for ten times the manifests.
func BenchmarkCheck(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		var specText, manifests strings.Builder
		for i := range n {
			fmt.Fprintf(&specText, "- {name: app-%d, data: [{key: password}]}\n", i)
			// One in ten names a Secret that is not declared.
			manifests.WriteString(externalSecret(data(fmt.Sprintf("key: app-%d, property: password", i+n/10))))
		}
		spec := loadSpec(b, specText.String())
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if got := len(Manifests(spec, readManifests(b, manifests.String()), nil).Findings); got != n/10 {
					b.Fatalf("%d findings", got)
				}
			}
		})
	}
}
