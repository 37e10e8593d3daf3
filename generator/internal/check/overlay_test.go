package check

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/secretseed/secretseed/generator/internal/check/manifest"
)

// layouts give the files of a Kustomize tree with that many ExternalSecrets.
var layouts = map[string]func(n int) map[string]string{
	"one-base": func(n int) map[string]string {
		return map[string]string{
			"base/kustomization.yaml": "resources: [all.yaml]", "base/all.yaml": numbered(n, "unset"),
			"prod/kustomization.yaml": "{resources: [../base], namePrefix: prod-, patches: [{path: patch.yaml}]}", "prod/patch.yaml": numbered(n, "app"),
		}
	},
	"one-root": func(n int) map[string]string {
		tree, list := tenants(n, 1), []string{"resources:"}
		for i := range n {
			list = append(list, fmt.Sprint("- ../tenant", i))
		}
		tree["root/kustomization.yaml"] = strings.Join(list, "\n")
		return tree
	},
	"many-overlays": func(n int) map[string]string { return tenants(n/10, 10) },
}

func numbered(n int, key string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.Replace(externalSecret(data("key: "+key)), "namespace: web, name: app", fmt.Sprint("name: app", i), 1))
	}
	return text.String()
}

func tenants(n, each int) map[string]string {
	tree := map[string]string{"base/kustomization.yaml": "resources: [all.yaml]", "base/all.yaml": numbered(each, "app")}
	for i := range n {
		tree[fmt.Sprintf("tenant%d/kustomization.yaml", i)] = fmt.Sprintf("{resources: [../base], namespace: tenant%d}", i)
	}
	return tree
}

func writeTree(t testing.TB, files map[string]string) string {
	tree, dir := fstest.MapFS{}, t.TempDir()
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func expectAllResolve(t testing.TB, dir string, references int) {
	set, err := manifest.Read(manifest.Options{Paths: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	if result := Manifests(loadSpec(t, testSpec), set, nil); result.References != references || len(result.Findings) > 0 {
		t.Fatalf("%d references, and %.300v", result.References, result.Findings)
	}
}

func TestEachObjectOfALargeOverlayIsJudgedOnce(t *testing.T) {
	for _, layout := range layouts {
		expectAllResolve(t, writeTree(t, layout(100)), 100)
	}
}

// BenchmarkOverlays should take ten times as long for ten times the ExternalSecrets, however they are laid out.
func BenchmarkOverlays(b *testing.B) {
	for name, layout := range layouts {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				dir := writeTree(b, layout(n))
				for b.Loop() {
					expectAllResolve(b, dir, n)
				}
			})
		}
	}
}
