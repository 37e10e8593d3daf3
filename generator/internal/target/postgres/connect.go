package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/secretseed/secretseed/generator/internal/target"
)

const (
	maxMessageBytes = 1 << 20
	applicationName = "secretseed"
)

// fixedSettings overrides each PG* variable and default file that pgconn would
// act on, other than those that the spec settles and PGSERVICE.
//
// A server that asks for the password itself does not get it. One that asks for
// nothing is let through, for the caller to notice that anything logs in.
const fixedSettings = `password=unused connect_timeout=0 target_session_attrs=any
	sslrootcert='' sslcert='' sslkey='' sslpassword='' sslcertmode=disable sslsni=1 sslnegotiation=postgres
	min_protocol_version=3.0 max_protocol_version=3.0 channel_binding=prefer
	require_auth=!password,!gss,!sspi,!oauth`

// connectWith logs in as the target's role.
func (s *service) connectWith(ctx context.Context, values target.Values) (*pgconn.PgConn, error) {
	who, err := s.spec.As(values)
	if err != nil {
		return nil, err
	}
	return s.connect(ctx, who, s.spec.Database)
}

// connectToChange logs in as the admin, or else with the published password.
func (s *service) connectToChange(ctx context.Context) (*pgconn.PgConn, error) {
	who, err := s.spec.Changer()
	if err != nil {
		return nil, err
	}
	return s.connect(ctx, who, s.spec.Database)
}

func (s *service) connect(ctx context.Context, who target.Credentials, database string) (*pgconn.PgConn, error) {
	password, err := scramPassword(who.Key, who.Password)
	if err != nil {
		return nil, err
	}
	config, err := s.config(who.User, database)
	if err != nil {
		return nil, err
	}
	config.Password = password.Reveal()
	// Under sslmode prefer or allow there are two tries, and the last one's verdict counts.
	var verdict *pgconn.PgError
	keepOpen := config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, pgErr *pgconn.PgError) bool {
		verdict = pgErr
		return keepOpen(conn, pgErr)
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		return conn, nil
	}
	if verdict != nil {
		err = verdict
	}
	return nil, fmt.Errorf("logging in as %q: %w", who.User, postgresError(ctx, err))
}

func (s *service) config(user, database string) (*pgconn.Config, error) {
	server, mode := s.spec.Hosts[0], s.spec.SSLMode
	if mode == "require" && s.spec.Roots != nil {
		mode = "verify-ca" // as libpq does
	}
	config, err := parseConfig(fixedSettings + setting("host", server.Host) + setting("port", strconv.Itoa(server.Port)) +
		setting("dbname", database) + setting("user", user) + setting("sslmode", mode))
	if err != nil {
		return nil, fmt.Errorf("connection settings: %w", err)
	}
	if config.TLSConfig != nil {
		config.TLSConfig.RootCAs = s.spec.Roots
	}
	config.RuntimeParams = map[string]string{"application_name": applicationName, "client_encoding": "UTF8"}
	config.MaxProtocolMessageBodyLen = maxMessageBytes
	return config, nil
}

func setting(name, value string) string {
	return " " + name + "='" + settingEscaper.Replace(value) + "'"
}

var settingEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// parseConfig keeps PGSERVICE out. No setting turns it off, so it is overridden
// with a service that says nothing.
func parseConfig(settings string) (*pgconn.Config, error) {
	if os.Getenv("PGSERVICE") == "" {
		return pgconn.ParseConfig(settings)
	}
	file, err := os.CreateTemp("", "secretseed-service-")
	if err != nil {
		return nil, fmt.Errorf("unset PGSERVICE, which cannot be overridden: %w", err)
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString("[none]\n")
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("unset PGSERVICE, which cannot be overridden: %w", err)
	}
	return pgconn.ParseConfig(settings + setting("service", "none") + setting("servicefile", file.Name()))
}
