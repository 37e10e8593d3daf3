//go:build eso

package consumers

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	vaultSecret = "- {name: vault, data: [{key: one, irreplaceable: true}, {key: two, irreplaceable: true}]}\n"
	// The store does not serve this one, so it has no copy anywhere.
	hiddenSecret = "- {name: hidden, export: false, data: [{key: password, irreplaceable: true}]}\n"

	readsVault = "refreshInterval: 1h, dataFrom: [{extract: {key: vault}}]"
)

// copiedWorld has the Secrets app and vault, each with a consumer of its own name, and any others.
func copiedWorld(t *testing.T, others string) *world {
	t.Helper()
	w := newWorld(t, oneSecret+vaultSecret+others)
	w.run("apply").Expect(0)
	w.consume("app", readsPassword)
	w.consume("vault", readsVault)
	w.settle("app", "vault")
	return w
}

// settle waits for consumers to sync, and for the second in which they did to end.
func (w *world) settle(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.await(synced, name)
	}
	w.run("apply", "--wait").Expect(0)
	nextSecond()
}

// loseEverything is what deleting the namespace does. It returns the values that were there.
func (w *world) loseEverything() map[string]map[string]string {
	w.t.Helper()
	lost := map[string]map[string]string{}
	for _, secret := range w.List() {
		lost[secret.Name] = w.Values(secret.Name)
		w.Delete(secret.Name)
	}
	return lost
}

func (w *world) wantValues(name string, want map[string]string) {
	w.t.Helper()
	if !maps.Equal(w.Values(name), want) {
		w.t.Errorf("%s does not have the values that it had", name)
	}
}

func (w *world) wantAbsent(names ...string) {
	w.t.Helper()
	for _, name := range names {
		if w.Exists(name) {
			w.t.Errorf("%s has been made", name)
		}
	}
}

// wantBlocked runs apply, which must fail, write nothing but the roster, and prompt no consumer.
func (w *world) wantBlocked() (result harness.Result) {
	w.t.Helper()
	w.ExpectOnlyRosterWrites(func() { result = w.run("apply") })
	return result.Expect(1)
}

func (w *world) recoverAs(user *harness.User, args ...string) harness.Result {
	w.t.Helper()
	return w.command("restore", append(args, "--from-consumers")...).As(user).Run()
}

func TestALostNamespaceIsNotSeededAnew(t *testing.T) {
	t.Parallel()
	w := copiedWorld(t, "")
	lost := w.loseEverything()
	w.wantBlocked().Says(w.apps[0]+"/vault", w.apps[0]+"/app", "--from-consumers")
	// A consumer that has begun to fail is evidence still.
	w.kubectl("annotate", "-n", w.apps[0], "externalsecret", "--all", "--overwrite", "force-sync=by-hand")
	w.await(failing, "vault")
	w.await(failing, "app")
	w.wantBlocked()
	w.run("plan").Expect(1)
	w.run("status").Expect(1)

	w.recoverAs(w.User).Expect(1).Says("cannot be read")
	person := w.person()
	w.recoverAs(person, "--dry-run").Expect(0)
	w.wantAbsent("app", "vault")
	w.recoverAs(person).Expect(0).Says("restored")
	w.run("apply", "--wait").Expect(0)
	for _, name := range []string{"app", "vault"} {
		w.wantValues(name, lost[name])
	}
	harness.Must(t, w.holds(w.apps[0], "vault", "two", lost["vault"]["two"]))
}

func TestAPartialRestoreKeepsTheBlockOnTheRest(t *testing.T) {
	t.Parallel()
	for name, restore := range map[string]func(w *world, values map[string]string){
		"from consumers": func(w *world, _ map[string]string) { w.recoverAs(w.person(), "vault").Expect(0) },
		"from a Secret": func(w *world, _ map[string]string) {
			w.command("set", "vault", "--from-secret", w.apps[0]+"/vault").As(w.person()).Run().Expect(0)
		},
		"with kubectl": func(w *world, values map[string]string) { w.Create(harness.NewSecret("vault", values)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := copiedWorld(t, hiddenSecret)
			lost := w.loseEverything()
			restore(w, lost["vault"])
			for range 2 {
				w.run("apply").Expect(1).Says(w.apps[0] + "/app")
			}
			w.wantValues("vault", lost["vault"])
			w.wantAbsent("app", "hidden")
		})
	}
}

func TestNoCommandPublishesHalfOfALostSecret(t *testing.T) {
	t.Parallel()
	w := copiedWorld(t, "")
	lost := w.loseEverything()["vault"]
	w.command("set", "vault", "one").Input(lost["one"]).Run().Expect(0)
	w.run("apply").Expect(1)
	w.run("rotate", "--all")
	w.wantAbsent("vault")

	w.command("set", "vault", "two").Input(lost["two"]).Run().Expect(0)
	w.wantValues("vault", lost)
}

func TestALossIsSeenBeforeTheStoreIsBack(t *testing.T) {
	t.Parallel()
	// A consumer whose store is gone is evidence in every namespace, so no other test may use this name.
	w := newWorld(t, "- {name: storeless, data: [{key: password, irreplaceable: true}]}\n")
	w.run("apply").Expect(0)
	store := w.Namespace + "-by-another-name"
	original := w.kubectl("get", "clustersecretstore", w.Namespace, "-o", "jsonpath={.spec}")
	w.create(fmt.Sprintf("{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: %s}, spec: %s}", store, original))
	w.kubectl("wait", "--for=condition=Ready", "clustersecretstore/"+store, "--timeout="+harness.Patience.String())
	w.consume("storeless", "dataFrom: [{extract: {key: storeless}}], secretStoreRef: {kind: ClusterSecretStore, name: "+store+"}")
	w.settle("storeless")

	// Argo CD runs the Job in an earlier wave than it creates the store in.
	w.kubectl("delete", "clustersecretstore", store)
	w.loseEverything()
	w.wantBlocked()
}

func TestRestoreFromConsumersTakesOnlyPlainCopiesThatAgree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret+vaultSecret+"- {name: wrapped, data: [{key: password, irreplaceable: true}]}\n")
	w.run("apply").Expect(0)
	w.consume("app", "refreshInterval: 1h, data: [{secretKey: renamed, remoteRef: {key: app, property: password}}]")
	w.consume("wrapped", `refreshInterval: 1h, target: {template: {data: {password: "<{{ .password }}>"}}}, dataFrom: [{extract: {key: wrapped}}]`)
	w.consume("vault", readsVault)
	w.consume("stale", "refreshPolicy: CreatedOnce, dataFrom: [{extract: {key: vault}}]")
	w.await(synced, "stale")
	w.run("rotate", "vault", "one", "--force").Expect(0)
	harness.Eventually(t, func() error { return w.holds(w.apps[0], "vault", "one", w.Value("vault", "one")) })
	w.await(synced, "app")
	w.await(synced, "wrapped")
	nextSecond()
	lost := w.loseEverything()

	person := w.person()
	w.recoverAs(person).Expect(1).Says(w.apps[0]+"/stale", "differ", "no consumer has a plain copy")
	w.wantValues("app", lost["app"])
	w.wantAbsent("vault", "wrapped")
	w.run("apply").Expect(1)

	w.command("set", "vault", "--from-secret", w.apps[0]+"/vault").As(person).Run().Expect(0)
	w.wantValues("vault", lost["vault"])
}

func TestAllowNewIsForOneSecretAndOnePass(t *testing.T) {
	t.Parallel()
	w := copiedWorld(t, "")
	lost := w.loseEverything()
	w.run("apply", "--allow-new", "app").Expect(1)
	if w.Value("app", "password") == lost["app"]["password"] {
		t.Error("the password is not new")
	}
	w.wantAbsent("vault")
	w.run("apply").Expect(1)
	harness.Must(t, w.holds(w.apps[0], "vault", "one", lost["vault"]["one"]))

	w.run("apply", "--allow-new", "vault", "--wait").Expect(0)
	harness.Must(t, w.holds(w.apps[0], "vault", "one", w.Value("vault", "one")))
}

func TestALostSecretIsBlockedWhileADeletedOneComesBack(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(service.Close)
	w := copiedWorld(t, fmt.Sprintf(`- {name: db, data: [{key: password}], rotation: {target: {http: {set: {url: "%[1]s", body: "{{ .password }}"}, verify: {url: "%[1]s", body: "{{ .password }}", method: POST}}}}}`+"\n", service.URL))
	w.consume("db", "refreshInterval: 1h, data: [{secretKey: password, remoteRef: {key: db, property: password}}]")
	w.settle("db")
	old := w.Value("app", "password")
	for _, name := range []string{"app", "db", harness.CompanionName("db")} {
		w.Delete(name)
	}
	w.run("apply").Expect(1).Says(w.apps[0] + "/db")
	w.wantAbsent("db")
	harness.Equal(t, "the password", w.Value("app", "password"), old)
}

func TestNoKeyIsTakenOutOfTheLastCopyOfALostSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "- {name: mixed, data: [{key: password}, {key: token, type: external}]}\n")
	w.Create(harness.NewSecret("mixed", map[string]string{"token": "issued-only-once", "extra": "not in the spec"}))
	w.run("apply").Expect(0)
	w.consume("mixed", "refreshInterval: 1h, dataFrom: [{extract: {key: mixed}}]")
	w.settle("mixed")
	lost := w.loseEverything()["mixed"]
	w.command("set", "mixed", "password").Input(lost["password"]).Run().Expect(0)
	w.run("apply").Expect(1).Says("token", "is lost")
	w.recoverAs(w.person()).Expect(1).Says("extra", "declare it as `external`")
	w.wantAbsent("mixed")

	w.Declare("- {name: mixed, data: [{key: password}, {key: token, type: external}, {key: extra, type: external}]}\n")
	w.recoverAs(w.person()).Expect(0)
	w.wantValues("mixed", lost)
}

func TestARestoreLeavesACopyThatIsNewerThanTheBackup(t *testing.T) {
	t.Parallel()
	w := copiedWorld(t, "")
	restore, first := w.BackUp(), w.Value("app", "password")
	w.run("rotate", "app", "--wait").Expect(0)
	lost, person := w.loseEverything(), w.person()

	w.Command(restore...).As(person).Run().Expect(1).Says(w.apps[0]+"/app", "--from-consumers")
	w.wantAbsent("app")
	w.wantValues("vault", lost["vault"])
	w.recoverAs(person).Expect(0)
	w.wantValues("app", lost["app"])
	harness.Equal(t, "the previous value", w.OK("get", "--previous", "app", "password").Stdout, first)
}

func TestNeitherAFirstInstallNorANewKeyIsBlocked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret+vaultSecret)
	w.serveWithoutSeeding()
	w.consume("app", readsPassword)
	w.consume("vault", readsVault)
	w.consume("content", "refreshInterval: 1h, target: {deletionPolicy: Delete}, dataFrom: [{extract: {key: vault}}]")
	w.await(failing, "app")
	w.await(failing, "vault")
	w.await("SecretDeleted", "content")
	w.run("apply", "--wait").Expect(0)

	// One consumer reads the whole Secret, and another has just been edited to name the new key.
	w.consume("app", "refreshInterval: 1h, data: [{secretKey: three, remoteRef: {key: vault, property: three}}]")
	w.await(failing, "app")
	w.Declare(strings.Replace(harness.ReadFile(t, w.SpecFile), "{key: one,", "{key: three, irreplaceable: true}, {key: one,", 1))
	w.run("apply", "--wait").Expect(0)
	harness.Must(t, w.holds(w.apps[0], "app", "three", w.Value("vault", "three")))
}

func TestWithoutTheRightToSeeConsumersAFirstInstallWorksWithAWarning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, vaultSecret)
	w.User = w.NewUser(harness.DefaultRules()...)
	const warning = "is taken for a first install"
	w.run("apply").Expect(0).Says(warning)
	w.Value("vault", "one")
	if again := w.run("apply").Expect(0); strings.Contains(again.Output(), warning) {
		t.Errorf("nothing is missing in: %s", again)
	}
}

// rotateBesideAHang starts a pass that rotates app, and whose write of vault gets no
// answer until release is closed. It returns once the pass has announced the rotation.
func (w *world) rotateBesideAHang(release <-chan struct{}) *harness.Running {
	w.t.Helper()
	w.Edit("app", func(s *corev1.Secret) { s.Annotations[harness.RotateAnnotation] = "now" })
	w.Edit("vault", func(s *corev1.Secret) { delete(s.Annotations, harness.StateAnnotation) })
	announced := make(chan struct{})
	announce := sync.OnceFunc(func() { close(announced) })
	running := w.command("apply").Via(w.Proxy(func(x *harness.Exchange) {
		switch {
		case x.Resource == "events":
			announce()
		case x.IsWrite() && x.Resource == "secrets" && x.Name == "vault":
			select {
			case <-release:
			case <-w.t.Context().Done():
			}
		}
	})).Start()
	select {
	case <-announced:
	case <-running.Done():
		w.t.Fatalf("the pass ended early: %s", running.Wait())
	}
	return running
}

func TestOneSecretThatHangsDelaysNoOtherSecretsConsumers(t *testing.T) {
	t.Parallel()
	for name, stopped := range map[string]bool{"while the pass goes on": false, "when the pass is stopped": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, release := copiedWorld(t, ""), make(chan struct{})
			old := w.Value("app", "password")
			running := w.rotateBesideAHang(release)
			if stopped {
				running.Signal(syscall.SIGTERM)
			}
			rotated := w.Value("app", "password")
			if rotated == old {
				t.Fatal("nothing was rotated")
			}
			harness.Eventually(t, func() error { return w.holds(w.apps[0], "app", "password", rotated) })
			if !stopped {
				close(release)
				running.Wait().Expect(0)
			}
		})
	}
}

// In this spec, consumers see the protected key only through a Secret that derives from it.
const derivedSecret = hiddenSecret + `- {name: config, data: [{key: url, template: 'db:{{ key "hidden/password" }}'}]}` + "\n"

func TestACopyOfADerivedKeyIsATraceOfItsSource(t *testing.T) {
	t.Parallel()
	for name, reads := range map[string]string{
		"by name": "data: [{secretKey: url, remoteRef: {key: config, property: url}}]",
		"whole":   "dataFrom: [{extract: {key: config}}]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, derivedSecret)
			w.run("apply").Expect(0)
			w.consume("config", "refreshInterval: 1h, "+reads)
			w.settle("config")

			// A new key is no loss, although the key that is copied now derives from it too.
			w.Declare(strings.NewReplacer("data: [{key: password,", "data: [{key: salt, irreplaceable: true}, {key: password,", "db:", `{{ key "hidden/salt" }}:`).Replace(harness.ReadFile(t, w.SpecFile)))
			w.settle("config")

			lost := w.loseEverything()
			w.wantBlocked().Says(w.apps[0] + "/config")
			w.Create(harness.NewSecret("hidden", lost["hidden"]))
			w.run("apply").Expect(0)
			w.wantValues("config", lost["config"])
		})
	}
}

func TestRestoreFromConsumersNamesAProtectedKeyThatHasNoCopy(t *testing.T) {
	t.Parallel()
	w := copiedWorld(t, hiddenSecret)
	lost := w.loseEverything()
	hidden := w.recoverAs(w.person(), "-o", "json").Expect(1).Pass().Secret("hidden")
	if !hidden.Has("blocked") {
		t.Errorf("want it blocked, got %+v", hidden)
	}
	w.wantValues("vault", lost["vault"])
}
