package harness_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func secretsThrough(t *testing.T, kubeconfig, namespace string) typedcorev1.SecretInterface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	harness.Must(t, err)
	client, err := kubernetes.NewForConfig(config)
	harness.Must(t, err)
	return client.CoreV1().Secrets(namespace)
}

func create(ctx context.Context, secrets typedcorev1.SecretInterface, name string) error {
	_, err := secrets.Create(ctx, harness.NewSecret(name, nil), metav1.CreateOptions{})
	return err
}

func TestTheUserIsConfinedToItsRole(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	own := secretsThrough(t, f.User.Kubeconfig, f.Namespace)
	harness.Must(t, create(t.Context(), own, "a"))
	if err := create(t.Context(), secretsThrough(t, f.User.Kubeconfig, "default"), "a"); !apierrors.IsForbidden(err) {
		t.Errorf("creating in another namespace: %v", err)
	}
	if err := own.Delete(t.Context(), "a", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("deleting: %v", err)
	}
	f.Grant(harness.Rule("", "secrets", "delete"))
	harness.Must(t, own.Delete(t.Context(), "a", metav1.DeleteOptions{}))
}

func TestAuditHoldsExactlyTheUsersRequestsOfThatStretch(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	own := secretsThrough(t, f.User.Kubeconfig, f.Namespace)
	other := secretsThrough(t, f.NewUser(harness.DefaultRules()...).Kubeconfig, f.Namespace)
	harness.Must(t, create(t.Context(), own, "before"))

	got := f.Audit(func() {
		harness.Must(t, create(t.Context(), own, "during"))
		harness.Must(t, create(t.Context(), other, "other"))
		if create(t.Context(), own, "before") == nil {
			t.Error("created a Secret twice")
		}
		_, err := own.List(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
	})

	want := harness.Requests{
		{Verb: "create", Resource: "secrets", Name: "during", Status: http.StatusCreated},
		{Verb: "create", Resource: "secrets", Name: "before", Status: http.StatusConflict},
		{Verb: "list", Resource: "secrets", Status: http.StatusOK},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(harness.Request{}, "URI", "Namespace")); diff != "" {
		t.Error(diff)
	}
	if len(got.Writes()) != 2 || len(got.Writes().Succeeded()) != 1 {
		t.Errorf("writes: %v", got.Writes())
	}
}

func TestTheProxyInjectsEachFault(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	stalled, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	faults := map[string]struct {
		hook          func(*harness.Exchange)
		fails, stored bool
	}{
		"pass":       {func(*harness.Exchange) {}, false, true},
		"held":       {func(x *harness.Exchange) { x.Forward() }, false, true},
		"status":     {func(x *harness.Exchange) { x.Respond(http.StatusServiceUnavailable) }, true, false},
		"reset":      {(*harness.Exchange).Reset, true, false},
		"lost-reply": {func(x *harness.Exchange) { x.Forward(); x.Reset() }, true, true},
		"stall":      {func(x *harness.Exchange) { giveUp(); x.Stall() }, true, false},
	}
	secrets := secretsThrough(t, f.Proxy(func(x *harness.Exchange) { faults[x.Name].hook(x) }).Kubeconfig, f.Namespace)
	for name, fault := range faults {
		ctx := t.Context()
		if name == "stall" {
			ctx = stalled
		}
		err := create(ctx, secrets, name)
		if (err != nil) != fault.fails || f.Exists(name) != fault.stored || apierrors.IsServiceUnavailable(err) != (name == "status") {
			t.Errorf("%s: error %v, stored %v", name, err, f.Exists(name))
		}
	}
}

func TestAWatchStreamsThroughTheProxy(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.Verb != "watch" || x.Resource != "secrets" || x.Namespace != f.Namespace {
			t.Errorf("described as %v in %q", x.Request, x.Namespace)
		}
		x.Forward()
	})
	options := metav1.ListOptions{ResourceVersion: "0", TimeoutSeconds: new(int64(harness.Patience.Seconds()))}
	watch, err := secretsThrough(t, proxy.Kubeconfig, f.Namespace).Watch(t.Context(), options)
	harness.Must(t, err)
	defer watch.Stop()
	f.Create(harness.NewSecret("a", nil))
	if event := <-watch.ResultChan(); event.Type != "ADDED" {
		t.Errorf("got %v", event)
	}
}

func TestARestartKeepsTheAddressDataAndTokens(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, harness.Options{Benchmark: true})
	f := c.Fixture(t)
	secrets := secretsThrough(t, f.User.Kubeconfig, f.Namespace)
	harness.Must(t, create(t.Context(), secrets, "a"))
	c.StopAPIServer()
	if create(t.Context(), secrets, "b") == nil {
		t.Fatal("a stopped server answered")
	}
	harness.Must(t, c.StartAPIServer(t.Context()))
	_, err := secrets.Get(t.Context(), "a", metav1.GetOptions{})
	harness.Must(t, err)
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	_, err := harness.Start(t.Context(), harness.Options{Flags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v", err)
	}
}

// complaints stands in for a test that is meant to fail.
type complaints struct {
	testing.TB
	errors []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.errors = append(c.errors, fmt.Sprintf(format, args...))
}

func TestAPrivateValueFailsTheTestIfAnyCommandButGetPrintsIt(t *testing.T) {
	t.Parallel()
	var heard complaints
	t.Run("two commands", func(t *testing.T) {
		heard.TB = t
		s := harness.NewSite(&heard)
		s.Apply(`[{name: printed-by-apply, data: [{key: password}]}]`)
		s.Private("printed-by-apply")
		s.OK("get", "printed-by-apply", "password").Says(s.Private(s.Value("printed-by-apply", "password")))
	})
	if len(heard.errors) != 1 || !strings.Contains(heard.errors[0], `holds "printed-by-apply"`) {
		t.Errorf("want one complaint, about the output of apply, got %q", heard.errors)
	}
}
