// Package formats_test has programs that did not write secretseed's values accept
// them, and shows when derived keys change.
package formats_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// try runs an outside program and returns its standard output.
func try(t *testing.T, stdin, program string, args ...string) (string, error) {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		path = harness.MustTool(t, program)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Logf("%s %q: %s", program, args, &stderr)
	}
	return string(out), err
}

// run is try for a program that must succeed.
func run(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	out, err := try(t, stdin, program, args...)
	harness.Must(t, err)
	return out
}

// file writes text to a file that only its owner can read, as ssh-keygen demands.
func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// applied returns a new namespace with the spec applied.
func applied(t *testing.T, text string) *harness.Site {
	t.Helper()
	f := harness.NewSite(t)
	f.Apply(text)
	return f
}

// recipe is applied for a file in specs/examples/recipes.
func recipe(t *testing.T, name string) *harness.Site {
	t.Helper()
	return applied(t, harness.ReadFile(t, filepath.Join(recipes, name)))
}

const recipes = "../../specs/examples/recipes"
