//go:build node

package chart_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	releasedtree "github.com/secretseed/secretseed/e2e/released"
)

// Each of these Applications, and its folder in the repository, has the name of its namespace.

// addParent adds an Application for a chart that has ours as a subchart, with these values for it.
func (a *argoCD) addParent(secrets, values string) {
	a.t.Helper()
	a.copyChart(a.home + "/charts/secretseed")
	writeFile(a.t, a.repo+"/"+a.home+"/Chart.yaml", parentChart)
	a.commitValues(secrets, values)
	a.addFolder(a.home)
}

func (a *argoCD) commitValues(secrets, values string) {
	a.t.Helper()
	a.commit(a.home+"/values.yaml", fmt.Sprintf("secretseed: {image: {repository: %s}, spec: %q, %s}", repository, a.spec(secrets), values))
}

func (a *argoCD) spec(secrets string) string {
	return "namespace: " + a.Namespace + "\n---\n" + secrets
}

const later = "- {name: later, data: [{key: password}]}\n"

func syncTheLoop(t *testing.T, a *argoCD) {
	values := "loop: {enabled: true}, argocd: {application: " + a.home + "}"
	a.addParent(everySecond, values)
	if !a.awaitSynced(a.home).shows("Deployment", "secretseed-"+a.home) {
		t.Error("the Application has no loop")
	}
	a.awaitChange("app", "password")

	a.commitValues(everySecond+later, values)
	a.awaitSynced(a.home)
	a.Value("later", "password")
	a.awaitChange("app", "password")
}

func syncTheBase(t *testing.T, a *argoCD) {
	dir := overlay(t, a.spec(oneSecret), "components: [manifests/argocd/hook]\nnamespace: "+a.home)
	harness.Must(t, os.CopyFS(a.repo+"/"+a.home, os.DirFS(dir)))
	a.commit(a.home+"/config.yaml", a.spec(oneSecret))
	a.addFolder(a.home)
	a.awaitSynced(a.home)
	before := a.Value("app", "password")

	t.Log("a new spec and a new image, which only a hook can take")
	writeFile(t, a.repo+"/"+a.home+"/config.yaml", a.spec(oneSecret+later))
	a.commit(a.home+"/kustomization.yaml", strings.Replace(harness.ReadFile(t, dir+"/kustomization.yaml"), "v1.0.0", "v2.0.0", 1))
	a.awaitSynced(a.home)
	a.Value("later", "password")
	a.runCronJob().Expect(0)

	a.remove(a.home)
	if a.Value("app", "password") != before {
		t.Error("a value changed")
	}
}

func syncAParentChart(t *testing.T, a *argoCD) {
	t.Log("with runWave 0, a parent's object that never gets ready does not hold up the CronJob")
	const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unbound}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	writeFile(t, a.repo+"/"+a.home+"/templates/claim.yaml", claim)
	a.addParent(oneSecret, "argocd: {runWave: 0}")
	a.await(a.home, func(s appStatus) bool { return s.Sync.Status == "Synced" && s.Health.Status == "Progressing" })
	a.node.RunCronJob(t, a.home, "secretseed-"+a.home).Expect(0, "1 unchanged")

	if jobs := a.node.Kubectl(t, "get", "jobs", "--namespace="+a.home, "--output=name"); strings.Contains(jobs, "early") {
		t.Errorf("Argo CD made the Job that is meant for Helm:\n%s", jobs)
	}
}

func syncAnUpgrade(t *testing.T, a *argoCD) {
	current := a.chart
	var err error
	a.chart, err = releasedtree.Latest.Chart()
	harness.Must(t, err)
	a.withESO()
	a.storeAccount = "secretseed-" + a.home + "-store"
	values := "cronJob: {schedule: '" + seldom + "'}, store: {enabled: true, name: " + a.home + ", namespaces: [gitea]}"
	a.addParent(oneSecret+aCA, values)
	a.awaitSynced(a.home)
	a.awaitServing("app", "ca")
	defer a.keepReading("app")()

	a.chart = current
	harness.Must(t, os.RemoveAll(a.repo+"/"+a.home+"/charts"))
	a.copyChart(a.home + "/charts/secretseed")
	a.commitValues(oneSecret+aCA, values)
	a.awaitSynced(a.home)
	a.awaitServing("app")

	t.Log("a later sync leaves the Role's rules alone")
	a.commitValues(oneSecret+aCA+later, values)
	a.awaitSynced(a.home)
	a.awaitServing("app", "later")
}

func syncWithAnInstallationID(t *testing.T, a *argoCD) {
	a.node.Kubectl(t, "patch", "configmap", "argocd-cm", "--namespace=argocd", `--patch={"data": {"installationID": "prod"}}`)
	a.addParent(oneSecret, "argocd: {application: "+a.home+"}")
	if a.awaitSynced(a.home).shows("Secret", "app") {
		t.Fatal("Argo CD shows the Secret without the id, so this proves nothing")
	}
	a.commitValues(oneSecret, "argocd: {application: "+a.home+", installationID: prod}")
	a.awaitSynced(a.home)
	a.await(a.home, func(s appStatus) bool { return s.shows("Secret", "app") && s.Sync.Status == "Synced" })

	a.remove(a.home)
	a.Value("app", "password")
}
