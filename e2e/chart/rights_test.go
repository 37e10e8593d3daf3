package chart_test

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func clientAs(t *testing.T, user *harness.User) *kubernetes.Clientset {
	t.Helper()
	client, err := kubernetes.NewForConfig(user.Config)
	harness.Must(t, err)
	return client
}

func secretsAs(t *testing.T, user *harness.User, namespace string) typedcorev1.SecretInterface {
	t.Helper()
	return clientAs(t, user).CoreV1().Secrets(namespace)
}

func wantForbidden(t *testing.T, what string, err error) {
	t.Helper()
	if !apierrors.IsForbidden(err) {
		t.Errorf("%s: got %v, want Forbidden", what, err)
	}
}

func wantUnreadable(t *testing.T, secrets typedcorev1.SecretInterface, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := secrets.Get(t.Context(), name, metav1.GetOptions{})
		wantForbidden(t, "get "+name, err)
	}
	_, err := secrets.List(t.Context(), metav1.ListOptions{})
	wantForbidden(t, "list", err)
}

func TestTheAccountCannotDeleteSecretsOrReadAnotherNamespace(t *testing.T) {
	t.Parallel()
	r, other := newRelease(t, harness.New(t)), harness.New(t)
	r.store(oneSecret)
	r.Create(harness.NewSecret("app", nil))
	other.Create(harness.NewSecret("app", nil))
	user := r.account("secretseed")
	harness.Must(t, r.Cluster.AwaitAllowed(t.Context(), user, r.Namespace, harness.Rule("", "secrets", "get", "list", "watch", "create", "update")))

	secrets := secretsAs(t, user, r.Namespace)
	wantForbidden(t, "delete", secrets.Delete(t.Context(), "app", metav1.DeleteOptions{}))
	wantForbidden(t, "delete all", secrets.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	wantUnreadable(t, secretsAs(t, user, other.Namespace), "app")
	wantUnreadable(t, secretsAs(t, user, metav1.NamespaceAll))
}

func TestTheStoreFitsTheSchemaOfBothAPIVersions(t *testing.T) {
	t.Parallel()
	f := withESOKinds(t)
	const fields = "-o=jsonpath={.apiVersion} {.spec.conditions} {..server.url} {..caProvider.name}{..caBundle}"
	for flags, want := range map[string]string{
		"store.apiVersion=v1beta1": `external-secrets.io/v1beta1 [{"namespaces":["gitea"]}] kubernetes.default kube-root-ca.crt`,
		"store.namespaceSelector.matchLabels.team=a,store.server.url=https://127.0.0.1:1,store.server.caBundle=-----BEGIN CERTIFICATE-----": `external-secrets.io/v1 ` +
			`[{"namespaces":["gitea"]},{"namespaceSelector":{"matchLabels":{"team":"a"}}}] https://127.0.0.1:1 LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t`,
	} {
		store := template(t, oneSecret, withStore, "--set="+flags, "--show-only=templates/store.yaml").Expect(0).Stdout
		got := asAdmin(t, f, "kubectl", "create", "--dry-run=server", "--validate=strict", "-f", "-", fields).Input(store).Run().Expect(0).Stdout
		if got != want {
			t.Errorf("with %s the store is\n%s, want\n%s", flags, got, want)
		}
	}
}

func TestEveryPodIsAdmittedUnderRestrictedPodSecurity(t *testing.T) {
	t.Parallel()
	r := newRelease(t, harness.New(t))
	asAdmin(t, r.Fixture, "kubectl", "label", "namespace", r.Namespace, "pod-security.kubernetes.io/enforce=restricted").Run().Expect(0)
	r.store(oneSecret, withBackup)
	for kind, pod := range pods(t) {
		lax := pod.Spec.DeepCopy()
		lax.SecurityContext = nil
		harness.Eventually(t, func() error {
			if err := admit(t.Context(), r.Fixture, *lax); !apierrors.IsForbidden(err) {
				return errors.New("the level is not enforced yet")
			}
			return admit(t.Context(), r.Fixture, pod.Spec)
		})
		c := pod.Spec.Containers[0]
		if !*c.SecurityContext.ReadOnlyRootFilesystem || c.Resources.Requests.Cpu().IsZero() || c.Resources.Requests.Memory().IsZero() {
			t.Errorf("the %s's pod lacks a read-only root or requests", kind)
		}
	}
}

func admit(ctx context.Context, f *harness.Fixture, spec corev1.PodSpec) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod"}, Spec: spec}
	_, err := f.Admin.CoreV1().Pods(f.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
