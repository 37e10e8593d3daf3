package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/secretseed/secretseed/generator/internal/target"
)

const (
	invalidPassword = "28P01"
	undefinedObject = "42704"
)

var sqlStatePattern = regexp.MustCompile(`^[0-9A-Z]{5}$`)

// sqlStates replaces the server's own messages, which can quote a statement.
var sqlStates = map[string]string{
	"08P01": "protocol violation (connect to the server itself, not to a pooler)",
	"0A000": "the server is read-only (connect to the primary), or does not support the statement",
	"25006": "the server is read-only (connect to the primary)",
	"25P03": "the transaction was idle for too long",
	"28000": "pg_hba.conf does not admit the role, or it may not log in",
	"3D000": "the database does not exist",
	"42501": "permission denied",
	"53300": "too many connections",
	"55P03": "another session holds the lock",
	"57014": "the statement was cancelled or took too long",
	"57P01": "the server ended the session",
	"57P03": "the server is starting or stopping",
}

func postgresError(ctx context.Context, err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sqlStateError(pgErr.Code)
	}
	// pgconn has no error types for these two.
	switch text := err.Error(); {
	case strings.Contains(text, "require_auth check failed"):
		return errors.New("the server asks for a cleartext password or a ticket, and gets neither (use scram-sha-256 in pg_hba.conf)")
	case strings.Contains(text, "server refused TLS connection"):
		return errors.New("the server has TLS turned off (turn it on, or set sslmode: disable)")
	}
	return target.NetworkError(ctx, err)
}

func sqlStateError(code string) error {
	switch meaning, known := sqlStates[code]; {
	case code == invalidPassword:
		return fmt.Errorf("%w (the password is wrong, or the role is missing or past its VALID UNTIL)", target.ErrRefused)
	case code == undefinedObject:
		return fmt.Errorf("%w (create the role first)", target.ErrNoAccount)
	case known:
		return fmt.Errorf("%s (SQLSTATE %s)", meaning, code)
	case sqlStatePattern.MatchString(code):
		return fmt.Errorf("SQLSTATE %s (the server's log has the details)", code)
	}
	return errors.New("the server reported an error (its log has the details)")
}
