package chart_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	repository = "registry.example.com/secretseed"
	oneSecret  = "- {name: app, data: [{key: password}]}\n"
	// everySecond is due for rotation whenever anything looks.
	everySecond = "- {name: app, rotation: {every: 1s}, data: [{key: password}]}\n"

	withStore = "--set=store.enabled=true,store.namespaces={gitea}"
	withLoop  = "--set=loop.enabled=true,loop.monitoring.enabled=true"

	recipient     = "age1wy4wtmrvkzahnqpur60dg7v82zesn47tq6le4asfakc5y8mdrpfsprjpkr"
	withBackup    = "--set=backup.enabled=true,backup.recipients={" + recipient + "},backup.volume.claimName=backups"
	withJobAlerts = "--set=cronJob.monitoring.enabled=true"
)

// required returns the flags without which the chart does not render.
func required(t *testing.T, spec string) []string {
	t.Helper()
	return []string{"--set-file=spec=" + tempFile(t, spec), "--set=image.repository=" + repository}
}

// template renders the release secretseed in global-secrets, unless flags say otherwise.
func template(t *testing.T, spec string, flags ...string) harness.Result {
	t.Helper()
	args := append([]string{"template", inCheckout(t, "manifests/chart"), "--name-template=secretseed", "--namespace=global-secrets"}, required(t, spec)...)
	return tool(t, "helm", append(args, flags...)...).Run()
}

func render(t *testing.T, spec string, flags ...string) manifest {
	t.Helper()
	return parse(t, template(t, spec, flags...).Expect(0).Stdout)
}

// manifest holds objects by KIND/NAME.
type manifest map[string]*unstructured.Unstructured

func parse(t *testing.T, text string) manifest {
	t.Helper()
	m := manifest{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return m
		}
		harness.Must(t, err)
		if object.Object == nil {
			continue
		}
		id := object.GetKind() + "/" + object.GetName()
		if m[id] != nil {
			t.Fatalf("%s appears twice", id)
		}
		m[id] = object
	}
}

// typed returns an object that must be in the manifest.
func typed[T any](t *testing.T, m manifest, id string) *T {
	t.Helper()
	if m[id] == nil {
		t.Fatalf("there is no %s", id)
	}
	var object T
	harness.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(m[id].Object, &object))
	return &object
}

func (m manifest) hasKind(kind string) bool {
	for _, object := range m {
		if object.GetKind() == kind {
			return true
		}
	}
	return false
}

func TestTheChartRendersTheSameBytesEveryTime(t *testing.T) {
	t.Parallel()
	spec := harness.ReadFile(t, "testdata/homelab.yaml")
	for _, flags := range [][]string{{withStore}, {withStore, withLoop, "--set=podLabels.a=1x,podLabels.b=2x"}} {
		first := template(t, spec, flags...).Expect(0).Stdout
		for _, again := range []string{"--is-upgrade=false", "--is-upgrade=true"} {
			if template(t, spec, append(flags, again)...).Expect(0).Stdout != first {
				t.Errorf("%v rendered differently with %s", flags, again)
			}
		}
	}
}

func TestTheChartPassesHelmLint(t *testing.T) {
	t.Parallel()
	args := []string{"lint", "--strict", inCheckout(t, "manifests/chart"), withStore, withLoop, withBackup, withJobAlerts}
	tool(t, "helm", append(args, required(t, oneSecret)...)...).Run().Expect(0)
}

func TestTheChartOwnsNoNamespaceAndNoSecret(t *testing.T) {
	t.Parallel()
	if m := render(t, oneSecret, withStore, withLoop, withBackup); m.hasKind("Namespace") || m.hasKind("Secret") {
		t.Error("uninstalling would delete a Namespace or a Secret")
	}
}

func TestTheChartWorksAsASubchartWithTheValuesOfTheMigrationGuide(t *testing.T) {
	t.Parallel()
	_, values, _ := strings.Cut(harness.ReadFile(t, inCheckout(t, "docs/start/homelab.md")), "# values.yaml\n")
	values, _, _ = strings.Cut(values, "```")
	parent := t.TempDir()
	writeFile(t, parent+"/Chart.yaml", "{apiVersion: v2, name: global-secrets, version: 0.0.0}")
	writeFile(t, parent+"/values.yaml", values)
	harness.Must(t, os.CopyFS(parent+"/charts/secretseed", os.DirFS(inCheckout(t, "manifests/chart"))))

	out := tool(t, "helm", "template", "global-secrets", parent, "--namespace=global-secrets", "--set=global.domain=example.com").Run().Expect(0)
	if m := parse(t, out.Stdout); m["Job/secretseed-global-secrets-seed"] == nil || m["ClusterSecretStore/global-secrets"] == nil {
		t.Errorf("want a Job and the store from: %s", out)
	}
}
