package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// conn is one session. It bypasses database/sql, whose pool would open another and send a statement again.
type conn struct {
	session
	// isMariaDB is known only after openToChange.
	isMariaDB bool
}

type session interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
}

// connectWith logs in as the target's account, and makes sure that the server picked that one.
func (s *service) connectWith(ctx context.Context, values target.Values) (*conn, error) {
	credentials, err := s.spec.As(values)
	if err != nil {
		return nil, err
	}
	c, err := s.connect(ctx, credentials, s.spec.Database)
	if err != nil {
		return nil, err
	}
	who := account{credentials.User, s.spec.UserHost}
	matched, err := c.queryOne(ctx, "SELECT CURRENT_USER()")
	if err == nil && !strings.EqualFold(matched, who.user+"@"+who.host) {
		err = fmt.Errorf("logins from here reach another account than %s (set userHost to the host that SELECT CURRENT_USER() shows)", who)
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("logging in as %q: %w", who.user, err)
	}
	return c, nil
}

// connectToChange logs in as the admin, who needs no right to the database, or else with the published password.
func (s *service) connectToChange(ctx context.Context) (*conn, error) {
	if !s.spec.HasAdmin() {
		return s.connectWith(ctx, s.spec.Published)
	}
	admin, err := s.spec.Changer()
	if err != nil {
		return nil, err
	}
	return s.connect(ctx, admin, "")
}

// openToChange is connectToChange for a session that goes on to read or alter accounts.
func (s *service) openToChange(ctx context.Context) (*conn, error) {
	c, err := s.connectToChange(ctx)
	if err != nil {
		return nil, err
	}
	limit := int(target.CallTimeout.Seconds())
	// With wait_timeout, the server frees the lock of a client that vanished without closing its connection.
	// The character set and the modes fix the meaning of what quote writes, and the form of what SHOW answers.
	err = c.exec(ctx, fmt.Sprintf("SET NAMES utf8mb4, SESSION sql_mode = '', SESSION sql_quote_show_create = 1, "+
		"SESSION wait_timeout = %d, SESSION lock_wait_timeout = %d", limit, limit/2))
	var version string
	if err == nil {
		version, err = c.queryOne(ctx, "SELECT VERSION()")
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("setting up the session: %w", err)
	}
	c.isMariaDB = strings.Contains(version, "MariaDB")
	return c, nil
}

func (s *service) connect(ctx context.Context, who target.Credentials, database string) (*conn, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr = "tcp", s.spec.Address()
	config.User, config.Passwd, config.DBName = who.User, who.Password.Reveal(), database
	config.TLS = s.spec.TLS(s.spec.Hosts[0].Host)
	config.AllowFallbackToPlaintext = s.spec.SSLMode == "prefer" || s.spec.SSLMode == "allow"
	config.ConnectionAttributes = "program_name:secretseed"
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, errors.New("the client does not take these connection settings")
	}
	opened, err := connector.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("logging in as %q: %w", who.User, mysqlError(ctx, err))
	}
	ready, ok := opened.(session)
	if !ok {
		_ = opened.Close()
		return nil, errors.New("the client cannot run statements")
	}
	return &conn{session: ready}, nil
}

func (c *conn) close() { _ = c.Close() }

func (c *conn) exec(ctx context.Context, statement string) error {
	if _, err := c.ExecContext(ctx, statement, nil); err != nil {
		return mysqlError(ctx, err)
	}
	return nil
}

// change runs a statement that alters an account. Unless the server gave a
// known reason for not running it, its failure is in doubt.
func (c *conn) change(ctx context.Context, statement string) error {
	err := c.exec(ctx, statement)
	if code, ok := errors.AsType[errorCode](err); err == nil || ok && code.known() {
		return err
	}
	return fmt.Errorf("%w; %w", err, target.ErrInDoubt)
}

// query returns the first column of each row, as text.
func (c *conn) query(ctx context.Context, statement string) ([]string, error) {
	rows, err := c.QueryContext(ctx, statement, nil)
	if err != nil {
		return nil, mysqlError(ctx, err)
	}
	defer func() { _ = rows.Close() }()
	var column []string
	for row := make([]driver.Value, len(rows.Columns())); len(row) > 0; {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, mysqlError(ctx, err)
		}
		if text, ok := row[0].([]byte); ok {
			row[0] = string(text)
		}
		column = append(column, fmt.Sprint(row[0]))
	}
	return column, nil
}

func (c *conn) queryOne(ctx context.Context, statement string) (string, error) {
	column, err := c.query(ctx, statement)
	if err != nil {
		return "", err
	}
	if len(column) != 1 {
		return "", errors.New("the answer made no sense")
	}
	return column[0], nil
}
