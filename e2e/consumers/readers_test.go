//go:build eso

package consumers

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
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
	// The copy gets the type of a Secret that is adopted in the same run.
	adopted := harness.NewSecret("shop", map[string]string{"password": "MadeByHandLongBeforeSecretseed00"})
	adopted.Type = "example.com/login"
	w.Create(adopted)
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
	w.declare(strings.Replace(twoReaders, "- name: shop\n", "- name: shop\n  type: example.com/login\n", 1))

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
	// A long name is shortened in that of its ExternalSecret.
	const other, same, managed = "db", "a-name-that-is-too-long-to-keep", "reconcile.external-secrets.io/managed"
	secrets := w.Admin.CoreV1().Secrets(w.apps[0])
	w.declare("- {name: shop, data: [{key: password}], readers: []}\n")
	w.run("apply").Expect(0)
	made := map[string]*corev1.Secret{}
	for name, password := range map[string]string{other: "by hand", same: w.Value("shop", "password")} {
		var err error
		made[name], err = secrets.Create(t.Context(), harness.NewSecret(name, map[string]string{"password": password}), metav1.CreateOptions{})
		harness.Must(t, err)
	}
	for label, manager := range map[string]string{"secretseed.dev/copy": "anyone", managed: "externalsecrets.external-secrets.io/secretseed.db"} {
		harness.Eventually(t, func() error {
			taken := harness.NewSecret(other, map[string]string{"password": "other"})
			taken.Labels = map[string]string{label: "true"}
			if _, err := secrets.Update(t.Context(), taken, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: manager}); !apierrors.IsForbidden(err) {
				return errors.New("the policy is not in force yet")
			}
			return nil
		})
	}
	awaitReport := func(says string) {
		harness.Eventually(t, func() error {
			if result := w.run("apply"); !strings.Contains(result.Stdout, says) {
				return fmt.Errorf("the report does not say %q: %s", says, result)
			}
			return nil
		})
	}
	wantAsItWas := func(name string) {
		now, err := secrets.Get(t.Context(), name, metav1.GetOptions{})
		harness.Must(t, err)
		harness.Equal(t, "the hand-made Secret", now, made[name])
	}

	w.declare("- {name: shop, data: [{key: password}], readers: [{namespace: NAMESPACE-a, as: " + other + "}, {namespace: NAMESPACE-a, as: " + same + "}]}\n")
	for name := range made {
		awaitReport("kubectl label secret " + name + " --namespace " + w.apps[0] + " " + managed + "=true")
		harness.Eventually(t, func() error {
			if !strings.Contains(w.operator.Log(), `secrets \"`+name+`\" is forbidden`) {
				return errors.New("the operator has not tried to take " + name + " over")
			}
			return nil
		})
		wantAsItWas(name)
	}

	t.Log("with the label, only the one that has the same values is taken over")
	w.kubectl("label", "secret", other, same, "--namespace", w.apps[0], managed+"=true")
	var err error
	made[other], err = secrets.Get(t.Context(), other, metav1.GetOptions{})
	harness.Must(t, err)
	awaitReport(other + " exists with other values")
	wantAsItWas(other)
	harness.Must(t, w.holds(w.apps[0], other, "password", "by hand"))
	harness.Must(t, secrets.Delete(t.Context(), other, metav1.DeleteOptions{}))
	w.awaitCopy(w.apps[0], other, "shop")
	w.run("rotate", "shop").Expect(0)
	w.awaitCopy(w.apps[0], same, "shop")
}

func TestAChangeOfReadersNeverTouchesTheLastCopy(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	const secret = "- {name: last, rotation: {}, data: [{key: password}], readers: [%s]}\n"
	w.declare(fmt.Sprintf(secret, "{namespace: NAMESPACE-a, as: db}"))
	w.run("apply").Expect(0)
	w.awaitCopy(w.apps[0], "db", "last")
	w.await(synced, "secretseed.db")
	harness.Equal(t, "the new copy's state", w.run("status", "-o", "json").Expect(0).Pass().Secret("last").Consumers[0].State, "synced")
	harness.Must(t, w.Cluster.AwaitAllowed(t.Context(), w.User, w.apps[0], harness.Rule("", "pods", "list")))

	lost := w.loseEverything()
	w.declare(fmt.Sprintf(secret, "{namespace: NAMESPACE-a, as: db, keys: [password]}"))
	w.run("apply").Expect(1).Says("stays as it is", "is lost")
	w.declare(fmt.Sprintf(secret, ""))
	w.run("apply").Expect(1).Says("may be their last copy", "has lost access")
	w.recoverAs(w.person()).Expect(0)
	w.wantValues("last", lost["last"])

	w.run("apply").Expect(0).Says("loses the copy db", "makes a rotation due", "rotated")
	harness.Equal(t, "what is left", w.kept("roles,rolebindings,serviceaccounts,clustersecretstores,clusterexternalsecrets"), "")
}

func TestACopyFollowsARenameOnlyOnceThatIsDone(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	const rest = "rotation: {overlap: 1h}, readers: [{namespace: NAMESPACE-a, as: db}]}\n"
	const before, after = "- {name: former, data: [{key: password}], " + rest, "- {name: renamed, data: [{key: password, movedFrom: former/password}], " + rest
	w.declare(before)
	w.run("apply").Expect(0)
	w.awaitCopy(w.apps[0], "db", "former")
	w.run("rotate", "former", "--wait").Expect(0)
	w.declare(after)
	w.run("apply").Expect(1).Says("cannot be moved", "is made from former until")

	w.declare(before)
	w.run("apply").Expect(0)
	w.run("revoke", "former", "--force").Expect(0)
	w.run("rotate", "former", "--wait").Expect(0)
	harness.Must(t, w.holds(w.apps[0], "db", "password", w.Value("former", "password")))
	w.run("revoke", "former", "--force").Expect(0)

	w.declare(after)
	w.run("apply").Expect(0).Says("moved", "gets the copy db")
	w.run("rotate", "renamed", "--force").Expect(0)
	w.awaitCopy(w.apps[0], "db", "renamed")
}

func TestPruneTakesACopyOnlyWithItsSecret(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	w.declare(`
- {name: spent, data: [{key: password}], readers: [{namespace: NAMESPACE-a, as: spent}]}
- {name: precious, data: [{key: password, irreplaceable: true}], readers: [{namespace: NAMESPACE-a, as: precious}]}
`)
	w.run("apply").Expect(0)
	w.awaitCopy(w.apps[0], "spent", "spent")
	w.declare("  []\n")
	w.User = w.person()
	for _, args := range [][]string{{"-o", "json"}, {"-o", "json", "--yes"}} {
		pass := w.run("prune", args...).Pass()
		if pass.Secret("spent").State == "blocked" || pass.Secret("precious").State != "blocked" {
			t.Errorf("prune %q leaves them %s and %s", args, pass.Secret("spent").State, pass.Secret("precious").State)
		}
	}
	harness.Equal(t, "the copies", w.kept("clusterexternalsecrets"), w.expand("clusterexternalsecret.external-secrets.io/NAMESPACE.NAMESPACE-a.precious"))
}

func TestAFormerReadersValueEnds(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	const secret = "- {name: %s, rotation: {overlap: 1h}, data: [{key: password%s}], readers: [%s]}\n"
	rotatesFrom := func(name, seen string) {
		t.Helper()
		if w.run("apply").Expect(0); w.Value(name, "password") == seen {
			t.Fatalf("%s still has the value that its former reader saw", name)
		}
	}
	w.declare(fmt.Sprintf(secret, "seen", "", "NAMESPACE-a, NAMESPACE-b, NAMESPACE-c"))
	w.run("apply").Expect(0)
	w.consume("own", "secretStoreRef: {kind: ClusterSecretStore, name: NAMESPACE-NAMESPACE-a}, dataFrom: [{extract: {key: seen}}]")
	w.awaitCopy(w.apps[0], "own", "seen")
	for _, namespace := range w.apps {
		harness.Must(t, w.Cluster.AwaitAllowed(t.Context(), w.User, namespace, harness.Rule("", "pods", "list")))
	}
	w.declare(fmt.Sprintf(secret, "seen", "", "NAMESPACE-b, NAMESPACE-c"))
	rotatesFrom("seen", w.Value("seen", "password"))

	t.Log("the next rotation waits for the overlap, and outlasts a deletion")
	seen := w.Value("seen", "password")
	w.declare(fmt.Sprintf(secret, "seen", "", "NAMESPACE-c"))
	w.run("apply").Expect(0)
	w.Delete("seen")
	w.run("apply").Expect(0)

	t.Log("the former reader's own ExternalSecret holds nothing up")
	harness.Eventually(t, func() error {
		if result := w.run("revoke", "seen"); !strings.Contains(result.Stdout, "revoked") {
			return fmt.Errorf("the old value stays valid: %s", result)
		}
		return nil
	})
	rotatesFrom("seen", seen)
	w.run("revoke", "seen").Expect(0)

	t.Log("a reader is dropped in a rename")
	w.declare(fmt.Sprintf(secret, "heir", ", movedFrom: seen/password", ""))
	w.run("apply").Expect(0)
	w.User = w.person()
	w.kubectl("delete", "externalsecret", "own", "--namespace", w.apps[0])
	w.run("prune", "--yes").Expect(0)
	rotatesFrom("heir", w.Value("heir", "password"))
}

func TestRunsThatOverlapAgreeOnTheReaders(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	for _, readers := range []string{"{namespace: NAMESPACE-a, as: db}, NAMESPACE-b", "{namespace: NAMESPACE-a, as: db, keys: [password]}, NAMESPACE-c"} {
		w.declare("- {name: raced, rotation: {}, data: [{key: password}], readers: [" + readers + "]}\n")
		var runs []*harness.Running
		for range 4 {
			runs = append(runs, w.command("apply").Start())
		}
		for _, run := range runs {
			run.Wait().Expect(0)
		}
		w.awaitCopy(w.apps[0], "db", "raced")
	}
	harness.Equal(t, "the stores", len(strings.Fields(w.kept("clustersecretstores"))), 2)
	harness.Equal(t, "the Roles", len(strings.Fields(w.kept("roles"))), 2)
	harness.Equal(t, "the rotations for the reader that left", strings.Count(w.OK("history", "raced").Stdout, "rotate annotation"), 1)
}

func TestALostSecretComesBackUnderANewNameAndWithFewerReaders(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	const secret = "- {name: %s, rotation: {}, data: [{key: password%s}, {key: token%s}], readers: [%s]}\n"
	const copies, password, token = "{namespace: NAMESPACE-a, as: db}", ", movedFrom: gone/password", ", movedFrom: gone/token"
	w.declare(fmt.Sprintf(secret, "gone", "", "", copies))
	w.run("apply").Expect(0)
	w.awaitCopy(w.apps[0], "db", "gone")
	w.await(synced, "secretseed.db")
	harness.Must(t, w.Cluster.AwaitAllowed(t.Context(), w.User, w.apps[0], harness.Rule("", "pods", "list")))

	lost, person := w.loseEverything(), w.person()
	w.declare(fmt.Sprintf(secret, "found", password, "", copies))
	w.recoverAs(person).Expect(1).Says("movedFrom: gone/token")
	w.declare(fmt.Sprintf(secret, "found", password, token, copies))
	w.recoverAs(person).Expect(0)
	w.wantValues("found", lost["gone"])
	w.run("apply").Expect(0).Says("gets the copy db")
	w.run("apply").Expect(0)

	t.Log("the last reader leaves while the objects in the spec's namespace are gone")
	w.kubectl("delete", "roles,rolebindings,serviceaccounts", "--namespace", w.Namespace, "--selector", "secretseed.dev/reader")
	w.declare(fmt.Sprintf(secret, "found", password, token, ""))
	w.run("apply").Expect(0).Says("loses the copy db", "rotated")
	harness.Equal(t, "what is left", w.kept("roles,clustersecretstores,clusterexternalsecrets"), "")
}

func TestAReaderWithNoCopyIsOwedARotationWhateverEndsItsAccess(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	const secret = "- {name: owed, rotation: {}, data: [{key: password}], readers: [%s]}\n"
	w.declare(fmt.Sprintf(secret, "NAMESPACE-a, NAMESPACE-b"))
	w.run("apply").Expect(0)
	w.kubectl("delete", "roles,rolebindings,serviceaccounts", "--namespace", w.Namespace, "--selector", "secretseed.dev/reader")
	w.declare(fmt.Sprintf(secret, "NAMESPACE-b"))
	w.run("apply").Expect(0).Says(w.apps[0]+" loses access", "rotated")

	t.Log("the chart's bound no longer has the reader, so the policy refuses any write of its store")
	_, _, err := w.operator.Install(t.Context(), eso.Release{Namespace: w.Namespace, SpecFile: w.SpecFile, Serves: w.apps[:1]})
	harness.Must(t, err)
	w.declare(fmt.Sprintf(secret, ""))
	w.run("apply").Expect(0).Says(w.apps[1]+" loses access", "rotated")
	harness.Equal(t, "what is left", w.kept("roles,clustersecretstores"), "")
}

func TestTheLoopFinishesWhatAReaderWaitsFor(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	const secret = "- {name: looped, rotation: {}, data: [{key: password}], readers: [%s]}\n"
	w.declare(fmt.Sprintf(secret, "NAMESPACE-a"))
	w.run("apply").Expect(0)
	seen := w.Value("looped", "password")
	w.Delete("looped")
	w.declare(fmt.Sprintf(secret, ""))
	w.command("run").StartLoop().AwaitThat("the rotation", func() bool { return w.Exists("looped") && w.Value("looped", "password") != seen })
}
