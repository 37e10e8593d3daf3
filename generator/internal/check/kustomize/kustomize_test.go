package kustomize

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

type files map[string]string

func (f files) write(t rapid.TB, dir string) string {
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// buildTop builds the folder top under dir.
func buildTop(dir string, size int) (objects []*Object, err error) {
	repository := NewRepository()
	repository.Add(filepath.Join(dir, "top"), dir)
	for object, err := range repository.Overlays()[0].build(size) {
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func secret(name, key string) string {
	return "---\napiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {name: " + name + "}\nspec:\n  secretStoreRef: {name: store}\n" +
		"  data:\n    - secretKey: out\n      remoteRef: {key: " + key + "}\n"
}

const rights = `---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: store}, spec: {provider: {kubernetes: {auth: {serviceAccount: {name: reader}}}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: role}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: binding},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: role}, subjects: [{kind: ServiceAccount, name: reader}]}
`

const workload = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}}\n"

// edits are fields of a kustomization. NAME stands for the name of an ExternalSecret, and LEVEL for the folder.
var edits = [][]string{
	{"namePrefix: LEVEL-", "nameSuffix: -LEVEL"},
	{"namespace: LEVEL", "commonLabels: {LEVEL: set}", "replicas: [{name: web, count: 2}]"},
	{
		"patches: [{path: patch.yaml}]",
		"patchesStrategicMerge: [patch.yaml]",
		"patches: [{target: {kind: ExternalSecret}, path: ops.yaml}]",
		"patches: [{target: {name: 'a|b'}, path: ops.yaml}]",
		"patchesJson6902: [{target: {kind: ExternalSecret, name: NAME}, path: ops.yaml}]",
		`patches: [{target: {name: NAME}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "moved"}]'}]`,
		`patches: [{target: {name: NAME}, patch: '[{"op": "add", "path": "/metadata/annotations", "value": {"a": "b"}}]'}]`,
		`patches: [{patch: '{$patch: delete, apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: NAME}}'}]`,
		"transformers: [transformer.yaml]",
	},
	{"configMapGenerator: [{name: settings, behavior: merge, literals: [key=merged-LEVEL]}]", "configurations: [names.yaml]"},
	{
		"replacements: [{path: replacement.yaml}]",
		"replacements: [{source: {kind: ExternalSecret, name: NAME}, targets: [{select: {kind: ExternalSecret}, fieldPaths: [spec.data.0.secretKey]}]}]",
	},
}

func anyTree(t *rapid.T) files {
	tree := files{"base/objects.yaml": secret("a", "a") + secret("b", "b") + secret("c", "c") + rights + workload}
	starts := [][2]string{
		{"base", "resources: [objects.yaml]\nsecretGenerator: [{name: token, literals: [a=b]}]\nconfigMapGenerator: [{name: settings, literals: [key=base]}]"},
		{"middle", "resources: [../base, objects.yaml]"},
		{"part", "kind: Component\nresources: [objects.yaml]"},
		{"top", "resources: [../middle]\ncomponents: [../part]"},
	}
	tree["middle/objects.yaml"], tree["part/objects.yaml"] = secret("d", "d"), secret("e", "e")
	for i, start := range starts {
		name := rapid.SampledFrom([]string{"a", "b", "c", "a", "b", "c", "base-a", "moved", "e"}).Draw(t, "name")
		own := files{
			"kustomization.yaml": start[1],
			"patch.yaml":         secret("NAME", "patched-LEVEL"),
			"ops.yaml":           "- {op: add, path: /spec/refreshInterval, value: LEVEL}",
			"transformer.yaml":   "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: patch.yaml}",
			"names.yaml":         "nameReference: [{kind: SecretStore, fieldSpecs: [{kind: ExternalSecret, path: spec/secretStoreRef/name}]}]",
			"replacement.yaml":   "{source: {kind: ConfigMap, name: settings, fieldPath: data.key}, targets: [{select: {name: NAME}, fieldPaths: [spec.data.0.remoteRef.key]}]}",
		}
		for _, choices := range edits {
			if edit := rapid.SampledFrom(choices).Draw(t, "edit"); rapid.Bool().Draw(t, "used") && (i > 0 || !strings.Contains(edit, "Generator:")) {
				own["kustomization.yaml"] += "\n" + edit
			}
		}
		for file, text := range own {
			tree[start[0]+"/"+file] = strings.NewReplacer("NAME", name, "LEVEL", start[0]).Replace(text)
		}
	}
	return tree
}

func asJSON(t rapid.TB, roots []*yaml.Node) []string {
	var texts []string
	for _, root := range roots {
		object := kyaml.NewRNode(root)
		annotations := object.GetAnnotations()
		delete(annotations, numberAnnotation)
		err := object.SetAnnotations(annotations)
		text, failure := object.MarshalJSON()
		if err = errors.Join(err, failure); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	slices.Sort(texts)
	return texts
}

// buildWhole is `kustomize build`, which panics at some objects that have the same name.
func buildWhole(dir string) (whole resmap.ResMap, err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("%v", crash)
		}
	}()
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
}

func TestBatchesOfAnySizeGiveWhatKustomizeBuilds(t *testing.T) {
	compared := 0
	rapid.Check(t, func(r *rapid.T) {
		dir := anyTree(r).write(r, t.TempDir())
		whole, refusal := buildWhole(filepath.Join(dir, "top"))
		objects, err := buildTop(dir, rapid.SampledFrom([]int{1, 3, batchSize}).Draw(r, "size"))
		if refusal != nil {
			// Two objects of one name may be in different batches.
			if err == nil && !strings.Contains(refusal.Error(), "already registered") && !strings.Contains(refusal.Error(), "duplicate") {
				r.Fatalf("it was built, and Kustomize says: %v", refusal)
			}
			return
		}
		if err != nil {
			r.Fatal(err)
		}
		var want, got []*yaml.Node
		for _, resource := range whole.Resources() {
			want = append(want, resource.YNode())
		}
		for _, object := range objects {
			got = append(got, object.Root)
		}
		if diff := cmp.Diff(asJSON(r, want), asJSON(r, got)); diff != "" {
			r.Fatal(diff)
		}
		compared++
	})
	if compared == 0 {
		t.Error("no tree could be built")
	}
}

func TestAValueIsTracedToTheLineThatSetIt(t *testing.T) {
	const replace = "replacements: [{source: {kind: ConfigMap, fieldPath: data.k}, targets: [{select: {kind: ExternalSecret}, fieldPaths: [spec.data.0.remoteRef.key]}]}]\n"
	for edit, want := range map[string]string{
		"namePrefix: p-":                 "base/a.yaml:18",
		"patches: [{path: patch.yaml}]":  "top/patch.yaml:9",
		"patches: [{path: repeat.yaml}]": "top/repeat.yaml:9",
		"patches:\n- target: {kind: ExternalSecret}\n  patch: |\n    - op: replace\n      path: /spec/data/0/remoteRef/key\n      value: new\n": "top/kustomization.yaml:7",
		"patches:\n- target: {kind: ExternalSecret}\n  patch: |\n    - op: replace\n      path: /spec/data/0/remoteRef/key\n      value: app\n": "top/kustomization.yaml:7",
		replace + "configMapGenerator:\n- name: c\n  literals:\n  - k=new":                                                                      "top/kustomization.yaml:6",
		replace + "configMapGenerator: [{name: c, envs: [settings.env]}]":                                                                       "top/settings.env:2",
	} {
		dir := files{
			"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": secret("first", "old") + secret("app", "old"),
			"top/kustomization.yaml": "resources: [../base]\n" + edit,
			"top/patch.yaml":         secret("app", "new"), "top/repeat.yaml": secret("app", "old"), "top/settings.env": "a=b\r\nk=new\r\n",
		}.write(t, t.TempDir())
		objects, err := buildTop(dir, batchSize)
		if err != nil {
			t.Fatal(edit, err)
		}
		app := objects[slices.IndexFunc(objects, func(o *Object) bool { return strings.HasSuffix(textAt(o.Root, "metadata", "name"), "app") })]
		place := app.Place(field(field(app.Root, "spec", "data").Content[0], "remoteRef"))
		if got := fmt.Sprintf("%s:%d", place.File, place.Line); got != filepath.Join(dir, want) || app.Origin.Line != 11 {
			t.Errorf("%s: got %s from %v, want %s", edit, got, app.Origin, want)
		}
	}
}

func TestWhatCannotBeBuiltOfflineIsNamedAndNothingIsFetchedRunOrQuoted(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	outside := files{"env": "k=hunter2"}.write(t, t.TempDir())
	for kustomization, want := range map[string]string{
		"resources: [URL/a.yaml]":                             "fetches nothing",
		"bases: ['git::URL/org/repo']":                        "fetches nothing",
		"components: [URL/org/repo//part]":                    "fetches nothing",
		"transformers: [URL/org/repo]":                        "fetches nothing",
		"patches: [{path: URL/patch.yaml}]":                   "fetches nothing",
		"openapi: {path: URL/schema.json}":                    "fetches nothing",
		"secretGenerator: [{name: s, files: [k=URL/k]}]":      "fetches nothing",
		"transformers: [download.yaml]":                       "fetches nothing",
		"generators: [plugin.yaml]":                           "runs neither",
		"helmCharts: [{name: chart, repo: URL}]":              "takes Helm",
		"resources: [missing.yaml]":                           "does not exist",
		"resources: [.]":                                      "uses itself",
		"resourcez: [hunter2]":                                `unknown field "resourcez"`,
		"patches: [{path: a.yaml}]":                           "a patch matches no object",
		"resources: [a.yaml, a.yaml]":                         "listed twice",
		"secretGenerator: [{name: s, literals: [hunter2]}]":   "Kustomize refuses it",
		"secretGenerator: [{name: s, envs: [OUTSIDE/env]}]":   "outside the folder",
		"resources: [../twice0]":                              "over the limit of 100000",
		"resources: [many.yaml]\ntransformers: [plugin.yaml]": "over the limit of 2000",
	} {
		tree := files{
			"top/kustomization.yaml": strings.NewReplacer("URL", server.URL, "OUTSIDE", outside).Replace(kustomization),
			"top/a.yaml":             secret("a", "hunter2"), "top/many.yaml": strings.Repeat("---\nkind: A\n", maxBatch),
			"top/download.yaml":          "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: " + server.URL + "/patch.yaml}",
			"top/plugin.yaml":            "{apiVersion: v1, kind: Tool, metadata: {name: t, annotations: {config.kubernetes.io/function: 'exec: {path: ./tool}'}}}",
			"twice40/kustomization.yaml": "resources: []",
		}
		for i := range 40 {
			tree[fmt.Sprintf("twice%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../twice%d, ../twice%[1]d]", i+1)
		}
		_, err := buildTop(tree.write(t, t.TempDir()), batchSize)
		if problem, ok := errors.AsType[*Problem](err); !ok || problem.Line == 0 || !strings.Contains(problem.Why, want) || strings.Contains(problem.Why, "hunter2") {
			t.Errorf("%s: got %v, want %q", kustomization, err, want)
		}
	}
	if requests.Load() > 0 {
		t.Errorf("%d requests were made", requests.Load())
	}
}

// Whatever the files hold, a build ends with objects that can be traced, or with a problem that has a line.
func FuzzBuild(f *testing.F) {
	for _, choices := range edits {
		for _, edit := range choices {
			f.Add(edit, secret("NAME", "a")+rights, secret("NAME", "b"))
		}
	}
	f.Fuzz(func(t *testing.T, edit, objects, patch string) {
		if strings.Contains(edit+patch, "copy") {
			t.Skip("it may be over the limit of memory, after which a program must end")
		}
		dir := files{"top/kustomization.yaml": "resources: [a.yaml]\n" + edit, "top/a.yaml": objects, "top/patch.yaml": patch, "top/ops.yaml": patch}.write(t, t.TempDir())
		built, err := buildTop(dir, 2)
		if problem, ok := errors.AsType[*Problem](err); err != nil && (!ok || problem.Line == 0) {
			t.Fatalf("%#v", err)
		}
		for _, object := range built {
			if place := object.Place(field(object.Root, "spec")); !strings.HasPrefix(place.File, dir) {
				t.Fatalf("%v", place)
			}
		}
	})
}
