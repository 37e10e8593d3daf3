// Package audit_test takes over hand-made Secrets on a real API server, and then
// asks an auditor's questions about them.
package audit_test

import (
	"path/filepath"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// setUp runs the test in parallel, in a namespace of its own.
func setUp(t *testing.T) *harness.Site {
	t.Helper()
	t.Parallel()
	return harness.NewSite(t)
}

// shell runs a script as the fixture's user, with secretseed on its PATH and no flag added.
func shell(t *testing.T, f *harness.Site, script string) harness.Result {
	t.Helper()
	binary, err := harness.Binary()
	harness.Must(t, err)
	command := f.Command("-ec", `secretseed() { "$BINARY" "$@"; }; `+script)
	binary, err = filepath.Abs(binary)
	harness.Must(t, err)
	command.Path, command.Namespace, command.Env = "/bin/sh", "", append(command.Env, "BINARY="+binary)
	return command.Run()
}
