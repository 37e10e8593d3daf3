//go:build eso

package consumers

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/secretseed/secretseed/e2e/harness"
)

// send makes a request as the user. A write is a dry run, and a body is a merge patch.
func (w *world) send(user *harness.User, verb, path, patch string) error {
	client, err := kubernetes.NewForConfig(user.Config)
	harness.Must(w.t, err)
	r := client.RESTClient().Verb(verb).AbsPath(w.expand(path))
	if verb != "GET" {
		r.Param("dryRun", "All")
	}
	if patch != "" {
		r.SetHeader("Content-Type", "application/merge-patch+json").Body([]byte(w.expand(patch)))
	}
	return r.Do(w.t.Context()).Error()
}

func TestThePolicyConfinesTheAccountToItsReaders(t *testing.T) {
	t.Parallel()
	w := readersWorld(t)
	if w == nil {
		return
	}
	w.declare("- {name: shop, data: [{key: password}], readers: [{namespace: NAMESPACE-a, as: db}, {namespace: NAMESPACE-team, as: db}]}\n")
	harness.Must(t, w.upgrade("store.namespaceSelector.matchLabels.team="+w.Namespace))
	harness.Eventually(t, w.applied)
	w.create(w.expand("{apiVersion: v1, kind: Namespace, metadata: {name: NAMESPACE-team, labels: {team: NAMESPACE}}}"))
	w.awaitCopy(w.Namespace+"-team", "db", "shop")
	w.consumeEverywhere("theirs", "dataFrom: [{extract: {key: shop}}]")
	// With patch too, a short request reaches the policy that an update would meet.
	w.GrantEverywhere(harness.Rule("external-secrets.io", "clustersecretstores", "patch"))
	w.Grant(harness.Rule("rbac.authorization.k8s.io", "roles", "patch"), harness.Rule("rbac.authorization.k8s.io", "rolebindings", "patch"))

	const (
		stores  = "/apis/external-secrets.io/v1/clustersecretstores/NAMESPACE"
		copiers = "/apis/external-secrets.io/v1/clusterexternalsecrets/NAMESPACE"
		rbac    = "/apis/rbac.authorization.k8s.io/v1/namespaces/NAMESPACE/"
		role    = rbac + "roles/reader.NAMESPACE.NAMESPACE-a"
		shared  = rbac + "roles/secretseed-shared-37a8eec1"
		rule    = `{"rules":[{"apiGroups":[""],"resources":["secrets"],%s}]}`
	)
	for _, c := range []struct{ verb, path, patch, says string }{
		{"PATCH", stores + "-NAMESPACE-a", `{"spec":{"provider":{"kubernetes":{"remoteNamespace":"kube-system"}}}}`, "read its own namespace"},
		{"PATCH", stores + "-NAMESPACE-a", `{"spec":{"provider":{"kubernetes":{"auth":{"serviceAccount":{"name":"secretseed"}}}}}}`, "a reader's account"},
		{"PATCH", stores + "-NAMESPACE-a", `{"spec":{"conditions":null}}`, "only one reader"},
		{"PATCH", stores + "-NAMESPACE-team", `{"spec":{"conditions":[{"namespaces":["NAMESPACE-team"]}]}}`, "within store.namespaces"},
		{"PATCH", stores, `{"metadata":{"labels":{"secretseed.dev/store":"NAMESPACE","secretseed.dev/reader":"x"}}}`, "its release's label"},
		{"DELETE", stores, "", "its release's label"},
		{"PATCH", copiers + "-theirs", `{"spec":{"externalSecretName":"other"}}`, "only the annotation"},
		{"DELETE", copiers + "-theirs", "", "its release's label"},
		{"PATCH", copiers + ".NAMESPACE-a.db", `{"spec":{"namespaces":["default"]}}`, "into that reader's namespace"},
		{"PATCH", copiers + ".NAMESPACE-a.db", `{"spec":{"externalSecretSpec":{"secretStoreRef":{"name":"vault"}}}}`, "from a reader's store"},
		{"PATCH", rbac + "rolebindings/reader.NAMESPACE.NAMESPACE-a", `{"subjects":[{"kind":"User","name":"stranger"}]}`, "only to that reader's account"},
		{"PATCH", role, fmt.Sprintf(rule, `"verbs":["get"]`), "get on named Secrets"},
		{"PATCH", role, fmt.Sprintf(rule, `"verbs":["update"],"resourceNames":["shop"]`), "get on named Secrets"},
		{"PATCH", role, fmt.Sprintf(rule, `"verbs":["get"],"resourceNames":["`+harness.CompanionName("shop")+`"]`), "get on named Secrets"},
		{"PATCH", shared, fmt.Sprintf(rule, `"verbs":["get"]`), "get on named Secrets"},
		{"PATCH", shared, fmt.Sprintf(rule, `"verbs":["list"]`), "get on named Secrets"},
		{"PATCH", shared, fmt.Sprintf(rule, `"verbs":["get"],"resourceNames":["`+harness.CompanionName("shop")+`"]`), "never on a companion"},
		{"PATCH", rbac + "roles/secretseed-store", fmt.Sprintf(rule, `"verbs":["get"]`), "get on named Secrets"},
		{"PATCH", rbac + "roles/secretseed", `{"rules":[]}`, "its release's label"},
		{"DELETE", rbac + "roles/secretseed-store", "", "its release's label"},
	} {
		if err := w.send(w.User, c.verb, c.path, c.patch); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %s %s: got %v, want a refusal that says %q", c.verb, c.path, c.patch, err, c.says)
		}
	}
}

// applied runs apply, which may meet the policy of the release before an upgrade.
func (w *world) applied() error {
	if result := w.run("apply"); strings.Contains(result.Stdout, "failed") {
		return fmt.Errorf("apply failed: %s", result)
	}
	return nil
}
