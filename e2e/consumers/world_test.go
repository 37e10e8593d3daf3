//go:build eso

// Package consumers tests secretseed with the real External Secrets Operator,
// and the chart's store and accounts.
package consumers

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
)

var shared struct {
	once     sync.Once
	operator *eso.Operator
	err      error
}

func TestMain(m *testing.M) { harness.Main(m) }

// world is one release of the chart, and the namespaces that its store serves.
// Commands run as the chart's account.
type world struct {
	*harness.Site
	t        *testing.T
	operator *eso.Operator
	// chart is the path of the chart's rendered manifests.
	chart string
	// apps are the served namespaces.
	apps []string
}

// newWorld takes the spec's list of Secrets, and values for the chart.
func newWorld(t *testing.T, secrets string, values ...string) *world {
	t.Helper()
	cluster := harness.Shared(t)
	shared.once.Do(func() {
		if shared.operator, shared.err = eso.Start(context.Background(), cluster); shared.err == nil {
			shared.err = harness.AtExit(shared.operator.Stop)
		}
	})
	harness.Must(t, shared.err)

	w := &world{Site: harness.NewSite(t), t: t, operator: shared.operator}
	w.Declare("namespace: " + w.Namespace + "\nsecrets:\n" + secrets)
	for _, suffix := range []string{"-a", "-b", "-c"} {
		w.apps = append(w.apps, w.Namespace+suffix)
		harness.Must(t, cluster.CreateNamespace(t.Context(), w.Namespace+suffix))
	}
	account, manifest, err := w.operator.Install(t.Context(), eso.Release{Namespace: w.Namespace, SpecFile: w.SpecFile, Serves: w.apps, Set: values})
	harness.Must(t, err)
	w.User, w.chart = account, w.WriteFile("chart.yaml", manifest)
	return w
}

// run runs a command that takes the spec.
func (w *world) run(command string, args ...string) harness.Result {
	w.t.Helper()
	return w.Try(command, args...)
}

func (w *world) command(command string, args ...string) *harness.Command {
	return w.WithSpec(command, args...)
}

// person returns a user who may do anything.
func (w *world) person() *harness.User {
	w.t.Helper()
	user := w.NewUser(harness.DefaultRules()...)
	harness.Must(w.t, w.Cluster.Grant(w.t.Context(), user, "", harness.Rule("*", "*", "*")))
	return user
}

// expand fills in STORE, the reference to the chart's store, and NAMESPACE, its name.
func (w *world) expand(text string) string {
	return strings.NewReplacer("STORE", "{kind: ClusterSecretStore, name: "+w.Namespace+"}", "NAMESPACE", w.Namespace).Replace(text)
}

// externalSecret returns a manifest that reads the chart's store once an hour, unless fields say otherwise.
func (w *world) externalSecret(namespace, name, fields string) string {
	if !strings.Contains(fields, "secretStoreRef:") {
		fields += ", secretStoreRef: STORE"
	}
	return w.expand(fmt.Sprintf("---\napiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {namespace: %s, name: %s}\nspec: {%s}\n", namespace, name, fields))
}

// consume creates an ExternalSecret in the first served namespace.
func (w *world) consume(name, fields string) {
	w.t.Helper()
	w.create(w.externalSecret(w.apps[0], name, fields))
}

// consumeEverywhere creates a ClusterExternalSecret whose children, in every served namespace, have the name.
func (w *world) consumeEverywhere(name, fields string) {
	w.t.Helper()
	w.create(w.expand(fmt.Sprintf(`
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: NAMESPACE-%s}
spec:
  externalSecretName: %s
  namespaces: [%s]
  externalSecretSpec: {secretStoreRef: STORE, %s}
`, name, name, strings.Join(w.apps, ", "), fields)))
}

func (w *world) create(manifest string) {
	w.t.Helper()
	harness.Must(w.t, w.operator.Apply(w.t.Context(), "", manifest))
}

func (w *world) kubectl(args ...string) string {
	w.t.Helper()
	out, err := w.operator.Kubectl(w.t.Context(), "", args...)
	harness.Must(w.t, err)
	return out
}

// pause makes the operator pass over the store's consumers, as if it were down.
func (w *world) pause() {
	w.t.Helper()
	w.kubectl("patch", "clustersecretstore", w.Namespace, "--type=merge", "-p", `{"spec":{"controller":"nobody"}}`)
}

func (w *world) resume() {
	w.t.Helper()
	w.kubectl("patch", "clustersecretstore", w.Namespace, "--type=merge", "-p", `{"spec":{"controller":null}}`)
}

func externalSecretPath(namespace, name string) string {
	return "/apis/external-secrets.io/v1/namespaces/" + namespace + "/externalsecrets/" + name
}

// reason waits for the operator's verdict on an ExternalSecret, and returns that of its Ready condition.
func (w *world) reason(namespace, name string) (reason string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		var object struct {
			Status struct{ Conditions []metav1.Condition }
		}
		body, err := w.Admin.RESTClient().Get().AbsPath(externalSecretPath(namespace, name)).DoRaw(w.t.Context())
		if err != nil || json.Unmarshal(body, &object) != nil || len(object.Status.Conditions) == 0 {
			return fmt.Errorf("%s/%s has no status: %s", namespace, name, body)
		}
		reason = object.Status.Conditions[0].Reason
		return nil
	})
	return reason
}

// await waits until the ExternalSecrets of that name have the reason, in the first served namespace if none is given.
// The operator has then finished with them, and leaves their copies alone until it has a reason to sync again.
func (w *world) await(reason, name string, namespaces ...string) {
	w.t.Helper()
	if len(namespaces) == 0 {
		namespaces = w.apps[:1]
	}
	for _, namespace := range namespaces {
		harness.Eventually(w.t, func() error {
			if got := w.reason(namespace, name); got != reason {
				return fmt.Errorf("%s/%s is %s, want %s", namespace, name, got, reason)
			}
			return nil
		})
	}
	harness.Must(w.t, w.operator.AwaitQueue(w.t.Context()))
}

const (
	synced  = "SecretSynced"
	failing = "SecretSyncedError"
)

// holds returns an error unless a target has the value right now.
func (w *world) holds(namespace, name, key, want string) error {
	secret, err := w.Admin.CoreV1().Secrets(namespace).Get(w.t.Context(), name, metav1.GetOptions{})
	if err == nil && string(secret.Data[key]) != want {
		return fmt.Errorf("%s/%s does not have the current %s", namespace, name, key)
	}
	return err
}

var nextSecond = harness.NextSecond

// expectNoWrites runs apply, which must write nothing.
func (w *world) expectNoWrites() {
	w.t.Helper()
	w.ExpectNoWrites(func() { w.run("apply").Expect(0) })
}

// finding is an entry of check's JSON output.
type finding struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Object  struct {
		Name string `json:"name"`
	} `json:"object"`
}

type verdict struct {
	Findings []finding `json:"findings"`
	Warnings []finding `json:"warnings"`
}

// byObject gives the first finding about each object's name.
func byObject(findings []finding) map[string]finding {
	first := map[string]finding{}
	for _, f := range findings {
		if _, ok := first[f.Object.Name]; !ok {
			first[f.Object.Name] = f
		}
	}
	return first
}

// serveWithoutSeeding has the store serve the declared Secrets while none of them exists.
func (w *world) serveWithoutSeeding() {
	w.t.Helper()
	w.run("apply", "--no-create").Expect(1)
	harness.Equal(w.t, "the number of Secrets", len(w.List()), 0)
}
