// Package chart_test checks what manifests/ ships: the chart, the kustomize base,
// the image and the release archives.
package chart_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// inCheckout returns the absolute path of a file of the repository.
func inCheckout(t *testing.T, path string) string {
	t.Helper()
	root, err := harness.Root()
	harness.Must(t, err)
	return filepath.Join(root, path)
}

// writeFile makes the folders on the way, and returns path.
func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func tempFile(t *testing.T, text string) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), "file.yaml"), text)
}

// tool runs a pinned program with no credentials.
func tool(t *testing.T, name string, args ...string) *harness.Command {
	t.Helper()
	c := harness.Offline(t, args...)
	c.Path, c.Env = harness.MustTool(t, name), append(c.Env, harness.FewerCollections)
	return c
}

// asAdmin runs helm or kubectl on the fixture's cluster.
func asAdmin(t *testing.T, f *harness.Fixture, name string, args ...string) *harness.Command {
	t.Helper()
	c := tool(t, name, args...)
	c.Kubeconfig = f.Cluster.Kubeconfig
	return c
}

// system runs a program from PATH with no credentials.
func system(t *testing.T, name string, args ...string) *harness.Command {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("install %s: %v", name, err)
	}
	c := harness.Offline(t, args...)
	c.Path = path
	return c
}
