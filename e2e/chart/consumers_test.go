package chart_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/secretseed/secretseed/e2e/harness"
)

// consumers read from another store, so that runs in other tests leave them alone.
const consumers = `
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: bare, namespace: NAMESPACE}
spec:
  secretStoreRef: {name: vault}
  dataFrom: [{extract: {key: app}}]
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: marked, namespace: NAMESPACE, labels: {team: a}, annotations: {note: kept, secretseed.dev/refresh: "1"}}
spec: {secretStoreRef: {name: vault}, dataFrom: [{extract: {key: app}}]}
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: NAMESPACE-bare}
spec: {externalSecretSpec: {secretStoreRef: {name: vault}}}
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: NAMESPACE-marked}
spec:
  externalSecretSpec: {secretStoreRef: {name: vault}}
  externalSecretMetadata: {labels: {team: a}, annotations: {note: kept}}
`

// patcher tries merge patches on the consumers, as dry runs.
type patcher struct {
	t         *testing.T
	client    *kubernetes.Clientset
	namespace string
}

func (p patcher) patch(version, consumer, patch string) error {
	path := fmt.Sprintf("namespaces/%s/externalsecrets/%s", p.namespace, consumer)
	if name, isCluster := strings.CutPrefix(consumer, "cluster "); isCluster {
		path = fmt.Sprintf("clusterexternalsecrets/%s-%s", p.namespace, name)
	}
	return p.client.RESTClient().Patch(types.MergePatchType).AbsPath("/apis/external-secrets.io", version, path).
		Param("dryRun", "All").Body([]byte(toJSON(p.t, patch))).Do(p.t.Context()).Error()
}

func newPatcher(t *testing.T, f *harness.Fixture, user *harness.User) patcher {
	t.Helper()
	asAdmin(t, f, "kubectl", "create", "-f", "-").Input(strings.ReplaceAll(consumers, "NAMESPACE", f.Namespace)).Run().Expect(0)
	return patcher{t: t, client: clientAs(t, user), namespace: f.Namespace}
}

const (
	refresh          = "metadata: {annotations: {secretseed.dev/refresh: '2'}}"
	refreshOfCluster = "spec: {externalSecretMetadata: {annotations: {secretseed.dev/refresh: '2'}}}"
	otherStore       = "spec: {secretStoreRef: {name: other}}"
)

func deniedByPolicy(err error) bool {
	return err != nil && strings.Contains(err.Error(), "may change only the annotation")
}

func wantOnlyRefreshes(t *testing.T, p patcher) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !deniedByPolicy(p.patch("v1", "bare", otherStore)) {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})
	for _, c := range []struct {
		consumer, patch string
		allowed         bool
	}{
		{"bare", refresh, true},
		{"marked", refresh, true},
		{"cluster bare", refreshOfCluster, true},
		{"cluster marked", refreshOfCluster, true},
		{"bare", refresh + "\n" + otherStore, false},
		{"bare", "spec: {dataFrom: null}", false},
		{"bare", "metadata: {annotations: {note: added}}", false},
		{"marked", "metadata: {annotations: {note: changed}}", false},
		{"marked", "metadata: {annotations: {note: null}}", false},
		{"marked", "metadata: {labels: null}", false},
		{"bare", "metadata: {finalizers: [example.com/hold]}", false},
		{"bare", "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}]}", false},
		{"cluster bare", "spec: {namespaces: [elsewhere]}", false},
		{"cluster bare", "spec: {externalSecretSpec: {secretStoreRef: {name: other}}}", false},
		{"cluster bare", "spec: {externalSecretMetadata: {labels: {team: b}}}", false},
		{"cluster bare", "spec: {externalSecretMetadata: {annotations: {note: added}}}", false},
		{"cluster marked", "spec: {externalSecretMetadata: {annotations: null}}", false},
	} {
		for _, version := range []string{"v1", "v1beta1"} {
			if err := p.patch(version, c.consumer, c.patch); c.allowed && err != nil || !c.allowed && !deniedByPolicy(err) {
				t.Errorf("%s %s, %q: got %v, want allowed=%t", version, c.consumer, c.patch, err, c.allowed)
			}
		}
	}
}

func TestThePolicyLimitsTheAccountToTheRefreshAnnotation(t *testing.T) {
	t.Parallel()
	r, apps := newRelease(t, withESOKinds(t)), harness.New(t)
	r.store(oneSecret)
	user := r.account("secretseed")
	for _, kind := range []string{"externalsecrets", "clusterexternalsecrets", "secretstores", "clustersecretstores"} {
		harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, "", harness.Rule("external-secrets.io", kind, "get", "list", "watch")))
	}
	p := newPatcher(t, apps, user)
	if harness.KubernetesVersion() == "1.29" {
		wantForbidden(t, "a refresh that no policy limits", p.patch("v1", "bare", refresh))
		return
	}
	wantOnlyRefreshes(t, p)

	p.client = r.Admin
	harness.Must(t, p.patch("v1", "bare", otherStore))
}

func TestTheAccountListsAndOnlyRefreshesThePushSecretsOfItsNamespace(t *testing.T) {
	t.Parallel()
	r := newRelease(t, withESOKinds(t))
	r.store(oneSecret)
	user := r.account("secretseed")
	harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, r.Namespace, harness.Rule("external-secrets.io", "pushsecrets", "list", "patch")))
	asAdmin(t, r.Fixture, "kubectl", "create", "--namespace", r.Namespace, "-f", "-").Input(`{apiVersion: external-secrets.io/v1alpha1, kind: PushSecret,
  metadata: {name: out}, spec: {secretStoreRefs: [{name: vault}], selector: {secret: {name: app}}}}`).Run().Expect(0)

	const group = "/apis/external-secrets.io/v1alpha1"
	client := clientAs(t, user).RESTClient()
	patch := func(patch string) error {
		return client.Patch(types.MergePatchType).AbsPath(group, "namespaces", r.Namespace, "pushsecrets/out").
			Param("dryRun", "All").Body([]byte(toJSON(t, patch))).Do(t.Context()).Error()
	}
	if harness.KubernetesVersion() != "1.29" {
		harness.Eventually(t, func() error {
			if !deniedByPolicy(patch("spec: {secretStoreRefs: [{name: other}]}")) {
				return errors.New("the policy is not in force yet")
			}
			return nil
		})
	}
	harness.Must(t, patch(refresh))
	wantForbidden(t, "list everywhere", client.Get().AbsPath(group, "pushsecrets").Do(t.Context()).Error())
}

func TestThePolicyIsLeftOutWhereTheClusterHasNone(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"1.29.4": false, "1.30.0-eks-1": true} {
		m := render(t, oneSecret, "--kube-version="+version)
		if m.hasKind("ValidatingAdmissionPolicy") != want || m.hasKind("ValidatingAdmissionPolicyBinding") != want {
			t.Errorf("on %s, want a policy and its binding: %t", version, want)
		}
	}
}

func TestWithheldRightsLeaveNothingClusterWide(t *testing.T) {
	t.Parallel()
	const withheld = "--set=consumers.enabled=false,workloads.enabled=false"
	for id, object := range render(t, oneSecret, withheld) {
		if object.GetNamespace() == "" {
			t.Errorf("%s is cluster-wide", id)
		}
	}
	r := newRelease(t, withESOKinds(t))
	r.store(oneSecret, withheld)
	wantForbidden(t, "refresh", newPatcher(t, r.Fixture, r.account("secretseed")).patch("v1", "bare", refresh))
}
