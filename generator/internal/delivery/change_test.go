package delivery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/esotest"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

const (
	readsPassword = "data: [{secretKey: p, remoteRef: {key: db, property: password}}, {secretKey: h, remoteRef: {key: db, property: host}}]"
	asksRestart   = "secretseed.dev/on-change: restart"
)

// world has the Secret db, whose password changed at second 0, and its consumer shop/login, which synced at second 1.
type world struct {
	*esotest.Cluster
	t      *testing.T
	client *Client
	scope  eso.Scope
	change Change
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(`
owner: us
secrets:
  - {name: db, labels: {team: blue}, data: [{key: password}, {key: host}]}
  - {name: app, data: [{key: url}]}
`)})
	if err != nil {
		t.Fatal(err)
	}
	w := &world{Cluster: esotest.New(t), t: t, scope: eso.Scope{Namespace: spec.Namespace, Spec: spec}}
	cluster, err := kube.New(w.Config)
	if err != nil {
		t.Fatal(err)
	}
	w.client = New(cluster, logr.Discard())
	value := state.TextValue("new")
	w.scope.Sources = []eso.Source{
		{Name: "db", Exists: true, ChangedAt: second(0), Labels: map[string]string{"team": "blue"}, Values: state.Values{"password": value, "host": value}},
		{Name: "app", Exists: true, ChangedAt: second(0), Values: state.Values{"url": value}},
	}
	w.change = Change{Secret: "db", Seq: 5, LatestSeq: 5, At: second(0), Overlap: true, Keys: map[string][]string{"db": {"password"}}}
	w.consumer("login", readsPassword, 1)
	return w
}

func (w *world) consumer(name, fields string, synced int) {
	written := fmt.Sprintf("generation: 2, resourceVersion: '%d', managedFields: [{subresource: status, time: %s}]", synced, second(synced).Format(time.RFC3339))
	w.Put("externalsecrets", strings.Replace(esotest.Consumer(name, fields, second(synced)), "generation: 2", written, 1))
}

// pod adds a pod of the Deployment web, which reads a key of a Secret.
func (w *world) pod(name string, created int, secret, key, annotations string) {
	w.Put("pods", fmt.Sprintf(`{metadata: {namespace: shop, name: %s, uid: '%s%d', creationTimestamp: %s, annotations: {%s},
		labels: {pod-template-hash: 5d8}, ownerReferences: [{kind: ReplicaSet, name: web-5d8, controller: true}]},
		spec: {containers: [{env: [{valueFrom: {secretKeyRef: {name: %s, key: %s}}}]}]}}`,
		name, name, created, second(created).Format(time.RFC3339), annotations, secret, key))
}

func (w *world) deployment(annotations string) {
	w.Put("deployments", "{metadata: {namespace: shop, name: web, resourceVersion: '7'}, spec: {template: {metadata: {annotations: {"+annotations+"}}}}}")
}

// restarting adds the Deployment web, which asks for restarts, with one old pod.
func (w *world) restarting() {
	w.deployment(asksRestart)
	w.pod("old", -9, "login", "p", asksRestart)
}

// advance keeps the copies for the next time, as a caller does.
func (w *world) advance(options Options) Finding {
	w.t.Helper()
	findings, err := w.client.advance(w.t.Context(), w.scope, []Change{w.change}, options)
	if err != nil {
		w.t.Fatal(err)
	}
	w.change.Copies = findings[0].Copies
	return findings[0]
}

func expect[T any](t *testing.T, what string, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func states(f Finding) (all []report.RestartState) {
	for _, r := range f.Restarts {
		all = append(all, r.State)
	}
	return all
}

func TestHoldersAreTheOldPodsThatReadAChangedKey(t *testing.T) {
	w := newWorld(t)
	w.change.Keys["app"] = []string{"url"}
	w.consumer("derived", "dataFrom: [{extract: {key: app}}]", 3)
	w.consumer("templated", readsPassword+", target: {template: {data: {a: b}}}", 1)
	w.pod("old", -9, "login", "p", "")
	w.pod("new", 2, "login", "p", "")
	w.pod("other-key", -9, "login", "h", "")
	w.pod("server", -9, "login", "p", "secretseed.dev/on-change: ignore")
	w.pod("through-url", 2, "derived", "url", "")
	w.pod("through-template", -9, "templated", "a", "")
	w.Put("pods", "{metadata: {namespace: shop, name: ended}, spec: {volumes: [{secret: {secretName: login}}]}, status: {phase: Succeeded}}")
	w.Put("pods", "{metadata: {namespace: global-secrets, name: direct}, spec: {volumes: [{secret: {secretName: db}}]}}")
	w.Put("pods", "{metadata: {namespace: elsewhere, name: namesake}, spec: {volumes: [{secret: {secretName: login}}]}}")

	f := w.advance(Options{})
	expect(t, "holders", f.Holders, "[Pod global-secrets/direct Pod shop/through-url Pod shop/old Pod shop/through-template]")
	if !f.Delivered.Equal(second(3)) || f.Unfinished || !strings.Contains(f.Holders[2].Why, "restart Deployment web") {
		t.Errorf("got %#v", f)
	}
	requests := w.Requests("")
	expect(t, "before the pods", requests[:5], "[GET external-secrets.io GET clustersecretstores GET secretstores GET externalsecrets GET pushsecrets global-secrets]")
	slices.SortFunc(requests[5:], func(a, b esotest.Request) int { return strings.Compare(a.Namespace, b.Namespace) })
	expect(t, "then", requests[5:], "[GET pods global-secrets GET pods shop]")
}

func TestEveryPageOfPodsIsRead(t *testing.T) {
	w := newWorld(t)
	for i := range 600 {
		w.pod(fmt.Sprint("new-", i), 2, "login", "p", "")
	}
	w.pod("old", -9, "login", "p", "")
	expect(t, "holders", w.advance(Options{}).Holders, "[Pod shop/old]")
	expect(t, "pages", len(w.Requests("GET pods shop")), "3")
}

func TestWhatCannotBeSeenHolds(t *testing.T) {
	w := newWorld(t)
	w.consumer("frozen", readsPassword+", refreshPolicy: CreatedOnce", -9)
	w.consumer("unaffected", "refreshPolicy: CreatedOnce, data: [{secretKey: h, remoteRef: {key: db, property: host}}]", -9)
	w.consumer("configmap", readsPassword+", target: {manifest: {kind: ConfigMap}}", 1)
	for name, spec := range map[string]string{
		"named":     "selector: {secret: {name: db}}, data: [{match: {secretKey: password}}]",
		"other-key": "selector: {secret: {name: db}}, data: [{match: {secretKey: host}}]",
	} {
		w.Put("pushsecrets", "{metadata: {namespace: global-secrets, name: "+name+"}, spec: {"+spec+"}}")
	}
	w.Put("pushsecrets", "{metadata: {namespace: global-secrets, name: labelled}, spec: {selector: {secret: {selector: {matchLabels: {team: blue}}}}, data: [{match: {}}]}}")
	f := w.advance(Options{})
	expect(t, "holders", f.Holders, "[ExternalSecret shop/frozen ExternalSecret shop/configmap PushSecret global-secrets/named PushSecret global-secrets/labelled]")
	if !f.Delivered.IsZero() || f.Unfinished || !strings.Contains(f.Holders[0].Why, "delete Secret frozen") {
		t.Errorf("got %#v", f)
	}
}

func TestAListThatFailsHolds(t *testing.T) {
	for resource, holders := range map[string]string{
		"pods":            "[the list of pods in global-secrets the list of pods in shop]",
		"externalsecrets": "[the list of consumers]",
		"pushsecrets":     "[the list of pushsecrets in global-secrets]",
	} {
		for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
			t.Run(fmt.Sprint(resource, status), func(t *testing.T) {
				w := newWorld(t)
				w.Answer("GET "+resource, status)
				findings, err := w.client.advance(t.Context(), w.scope, []Change{w.change}, Options{})
				f, denied := findings[0], status == http.StatusForbidden
				expect(t, "holders", f.Holders, holders)
				if (err == nil) != denied || f.Unfinished == denied || f.Denied != (denied && resource == "pods") {
					t.Errorf("got %#v and %v", f, err)
				}
			})
		}
	}
}

func TestADeletedConsumerDoesNotHideItsPods(t *testing.T) {
	w := newWorld(t)
	w.restarting()
	w.change.Seq = 0
	planned := w.advance(Options{})
	expect(t, "planned", states(planned), "[planned]")
	expect(t, "pods", planned.Pods, "[Pod shop/old]")
	if len(planned.Copies) != 2 || planned.Copies[0].Name != "db" || !planned.Copies[1].Equal(state.Copy{Consumer: "login", Namespace: "shop", Name: "login", Keys: []string{"p"}}) {
		t.Fatalf("got %v", planned.Copies)
	}

	w.change.Seq = 5
	w.Delete("externalsecrets", "shop", "login")
	w.pod("later", 9, "login", "p", "")
	expect(t, "holders", w.advance(Options{}).Holders, "[Pod shop/later Pod shop/old]")
	expect(t, "patches", w.Requests("PATCH"), "[]")

	w.Put("secretstores", "{metadata: {namespace: shop, name: vault}, spec: {provider: {vault: {}}}}")
	w.consumer("login", "data: [{secretKey: p, remoteRef: {key: db}, sourceRef: {storeRef: {name: vault}}}]", 5)
	expect(t, "once another store has filled the copy", w.advance(Options{DryRun: true}).Holders, "[Pod shop/old]")
}

func TestADeletedStoreDoesNotHideItsConsumers(t *testing.T) {
	w := newWorld(t)
	w.consumer("login", "data: [{secretKey: p, remoteRef: {key: db}, sourceRef: {storeRef: {name: deleted}}}]", -9)
	w.pod("old", -5, "login", "p", "")
	expect(t, "holders", w.advance(Options{}).Holders, "[ExternalSecret shop/login Pod shop/old]")
}

func TestSeveralChangesMakeOnePatch(t *testing.T) {
	w := newWorld(t)
	w.consumer("login", readsPassword+", dataFrom: [{extract: {key: app}}]", 1)
	w.deployment(asksRestart + ", secretseed.dev/restarted-for: 'them/x=3,us/db=4'")
	w.pod("a", -9, "login", "p", asksRestart)
	w.pod("b", -9, "login", "url", asksRestart)
	other := Change{Secret: "app", Seq: 2, LatestSeq: 2, At: second(0), Keys: map[string][]string{"app": {"url"}}}
	findings, err := w.client.advance(t.Context(), w.scope, []Change{w.change, other}, Options{})
	patches := w.Requests("PATCH deployments shop/web")
	if err != nil || len(patches) != 1 || !findings[0].Restarts[0].Began || !findings[1].Restarts[0].Began || findings[1].Holders != nil {
		t.Fatalf("got %v, %#v and %v", patches, findings, err)
	}
	expect(t, "body", patches[0].Body, `{"metadata":{"resourceVersion":"7"},"spec":{"template":{"metadata":{"annotations":{"secretseed.dev/restarted-for":"them/x=3,us/app=2,us/db=5"}}}}}`)
	if !strings.Contains(patches[0].Query, "fieldManager=secretseed") {
		t.Error(patches[0].Query)
	}
}

func TestAWorkloadIsNotRestartedTwice(t *testing.T) {
	w := newWorld(t)
	w.restarting()
	expect(t, "a dry run", states(w.advance(Options{DryRun: true})), "[planned]")
	expect(t, "at first", states(w.advance(Options{})), "[rolling]")
	w.deployment(asksRestart + ", secretseed.dev/restarted-for: us/db=5")
	expect(t, "with the stamp", states(w.advance(Options{})), "[rolling]")
	w.deployment(asksRestart)
	expect(t, "once it is stripped", states(w.advance(Options{})), "[stalled]")
	expect(t, "patches", len(w.Requests("PATCH")), "1")
}

func TestAPatchThatFailsIsReported(t *testing.T) {
	for status, attempts := range map[int]int{http.StatusForbidden: 1, http.StatusConflict: patchAttempts} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := newWorld(t)
			w.restarting()
			w.Answer("PATCH deployments", status)
			findings, err := w.client.advance(t.Context(), w.scope, []Change{w.change}, Options{})
			expect(t, "states", states(findings[0]), "[failed]")
			if retry := attempts > 1; (err != nil) != retry || findings[0].Unfinished != retry || len(w.Requests("PATCH")) != attempts {
				t.Errorf("got %#v and %v", findings[0], err)
			}
		})
	}
}

func TestAFreshChangeRestartsOnceItsCopyHasSyncedAndWaitsForThePods(t *testing.T) {
	w := newWorld(t)
	w.client.syncWait = time.Minute
	w.change.Fresh, w.change.Overlap = true, false
	w.consumer("login", readsPassword, -9)
	w.restarting()
	done := make(chan Finding)
	go func() {
		findings, err := w.client.advance(t.Context(), w.scope, []Change{w.change}, Options{Wait: true})
		if err != nil {
			t.Error(err)
		}
		done <- findings[0]
	}()
	w.AwaitRequests("GET externalsecrets", 3)
	expect(t, "patches before the sync", w.Requests("PATCH"), "[]")
	w.consumer("login", readsPassword, 1)
	w.AwaitRequests("GET pods shop", 3)
	w.pod("old", 1, "login", "p", asksRestart+", secretseed.dev/restarted-for: us/db=5")
	expect(t, "states", states(<-done), "[done]")
}

func TestACopyThatDoesNotSyncLeavesTheRestartToALaterPass(t *testing.T) {
	w := newWorld(t)
	w.client.syncWait = time.Millisecond
	w.change.Fresh, w.change.Overlap = true, false
	w.consumer("login", readsPassword, -9)
	w.restarting()
	f := w.advance(Options{})
	if expect(t, "states", states(f), "[waiting]"); !f.Unfinished {
		t.Error("it is finished")
	}
	w.consumer("login", readsPassword, 30)
	if err := w.client.await(t.Context(), []Finding{f}); err != nil {
		t.Fatal(err)
	}
	w.change.Fresh, w.change.Copies = false, nil
	expect(t, "later", states(w.advance(Options{})), "[rolling]")
}

func TestAnOldChangeRestartsNoYoungerPod(t *testing.T) {
	w := newWorld(t)
	w.change.Overlap = false
	w.consumer("login", readsPassword, 55)
	w.deployment(asksRestart)
	w.pod("younger", 30, "login", "p", asksRestart)
	if f := w.advance(Options{}); f.Restarts != nil || f.Unfinished || len(w.Requests("GET deployments")) > 0 {
		t.Errorf("got %#v", f)
	}
}

func TestWithoutTheRightToListPodsRestartsCostOneRequest(t *testing.T) {
	w := newWorld(t)
	w.change.Overlap = false
	w.Answer("GET pods", http.StatusForbidden)
	if f := w.advance(Options{}); !f.Denied || f.Holders != nil || f.Unfinished {
		t.Errorf("got %#v", f)
	}
	expect(t, "requests", w.Requests(""), "[GET pods global-secrets]")
}

func TestAwaitReturnsOnlyWhenAHolderHasGone(t *testing.T) {
	w := newWorld(t)
	w.pod("web-0", -9, "login", "p", "")
	findings := []Finding{w.advance(Options{})}
	ctx, cancel := context.WithCancel(t.Context())
	returned := make(chan error)
	go func() { returned <- w.client.await(ctx, findings) }()
	w.AwaitRequests("GET pods shop", 3)
	cancel()
	if err := <-returned; !errors.Is(err, context.Canceled) {
		t.Fatalf("with no change: %v", err)
	}

	w.pod("web-0", 9, "login", "p", "")
	ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := w.client.await(ctx, findings); err != nil {
		t.Errorf("once a namesake has replaced it: %v", err)
	}
}
