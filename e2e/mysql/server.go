// Package mysql runs a real MySQL or MariaDB on loopback, with TLS, and with
// every statement in its general and binary logs.
package mysql

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// Host is the server's address, and the only name in its certificate.
const Host = postgres.Host

// Flavor is a product that speaks MySQL's protocol.
type Flavor string

// The flavors. MySQL comes from conda-forge, and MariaDB from Debian.
const (
	MySQL   Flavor = "MySQL"
	MySQL8  Flavor = "MySQL 8"
	MariaDB Flavor = "MariaDB"
)

// Server is a running server. Its root has no password, and can log in only from this machine.
type Server struct {
	Flavor Flavor
	Port   int
	// Socket is the path of its Unix socket.
	Socket string
	// CA is the PEM certificate that verifies the server.
	CA string

	dir      string
	programs programs
	process  *harness.Process
}

// Start returns a server that is ready for logins. The caller must Stop it.
func Start(ctx context.Context, flavor Flavor) (*Server, error) {
	s := &Server{Flavor: flavor}
	if err := s.create(ctx); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start %s: %w", flavor, err)
	}
	return s, nil
}

func (s *Server) create(ctx context.Context) (err error) {
	if s.programs, err = install(ctx, s.Flavor); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "secretseed-mysql-"); err != nil {
		return err
	}
	s.Socket = s.path("socket")
	if err := s.writeCertificate(); err != nil {
		return err
	}
	if out, err := s.command(ctx, s.programs.initialize).CombinedOutput(); err != nil {
		return fmt.Errorf("making the data folder: %w\n%s", err, out)
	}
	if s.Port, err = harness.FreePort(); err != nil {
		return err
	}
	return s.Restart(ctx)
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) writeCertificate() error {
	certificate, key, err := postgres.NewCertificate()
	if err != nil {
		return err
	}
	s.CA = certificate
	return os.WriteFile(s.path("tls.pem"), []byte(certificate+key), 0o600)
}

// command adds the options that both initialising and serving take.
func (s *Server) command(ctx context.Context, words []string, more ...string) *exec.Cmd {
	args := append([]string{"--no-defaults", "--datadir=" + s.path("data"), "--tmpdir=" + s.dir, "--innodb-buffer-pool-size=16M"}, words[1:]...)
	if me, err := user.Current(); err == nil && os.Geteuid() == 0 {
		args = append(args, "--user="+me.Username)
	}
	cmd := exec.CommandContext(ctx, words[0], append(args, more...)...)
	cmd.Dir, cmd.Env = s.dir, append([]string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}, s.programs.env...)
	return cmd
}

// Restart kills the server, as a crash would, and starts it again on the same
// data and port, with any further options.
func (s *Server) Restart(ctx context.Context, options ...string) (err error) {
	if s.process != nil {
		s.process.Kill()
	}
	options = append([]string{
		"--bind-address=" + Host, "--port=" + strconv.Itoa(s.Port), "--socket=" + s.Socket,
		"--ssl-cert=" + s.path("tls.pem"), "--ssl-key=" + s.path("tls.pem"),
		"--general-log=1", "--general-log-file=" + s.path("log-general"), "--log-bin=" + s.path("log-binary"), "--log-error=" + s.path("log-error.err"),
		"--server-id=1", "--max-connect-errors=1000000",
	}, options...)
	if s.process, err = harness.StartProcess(s.command(context.WithoutCancel(ctx), s.programs.serve, options...)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	for s.Exec(ctx, "SELECT 1") != nil {
		select {
		case <-s.process.Done():
			return fmt.Errorf("the server ended:\n%s%s", s.process.Stderr(), s.read("log-error*"))
		case <-ctx.Done():
			return fmt.Errorf("the server is not ready: %w\n%s", ctx.Err(), s.read("log-error*"))
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

// Follow makes the server a read-only replica of another, from that one's first logged statement on.
func (s *Server) Follow(ctx context.Context, primary *Server) error {
	const password = "password-of-the-replica"
	if err := primary.Exec(ctx, "CREATE USER replica IDENTIFIED BY '"+password+"'; GRANT REPLICATION SLAVE ON *.* TO replica"); err != nil {
		return err
	}
	return s.Exec(ctx, fmt.Sprintf(`SET GLOBAL server_id = 2, GLOBAL read_only = ON; CHANGE REPLICATION SOURCE TO
		SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_USER = 'replica', SOURCE_PASSWORD = '%s', SOURCE_SSL = 1; START REPLICA`, Host, primary.Port, password))
}

// Log returns the general, binary and error logs so far.
func (s *Server) Log() string { return s.read("log-*") }

func (s *Server) read(pattern string) string {
	paths, _ := filepath.Glob(s.path(pattern)) // The patterns are valid.
	var all []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			text = []byte(err.Error())
		}
		all = append(all, text...)
	}
	return string(all)
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() {
	if s.process != nil {
		s.process.Kill()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintf(os.Stderr, "clean up %s: %v\n", s.Flavor, err)
	}
}
