package core_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// removeNamespace does the namespace controller's work too, so that the name is free again.
func removeNamespace(t *testing.T, f *harness.Site) {
	t.Helper()
	ctx, namespaces := context.WithoutCancel(t.Context()), f.Admin.CoreV1().Namespaces()
	harness.Must(t, f.Secrets().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	harness.Must(t, namespaces.Delete(ctx, f.Namespace, metav1.DeleteOptions{}))
	namespace, err := namespaces.Get(ctx, f.Namespace, metav1.GetOptions{})
	harness.Must(t, err)
	namespace.Spec.Finalizers = nil
	_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
	harness.Must(t, err)
}

// terminate starts deleting the namespace, and waits until admission knows.
func terminate(t *testing.T, f *harness.Site) {
	t.Helper()
	harness.Must(t, f.Admin.CoreV1().Namespaces().Delete(t.Context(), f.Namespace, metav1.DeleteOptions{}))
	harness.Eventually(t, func() error {
		if _, err := f.Secrets().Create(t.Context(), harness.NewSecret("probe", nil), metav1.CreateOptions{DryRun: []string{"All"}}); err == nil {
			return fmt.Errorf("%s still takes Secrets", f.Namespace)
		}
		return nil
	})
}

func kubeconfigFor(t *testing.T, f *harness.Site, url, token string) string {
	t.Helper()
	path, err := f.Cluster.WriteKubeconfig(url, token)
	harness.Must(t, err)
	return path
}

var clusterTrouble = map[string]struct {
	arrange       func(*testing.T, *harness.Site, *harness.Command)
	cause, remedy string
}{
	"a missing namespace": {func(_ *testing.T, f *harness.Site, c *harness.Command) {
		f.GrantEverywhere(harness.DefaultRules()...)
		c.Namespace = "absent"
	}, `"absent" does not exist`, "kubectl create namespace"},
	"a missing namespace, and so no Role": {func(_ *testing.T, _ *harness.Site, c *harness.Command) {
		c.Namespace = "absent"
	}, "forbidden", `namespace "absent" exists`},
	"a terminating namespace": {func(t *testing.T, f *harness.Site, _ *harness.Command) {
		terminate(t, f)
	}, "being deleted", "create it again"},
	"refused credentials": {func(t *testing.T, f *harness.Site, c *harness.Command) {
		c.Kubeconfig = kubeconfigFor(t, f, f.Cluster.URL, "not-a-token")
	}, "refused the credentials", "--kubeconfig"},
	"no right to list": {func(_ *testing.T, f *harness.Site, c *harness.Command) {
		c.As(f.NewUser())
	}, "cannot list", "Role"},
	"no right to create": {func(_ *testing.T, f *harness.Site, c *harness.Command) {
		c.As(f.NewUser(harness.Rule("", "secrets", "get", "list")))
	}, "cannot create", "Role"},
	"an unreachable server": {func(t *testing.T, f *harness.Site, c *harness.Command) {
		port, err := harness.FreePort()
		harness.Must(t, err)
		c.Kubeconfig = kubeconfigFor(t, f, fmt.Sprint("https://127.0.0.1:", port), f.User.Token)
		c.Args = append(c.Args, "--timeout", "5s")
	}, "cannot reach", "--kubeconfig"},
}

func TestTroubleWithTheClusterGivesOneMessageWithCauseAndRemedy(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 40 {
		fmt.Fprintf(&text, "- {name: app-%d, data: [{key: password}]}\n", i)
	}
	for name, c := range clusterTrouble {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			command := f.Command("apply", "-f", f.Spec(text.String()))
			c.arrange(t, f, command)

			r := command.Run().Expect(1).Says(c.cause, c.remedy)

			if strings.Count(r.Output(), "\n") != 1 {
				t.Errorf("want one line from: %s", r)
			}
			harness.Equal(t, "Secrets", len(f.List()), 0)
		})
	}
}

func TestAServerThatNeverAnswersFailsAtTheTimeout(t *testing.T) {
	f := setUp(t)
	proxy := f.Proxy((*harness.Exchange).Stall)
	f.Command("apply", "--timeout", "2s", "-f", f.Spec(plainApp)).Via(proxy).Run().Expect(1)
}

func TestAFailedReadIsNeverTakenForAnAbsentSecret(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			f := setUp(t)
			f.Create(harness.NewSecret("app", map[string]string{"password": "the only copy"}))
			proxy := f.Proxy(func(x *harness.Exchange) {
				if x.Verb == "get" && x.Resource == "secrets" {
					x.Respond(status)
				}
			})
			f.ExpectNoWrites(func() {
				f.Command("apply", "--timeout", "5s", "-f", f.Spec(rotatingApp)).Via(proxy).Run().Expect(1)
			})
		})
	}
}

func TestASecretThatIsRefusedHoldsUpOnlyThoseDerivedFromIt(t *testing.T) {
	f := setUp(t)
	f.Declare(`
- {name: app, data: [{key: password}]}
- {name: derived, data: [{key: url, template: '{{ key "app/password" }}@db'}]}
- {name: unrelated, data: [{key: password}]}`)
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.IsWrite() && x.Name == "app" {
			x.Respond(http.StatusUnprocessableEntity)
		}
	})

	pass := f.WithSpec("apply", "-o", "json").Via(proxy).Run().Expect(1).Pass()

	reports(t, pass, "app", "failed")
	harness.Equal(t, "values", published(f), map[string]string{"unrelated/password": f.Value("unrelated", "password")})
	f.Do("apply")
	harness.Equal(t, "url", f.Value("derived", "url"), f.Value("app", "password")+"@db")
}
