//go:build node

package chart_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/node"
)

const (
	chartInRepo = "platform/secretseed"
	specInRepo  = chartInRepo + "/config.yaml"
)

// addExample adds the example Application, with this repository, quicker retries and a CronJob that stays idle.
func (a *argoCD) addExample() {
	a.t.Helper()
	example := strings.NewReplacer("https://git.example.com/cluster.git", "file://"+a.repo, "duration: 15s", "duration: 2s", "maxDuration: 5m", "maxDuration: 20s",
		"valuesObject:", "valuesObject:\n        cronJob: {schedule: '"+seldom+"'}").
		Replace(harness.ReadFile(a.t, inCheckout(a.t, "manifests/argocd/application.yaml")))
	a.kubectl("apply", "-f", "-").Input(example).Run().Expect(0)
}

// addFolder adds an Application for the folder of the same name, which prunes.
func (a *argoCD) addFolder(name string) {
	a.t.Helper()
	a.kubectl("apply", "-f", "-").Input(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: ` + name + `, namespace: argocd}, spec: {
  project: default, source: {repoURL: "file://` + a.repo + `", targetRevision: main, path: ` + name + `},
  destination: {server: "https://kubernetes.default.svc", namespace: ` + a.home + `}, syncPolicy: {automated: {prune: true, selfHeal: true}}}}`).Run().Expect(0)
	// Its repository goes with the test, and Argo CD would keep asking for it.
	a.t.Cleanup(func() {
		a.kubectl("delete", "-n", "argocd", "application", name, "--ignore-not-found", "--wait=false").Run().Expect(0)
	})
}

func (a *argoCD) copyChart(path string) {
	a.t.Helper()
	harness.Must(a.t, os.CopyFS(a.repo+"/"+path, os.DirFS(a.chart)))
}

// remove deletes an Application with everything that it holds.
func (a *argoCD) remove(app string) {
	a.t.Helper()
	a.kubectl("patch", "-n", "argocd", "application", app, "--type=merge", "-p", `{"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}`).Run().Expect(0)
	a.kubectl("delete", "-n", "argocd", "application", app, "--timeout="+harness.Patience.String()).Run().Expect(0)
}

// All of these share one node and one Argo CD. The node is not the package's, because it starts without ESO.
func TestARealArgoCD(t *testing.T) {
	t.Parallel()
	n := node.New(t)
	startArgoCD(t, n)
	t.Run("syncs", func(t *testing.T) {
		t.Run("the example, and never removes a Secret", func(t *testing.T) {
			t.Parallel()
			syncTheExample(t, newArgoCD(t, n, n.FixtureIn(t, "global-secrets")))
		})
		for name, test := range map[string]func(*testing.T, *argoCD){
			"the loop": syncTheLoop, "the kustomize base": syncTheBase, "a parent chart": syncAParentChart,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newArgoCD(t, n, n.Fixture(t)))
			})
		}
	})
	// This needs ESO, which the example has started by now.
	t.Run("upgrades the released chart", func(t *testing.T) { syncAnUpgrade(t, newArgoCD(t, n, n.Fixture(t))) })
	// This changes Argo CD for everyone, so it comes last.
	t.Run("has an installationID", func(t *testing.T) { syncWithAnInstallationID(t, newArgoCD(t, n, n.Fixture(t))) })
}

func syncTheExample(t *testing.T, a *argoCD) {
	a.copyChart(chartInRepo)

	t.Log("an older Application holds two Secrets, one of which the spec will adopt")
	const (
		plain = "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}\n"
		held  = "---\n{apiVersion: v1, kind: Secret, metadata: {name: NAME}, stringData: {k: committed-to-git-a-long-time-ago}}\n"
	)
	a.commit("old/all.yaml", plain+strings.Replace(held, "NAME", "adopted", 1)+strings.Replace(held, "NAME", "not-adopted", 1))
	a.addFolder("old")
	a.awaitSynced("old")

	t.Log("the first sync seeds, though ESO is not there yet")
	reader := a.node.FixtureIn(t, "gitea")
	adopted := withData("- {name: adopted, readers: [{namespace: gitea, as: copy}], DATA}\n")
	a.commit(specInRepo, adopted+everySecond)
	a.addExample()
	a.await("secretseed", func(appStatus) bool { return a.Exists("app") })
	first := a.Value("app", "password")
	a.node.StartESO(t)
	if status := a.awaitSynced("secretseed"); !status.shows("Secret", "app") {
		t.Errorf("the Application does not show the Secret: %v", status.Resources)
	}

	t.Log("a spec with a mistake fails the sync, and the commit that mends it goes through")
	a.commit(specInRepo, adopted+everySecond+"- {name: later, data: [{key: k, lngth: 20}]}\n")
	a.await("secretseed", func(s appStatus) bool { return strings.Contains(s.OperationState.Message, "Retrying") })
	a.commit(specInRepo, adopted+everySecond+withData("- {name: later, DATA}\n"))
	a.awaitSynced("secretseed")
	if a.Value("later", "k"); a.Value("app", "password") != first {
		t.Error("a sync rotated a value")
	}
	a.awaitServing("app", "later")
	harness.Eventually(t, func() error {
		_, err := reader.Secrets().Get(t.Context(), "copy", metav1.GetOptions{})
		return err
	})
	harness.Equal(t, "the reader's copy", reader.Values("copy"), a.Values("adopted"))
	awaitRotation(t, a.deployment)
	a.awaitSynced("secretseed")

	t.Log("both Applications prune, and are then deleted")
	a.commit("old/all.yaml", plain)
	a.awaitSynced("old")
	a.awaitSynced("secretseed")
	if a.Exists("not-adopted") {
		t.Fatal("Argo CD pruned nothing, so this proves nothing")
	}
	values := func() []map[string]string {
		return []map[string]string{a.Values("adopted"), a.Values("later"), a.Values("app"), a.Values(harness.CompanionName("app")), reader.Values("copy")}
	}
	before := values()
	a.commit(specInRepo, adopted)
	a.awaitSynced("secretseed")
	a.remove("old")
	a.remove("secretseed")
	if _, err := a.Admin.CoreV1().ConfigMaps(a.home).Get(t.Context(), "secretseed", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Fatalf("Argo CD deleted nothing, so this proves nothing: %v", err)
	}
	if diff := cmp.Diff(before, values()); diff != "" || before[0]["k"] != "committed-to-git-a-long-time-ago" {
		t.Errorf("a value changed:\n%s", diff)
	}
}
