//go:build eso

package consumers

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
)

// readersWorld has no Secret yet. On a cluster with no admission policies it shows that readers only wait, and is nil.
func readersWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "  []\n")
	if harness.KubernetesVersion() != "1.29" {
		return w
	}
	w.declare("- {name: shop, data: [{key: password}], readers: [NAMESPACE-a]}\n")
	w.run("apply").Expect(0).Says("created", "Kubernetes 1.30 or later")
	return nil
}

// declare replaces the spec's Secrets, and leaves the chart as it is.
func (w *world) declare(secrets string) {
	w.Declare(w.expand("namespace: NAMESPACE\nsecrets:\n" + secrets))
}

// upgrade renders the chart anew, with a bound that also has the namespace NAMESPACE-later.
func (w *world) upgrade(values ...string) error {
	release := eso.Release{Namespace: w.Namespace, SpecFile: w.SpecFile, Serves: append([]string{w.Namespace + "-later"}, w.apps...), Set: values}
	_, _, err := w.operator.Install(w.t.Context(), release)
	return err
}

func (w *world) awaitCopy(namespace, name, secret string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error { return w.holds(namespace, name, "password", w.Value(secret, "password")) })
}

func (w *world) kept(kinds string) string {
	w.t.Helper()
	return strings.TrimSpace(w.kubectl("get", kinds, "--namespace", w.Namespace, "--selector", "secretseed.dev/store="+w.Namespace, "-o", "name"))
}

const twoReaders = `
- name: shop
  type: example.com/login
  rotation: {}
  data: [{key: password}]
  readers: [{namespace: NAMESPACE-a, as: db, annotations: {note: "{{ .password }}"}}, NAMESPACE-c]
- name: wiki
  data: [{key: password}, {key: other}]
  readers: [{namespace: NAMESPACE-b, as: db, keys: [password]}, {namespace: NAMESPACE-later, as: db}]
`

func TestEachReaderGetsItsOwnSecretAndNoOther(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	w.declare(twoReaders)
	w.run("plan").Says("outside the chart's store.namespaces", ".yaml:", w.apps[0]+" gains access")
	harness.Equal(t, "what plan made", w.kept("roles,clustersecretstores"), "")
	harness.Must(t, w.upgrade())
	harness.Eventually(t, w.applied)
	w.run("apply").Expect(0).Says("-later does not exist yet")
	w.awaitCopy(w.apps[0], "db", "shop")
	w.awaitCopy(w.apps[1], "db", "wiki")
	got, err := w.Admin.CoreV1().Secrets(w.apps[0]).Get(t.Context(), "db", metav1.GetOptions{})
	harness.Must(t, err)
	harness.Equal(t, "the copy's type and note", string(got.Type)+" "+got.Annotations["note"], "example.com/login {{ .password }}")
	harness.Must(t, w.holds(w.apps[1], "db", "other", ""))
	harness.Must(t, w.Cluster.CreateNamespace(t.Context(), w.Namespace+"-later"))
	w.awaitCopy(w.Namespace+"-later", "db", "wiki")

	w.run("rotate", "shop", "--wait").Expect(0)
	harness.Must(t, w.holds(w.apps[0], "db", "password", w.Value("shop", "password")))
	w.run("apply", "--wait").Expect(0)
	w.expectNoWrites()
	w.run("status", "--tree").Says("reader " + w.apps[2] + "  through " + w.Namespace + "-" + w.apps[2])

	const own, others = "NAMESPACE-NAMESPACE-c", "NAMESPACE-NAMESPACE-b"
	asks := map[string][3]string{
		"allowed":      {own, "dataFrom: [{extract: {key: shop}}]", synced},
		"data":         {own, "data: [{secretKey: p, remoteRef: {key: wiki, property: password}}]", failing},
		"companion":    {own, "dataFrom: [{extract: {key: " + harness.CompanionName("shop") + "}}]", failing},
		"find":         {own, "dataFrom: [{find: {name: {regexp: .*}}}]", failing},
		"others-store": {others, "dataFrom: [{extract: {key: wiki}}]", failing},
		"shared-store": {"NAMESPACE", "dataFrom: [{extract: {key: wiki}}]", failing},
	}
	for name, ask := range asks {
		w.create(w.externalSecret(w.apps[2], name, ask[1]+", secretStoreRef: {kind: ClusterSecretStore, name: "+ask[0]+"}"))
	}
	for name, ask := range asks {
		w.await(ask[2], name, w.apps[2])
	}
	w.run("apply").Says("shared-store is cut off from wiki")

	lost := w.loseEverything()
	w.run("apply").Expect(1).Says(w.apps[0] + "/db")
	w.recoverAs(w.person()).Expect(0)
	w.wantValues("shop", lost["shop"])
}

func TestAReaderThatIsTakenAwayLosesItsAccessAndItsValue(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	// Nothing collects its ExternalSecret here, which other tests would take for a trace of a Secret of the same name.
	const secret = "- {name: withdrawn, rotation: {}, data: [{key: password}]%s}\n"
	w.declare(fmt.Sprintf(secret, ", readers: [{namespace: NAMESPACE-a, as: db}, NAMESPACE-b]"))
	w.run("apply").Expect(0)
	w.awaitCopy(w.apps[0], "db", "withdrawn")
	account, err := w.Cluster.ServiceAccount(t.Context(), w.Namespace, "reader."+w.Namespace+"."+w.apps[0])
	harness.Must(t, err)
	harness.Must(t, w.Cluster.AwaitAllowed(t.Context(), w.User, w.apps[0], harness.Rule("", "pods", "list")))

	w.kubectl("patch", "clustersecretstore", w.Namespace+"-"+w.apps[0], "--type=merge", "-p", `{"spec":{"conditions":null}}`)
	w.kubectl("delete", "rolebinding", "--namespace", w.Namespace, "reader."+w.Namespace+"."+w.apps[1])
	w.run("apply").Expect(0).Says("the ClusterSecretStore of the reader", "the RoleBinding of the reader")

	w.declare("  []\n")
	w.ExpectNoWrites(func() { w.run("plan").Says("keeps its access until the Secret is pruned") })
	w.declare(fmt.Sprintf(secret, ""))
	w.run("apply").Expect(1).Says(`"readers: []"`)

	w.create(w.expand(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: NAMESPACE-a}}`))
	w.create(w.expand(`{apiVersion: v1, kind: Pod, metadata: {name: app, namespace: NAMESPACE-a},
  spec: {serviceAccountName: app, containers: [{name: app, image: app, envFrom: [{secretRef: {name: db}}]}]}}`))
	w.declare(fmt.Sprintf(secret, ", readers: [NAMESPACE-b]"))
	seen := w.Value("withdrawn", "password")
	w.run("apply").Expect(0).Says("which the pod app uses")
	harness.Equal(t, "the password while a pod uses the copy", w.Value("withdrawn", "password"), seen)

	w.run("prune", "--yes").Expect(0).Says("loses the copy db", "makes a rotation due")
	harness.Equal(t, "the copies", w.kept("clusterexternalsecrets"), "")
	harness.Eventually(t, func() error {
		if err := w.send(account, "GET", "/api/v1/namespaces/NAMESPACE/secrets/withdrawn", ""); !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
			return errors.New("the former reader still has access")
		}
		return nil
	})
	w.run("apply").Expect(0).Says("rotated")

	w.declare(fmt.Sprintf(secret, ", readers: []"))
	w.run("apply").Expect(0).Says(w.apps[1]+" loses access", "rotated")
	harness.Equal(t, "what is left", w.kept("roles,rolebindings,serviceaccounts,clustersecretstores"), "")
}

func TestACopyLeavesAHandMadeSecretAlone(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	secrets := w.Admin.CoreV1().Secrets(w.apps[0])
	made, err := secrets.Create(t.Context(), harness.NewSecret("db", map[string]string{"password": "by hand", "more": "too"}), metav1.CreateOptions{})
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		taken := harness.NewSecret("db", map[string]string{"password": "other"})
		taken.Labels = map[string]string{"secretseed.dev/copy": "true"}
		if _, err := secrets.Update(t.Context(), taken, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); !apierrors.IsForbidden(err) {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})
	w.declare("- {name: shop, data: [{key: password}], readers: [{namespace: NAMESPACE-a, as: db}]}\n")
	harness.Eventually(t, func() error {
		if result := w.run("apply"); !strings.Contains(result.Stdout, "kubectl delete secret db") {
			return fmt.Errorf("the report does not say how to take it over: %s", result)
		}
		return nil
	})
	now, err := secrets.Get(t.Context(), "db", metav1.GetOptions{})
	harness.Must(t, err)
	if !maps.EqualFunc(now.Data, made.Data, func(a, b []byte) bool { return string(a) == string(b) }) || len(now.OwnerReferences) > 0 {
		t.Errorf("the Secret was taken over: %v", now.ObjectMeta)
	}
	harness.Must(t, secrets.Delete(t.Context(), "db", metav1.DeleteOptions{}))
	w.awaitCopy(w.apps[0], "db", "shop")
}
