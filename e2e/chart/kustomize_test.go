package chart_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/secretseed/secretseed/e2e/harness"
)

// overlay returns a folder with the overlay that the manual shows, plus more lines.
func overlay(t *testing.T, spec, more string) string {
	t.Helper()
	_, text, _ := strings.Cut(harness.ReadFile(t, inCheckout(t, "docs/reference/deployment.md")), "# kustomization.yaml\n")
	text, _, _ = strings.Cut(text, "```")
	dir := t.TempDir()
	system(t, "cp", "-R", inCheckout(t, "manifests"), dir).Run().Expect(0)
	writeFile(t, filepath.Join(dir, "config.yaml"), spec)
	writeFile(t, filepath.Join(dir, "kustomization.yaml"), text+more)
	return dir
}

func kustomize(t *testing.T, dir string) manifest {
	t.Helper()
	return parse(t, tool(t, "kustomize", "build", dir).Run().Expect(0).Stdout)
}

func TestTheBaseMatchesTheChart(t *testing.T) {
	t.Parallel()
	wantBaseAsChart(t, "1.30.0", "components: [manifests/argocd/hook]")
	wantBaseAsChart(t, "1.29.4", "components: [manifests/argocd/hook, manifests/without-policies]")
}

func wantBaseAsChart(t *testing.T, version, components string) {
	t.Helper()
	rendered := template(t, oneSecret, "--set=image.tag=v1.0.0", "--kube-version="+version).Expect(0).Stdout
	chart := parse(t, strings.ReplaceAll(rendered, "secretseed.global-secrets", "secretseed"))
	base := kustomize(t, overlay(t, oneSecret, components))
	for _, m := range []manifest{chart, base} {
		for id, object := range m {
			if strings.HasPrefix(id, "ValidatingAdmissionPolicy") {
				// The base's policies match the account in any namespace.
				unstructured.RemoveNestedField(object.Object, "spec", "matchConditions")
				// kustomize takes these two kinds for namespaced. The API server drops the field.
				object.SetNamespace("")
			}
		}
	}
	ofHelm := cmpopts.IgnoreMapEntries(func(key string, _ any) bool {
		return strings.HasPrefix(key, "helm.sh/") || key == "secretseed.dev/release" ||
			key == "app.kubernetes.io/instance" || key == "app.kubernetes.io/managed-by"
	})
	if diff := cmp.Diff(chart, base, ofHelm); diff != "" {
		t.Errorf("manifests/kustomize is out of step (-chart +base):\n%s", diff)
	}
}

// withoutPolicyBefore130 returns the lines that the manual gives for an older cluster.
func withoutPolicyBefore130() string {
	if harness.KubernetesVersion() != "1.29" {
		return ""
	}
	return "components: [manifests/without-policies]"
}

// Not parallel: this policy would also cover the accounts of other tests, and hide a fault in theirs.
func TestThePolicyOfTheBaseFollowsItToAnotherNamespace(t *testing.T) {
	f := withESOKinds(t)
	dir := overlay(t, "namespace: "+f.Namespace, "namespace: "+f.Namespace+"\n"+withoutPolicyBefore130())
	asAdmin(t, f, "kubectl", "apply", "-k", dir).Run().Expect(0)
	t.Cleanup(func() { asAdmin(t, f, "kubectl", "delete", "-k", dir).Run().Expect(0) })
	user, err := f.Cluster.ServiceAccount(t.Context(), f.Namespace, "secretseed")
	harness.Must(t, err)
	p := newPatcher(t, f, user)
	harness.Must(t, f.Cluster.AwaitAllowed(t.Context(), user, "", harness.Rule("external-secrets.io", "externalsecrets", "list")))
	if harness.KubernetesVersion() == "1.29" {
		wantForbidden(t, "a refresh that no policy limits", p.patch("v1", "bare", refresh))
		return
	}
	wantOnlyRefreshes(t, p)
	w := newWorkloads(t, user)
	harness.Eventually(t, func() error {
		if err := w.patch("Deployment", "asks", "spec: {minReadySeconds: 60}"); !deniedByPolicy(err) {
			return errors.New("the policy on workloads is not in force yet")
		}
		return w.patch("Deployment", "asks", restart)
	})
}
