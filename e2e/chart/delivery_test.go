//go:build node

package chart_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/secretseed/secretseed/e2e/harness"
	releasedtree "github.com/secretseed/secretseed/e2e/released"
)

var loadReader sync.Once

// application returns the manifest of a Deployment that reads a Secret through the release's store.
func (d *deployment) application(secret string) string {
	d.t.Helper()
	loadReader.Do(func() { d.node.LoadProgram(d.t, "reader", "./testdata/reader") })
	return strings.NewReplacer("NAME", secret, "STORE", d.Namespace).Replace(harness.ReadFile(d.t, "testdata/application.yaml"))
}

// awaitRead waits until the application has a Secret's present password, by "env" or by "file".
func (d *deployment) awaitRead(namespace, secret, by string) {
	d.t.Helper()
	harness.Eventually(d.t, func() error {
		if !strings.Contains(d.node.Logs(d.t, namespace, "reads="+secret), by+": "+d.Value(secret, "password")+"\n") {
			return fmt.Errorf("no pod has %s's password by %s", secret, by)
		}
		return nil
	})
}

func TestHelmInstallsTheCronJobRotatesESODeliversAndAPodReads(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).withESO()
	apps := d.node.Fixture(t)
	store := "--set=store.enabled=true,store.namespaces={" + apps.Namespace + "}"
	d.upgrade(everySecond, store).Expect(0)
	d.node.Apply(t, apps.Namespace, d.application("app"))
	d.awaitRead(apps.Namespace, "app", "env")

	// ESO's own refresh is an hour away, so the copy changes only if the run asks for it.
	d.store(everySecond, store, "--set=cronJob.schedule=* * * * *")
	d.awaitChange("app", "password")
	d.awaitRead(apps.Namespace, "app", "file")
}

func TestTheChartsAccountRestartsAWorkloadThatAsks(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).withESO()
	apps := d.node.Fixture(t)
	d.upgrade(everySecond, "--set=store.enabled=true,store.namespaces={"+apps.Namespace+"}").Expect(0)
	const podMetadata = "metadata: {labels: {reads: app}"
	d.node.Apply(t, apps.Namespace, strings.Replace(d.application("app"), podMetadata, podMetadata+", annotations: {secretseed.dev/on-change: restart}", 1))
	d.awaitRead(apps.Namespace, "app", "env")

	d.runCronJob().Expect(0, "rotated")
	d.awaitRead(apps.Namespace, "app", "env")
}

func TestAParentChartThatReadsTheSecretsInstallsAndUpgradesUnderWait(t *testing.T) {
	t.Parallel()
	for _, helm := range []string{"helm3", "helm"} {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			d, parent := newDeployment(t).withESO(), t.TempDir()
			writeFile(t, parent+"/Chart.yaml", parentChart)
			harness.Must(t, os.CopyFS(parent+"/charts/secretseed", os.DirFS(d.chart)))
			run := func(args ...string) {
				// Flux waits in both of these ways.
				args = append(args, "--namespace="+d.home, "--wait", "--wait-for-jobs", "--timeout="+harness.Patience.String())
				d.node.Tool(t, helm, args...).Run().Expect(0)
			}
			spec := "namespace: " + d.Namespace + "\n---\n"
			for _, secret := range []string{"first", "second"} {
				spec += "- {name: " + secret + ", data: [{key: password}]}\n"
				writeFile(t, parent+"/templates/"+secret+".yaml", d.application(secret))
				run("upgrade", "--install", "shop", parent, "--set-file=secretseed.spec="+tempFile(t, spec), "--set=secretseed.image.repository="+repository,
					"--set=secretseed.store.enabled=true,secretseed.store.name="+d.Namespace+",secretseed.store.namespaces={"+d.home+"}")
				d.awaitRead(d.home, secret, "env")
			}
			run("rollback", "shop", "1")
			d.awaitRead(d.home, "first", "env")
		})
	}
}

func TestAnUpgradeFromTheReleasedChartChangesNoValue(t *testing.T) {
	t.Parallel()
	binary, err := releasedtree.Latest.Binary()
	harness.Must(t, err)
	d := newDeployment(t).withESO()
	current := d.chart
	d.chart, err = releasedtree.Latest.Chart()
	harness.Must(t, err)
	d.node.TagImage(t, d.node.LoadBinary(t, "released", binary), repository+":released")
	spec := harness.ReadFile(t, "testdata/homelab.yaml") + keysOfEveryKind
	d.upgrade(spec, withStore, "--set=image.tag=released").Expect(0)
	before := d.allValues()

	// This way the chart gets none of its new defaults.
	d.chart = current
	d.upgrade(spec, "--reuse-values", "--set=image.tag=dev").Expect(0)
	d.upgrade(spec, withStore).Expect(0)
	d.runCronJob().Expect(0)
	after := d.allValues()
	// The upgrade adds the roster, and a companion for each Secret that had none.
	for _, s := range d.List() {
		if _, existed := before[s.Name]; !existed && harness.IsInternal(&s) {
			delete(after, s.Name)
		}
	}
	if diff := cmp.Diff(before, after); diff != "" || len(before) < 8 {
		t.Errorf("of %d Secrets, these changed:\n%s", len(before), diff)
	}
}

const keysOfEveryKind = `
- name: app
  rotation: {every: 90d}
  data:
    - {key: password}
    - {key: hash, type: hash, from: password, cost: 4}
    - {key: url, template: "redis://:{{ .password }}@cache"}
- name: vault
  data:
    - {key: key, type: bytes, encoding: raw, irreplaceable: true}
    - {key: signing, type: privateKey}
`
