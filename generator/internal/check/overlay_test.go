package check

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/secretseed/secretseed/generator/internal/check/manifest"
)

// BenchmarkOverlays should take ten times as long for ten times the ExternalSecrets, however they are laid out.
func BenchmarkOverlays(b *testing.B) {
	spec := loadSpec(b, testSpec)
	object := func(name, key string) string {
		return strings.Replace(externalSecret(data("key: "+key)), "namespace: web, name: app", "name: "+name, 1)
	}
	layouts := map[string]func(add func(file, text string), i int){
		"one-base": func(add func(file, text string), i int) {
			if i == 0 {
				add("base/kustomization.yaml", "resources: [all.yaml]")
				add("prod/kustomization.yaml", "{resources: [../base], namePrefix: prod-, patches: [{path: patch.yaml}]}")
			}
			add("base/all.yaml", object(fmt.Sprint("app", i), "unset"))
			add("prod/patch.yaml", object(fmt.Sprint("app", i), "app"))
		},
		"one-root": func(add func(file, text string), i int) {
			if i == 0 {
				add("base/kustomization.yaml", "resources: [all.yaml]")
				add("base/all.yaml", object("app", "app"))
				add("root/kustomization.yaml", "resources:\n")
			}
			add("root/kustomization.yaml", fmt.Sprintf("- ../tenant%d\n", i))
			add(fmt.Sprintf("tenant%d/kustomization.yaml", i), fmt.Sprintf("{resources: [../base], namespace: tenant%d}", i))
		},
		"many-overlays": func(add func(file, text string), i int) {
			if i == 0 {
				add("base/kustomization.yaml", "resources: [all.yaml]")
			}
			if i < 10 {
				add("base/all.yaml", object(fmt.Sprint("app", i), "app"))
			}
			if i%10 == 0 {
				add(fmt.Sprintf("tenant%d/kustomization.yaml", i), fmt.Sprintf("{resources: [../base], namespace: tenant%d}", i))
			}
		},
	}
	for name, layout := range layouts {
		for _, n := range []int{1000, 10000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				tree, dir := fstest.MapFS{}, b.TempDir()
				for i := range n {
					layout(func(file, text string) {
						if tree[file] == nil {
							tree[file] = &fstest.MapFile{}
						}
						tree[file].Data = append(tree[file].Data, text...)
					}, i)
				}
				if err := os.CopyFS(dir, tree); err != nil {
					b.Fatal(err)
				}
				for b.Loop() {
					set, err := manifest.Read(manifest.Options{Paths: []string{dir}})
					if err != nil {
						b.Fatal(err)
					}
					if result := Manifests(spec, set, nil); result.References != n || len(result.Findings) > 0 {
						b.Fatalf("%d references, and %.300v", result.References, result.Findings)
					}
				}
			})
		}
	}
}
