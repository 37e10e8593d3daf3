package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/secretseed/secretseed/e2e/harness"
)

// Name quotes the name of a role.
func Name(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Connect logs in to the database "postgres", without TLS.
func (s *Server) Connect(ctx context.Context, role, password string) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(fmt.Sprintf("host=%s port=%d dbname=postgres sslmode=disable", Host, s.Port))
	if err != nil {
		return nil, err
	}
	config.User, config.Password = role, password
	return pgconn.ConnectConfig(ctx, config)
}

// Exec runs statements as the superuser.
func (s *Server) Exec(ctx context.Context, sql string) error {
	conn, err := s.Connect(ctx, "postgres", s.SuperPassword)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
}

// Query returns the one value that a statement gives the superuser.
func (s *Server) Query(ctx context.Context, sql string) (string, error) {
	conn, err := s.Connect(ctx, "postgres", s.SuperPassword)
	if err != nil {
		return "", err
	}
	result := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if err := errors.Join(result.Err, conn.Close(ctx)); err != nil {
		return "", err
	}
	if len(result.Rows) != 1 {
		return "", fmt.Errorf("got %d rows", len(result.Rows))
	}
	return string(result.Rows[0][0]), nil
}

// SetPassword has the server make the verifier, and keeps the password out of the log.
func (s *Server) SetPassword(ctx context.Context, role, password string) error {
	conn, err := s.Connect(ctx, "postgres", s.SuperPassword)
	if err != nil {
		return err
	}
	quiet := conn.Exec(ctx, "SET log_statement = none").Close()
	alter := conn.Exec(ctx, "ALTER ROLE "+Name(role)+" PASSWORD '"+strings.ReplaceAll(password, "'", "''")+"'").Close()
	return errors.Join(quiet, alter, conn.Close(ctx))
}

// Accepts reports whether a password logs in. Any failure but a wrong password is an error.
func (s *Server) Accepts(ctx context.Context, role, password string) (bool, error) {
	conn, err := s.Connect(ctx, role, password)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "28P01" {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, leave(conn)
}

// leave returns once the server no longer lists the session, which would hold up a revocation or a rotation.
// PostgreSQL keeps the socket open until the session's process has ended.
func leave(conn *pgconn.PgConn) error {
	raw, err := conn.Hijack()
	if err != nil {
		return err
	}
	// Any error here means that the server has ended the session itself.
	raw.Frontend.Send(&pgproto3.Terminate{})
	_ = raw.Conn.SetDeadline(time.Now().Add(harness.Patience))
	_ = raw.Frontend.Flush()
	_, _ = io.Copy(io.Discard, raw.Conn)
	return raw.Conn.Close()
}

// Psql logs in with libpq, whose treatment of a password most applications share.
func (s *Server) Psql(ctx context.Context, role, password string) error {
	cmd := s.account.command(ctx, "psql", "--no-psqlrc", "--no-password", "--command=SELECT 1",
		"--host="+Host, fmt.Sprintf("--port=%d", s.Port), "--username="+role, "--dbname=postgres")
	cmd.Env = append(cmd.Env, "PGPASSWORD="+password)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("psql: %w: %s", err, out)
	}
	return nil
}
