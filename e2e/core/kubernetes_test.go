package core_test

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/secretseed/secretseed/e2e/harness"
)

// These tests run no secretseed. They pin the answers of the API server on which
// its conditional writes and its offline checks rest, on each version tested.

func answered(t *testing.T, what string, err error, want int) {
	t.Helper()
	got := http.StatusOK
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		got = int(status.ErrStatus.Code)
	} else {
		harness.Must(t, err)
	}
	if got != want {
		t.Errorf("%s: want %d, got %d (%.200v)", what, want, got, err)
	}
}

func tryCreate(t *testing.T, f *harness.Site, s *corev1.Secret) error {
	t.Helper()
	_, err := f.Secrets().Create(t.Context(), s, metav1.CreateOptions{})
	return err
}

func tryUpdate(t *testing.T, f *harness.Site, s *corev1.Secret) error {
	t.Helper()
	_, err := f.Secrets().Update(t.Context(), s, metav1.UpdateOptions{})
	return err
}

func TestKubernetesIsTheVersionAskedFor(t *testing.T) {
	version, err := setUp(t).Admin.Discovery().ServerVersion()
	harness.Must(t, err)
	t.Log(version.GitVersion)
	if want := "v" + os.Getenv("SECRETSEED_KUBERNETES"); !strings.HasPrefix(version.GitVersion, want) {
		t.Errorf("want %s, got %s", want, version.GitVersion)
	}
}

func TestKubernetesWritesAreConditional(t *testing.T) {
	f := setUp(t)
	fresh := func(value string) *corev1.Secret { return harness.NewSecret("app", map[string]string{"k": value}) }
	stale := f.Create(fresh("1"))
	answered(t, "create, name taken", tryCreate(t, f, fresh("2")), http.StatusConflict)
	answered(t, "update with no resourceVersion", tryUpdate(t, f, fresh("3")), http.StatusOK)
	answered(t, "update, stale resourceVersion", tryUpdate(t, f, stale), http.StatusConflict)
	err := f.Secrets().Delete(t.Context(), "app", *metav1.NewRVDeletionPrecondition(stale.ResourceVersion))
	answered(t, "delete, stale resourceVersion", err, http.StatusConflict)

	stale = f.Secret("app")
	stale.UID = ""
	f.Delete("app")
	answered(t, "update after a delete", tryUpdate(t, f, stale), http.StatusNotFound)
	answered(t, "create with a resourceVersion", tryCreate(t, f, stale), http.StatusInternalServerError)
	f.Create(fresh("4"))
	answered(t, "update after a delete and a create", tryUpdate(t, f, stale), http.StatusConflict)
}

func TestKubernetesRefusesToChangeATypeOrImmutableData(t *testing.T) {
	f := setUp(t)
	s := harness.NewSecret("app", map[string]string{"k": "1"})
	s.Immutable = new(true)
	s = f.Create(s)
	retyped, edited, labelled := s.DeepCopy(), s.DeepCopy(), s.DeepCopy()
	retyped.Type, edited.Data["k"], labelled.Labels = "example.com/other", []byte("2"), map[string]string{"a": "b"}
	answered(t, "type", tryUpdate(t, f, retyped), http.StatusUnprocessableEntity)
	answered(t, "data", tryUpdate(t, f, edited), http.StatusUnprocessableEntity)
	answered(t, "metadata", tryUpdate(t, f, labelled), http.StatusOK)
}

func TestKubernetesHidesAMissingNamespaceFromAList(t *testing.T) {
	f := setUp(t)
	terminate(t, f)
	for namespace, code := range map[string]int{"absent": http.StatusNotFound, f.Namespace: http.StatusForbidden} {
		secrets := f.Admin.CoreV1().Secrets(namespace)
		_, err := secrets.List(t.Context(), metav1.ListOptions{})
		answered(t, "list in "+namespace, err, http.StatusOK)
		_, err = secrets.Create(t.Context(), harness.NewSecret("app", nil), metav1.CreateOptions{})
		answered(t, "create in "+namespace, err, code)
	}
}

func TestKubernetesExpiresAListsToken(t *testing.T) {
	t.Parallel()
	f := harness.NewCluster(t, harness.Options{Flags: []string{"--etcd-compaction-interval=1s", "--watch-cache=false"}}).Fixture(t)
	f.Create(harness.NewSecret("a", nil))
	f.Create(harness.NewSecret("b", nil))
	page, err := f.Secrets().List(t.Context(), metav1.ListOptions{Limit: 1})
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		if _, err = f.Secrets().List(t.Context(), metav1.ListOptions{Limit: 1, Continue: page.Continue}); err == nil {
			return errors.New("the token still works")
		}
		return nil
	})
	answered(t, "an old token", err, http.StatusGone)
}

func TestKubernetesCannotLimitCreateToNames(t *testing.T) {
	f := setUp(t)
	rule := harness.Rule("", "secrets", "create")
	rule.ResourceNames = []string{"app"}
	client, err := kubernetes.NewForConfig(f.NewUser(rule).Config)
	harness.Must(t, err)
	_, err = client.CoreV1().Secrets(f.Namespace).Create(t.Context(), harness.NewSecret("app", nil), metav1.CreateOptions{})
	answered(t, "create", err, http.StatusForbidden)
}

func TestKubernetesLimitsASecret(t *testing.T) {
	f := setUp(t)
	long := func(n int) string { return strings.Repeat("a", n) }
	data := func(key, value string) *corev1.Secret { return harness.NewSecret("app", map[string]string{key: value}) }
	typed := func(kind corev1.SecretType, s *corev1.Secret) *corev1.Secret { s.Type = kind; return s }
	label := func(value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "app", Labels: map[string]string{"k": value}}}
	}
	annotation := func(value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "app", Annotations: map[string]string{"k": value}}}
	}
	keyPair := harness.NewSecret("app", map[string]string{"tls.crt": "", "tls.key": ""})
	for what, c := range map[string]struct{ good, bad *corev1.Secret }{
		"size of values":      {data("k", long(1<<20)), data("k", long(1<<20+1))},
		"size of annotations": {annotation(long(256<<10 - 1)), annotation(long(256 << 10))},
		"length of a key":     {data(long(253), ""), data(long(254), "")},
		"characters of a key": {data("-._aZ9", ""), data("a b", "")},
		"dots in a key":       {data(".a", ""), data("..a", "")},
		"a dot as a key":      {data("a.", ""), data(".", "")},
		"length of a name":    {harness.NewSecret(long(253), nil), harness.NewSecret(long(254), nil)},
		"characters of name":  {harness.NewSecret("a.b-c", nil), harness.NewSecret("a_b", nil)},
		"case of a name":      {harness.NewSecret("a", nil), harness.NewSecret("A", nil)},
		"length of a label":   {label(long(63)), label(long(64))},
		"colon in a label":    {label("a.b"), label("a:b")},
		"tls":                 {typed(corev1.SecretTypeTLS, keyPair), typed(corev1.SecretTypeTLS, data("tls.key", "x"))},
		"basic-auth":          {typed(corev1.SecretTypeBasicAuth, data("password", "")), typed(corev1.SecretTypeBasicAuth, data("k", "x"))},
		"ssh-auth":            {typed(corev1.SecretTypeSSHAuth, data("ssh-privatekey", "x")), typed(corev1.SecretTypeSSHAuth, data("ssh-privatekey", ""))},
		"dockerconfigjson": {
			typed(corev1.SecretTypeDockerConfigJson, data(".dockerconfigjson", "{}")),
			typed(corev1.SecretTypeDockerConfigJson, data(".dockerconfigjson", "[]")),
		},
	} {
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		_, err := f.Secrets().Create(t.Context(), c.good, dryRun)
		answered(t, what+", within", err, http.StatusOK)
		_, err = f.Secrets().Create(t.Context(), c.bad, dryRun)
		answered(t, what+", beyond", err, http.StatusUnprocessableEntity)
	}
	harness.Equal(t, "the data of a Secret with no keys is nil", f.Create(harness.NewSecret("empty", nil)).Data == nil, true)
}
