package chart_test

import (
	"sync"
	"testing"

	"github.com/secretseed/secretseed/e2e/eso"
	"github.com/secretseed/secretseed/e2e/harness"
)

// release is the Helm release secretseed, whose Secrets go to the site's namespace. The site's spec is the one that Helm was given last.
type release struct {
	*harness.Site

	t     *testing.T
	chart string
	// home is the release's own namespace: the fixture's, unless a test changes it.
	home string
	// storeAccount is the ServiceAccount of its shared store.
	storeAccount string
}

func newRelease(t *testing.T, f *harness.Fixture) *release {
	t.Helper()
	return &release{Site: f.Site(), t: t, chart: inCheckout(t, "manifests/chart"), home: f.Namespace, storeAccount: "secretseed-store"}
}

func (r *release) helm(args ...string) *harness.Command {
	return asAdmin(r.t, r.Fixture, "helm", append(args, "--namespace", r.home)...)
}

func (r *release) upgradeCommand(secrets string, flags []string) *harness.Command {
	r.Declare("namespace: " + r.Namespace + "\n---\n" + secrets)
	args := []string{"upgrade", "--install", "secretseed", r.chart, "--set=store.name=" + r.Namespace, "--set-file=spec=" + r.SpecFile, "--set=image.repository=" + repository}
	return r.helm(append(args, flags...)...)
}

// store installs or upgrades the release, and runs nothing.
func (r *release) store(secrets string, flags ...string) {
	r.t.Helper()
	r.upgradeCommand(secrets, append(flags, "--no-hooks")).Run().Expect(0)
}

func (r *release) account(name string) *harness.User {
	r.t.Helper()
	user, err := r.Cluster.ServiceAccount(r.t.Context(), r.home, name)
	harness.Must(r.t, err)
	return user
}

var esoKinds sync.Once

// withESOKinds returns a fixture of the shared cluster, which has the CRDs of
// External Secrets Operator from then on. Its controller does not run.
func withESOKinds(t *testing.T) *harness.Fixture {
	t.Helper()
	f := harness.New(t)
	esoKinds.Do(func() { installESOKinds(t, f) })
	return f
}

func installESOKinds(t *testing.T, f *harness.Fixture) {
	t.Helper()
	source, err := eso.Source(t.Context())
	harness.Must(t, err)
	for _, kind := range []string{"externalsecrets", "clusterexternalsecrets", "secretstores", "clustersecretstores", "pushsecrets"} {
		version := "v1"
		if kind == "pushsecrets" {
			version = "v1alpha1"
		}
		crd := source + "/config/crds/bases/external-secrets.io_" + kind + ".yaml"
		asAdmin(t, f, "kubectl", "create", "-f", crd).Run().Expect(0)
		harness.Eventually(t, func() error {
			return f.Admin.RESTClient().Get().AbsPath("/apis/external-secrets.io", version, kind).Do(t.Context()).Error()
		})
	}
}
