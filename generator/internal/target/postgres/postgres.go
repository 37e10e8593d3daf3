package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/secretseed/secretseed/generator/internal/target"
)

type service struct{ spec target.Login }

func (s *service) Login(ctx context.Context, tried target.Values) error {
	return s.call(ctx, func(ctx context.Context) error {
		conn, err := s.connectWith(ctx, tried)
		if err == nil {
			_ = conn.Close(ctx)
		}
		return err
	})
}

func (s *service) LoginAsAdmin(ctx context.Context) error {
	return s.call(ctx, func(ctx context.Context) error {
		conn, err := s.connectToChange(ctx)
		if err == nil {
			_ = conn.Close(ctx)
		}
		return err
	})
}

func (s *service) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	if change.Keep != nil {
		return target.ErrOnePassword
	}
	return s.call(ctx, func(ctx context.Context) error { return s.set(ctx, change.Next, confirm) })
}

// call bounds the time of work, and names the server in its error.
func (s *service) call(ctx context.Context, work func(context.Context) error) error {
	return target.Call(ctx, "PostgreSQL at "+s.spec.Address(), work)
}

// set holds the role's lock from before confirm until the change lands or is
// rolled back, so a stalled run cannot overwrite the work of a later one.
// Nothing can land before COMMIT is sent.
func (s *service) set(ctx context.Context, next target.Values, confirm func(context.Context) error) error {
	role, roleErr := s.spec.UserIn(next)
	password, passwordErr := scramPassword(s.spec.Password, next(s.spec.Password))
	if err := errors.Join(roleErr, passwordErr); err != nil {
		return err
	}
	verifier, err := s.verifierFor(password, next)
	if err != nil {
		return err
	}
	conn, err := s.connectToChange(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if err := s.begin(ctx, conn, role, s.endsPublished(role, next)); err != nil {
		return err
	}
	if err := confirm(ctx); err != nil {
		return fmt.Errorf("password not sent: %w", err)
	}
	// ALTER ROLE takes no bind parameters. A verifier holds no quote or backslash.
	if _, err := execute(ctx, conn, "ALTER ROLE "+quoteName(role)+" PASSWORD '"+verifier+"'"); err != nil {
		return fmt.Errorf("altering role %q: %w", role, err)
	}
	if _, err := execute(ctx, conn, "COMMIT"); err != nil {
		return fmt.Errorf("altering role %q: %w; %w", role, err, target.ErrInDoubt)
	}
	return nil
}

// endsPublished is false for a change to the idle one of two roles, and for one that puts the published password back.
func (s *service) endsPublished(role string, next target.Values) bool {
	inUse, _ := s.spec.UserIn(s.spec.Published)
	return role == inUse && !next(s.spec.Password).Equal(s.spec.Published(s.spec.Password))
}

// begin opens the transaction and takes the role's lock. If the change ends the
// published password, it also makes sure that the new one could be proved.
func (s *service) begin(ctx context.Context, conn *pgconn.PgConn, role string, endsPublished bool) error {
	limit := target.CallTimeout.Milliseconds()
	statements := []string{
		// A role with default_transaction_read_only may still change a password.
		"BEGIN READ WRITE",
		// The server frees the lock of a client that vanished without closing its connection.
		fmt.Sprintf("SET LOCAL idle_in_transaction_session_timeout = %d", limit),
		fmt.Sprintf("SET LOCAL statement_timeout = %d", limit),
		// A password that is about to be published must survive a crash of the server.
		"SELECT pg_catalog.set_config('synchronous_commit', 'local', true) WHERE pg_catalog.current_setting('synchronous_commit') = 'off'",
		fmt.Sprintf("SELECT pg_catalog.pg_advisory_xact_lock(%d)", lockKey(role)),
	}
	// A role that changes its own password has just shown that it can log in.
	asksForObstacle := s.spec.HasAdmin() && endsPublished
	if asksForObstacle {
		statements = append(statements, obstacleQuery(role))
	}
	if !s.spec.HasAdmin() {
		// A role that starts its sessions as another role may change its password only as itself.
		statements = append(statements, "SET LOCAL ROLE NONE")
	}
	answer, err := execute(ctx, conn, strings.Join(statements, "; "))
	if err != nil {
		return fmt.Errorf("locking role %q: %w", role, err)
	}
	if why := obstacles[answer]; asksForObstacle && why != "" {
		return fmt.Errorf("password not changed: role %q %s", role, why)
	}
	return nil
}

// lockKey must never change: two releases may rotate one role at the same time.
func lockKey(role string) uint64 {
	sum := sha256.Sum256([]byte("secretseed:" + role))
	return binary.BigEndian.Uint64(sum[:]) >> 1
}

func quoteName(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// quoteText means the same whatever standard_conforming_strings is.
func quoteText(text string) string {
	return "E'" + textEscaper.Replace(text) + "'"
}

// quoteTexts returns an array.
func quoteTexts(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quoteText(text)
	}
	return "ARRAY[" + strings.Join(quoted, ", ") + "]"
}

var textEscaper = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// execute returns the first field of the last statement's first row, if it has one.
func execute(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", postgresError(ctx, err)
	}
	if len(results) > 0 {
		if rows := results[len(results)-1].Rows; len(rows) > 0 && len(rows[0]) > 0 {
			return string(rows[0][0]), nil
		}
	}
	return "", nil
}
