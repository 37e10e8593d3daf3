// Package postgres runs a real PostgreSQL on loopback, with SCRAM and TLS, and
// with every statement in its log.
package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

// Groups whose members get another method than SCRAM from pg_hba.conf.
const (
	Trusted   = "trusted"
	Cleartext = "cleartext"
)

// Host is the server's address, and the only name in its certificate.
const Host = "127.0.0.1"

const accessRules = `
host all +` + Trusted + ` 127.0.0.1/32 trust
host all +` + Cleartext + ` 127.0.0.1/32 password
host all all 127.0.0.1/32 scram-sha-256
`

// Server is a running PostgreSQL with the one database "postgres".
type Server struct {
	Port int
	// CA is the PEM certificate that verifies the server.
	CA string
	// SuperPassword is that of the role "postgres".
	SuperPassword string

	dir        string
	account    *account
	process    *harness.Process
	earlierLog string
}

// Start returns a server that is ready for logins. The caller must Stop it.
func Start(ctx context.Context) (*Server, error) {
	program, err := harness.Tool("postgres")
	if err != nil {
		return nil, err
	}
	return startFrom(ctx, program)
}

// Start15 is Start for PostgreSQL 15, the last version whose CREATEROLE may alter every ordinary role.
func Start15(ctx context.Context) (*Server, error) {
	prefix, err := harness.Install(ctx, "postgresql@15")
	if err != nil {
		return nil, err
	}
	return startFrom(ctx, filepath.Join(prefix, "bin", "postgres"))
}

func startFrom(ctx context.Context, program string) (*Server, error) {
	s := &Server{SuperPassword: rand.Text()}
	if err := s.start(ctx, program); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, program string) (err error) {
	if s.dir, err = os.MkdirTemp("", "secretseed-postgres-"); err != nil {
		return err
	}
	if s.account, err = newAccount(s.dir, program); err != nil {
		return err
	}
	if err := s.writeFiles(); err != nil {
		return err
	}
	initdb := s.account.command(ctx, "initdb", "--pgdata=data", "--username=postgres", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	if s.Port, err = harness.FreePort(); err != nil {
		return err
	}
	if err := s.Restart(ctx); err != nil {
		return err
	}
	return s.Exec(ctx, "CREATE ROLE "+Trusted+"; CREATE ROLE "+Cleartext)
}

// Restart ends the server as a crash would, and starts it again on the same data and port.
func (s *Server) Restart(ctx context.Context) (err error) {
	s.Crash()
	if s.process, err = harness.StartProcess(s.serverCommand(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	return s.awaitReady(ctx)
}

// Crash ends the server until Restart.
func (s *Server) Crash() {
	if s.process != nil {
		s.end()
		s.earlierLog, s.process = s.earlierLog+s.process.Stderr(), nil
	}
}

// end, unlike a kill, ends the server's children and frees its shared memory.
func (s *Server) end() {
	s.process.Signal(syscall.SIGQUIT)
	<-s.process.Done()
}

func (s *Server) writeFiles() error {
	certificate, key, err := NewCertificate()
	if err != nil {
		return err
	}
	s.CA = certificate
	for name, text := range map[string]string{"password": s.SuperPassword, "pg_hba.conf": accessRules, "tls.crt": certificate, "tls.key": key} {
		if err := s.account.writeFile(filepath.Join(s.dir, name), text); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) serverCommand(ctx context.Context) *exec.Cmd {
	return s.account.command(ctx, "postgres", "-D", "data",
		"--listen_addresses="+Host, "--port="+strconv.Itoa(s.Port), "--unix_socket_directories=",
		"--hba_file="+filepath.Join(s.dir, "pg_hba.conf"),
		"--ssl=on", "--ssl_cert_file="+filepath.Join(s.dir, "tls.crt"), "--ssl_key_file="+filepath.Join(s.dir, "tls.key"),
		"--log_statement=all", "--log_connections=on", "--log_line_prefix=%u: ",
		"--fsync=off", "--max_connections=200", "--shared_buffers=16MB", "--dynamic_shared_memory_type=mmap")
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	for s.Exec(ctx, "SELECT 1") != nil {
		select {
		case <-s.process.Done():
			return fmt.Errorf("the server ended:\n%s", s.Log())
		case <-ctx.Done():
			return fmt.Errorf("the server is not ready: %w\n%s", ctx.Err(), s.Log())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

// Log returns what the server has logged so far. Each line starts with its session's role and a colon.
func (s *Server) Log() string {
	if s.process == nil {
		return s.earlierLog
	}
	return s.earlierLog + s.process.Stderr()
}

// Stop ends the server and deletes its data.
func (s *Server) Stop() {
	s.Crash()
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintln(os.Stderr, "clean up PostgreSQL:", err)
	}
}
