package delivery

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/esotest"
	"github.com/secretseed/secretseed/generator/report"
)

// immutable puts an ExternalSecret with an immutable copy, which reports a good sync.
func (w *world) immutable(name string, created, synced int) {
	meta := "generation: 2, creationTimestamp: " + second(created).Format(time.RFC3339)
	meta += ", managedFields: [{subresource: status, time: " + second(synced).Format(time.RFC3339) + "}]"
	w.Put("externalsecrets", strings.Replace(esotest.Consumer(name, readsPassword+", target: {immutable: true}", second(synced)), "generation: 2", meta, 1))
}

// Later versions of the operator report a good sync, and leave an immutable copy as it is.
func TestASyncOfAnImmutableCopyProvesNothing(t *testing.T) {
	w := newWorld(t)
	w.immutable("login", -20, 5)
	f := w.advance(Options{})
	expect(t, "holders", f.Holders, "[ExternalSecret shop/login]")
	expect(t, "frozen", f.Frozen, "[ExternalSecret shop/login]")
	if !strings.Contains(f.Holders[0].Why, "another name") {
		t.Error(f.Holders[0].Why)
	}

	w.change.Copies, w.scope.Sources[0].CreatedAt = nil, second(0)
	expect(t, "if the source has only ever had one value", w.advance(Options{}).Holders, "[]")
}

func TestANewPodIsNoProofForAnImmutableCopyUntilNoPodHasUsedIt(t *testing.T) {
	w := newWorld(t)
	w.immutable("login", -20, -19)
	w.restarting()
	w.change.Seq = 0
	expect(t, "frozen before the change", w.advance(Options{}).Frozen, "[ExternalSecret shop/login]")

	// It is made again, and even as a mutable one.
	w.change.Seq = 5
	w.consumer("login", readsPassword, 3)
	f := w.advance(Options{Wait: true})
	expect(t, "restarts", states(f), "[stalled]")
	expect(t, "patches", len(w.Requests("PATCH")), "1")

	w.Delete("pods", "shop", "old")
	w.deployment(asksRestart + ", secretseed.dev/restarted-for: us/db=5")
	w.pod("new", 9, "login", "p", asksRestart+", secretseed.dev/restarted-for: us/db=5")
	f = w.advance(Options{})
	if expect(t, "holders", f.Holders, "[Pod shop/new]"); !strings.Contains(f.Holders[0].Why, "immutable") || !strings.Contains(f.Restarts[0].Why, "immutable") {
		t.Errorf("got %#v", f)
	}

	// A pod that holds nothing itself still keeps the Secret in its node's cache.
	w.Delete("pods", "shop", "new")
	w.pod("other-key", -9, "login", "h", "")
	w.advance(Options{})
	w.pod("new", 20, "login", "p", "")
	expect(t, "beside another pod", w.advance(Options{}).Holders, "[Pod shop/new]")

	w.Delete("pods", "shop", "new")
	w.Delete("pods", "shop", "other-key")
	w.advance(Options{})
	w.pod("new", 30, "login", "p", "")
	expect(t, "after a time with no pod", w.advance(Options{}).Holders, "[]")
}

func TestAnImmutableCopyUnderANewNameHoldsNothing(t *testing.T) {
	w := newWorld(t)
	w.Delete("externalsecrets", "shop", "login")
	w.immutable("login-2", 4, 5)
	w.pod("new", 6, "login-2", "p", "")
	expect(t, "holders", w.advance(Options{}).Holders, "[]")
}

func TestAPushSecretThatNeverReplacesIsFrozenWhateverItsStatusSays(t *testing.T) {
	w := newWorld(t)
	w.Delete("externalsecrets", "shop", "login")
	for policy, want := range map[string]report.ConsumerState{"IfNotExists": report.ConsumerFrozen, "Replace": report.ConsumerSynced} {
		w.Put("pushsecrets", fmt.Sprintf(`{metadata: {namespace: global-secrets, name: out}, status: {refreshTime: %s, conditions: [{type: Ready, status: "True"}]},
			spec: {updatePolicy: %s, selector: {secret: {name: db}}, data: [{match: {secretKey: password}}]}}`, second(5).Format(time.RFC3339), policy))
		pass := &report.Pass{Secrets: []report.Secret{{Name: "db"}}}
		err := w.client.Begin(w.scope.Namespace, w.scope.Spec, Options{DryRun: true}).Finish(t.Context(), w.scope.Sources, false, pass)
		if got := pass.Secrets[0].Consumers[0].State; err != nil || got != want {
			t.Errorf("%s: got %s and %v", policy, got, err)
		}
		if f := w.advance(Options{}); (f.Frozen != nil) != (want == report.ConsumerFrozen) || len(f.Holders) != 1 {
			t.Errorf("%s: got %#v", policy, f)
		}
	}
}
