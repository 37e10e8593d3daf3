package harness

import (
	"os"
	"path/filepath"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes"
)

// Fixture is one test's corner of a cluster. Its methods end the test when they
// fail, so they belong on the test's goroutine, and each subtest takes its own.
type Fixture struct {
	Cluster *Cluster
	// Admin is the cluster's admin client.
	Admin     *kubernetes.Clientset
	Namespace string
	// User runs the commands. It starts with [DefaultRules] in Namespace, and may be replaced.
	User *User
	// Dir is a temporary folder: the commands' working and home directory.
	Dir string

	t       testing.TB
	journal journal
}

// New returns a fixture in a new namespace of the shared control plane.
func New(t testing.TB) *Fixture {
	t.Helper()
	return Shared(t).Fixture(t)
}

// Fixture returns a fixture in a new namespace with a random name.
func (c *Cluster) Fixture(t testing.TB) *Fixture {
	t.Helper()
	return c.FixtureIn(t, uniqueName("test"))
}

// FixtureIn returns a fixture in a new namespace with the given name.
func (c *Cluster) FixtureIn(t testing.TB, namespace string) *Fixture {
	t.Helper()
	Must(t, c.CreateNamespace(t.Context(), namespace))
	f := &Fixture{Cluster: c, Admin: c.Admin, Namespace: namespace, Dir: t.TempDir(), t: t}
	f.User = f.NewUser(DefaultRules()...)
	t.Cleanup(f.conclude)
	return f
}

// NewUser returns another user, with just these rules in the fixture's namespace.
func (f *Fixture) NewUser(rules ...rbacv1.PolicyRule) *User {
	f.t.Helper()
	user, err := f.Cluster.NewUser(f.t.Context(), f.Namespace, rules...)
	Must(f.t, err)
	return user
}

// Grant gives the fixture's user more rights in its namespace.
func (f *Fixture) Grant(rules ...rbacv1.PolicyRule) {
	f.t.Helper()
	Must(f.t, f.Cluster.Grant(f.t.Context(), f.User, f.Namespace, rules...))
}

// GrantEverywhere gives the fixture's user more rights in the whole cluster.
func (f *Fixture) GrantEverywhere(rules ...rbacv1.PolicyRule) {
	f.t.Helper()
	Must(f.t, f.Cluster.Grant(f.t.Context(), f.User, "", rules...))
}

// Spec writes text to a new file and returns its path.
func (f *Fixture) Spec(text string) string {
	f.t.Helper()
	return f.WriteFile(uniqueName("spec")+".yaml", text)
}

// WriteFile writes or replaces a file under Dir, making folders on the way, and returns its path.
func (f *Fixture) WriteFile(name, text string) string {
	f.t.Helper()
	path := filepath.Join(f.Dir, name)
	Must(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(f.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// ReadFile returns a file's text, or ends the test.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}
