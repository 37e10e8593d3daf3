//go:build eso

package consumers

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func (w *world) copied(name, key string) string {
	w.t.Helper()
	secret, err := w.Admin.CoreV1().Secrets(w.apps[0]).Get(w.t.Context(), name, metav1.GetOptions{})
	harness.Must(w.t, err)
	return string(secret.Data[key])
}

func TestAConsumerWithAGeneratorIsNeverPrompted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.run("apply").Expect(0)
	nextSecond()
	w.create(w.expand(`
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: made, namespace: NAMESPACE-a}
spec: {length: 20, symbols: 0, noUpper: false, allowRepeat: true}
`))
	w.consume("mixed", data("key: app, property: password")+", refreshInterval: 24h, "+from("sourceRef: {generatorRef: {kind: Password, name: made}}"))
	w.await(synced, "mixed")
	generated := w.copied("mixed", "password")

	prompts := w.Audit(func() {
		w.run("rotate", "app", "--wait").Expect(0).Says("/mixed will keep the old value for now", "it syncs by itself at")
	}).On("externalsecrets").Writes()
	if len(prompts) > 0 || generated == "" || w.copied("mixed", "password") != generated {
		t.Errorf("the generated value was put at risk: %v", prompts)
	}
	w.run("check", "--live").Expect(0).Says("it has an old value for now")
}

func TestTheAdviceForAFrozenConsumerFitsItsCreationPolicy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.run("apply").Expect(0)
	nextSecond()
	w.kubectl("create", "secret", "generic", "merge", "-n", w.apps[0], "--from-literal=theirs=kept")
	consumers := map[string]string{
		"orphan": readsPassword + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Orphan}",
		"merge":  readsPassword + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Merge}",
	}
	for name, fields := range consumers {
		w.consume(name, fields)
		w.await(synced, name)
	}
	w.run("rotate", "app").Expect(0).Says("delete the ExternalSecret and create it again, but keep its Secret")
	for name, fields := range consumers {
		w.kubectl("delete", "externalsecret", name, "-n", w.apps[0])
		w.consume(name, fields)
		harness.Eventually(t, func() error { return w.holds(w.apps[0], name, "password", w.Value("app", "password")) })
		w.await(synced, name)
	}
	harness.Must(t, w.holds(w.apps[0], "merge", "theirs", "kept"))

	w.kubectl("delete", "secret", "merge", "-n", w.apps[0])
	w.command("check", "--live").As(w.person()).Run().Expect(3).Says("Secret merge does not exist")
}

func TestADeletedOrphanCopyIsAFindingUntilTheAdviceIsFollowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret)
	w.User = w.person()
	w.run("apply").Expect(0)
	nextSecond()
	const fields = readsPassword + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Orphan}"
	w.consume("orphan", fields)
	w.await(synced, "orphan")
	w.run("check", "--live").Expect(0)

	// ESO 2.9 leaves it deleted. The pinned version would put it back.
	w.pause()
	nextSecond()
	w.kubectl("delete", "secret", "orphan", "-n", w.apps[0])
	w.run("check", "--live").Expect(3).Says("Secret orphan does not exist", "delete the ExternalSecret and create it again")
	w.run("status", "--tree").Expect(0).Says("Secret orphan  missing")

	w.resume()
	w.kubectl("delete", "externalsecret", "orphan", "-n", w.apps[0])
	w.consume("orphan", fields)
	w.await(synced, "orphan")
	harness.Must(t, w.holds(w.apps[0], "orphan", "password", w.Value("app", "password")))
	w.run("check", "--live").Expect(0)
}

// pushing sends app/password to the Secret "pushed" in the first served namespace.
const pushing = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: pusher, namespace: NAMESPACE}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: pusher, namespace: NAMESPACE-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: pusher, namespace: NAMESPACE}]
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: out, namespace: NAMESPACE}
spec:
  refreshInterval: 1h
  secretStoreRefs: [{kind: SecretStore, name: elsewhere}]
  selector: {secret: {name: app}}
  data: [{match: {secretKey: password, remoteRef: {remoteKey: pushed, property: p}}}]
`

func TestAPushSecretIsShownRefreshedAndGuarded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneSecret+"- {name: other, data: [{key: password}]}\n")
	w.User = w.person()
	w.run("apply").Expect(0)
	server := w.kubectl("get", "clustersecretstore", w.Namespace, "-o", "jsonpath={.spec.provider.kubernetes.server}")
	w.create(w.expand(`
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: elsewhere, namespace: NAMESPACE}
spec: {provider: {kubernetes: {remoteNamespace: NAMESPACE-a, auth: {serviceAccount: {name: pusher}}, server: ` + server + `}}}
---` + pushing))
	pushed := func() error { return w.holds(w.apps[0], "pushed", "p", w.Value("app", "password")) }
	harness.Eventually(t, pushed)

	w.run("rotate", "app", "--wait").Expect(0)
	harness.Must(t, pushed())
	w.run("status", "--tree").Expect(0).Says("PushSecret " + w.Namespace + "/out  synced")
	w.expectNoWrites()

	w.Declare("- {name: other, data: [{key: password}]}\n")
	w.run("prune", "--yes").Expect(1).Says("/out reads app/password and would have nothing to push")
}

func TestTheTreeSaysHowEachWorkloadRestarts(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t)
	for name, fields := range map[string][2]string{
		"asks":     {"restart", "RollingUpdate"},
		"server":   {"ignore", "RollingUpdate"},
		"ondelete": {"restart", "OnDelete"},
	} {
		w.create(w.expand(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ` + name + `, namespace: NAMESPACE-a}
spec:
  updateStrategy: {type: ` + fields[1] + `}
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}, annotations: {secretseed.dev/on-change: ` + fields[0] + `}}
    spec: {containers: [{name: c, image: c}], volumes: [{name: v, secret: {secretName: one}}]}
`))
	}
	w.command("status", "--tree").As(w.person()).Run().Expect(0).Says(
		"asks  0/1 ready, secretseed restarts it",
		"server  0/1 ready, needs no restart",
		"ondelete  0/1 ready, its pods will not restart: its updateStrategy is OnDelete")
}
