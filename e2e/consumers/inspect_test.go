//go:build eso

package consumers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestALiveCheckPassesOnceEverythingHasSynced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret+issuedSecret)
	w.consume("one", readsPassword)
	w.consumeEverywhere("all", readsToken)
	w.await(failing, "all", w.apps...)
	w.run("check", "--live").Expect(3).Says("/one: app/password does not exist yet: run apply")

	w.run("apply", "--wait").Expect(0)
	w.run("check", "--live").Expect(3).Says("issued/token is waiting: ask the issuer", "ClusterExternalSecret "+w.Namespace+"-all", "2 findings")

	w.command("set", "issued", "token").Input("from-the-issuer").Run().Expect(0)
	w.run("apply", "--wait").Expect(0)
	w.ExpectNoWrites(func() { w.run("check", "--live").Expect(0).Says("2 references in 2 consumers: all resolve") })
}

func TestALiveCheckWarnsOfAKeyThatHasLeftTheSpec(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.consume("one", readsPassword)
	w.run("apply", "--wait").Expect(0)
	w.Declare("namespace: " + w.Namespace + "\nsecrets: [{name: app, data: [{key: other}]}]")
	w.run("check", "--live").Expect(0).Says("app/password is not in the spec: it exists here, but a new cluster would lack it")
}

func TestALiveCheckGivesTheCauseOfEachFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.run("apply").Expect(0)
	w.create(w.expand(`
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: no-account, namespace: NAMESPACE-a}
spec:
  provider:
    kubernetes:
      remoteNamespace: NAMESPACE
      server: {url: "` + w.Cluster.URL + `", caProvider: {type: ConfigMap, name: absent, key: ca.crt}}
      auth: {serviceAccount: {name: absent}}
`))
	w.consume("stranded", readsPassword+", secretStoreRef: {name: no-account}")
	w.consume("broken", readsPassword+`, target: {template: {data: {x: '{{ fail .password }}'}}}`)
	w.await(failing, "stranded")
	w.await(failing, "broken")

	result := w.run("check", "--live", "-o", "json").Expect(3)
	findings := byObject(harness.JSON[verdict](result).Findings)
	for name, want := range map[string]string{"no-account": "it is not Ready", "stranded": "no-account is not Ready", "broken": "could not update secret"} {
		if !strings.Contains(findings[name].Message, want) {
			t.Errorf("%s: got %+v, want %q", name, findings[name], want)
		}
	}
	if strings.Contains(result.Output(), w.Value("app", "password")) {
		t.Error("the report has the password")
	}
}

const workloads = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, annotations: {reloader.stakater.com/auto: "true"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: c, image: c, envFrom: [{secretRef: {name: one}}]}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: c, image: c}], volumes: [{name: v, secret: {secretName: one}}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: c, image: c, env: [{name: P, valueFrom: {secretKeyRef: {name: all, key: password}}}]}]
`

func TestTheTreeLeadsFromASourceToItsWorkloads(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	harness.Must(t, w.operator.Apply(t.Context(), w.apps[0], workloads))
	w.consume("typo", data("key: app, property: pasword"))
	w.await(failing, "typo")

	got := w.command("status", "--tree").As(w.person()).Run().Expect(0).Stdout
	want := w.expand(`app  ready
├─ ClusterExternalSecret NAMESPACE-all  3/3 synced
│  ├─ ExternalSecret NAMESPACE-a/all  synced
│  │  └─ Secret all  present
│  │     └─ CronJob report  takes a new value at its next run
│  ├─ ExternalSecret NAMESPACE-b/all  synced
│  │  └─ Secret all  present
│  └─ ExternalSecret NAMESPACE-c/all  synced
│     └─ Secret all  present
├─ ExternalSecret NAMESPACE-a/one  synced
│  └─ Secret one  present
│     ├─ Deployment api  0/2 ready
│     └─ StatefulSet db  0/1 ready, Reloader will not restart it
└─ ExternalSecret NAMESPACE-a/typo  failing: app has no key "pasword", only password
   └─ Secret typo  missing
`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	w.run("status", "--tree").Expect(0).Says("Secret one  unknown", "the tree is incomplete")
}

func TestAPlanNamesOnlyTheConsumersThatItsChangesWouldReach(t *testing.T) {
	t.Parallel()
	const secrets = "- {name: app, data: [{key: password}, {key: user, value: admin}]}\n"
	w := newWorld(t, secrets)
	w.consume("of-password", readsPassword)
	w.consume("of-user", data("key: app, property: user"))
	w.consume("of-both", from("extract: {key: app}"))
	w.run("apply", "--wait").Expect(0)

	w.ExpectNoWrites(func() {
		rotation := w.run("rotate", "app", "--dry-run").Expect(0).Says("/of-password", "/of-both")
		w.Declare(strings.Replace(secrets, "admin", "root", 1))
		plan := w.run("plan").Expect(0).Says("/of-user", "/of-both")
		if strings.Contains(rotation.Output(), "of-user") || strings.Contains(plan.Output(), "of-password") {
			t.Errorf("too many consumers are named:\n%s\n%s", rotation, plan)
		}
	})
}

func TestPruneRefusesWhatIsReadAndForetellsWhatHappens(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret+"- {name: old, data: [{key: a}]}\n- {name: pair, data: [{key: a}, {key: b}]}\n")
	w.consume("stuck", data("key: old, property: a")+", target: {deletionPolicy: Delete}")
	w.consume("deleted", from("extract: {key: old}")+", target: {deletionPolicy: Delete}")
	w.consume("thinned", from("extract: {key: pair}"))
	w.run("apply", "--wait").Expect(0)
	w.Declare(oneSecret + "- {name: pair, data: [{key: a}]}\n")

	blind := w.NewUser(append(harness.DefaultRules(), harness.Rule("", "secrets", "delete"))...)
	w.command("prune", "--yes").As(blind).Run().Expect(1).Says("forbidden")
	w.User = w.person()
	w.run("prune", "--yes").Expect(1).Says(
		"/stuck reads old/a and would fail to sync, leaving old values in Secret stuck (deletionPolicy: Delete)",
		"/deleted reads old and would delete Secret deleted",
		"/thinned reads pair and would drop those keys from Secret thinned (deletionPolicy: Retain)")
	if !w.Exists("old") || len(w.Values("pair")) != 2 {
		t.Fatal("something was pruned")
	}

	old := w.Value("old", "a")
	w.run("prune", "--yes", "--force").Expect(0)
	w.await(failing, "stuck")
	harness.Must(t, w.holds(w.apps[0], "stuck", "out", old))
	w.await("SecretDeleted", "deleted")
	if _, err := w.Admin.CoreV1().Secrets(w.apps[0]).Get(t.Context(), "deleted", metav1.GetOptions{}); err == nil {
		t.Error("the target was not deleted")
	}
	harness.Eventually(t, func() error { return w.holds(w.apps[0], "thinned", "b", "") })
}
