//go:build eso

package consumers

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

const (
	oneSecret    = "- {name: app, data: [{key: password}]}\n"
	issuedSecret = "- {name: issued, data: [{key: token, type: external, hint: ask the issuer}]}\n"

	readsPassword = "refreshInterval: 1h, data: [{secretKey: password, remoteRef: {key: app, property: password}}]"
	readsToken    = "refreshInterval: 1h, data: [{secretKey: token, remoteRef: {key: issued, property: token}}]"
)

// syncedWorld has the Secret app, a consumer "one" and a ClusterExternalSecret's children "all".
func syncedWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, oneSecret)
	w.run("apply").Expect(0)
	w.consume("one", readsPassword)
	w.consumeEverywhere("all", readsPassword)
	w.await(synced, "all", w.apps...)
	w.run("apply", "--wait").Expect(0)
	// That may have prompted them, and a second sync would pick up the test's first change unasked.
	harness.Must(t, w.operator.AwaitQueue(t.Context()))
	return w
}

// allHold returns an error unless each consumer of a syncedWorld has the password right now.
func (w *world) allHold() error {
	password := w.Value("app", "password")
	for _, namespace := range w.apps {
		if err := w.holds(namespace, "all", "password", password); err != nil {
			return err
		}
	}
	return w.holds(w.apps[0], "one", "password", password)
}

func TestConsumersCreatedBeforeTheirSourcesTurnReady(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.serveWithoutSeeding()
	w.consume("one", readsPassword)
	w.consumeEverywhere("all", readsPassword)
	// This one is not backing off: on its own it would look again in an hour.
	w.consume("content", "refreshInterval: 1h, target: {deletionPolicy: Delete}, dataFrom: [{extract: {key: app}}]")
	w.await(failing, "one")
	w.await(failing, "all", w.apps...)
	w.await("SecretDeleted", "content")

	w.run("apply", "--wait").Expect(0)
	harness.Must(t, w.allHold())
	harness.Must(t, w.holds(w.apps[0], "content", "password", w.Value("app", "password")))
	w.expectNoWrites()
}

func TestRotateWaitReturnsWithTheNewValueInEveryTarget(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	for range 3 {
		old := w.Value("app", "password")
		w.run("rotate", "app", "--wait").Expect(0)
		if w.Value("app", "password") == old {
			t.Fatal("nothing was rotated")
		}
		harness.Must(t, w.allHold())
	}
	w.expectNoWrites()
}

func TestEveryKindOfChangeReachesConsumersWithoutAWait(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	for _, change := range []func(){
		func() { w.run("rotate", "app").Expect(0) },
		func() { w.run("rollback", "app", "--to", "1").Expect(0) },
		func() { w.command("set", "app", "password").Input("chosen-by-a-person-0123456789ABC").Run().Expect(0) },
		func() { // twice within a second
			for _, password := range []string{"edited-by-hand-first-0123456789A", "edited-by-hand-again-0123456789A"} {
				w.Edit("app", func(s *corev1.Secret) { s.Data["password"] = []byte(password) })
			}
			w.run("apply").Expect(0)
		},
	} {
		change()
		w.expectNoWrites() // while the operator may still be at work
		harness.Eventually(t, w.allHold)
	}
}

func TestSupplyingAWaitingKeyTurnsItsConsumerReady(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret+issuedSecret)
	w.serveWithoutSeeding()
	w.consume("both", "data: [{secretKey: password, remoteRef: {key: app, property: password}}, {secretKey: token, remoteRef: {key: issued, property: token}}]")
	w.consume("content", "target: {deletionPolicy: Delete}, dataFrom: [{extract: {key: issued}}]")
	w.await(failing, "both")
	w.await("SecretDeleted", "content")

	w.run("apply", "--wait").Expect(0)
	w.run("rotate", "app", "--wait").Expect(0)
	w.expectNoWrites()

	w.command("set", "issued", "token").Input("from-the-issuer").Run().Expect(0)
	for _, name := range []string{"both", "content"} {
		w.await(synced, name)
		harness.Must(t, w.holds(w.apps[0], name, "token", "from-the-issuer"))
	}
}

func TestTheSuccessorOfAKilledRunSendsItsRefreshes(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	reached := make(chan struct{}, 8)
	proxy := w.Proxy(func(x *harness.Exchange) {
		if x.Verb == "patch" {
			reached <- struct{}{}
			x.Stall()
		}
	})
	rotation := w.command("rotate", "app").Via(proxy).Start()
	select {
	case <-reached:
		rotation.Kill()
	case <-rotation.Done():
		t.Fatalf("it asked for no refresh: %s", rotation.Wait())
	}
	if w.allHold() == nil {
		t.Fatal("the consumers were refreshed all the same")
	}
	w.run("check", "--live").Expect(3).Says(w.apps[0]+"/one: it last synced at", w.apps[2]+"/all: it last synced at")

	w.run("apply").Expect(0)
	harness.Eventually(t, w.allHold)
	w.expectNoWrites()
}

func TestAFailedRefreshIsAWarningAndStaysOwed(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	var failures atomic.Int32
	proxy := w.Proxy(func(x *harness.Exchange) {
		if x.Verb == "patch" && failures.Add(1) <= 4 {
			x.Respond(http.StatusInternalServerError)
		}
	})
	w.command("rotate", "app").Via(proxy).Run().Expect(0).Says("warning", "refreshing")
	w.command("apply", "--wait").Via(proxy).Run().Expect(0)
	harness.Must(t, w.allHold())
}

func TestTheLoopRetriesAFailedRefresh(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	w.Edit("app", func(s *corev1.Secret) { s.Data["password"] = []byte("edited-by-hand-0123456789ABCDEFG") })
	var failures atomic.Int32
	w.command("run").Via(w.Proxy(func(x *harness.Exchange) {
		if x.Verb == "patch" && failures.Add(1) <= 4 {
			x.Respond(http.StatusInternalServerError)
		}
	})).Start()
	harness.Eventually(t, w.allHold)
}

func TestConsumersThatCannotFollowGetNoRepeatedWrites(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.run("apply").Expect(0)
	nextSecond()
	w.consume("once", readsPassword+", refreshPolicy: CreatedOnce")
	w.consume("sealed", readsPassword+", target: {immutable: true}")
	w.await(synced, "once")
	w.await(synced, "sealed")
	w.run("rotate", "app", "--wait").Expect(0).Says("/once will keep the old value", "/sealed will keep the old value")

	w.consume("broken", readsPassword+`, target: {template: {data: {x: '{{ fail "no" }}'}}}`)
	w.await(failing, "broken")
	w.run("rotate", "app").Expect(0)
	for range 2 {
		nextSecond()
		w.expectNoWrites()
	}
	w.await(synced, "sealed")

	w.kubectl("delete", "secret", "once", "-n", w.apps[0])
	harness.Eventually(t, func() error { return w.holds(w.apps[0], "once", "password", w.Value("app", "password")) })
}

func TestAWrongClockInTheOperatorNeitherRepeatsNorHidesARefresh(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	w.run("rotate", "app", "--wait").Expect(0)
	w.pause()
	skew := func(by time.Duration) {
		patch := fmt.Sprintf(`{"status":{"refreshTime":%q}}`, time.Now().Add(by).UTC().Format(time.RFC3339))
		w.kubectl("patch", "externalsecret", "one", "-n", w.apps[0], "--subresource=status", "--type=merge", "-p", patch)
	}
	skew(-10 * time.Minute)
	w.run("check", "--live").Expect(0)
	w.expectNoWrites()

	skew(10 * time.Minute)
	if asked := w.Audit(func() { w.run("rotate", "app").Expect(0) }).On("externalsecrets").Writes(); len(asked) != 1 {
		t.Errorf("asked %v", asked)
	}
}

func TestAWaitThatTimesOutNamesTheStragglers(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	w.pause()
	w.run("rotate", "app", "--wait", "--timeout", "15s").Expect(1).
		Says("rotated", "4 ExternalSecrets had not synced", w.apps[0]+"/one: it has not synced since it was asked", w.apps[2]+"/all")
	// The run that timed out has left the roster to the next.
	w.ExpectOnlyRosterWrites(func() {
		requests := w.Audit(func() { w.run("apply").Expect(0) })
		if len(requests.Writes()) != len(requests.On("secrets").Writes()) {
			t.Errorf("wrote %v", requests.Writes())
		}
	})
	w.expectNoWrites()
}

func TestAWaitSaysThatTheStoreShutsANamespaceOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.create(w.externalSecret(w.Namespace, "outside", readsPassword))
	w.await(failing, "outside", w.Namespace)
	w.run("apply", "--wait", "--timeout", "15s").Expect(1).Says("/outside: the conditions of", "shut out namespace "+w.Namespace)
}

func TestAWaitEndsAtOnceForAKeyThatDoesNotExist(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.consume("typo", strings.Replace(readsPassword, "property: password", "property: pasword", 1))
	w.run("apply", "--wait", "--timeout", "0").Expect(1).Says("1 ExternalSecret cannot sync", `app has no key "pasword"`)
}

func TestWithoutTheRightsApplyWorksAndWarnsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret+"- {name: more, data: [{key: password}]}\n", "consumers.enabled=false")
	// A first install also says that it could not look for traces.
	for _, want := range []int{2, 1} {
		result := w.run("apply").Expect(0).Says("ExternalSecrets will not see a change")
		if n := strings.Count(result.Output(), "is forbidden"); n != want || !w.Exists("app") {
			t.Errorf("%d warnings: %s", n, result)
		}
	}
	w.run("apply", "--wait").Expect(1).Says("forbidden")
}

func TestWithoutTheOperatorApplyAsksOnceAndSaysNothing(t *testing.T) {
	t.Parallel()
	f := harness.NewCluster(t, harness.Options{}).Fixture(t)
	spec := f.Spec(oneSecret)
	requests := f.Audit(func() {
		if result := f.OK("apply", "-f", spec, "--wait"); result.Stderr != "" {
			t.Error(result)
		}
	})
	if asked := requests.Where(func(r harness.Request) bool { return strings.Contains(r.URI, "external-secrets.io") }); len(asked) != 1 {
		t.Errorf("asked %v", asked)
	}
	f.Run("check", "-f", spec, "--live").Expect(1).Says("no External Secrets Operator")
}
