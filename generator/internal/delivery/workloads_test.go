package delivery

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/report"
)

const ofRollout = "{apiVersion: apps/v1, kind: ReplicaSet, name: web-6f7, controller: true}"

// ownedPod adds a ready pod that asks for restarts, and mounts a Secret.
func (w *world) ownedPod(namespace, name string, created int, secret, owner, labels string) {
	w.Put("pods", fmt.Sprintf(`{metadata: {namespace: %s, name: %s, creationTimestamp: %s, annotations: {%s}, labels: {%s}, ownerReferences: [%s]},
		spec: {volumes: [{secret: {secretName: %s}}]}, status: {conditions: [{type: Ready, status: "True"}]}}`,
		namespace, name, second(created).Format(time.RFC3339), asksRestart, labels, owner, secret))
}

func (w *world) rollout(fields string) {
	w.Put("rollouts", "{metadata: {namespace: shop, name: web, resourceVersion: '7'}, spec: {"+fields+"}}")
}

func TestAControllerThatCannotBeRestartedIsNamed(t *testing.T) {
	for owner, want := range map[string]string{
		"": "Pod shop/old",
		"{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: pg, controller: true}":       "Cluster shop/pg",
		"{apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, name: web, controller: true}": "StatefulSet.apps.kruise.io shop/web",
		"{apiVersion: apps/v1, kind: ReplicaSet, name: bare, controller: true}":                "ReplicaSet shop/bare",
		"{apiVersion: apps/v1, kind: ReplicaSet, name: made, controller: true}":                "Canary shop/web",
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.Put("replicasets", "{metadata: {namespace: shop, name: made, ownerReferences: [{kind: Canary, name: web, controller: true}]}}")
			w.ownedPod("shop", "old", -9, "login", owner, "")
			f := w.advance(Options{Wait: true})
			expect(t, "holders", f.Holders, "[Pod shop/old]")
			expect(t, "restarts", f.Restarts, "["+want+"]")
			if r := f.Restarts[0]; r.State != report.RestartStalled || !strings.Contains(r.Why, "cannot restart") || len(w.Requests("PATCH")) > 0 {
				t.Errorf("got %#v", r)
			}
		})
	}
}

func TestARolloutIsRestartedOnceThroughRestartAt(t *testing.T) {
	const asks = "template: {metadata: {annotations: {" + asksRestart + "}}}"
	at := func(n int) string { return ", restartAt: " + second(n).Format(time.RFC3339) }
	for name, c := range map[string]struct {
		fields, want string
		patches      int
	}{
		"it asks":                     {asks, "[rolling]", 1},
		"it is paused":                {asks + ", paused: true", "[rolling]", 1},
		"it refers to a Deployment":   {"workloadRef: {kind: Deployment, name: web}", "[rolling]", 1},
		"it no longer asks":           {"template: {}", "[]", 0},
		"restarted after the sync":    {asks + at(2), "[rolling]", 0},
		"restarted in the sync":       {asks + at(1), "[rolling]", 1},
		"a restart is planned, later": {asks + at(9000), "[rolling]", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.rollout(c.fields)
			w.ownedPod("shop", "old", -9, "login", ofRollout, "rollouts-pod-template-hash: 6f7")
			expect(t, "states", states(w.advance(Options{})), c.want)
			patches := w.Requests("PATCH rollouts shop/web")
			if expect(t, "patches", len(patches), fmt.Sprint(c.patches)); len(patches) > 0 {
				expect(t, "body", patches[0].Body, `{"metadata":{"resourceVersion":"7"},"spec":{"restartAt":"2026-01-01T12:00:00Z"}}`)
			}
			expect(t, "lookups", w.Requests("GET replicasets"), "[]")
		})
	}
}

func TestALaterRefreshDoesNotRestartARolloutAgain(t *testing.T) {
	w := newWorld(t)
	w.change.Overlap = false
	w.consumer("login", readsPassword, 50)
	w.rollout("workloadRef: {name: web}, restartAt: " + second(2).Format(time.RFC3339))
	w.ownedPod("shop", "new", 3, "login", ofRollout, "rollouts-pod-template-hash: 6f7")
	expect(t, "states", states(w.advance(Options{})), "[]")
	expect(t, "patches", w.Requests("PATCH"), "[]")
}

func TestARolloutWhoseKindIsGoneIsStalled(t *testing.T) {
	w := newWorld(t)
	w.Answer("GET rollouts", http.StatusNotFound)
	w.ownedPod("shop", "old", -9, "login", ofRollout, "rollouts-pod-template-hash: 6f7")
	expect(t, "states", states(w.advance(Options{})), "[stalled]")
}

func (w *world) status(tree bool) *report.Pass {
	w.t.Helper()
	pass := &report.Pass{Secrets: []report.Secret{{Name: "db"}, {Name: "app"}}}
	session := w.client.Begin(w.scope.Namespace, w.scope.Spec, Options{DryRun: true, Tree: tree})
	if err := session.Finish(w.t.Context(), w.scope.Sources, false, pass); err != nil {
		w.t.Fatal(err)
	}
	session.AddWorkloads(w.t.Context(), pass)
	return pass
}

func TestStatusShowsWhatReadsASecretItselfWithNoOperator(t *testing.T) {
	w := newWorld(t)
	w.Answer("GET external-secrets.io", http.StatusNotFound)
	w.Put("deployments", `{metadata: {namespace: global-secrets, name: web}, status: {readyReplicas: 1},
		spec: {replicas: 3, template: {spec: {volumes: [{secret: {secretName: db}}]}}}}`)
	w.ownedPod("global-secrets", "web-1", 0, "db", "{kind: ReplicaSet, name: web-5d8, controller: true}", "pod-template-hash: 5d8")
	for _, name := range []string{"pg-1", "pg-2"} {
		w.ownedPod("global-secrets", name, 0, "db", "{kind: Cluster, name: pg, controller: true}", "")
	}
	w.ownedPod("shop", "namesake", 0, "db", "", "")
	const cluster = "{Cluster pg 2 2 unknown secretseed cannot restart the kind Cluster}"
	pass := w.status(false)
	expect(t, "db", pass.Secrets[0].Workloads, "[{Deployment web 1 3 manual } "+cluster+"]")
	expect(t, "app", pass.Secrets[1].Workloads, "[]")

	w.Answer("GET deployments", http.StatusForbidden)
	pass = w.status(true)
	expect(t, "with only the right to list pods", pass.Secrets[0].Workloads, "["+cluster+" {Deployment web 1 1 secretseed }]")
	expect(t, "warnings", pass.Warnings, "[]")
}

func TestTheTreeShowsAnyControllerUnderACopy(t *testing.T) {
	w := newWorld(t)
	w.ownedPod("shop", "old", -9, "login", ofRollout, "rollouts-pod-template-hash: 6f7")
	expect(t, "workloads", w.status(true).Secrets[0].Consumers[0].Target.Workloads, "[{Rollout web 1 1 secretseed }]")
}
