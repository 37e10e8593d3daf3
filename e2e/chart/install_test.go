//go:build node

package chart_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// awaitRotation runs the CronJob until app has a new password.
func awaitRotation(t *testing.T, d *deployment) {
	t.Helper()
	before := d.Value("app", "password")
	harness.Eventually(t, func() error {
		if d.runCronJob().Expect(0); d.Value("app", "password") == before {
			return errors.New("the CronJob has not rotated app")
		}
		return nil
	})
}

func TestTheJobSeedsAndOnlyTheCronJobRotates(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.upgrade(everySecond).Expect(0)
	first := d.Value("app", "password")

	time.Sleep(2 * time.Second) // A rotation is due from here on.
	d.upgrade(everySecond).Expect(0)
	if d.Value("app", "password") != first {
		t.Fatal("an upgrade rotated a value")
	}
	awaitRotation(t, d)
}

func TestAnUpgradeTakesANewSpecAndImageAndKeepsEveryValue(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	spec := harness.ReadFile(t, "testdata/homelab.yaml")
	d.upgrade(spec, "--set=image.tag=v1.0.0").Expect(0)
	before := d.Value("gitea.admin", "password")

	d.upgrade(spec+harness.ReadFile(t, "testdata/loose.yaml")+"\n---\n"+everySecond, "--set=image.tag=v2.0.0").Expect(0)
	job, err := d.job()
	harness.Must(t, err)
	if got := job.Spec.Template.Spec.Containers[0].Image; got != repository+":v2.0.0" {
		t.Errorf("the Job ran %s", got)
	}
	if got := d.Value("wiki.admin", "agent"); got != "007" {
		t.Errorf("the literal 007 arrived as %q", got)
	}
	awaitRotation(t, d)
	if d.Value("gitea.admin", "password") != before {
		t.Error("the upgrade changed a value")
	}
}

func TestAFailedJobFailsTheInstallAndDoesNotBlockTheNext(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.upgrade("- {name: app, data: [{key: password, lngth: 20}]}").Expect(2, "lngth")
	d.upgrade(oneSecret).Expect(0)
	d.Value("app", "password")
}

func TestUninstallingLeavesEverySecretInPlace(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).withESO()
	d.upgrade(everySecond, withStore, "--set=argocd.application=app").Expect(0)
	ours := metav1.ListOptions{LabelSelector: "owner!=helm"}
	before, err := d.Secrets().List(t.Context(), ours)
	harness.Must(t, err)

	d.helm("uninstall", "secretseed").Run().Expect(0)
	if diff := cmp.Diff(before.Items, d.List()); diff != "" || len(before.Items) != 3 {
		t.Errorf("want app, its companion and the roster, unchanged:\n%s", diff)
	}
	for _, s := range before.Items {
		if len(s.OwnerReferences) > 0 {
			t.Errorf("the garbage collector may delete %s", s.Name)
		}
	}
}

func TestTheSpecAloneSaysWhereTheSecretsGo(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).withESO()
	home := d.node.Fixture(t)
	d.home = home.Namespace
	d.upgrade(oneSecret, withStore, `--set-file=specs.more\.yaml=`+tempFile(t, plainSecrets("more"))).Expect(0)

	d.Value("app", "password")
	if home.Exists("app") {
		t.Error("a Secret was made in the release's namespace")
	}
	wantUnreadable(t, secretsAs(t, d.account("secretseed"), d.home), "app")
	d.awaitServing("app", "more")
	got := asAdmin(t, home, "kubectl", "get", "clustersecretstore", d.Namespace,
		"-o=jsonpath={..remoteNamespace} {..serviceAccount.namespace}").Run().Expect(0).Stdout
	if want := d.Namespace + " " + d.home; got != want {
		t.Errorf("the store reads, and has its account in, %q; want %q", got, want)
	}
}

func TestASpecWithNoNamespaceMeansGlobalSecretsWhereverTheReleaseIs(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.Fixture = d.node.FixtureIn(t, "global-secrets")
	d.upgrade("", "--set-file=spec="+tempFile(t, oneSecret)).Expect(0)
	d.Value("app", "password")
}

func TestNoCreateStopsTheJobAndTheCronJobFromSeeding(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.upgrade(oneSecret, "--set=noCreate=true").Expect(1)
	d.runCronJob().Expect(1)
	if d.Exists("app") {
		t.Fatal("a value was made")
	}

	d.Create(harness.NewSecret("app", map[string]string{"password": "restored-from-a-backup-of-the-cluster"}))
	d.upgrade(oneSecret, "--set=noCreate=true").Expect(0)
}

func TestASecretAdoptedFromAnotherReleaseOutlivesItsChart(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	other := t.TempDir()
	writeFile(t, other+"/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}")
	const secret = "{{ if .Values.secrets }}\napiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {password: from-the-chart}\n{{ end }}\n"
	for _, name := range []string{"app", "not-adopted"} {
		writeFile(t, other+"/templates/"+name+".yaml", fmt.Sprintf(secret, name))
	}
	d.helm("install", "other", other, "--set=secrets=true").Run().Expect(0)
	d.upgrade(oneSecret).Expect(0)

	d.helm("upgrade", "other", other, "--set=secrets=false").Run().Expect(0)
	if d.Exists("not-adopted") {
		t.Fatal("Helm pruned nothing, so this proves nothing")
	}
	d.helm("uninstall", "other").Run().Expect(0)
	if got := d.Value("app", "password"); got != "from-the-chart" {
		t.Errorf("the adopted value became %q", got)
	}
}

func TestAnAdoptedSecretComesBackAfterItsReleaseIsUninstalled(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	other := t.TempDir()
	writeFile(t, other+"/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}")
	writeFile(t, other+"/templates/app.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: from-the-chart}}")
	d.helm("install", "other", other).Run().Expect(0)
	d.upgrade(oneSecret).Expect(0)

	d.helm("uninstall", "other").Run().Expect(0)
	if d.Exists("app") {
		t.Fatal("Helm deleted nothing, so this proves nothing")
	}
	d.runCronJob().Expect(0, "restored")
	if got := d.Value("app", "password"); got != "from-the-chart" {
		t.Errorf("the adopted value became %q", got)
	}
}

func TestTheBaseCanBeAppliedAgainAndAgain(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	f, more := d.Fixture, "namespace: "+d.Namespace
	apply := func(dir string) { asAdmin(t, f, "kubectl", "apply", "-k", dir).Run().Expect(0) }
	awaitJob := func() { d.node.AwaitJob(t, d.home, "secretseed-seed").Expect(0) }
	spec := more + "\n---\n" + harness.ReadFile(t, "testdata/homelab.yaml")
	apply(overlay(t, spec, more))
	awaitJob()
	before := f.Value("gitea.admin", "password")

	// While the finished Job is still there, the CronJob picks up a new spec.
	apply(overlay(t, spec, more))
	apply(overlay(t, spec+everySecond, more))
	d.runCronJob().Expect(0)
	awaitRotation(t, d)

	// Once its time is up, the image can change too.
	harness.Eventually(t, func() error {
		if _, err := d.job(); !apierrors.IsNotFound(err) {
			return errors.New("the finished Job is still there, and would refuse a new image")
		}
		return nil
	})
	dir := overlay(t, spec+withData("- {name: later, DATA}"), more)
	writeFile(t, dir+"/kustomization.yaml", strings.Replace(harness.ReadFile(t, dir+"/kustomization.yaml"), "v1.0.0", "v2.0.0", 1))
	apply(dir)
	awaitJob()

	asAdmin(t, f, "kubectl", "delete", "-k", dir).Run().Expect(0)
	if f.Value("later", "k"); f.Value("gitea.admin", "password") != before {
		t.Error("a value changed")
	}
}

func TestTheImageKnowsTimeZones(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.upgrade("- {name: app, rotation: {schedule: '@monthly', timeZone: Asia/Kathmandu}, data: [{key: password}]}").Expect(0)
	d.Value("app", "password")
}

func TestSeedingNeedsNoRightsOverConsumers(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).withESO()
	d.upgrade(oneSecret, "--set=consumers.enabled=false").Expect(0)
	d.Value("app", "password")
}
