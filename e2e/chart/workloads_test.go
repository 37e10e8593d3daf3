package chart_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/secretseed/secretseed/e2e/harness"
)

var workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet"}

// workloadAnnotations are those of each test workload's pod template, by its name.
var workloadAnnotations = map[string]string{
	"asks":      "{secretseed.dev/on-change: restart, note: kept}",
	"restarted": "{secretseed.dev/on-change: restart, secretseed.dev/restarted-for: default/db=1}",
	"ignores":   "{secretseed.dev/on-change: ignore}",
	"silent":    "null",
}

const restart = "spec: {template: {metadata: {annotations: {secretseed.dev/restarted-for: default/db=2}}}}"

// workloads tries merge patches on one workload of each kind and name, as dry runs.
type workloads struct {
	t         *testing.T
	client    *kubernetes.Clientset
	namespace string
}

func newWorkloads(t *testing.T, user *harness.User) workloads {
	t.Helper()
	f := harness.New(t)
	var manifest strings.Builder
	for _, kind := range workloadKinds {
		for name, annotations := range workloadAnnotations {
			fmt.Fprintf(&manifest, `---
{apiVersion: apps/v1, kind: %s, metadata: {name: %s, labels: {team: a}, annotations: {note: kept}}, spec: {selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}, annotations: %s}, spec: {containers: [{name: app, image: app, resources: {limits: {cpu: 500m}}}]}}}}
`, kind, name, annotations)
		}
	}
	asAdmin(t, f, "kubectl", "create", "--namespace", f.Namespace, "-f", "-").Input(manifest.String()).Run().Expect(0)
	return workloads{t: t, client: clientAs(t, user), namespace: f.Namespace}
}

func (w workloads) patch(kind, name, patch string) error {
	return w.client.RESTClient().Patch(types.MergePatchType).AbsPath("/apis/apps/v1/namespaces", w.namespace, strings.ToLower(kind)+"s", name).
		Param("dryRun", "All").Param("fieldManager", "secretseed").Body([]byte(toJSON(w.t, patch))).Do(w.t.Context()).Error()
}

func TestThePolicyLimitsTheAccountToRestartingWorkloadsThatAsk(t *testing.T) {
	t.Parallel()
	r := newRelease(t, harness.New(t))
	r.store(oneSecret)
	user := r.account("secretseed")
	harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, "", harness.Rule("", "pods", "list")))
	for _, resource := range []string{"replicasets", "deployments", "statefulsets", "daemonsets"} {
		harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, "", harness.Rule("apps", resource, "get", "list")))
	}
	w := newWorkloads(t, user)
	if harness.KubernetesVersion() == "1.29" {
		wantForbidden(t, "a restart that no policy limits", w.patch("Deployment", "asks", restart))
		return
	}
	const (
		notAsked   = "may restart only a workload"
		onlyStamp  = "may change only the annotation"
		otherImage = "spec: {template: {spec: {containers: [{name: app, image: other}]}}}"
	)
	harness.Eventually(t, func() error {
		if w.patch("Deployment", "asks", otherImage) == nil {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})
	for _, c := range []struct{ name, patch, refusal string }{
		{"asks", restart, ""},
		{"restarted", restart, ""},
		{"silent", restart, notAsked},
		{"ignores", restart, notAsked},
		{"silent", "spec: {template: {metadata: {annotations: {secretseed.dev/on-change: restart}}}}", notAsked},
		{"asks", otherImage, onlyStamp},
		{"asks", "spec: {template: {metadata: {annotations: {secretseed.dev/restarted-for: a=1}}, spec: {serviceAccountName: admin}}}", onlyStamp},
		{"asks", "spec: {template: {metadata: {annotations: {secretseed.dev/on-change: null}}}}", onlyStamp},
		{"asks", "spec: {template: {metadata: {annotations: {note: changed}}}}", onlyStamp},
		{"asks", "spec: {template: {metadata: {annotations: {sidecar: added}}}}", onlyStamp},
		{"asks", "spec: {template: {metadata: {labels: {network: open}}}}", onlyStamp},
		{"asks", "spec: {minReadySeconds: 60}", onlyStamp},
		{"asks", "metadata: {labels: null}", onlyStamp},
		{"asks", "metadata: {annotations: null}", onlyStamp},
		{"asks", "metadata: {annotations: {secretseed.dev/restarted-for: a=1}}", onlyStamp},
		{"asks", "metadata: {finalizers: [example.com/hold]}", onlyStamp},
		{"asks", "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: u}]}", onlyStamp},
	} {
		for _, kind := range workloadKinds {
			if err := w.patch(kind, c.name, c.patch); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("%s %s, %q: got %v, want %q", kind, c.name, c.patch, err, c.refusal)
			}
		}
	}
	wantForbidden(t, "scale", w.patch("Deployment", "asks/scale", "spec: {replicas: 0}"))
	wantForbidden(t, "patch a ReplicaSet", w.patch("ReplicaSet", "asks", restart))
	wantForbidden(t, "delete", w.client.AppsV1().Deployments(w.namespace).Delete(t.Context(), "asks", metav1.DeleteOptions{}))

	w.client = r.Admin
	harness.Must(t, w.patch("Deployment", "silent", otherImage))
}

func TestWithoutRightsOverWorkloadsTheAccountSeesOnlyThePodsOfItsNamespace(t *testing.T) {
	t.Parallel()
	r := newRelease(t, harness.New(t))
	r.store(oneSecret, "--set=workloads.enabled=false")
	user := r.account("secretseed")
	harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, "", harness.Rule("external-secrets.io", "externalsecrets", "list")))
	w := newWorkloads(t, user)
	wantForbidden(t, "restart", w.patch("Deployment", "asks", restart))
	_, err := w.client.CoreV1().Pods(w.namespace).List(t.Context(), metav1.ListOptions{})
	wantForbidden(t, "list pods", err)
	harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, r.Namespace, harness.Rule("", "pods", "list")))
}

func TestWithNoPolicyTheChartGrantsNoClusterWideWrite(t *testing.T) {
	t.Parallel()
	for version, want := range map[string][]string{"1.29.4": {"get", "list", "watch"}, "1.30.0": {"create", "delete", "get", "list", "patch", "update", "watch"}} {
		m := render(t, oneSecret, withStore, withLoop, withBackup, "--kube-version="+version)
		var verbs []string
		for id, object := range m {
			if object.GetKind() == "ClusterRole" {
				for _, rule := range typed[rbacv1.ClusterRole](t, m, id).Rules {
					verbs = append(verbs, rule.Verbs...)
				}
			}
		}
		if slices.Sort(verbs); !slices.Equal(slices.Compact(verbs), want) {
			t.Errorf("on %s the chart grants %v, want %v", version, verbs, want)
		}
	}
}

func TestRestartWithoutPolicyIsRefusedUnlessItIsOff(t *testing.T) {
	t.Parallel()
	template(t, oneSecret, "--set=workloads.restartWithoutPolicy=true").Expect(1).Says("Remove workloads.restartWithoutPolicy")
	template(t, oneSecret, "--set=workloads.restartWithoutPolicy=false").Expect(0)
}

// rolloutKind stands in for the CRD of Argo Rollouts. The policy needs none of its schema.
const rolloutKind = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rollouts.argoproj.io},
  spec: {group: argoproj.io, scope: Namespaced, names: {kind: Rollout, plural: rollouts},
    versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestThePolicyLimitsTheAccountToTheRestartOfARollout(t *testing.T) {
	t.Parallel()
	r := newRelease(t, harness.New(t))
	asAdmin(t, r.Fixture, "kubectl", "apply", "-f", "-").Input(rolloutKind).Run().Expect(0)
	harness.Eventually(t, func() error {
		if result := asAdmin(t, r.Fixture, "kubectl", "get", "rollouts").Run(); result.Code != 0 {
			return errors.New(result.Output())
		}
		return nil
	})
	for name, spec := range map[string]string{
		"asks":   "template: {metadata: {annotations: {secretseed.dev/on-change: restart}}, spec: {containers: [{image: app}]}}",
		"silent": "template: {metadata: {labels: {app: a}}, spec: {containers: [{image: app}]}}",
		"refers": "workloadRef: {kind: Deployment, name: app}",
	} {
		manifest := "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: " + name + "}, spec: {" + spec + "}}"
		asAdmin(t, r.Fixture, "kubectl", "create", "--namespace", r.Namespace, "-f", "-").Input(manifest).Run().Expect(0)
	}
	r.store(oneSecret)
	user := r.account("secretseed")
	harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, "", harness.Rule("argoproj.io", "rollouts", "list")))
	client := clientAs(t, user).RESTClient()
	patch := func(name, patch string) error {
		return client.Patch(types.MergePatchType).AbsPath("/apis/argoproj.io/v1alpha1/namespaces", r.Namespace, "rollouts", name).
			Param("dryRun", "All").Body([]byte(toJSON(t, patch))).Do(t.Context()).Error()
	}
	const restartAt = "spec: {restartAt: '2026-01-01T00:00:00Z'}"
	if harness.KubernetesVersion() == "1.29" {
		wantForbidden(t, "a restart that no policy limits", patch("asks", restartAt))
		return
	}
	harness.Eventually(t, func() error {
		if !deniedByPolicy(patch("asks", "spec: {replicas: 0}")) {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})
	harness.Must(t, patch("asks", restartAt))
	harness.Must(t, patch("refers", restartAt))
	for _, c := range [][2]string{
		{"silent", restartAt},
		{"asks", restart},
		{"asks", "spec: {template: {spec: {containers: [{image: other}]}}}"},
		{"asks", "metadata: {labels: {team: b}}"},
		{"refers", "spec: {workloadRef: {name: other}}"},
		{"refers", "spec: {template: {spec: {containers: [{image: other}]}}}"},
	} {
		wantForbidden(t, c[0]+": "+c[1], patch(c[0], c[1]))
	}
}
