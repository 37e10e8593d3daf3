package loop_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// mountSpec writes a version of a ConfigMap as the kubelet does, and returns the mount.
func mountSpec(t *testing.T, f *harness.Fixture, version, text string) string {
	t.Helper()
	f.WriteFile("mount/.."+version+"/spec.yaml", text)
	in := func(name string) string { return filepath.Join(f.Dir, "mount", name) }
	old, _ := os.Readlink(in("..data"))
	harness.Must(t, os.Symlink(".."+version, in("..data_tmp")))
	harness.Must(t, os.Rename(in("..data_tmp"), in("..data")))
	if old == "" {
		harness.Must(t, os.Symlink("..data/spec.yaml", in("spec.yaml")))
	} else {
		harness.Must(t, os.RemoveAll(in(old)))
	}
	return in("")
}

func TestASwappedConfigMapIsPickedUp(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"", "spec.yaml"} {
		t.Run("mount/"+file, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			l := start(t, runCommand(f, filepath.Join(mountSpec(t, f, "1", oneSecret), file)))
			before := f.Value("app", "password")
			mountSpec(t, f, "2", twoSecrets)
			l.awaitSecret(f, "added")
			mountSpec(t, f, "3", oneSecret)
			l.AwaitMetric(`secretseed_secrets{state="undeclared"}`, 1)
			if f.Value("app", "password") != before || !f.Exists("added") {
				t.Error("an edit of the spec changed a value or removed a Secret")
			}
		})
	}
}

func TestTheLastGoodSpecOutlivesAnInvalidOne(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	l := start(t, runCommand(f, f.WriteFile("spec.yaml", oneSecret)))
	l.AwaitMetric("secretseed_spec_valid", 1)

	f.WriteFile("spec.yaml", `[{name: added, data: [{key: token, unheard: 3}]}]`)
	l.AwaitMetric("secretseed_spec_valid", 0)
	l.AwaitLog(`"unheard"`)
	f.Delete("app")
	l.awaitSecret(f, "app")
	if status, _ := l.Get("/readyz"); status != http.StatusOK || f.Exists("added") {
		t.Errorf("/readyz answers %d; the invalid spec was applied: %t", status, f.Exists("added"))
	}

	f.WriteFile("spec.yaml", twoSecrets)
	l.awaitSecret(f, "added")
	l.AwaitMetric("secretseed_spec_valid", 1)
}

func TestTheLoopFollowsTheSpecToAnotherNamespace(t *testing.T) {
	t.Parallel()
	from, to := harness.New(t), harness.New(t)
	harness.Must(t, from.Cluster.Grant(t.Context(), from.User, to.Namespace, harness.DefaultRules()...))
	specIn := func(f *harness.Fixture) string {
		return from.WriteFile("spec.yaml", "{namespace: "+f.Namespace+", secrets: "+oneSecret+"}")
	}
	command := runCommand(from, specIn(from))
	command.Namespace = ""
	l := start(t, command)

	specIn(to)
	l.awaitSecret(to, "app")
	from.Delete("app")
	to.Delete("app")
	l.awaitSecret(to, "app")
	l.awaitIdle(from)
	if from.Exists("app") {
		t.Error("it still looks after the old namespace")
	}
}

func TestNoCreateHoldsInTheLoop(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	l := start(t, runCommand(f, f.Spec(oneSecret), "--no-create"))
	l.AwaitMetric(failures, 1)
	if f.Exists("app") {
		t.Fatal("it made a value")
	}
	f.Create(harness.NewSecret("app", map[string]string{"password": "restored-from-a-backup-0123456789"}))
	l.AwaitMetric(`secretseed_secrets{state="ready"}`, 1)
}

func TestABadTrackingIDEndsTheLoopAtOnce(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	runCommand(f, f.Spec(oneSecret), "--argocd-tracking-id", "secrets:/Secret:"+f.Namespace+"/app").Run().Expect(2)
}
