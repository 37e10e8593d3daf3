package postgres

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// Bouncer is a PgBouncer from Debian, in front of a [Server].
type Bouncer struct {
	// client has only the port to log in at.
	client  Server
	dir     string
	account *account
	process *harness.Process
}

// With server_lifetime at 0, each client makes PgBouncer log in to the server anew.
const bouncerConfig = `[databases]
* = host=%[1]s port=%[2]d
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
server_lifetime = 0
`

// StartBouncer starts one with that auth_file, until the test ends.
func (s *Server) StartBouncer(t *testing.T, users string) *Bouncer {
	t.Helper()
	root, err := harness.UnpackDebian(t.Context(), "pgbouncer-debian", "pgbouncer")
	harness.Must(t, err)
	b := &Bouncer{dir: s.dir, account: s.account}
	b.client.Port, err = harness.FreePort()
	harness.Must(t, err)
	harness.Must(t, b.account.writeFile(filepath.Join(b.dir, "users.txt"), users))
	harness.Must(t, b.account.writeFile(filepath.Join(b.dir, "pgbouncer.ini"), fmt.Sprintf(bouncerConfig, Host, s.Port, b.client.Port)))
	libraries, err := filepath.Glob(filepath.Join(root, "usr", "lib", "*-linux-gnu"))
	harness.Must(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(root, "usr", "sbin", "pgbouncer"), "pgbouncer.ini")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user=nobody")
	}
	cmd.Dir, cmd.Env = b.dir, []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	b.process, err = harness.StartProcess(cmd)
	harness.Must(t, err)
	t.Cleanup(b.process.Kill)
	b.awaitLog(t, "process up", 1)
	return b
}

// Reload replaces the auth_file, as an update of a mounted Secret does.
func (b *Bouncer) Reload(t *testing.T, users string) {
	t.Helper()
	const reloading = "got SIGHUP"
	before := strings.Count(b.process.Stderr(), reloading)
	next := filepath.Join(b.dir, "users.next")
	harness.Must(t, b.account.writeFile(next, users))
	harness.Must(t, os.Rename(next, filepath.Join(b.dir, "users.txt")))
	b.process.Signal(syscall.SIGHUP)
	b.awaitLog(t, reloading, before+1)
}

func (b *Bouncer) awaitLog(t *testing.T, text string, times int) {
	t.Helper()
	harness.Eventually(t, func() error {
		if log := b.process.Stderr(); strings.Count(log, text) < times {
			return fmt.Errorf("PgBouncer has not logged %q:\n%s", text, log)
		}
		return nil
	})
}

// Reach logs in through PgBouncer and runs a statement, for which PgBouncer must log in to the server.
func (b *Bouncer) Reach(ctx context.Context, role, password string) error {
	conn, err := b.client.Connect(ctx, role, password)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return conn.Exec(ctx, "SELECT 1").Close()
}
