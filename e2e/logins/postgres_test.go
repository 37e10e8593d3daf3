package logins

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/relay"
)

type postgresServer struct{ *postgres.Server }

func startPostgres(t *testing.T, start func(context.Context) (*postgres.Server, error)) postgresServer {
	t.Helper()
	running, err := start(t.Context())
	harness.Must(t, err)
	t.Cleanup(running.Stop)
	return postgresServer{running}
}

func (p postgresServer) kind() string { return "postgres" }
func (p postgresServer) port() int    { return p.Port }
func (p postgresServer) ca() string   { return p.CA }
func (p postgresServer) log() string  { return p.Log() }

func (p postgresServer) addAdmin(t *testing.T, name, password string, enough bool) {
	t.Helper()
	harness.Must(t, p.Exec(t.Context(), "CREATE ROLE "+name+" LOGIN CREATEROLE"+map[bool]string{true: " CREATEDB"}[enough]))
	harness.Must(t, p.SetPassword(t.Context(), name, password))
}

// addOwner gives the role settings of its own, which a second account must have too.
func (p postgresServer) addOwner(t *testing.T, name, password, database string) {
	t.Helper()
	harness.Must(t, p.Exec(t.Context(), fmt.Sprintf(`CREATE ROLE %s LOGIN CONNECTION LIMIT 50; COMMENT ON ROLE %[1]s IS 'made by hand';
		ALTER ROLE %[1]s SET search_path = public, "odd; one"; ALTER ROLE %[1]s SET statement_timeout = 500000`, name)))
	harness.Must(t, p.SetPassword(t.Context(), name, password))
	harness.Must(t, p.Exec(t.Context(), "CREATE DATABASE "+database+" OWNER "+name))
}

func (p postgresServer) entrust(t *testing.T, admin, name string) {
	t.Helper()
	harness.Must(t, p.Exec(t.Context(), "GRANT "+name+" TO "+admin+" WITH ADMIN OPTION"))
}

func (p postgresServer) dropAccount(t *testing.T, name string) {
	t.Helper()
	harness.Must(t, p.Exec(t.Context(), "DROP ROLE "+name))
}

func (p postgresServer) dropDatabase(t *testing.T, name string) {
	t.Helper()
	harness.Must(t, p.Exec(t.Context(), "DROP DATABASE "+name+" WITH (FORCE)"))
}

func (p postgresServer) snapshot(t *testing.T, prefix string) string {
	t.Helper()
	text, err := p.Query(t.Context(), fmt.Sprintf(`SELECT string_agg(line, E'\n' ORDER BY line) FROM (
		SELECT concat_ws(' ', r, shobj_description(r.oid, 'pg_authid'),
			(SELECT array_agg(member::regrole ORDER BY member) FROM pg_auth_members WHERE roleid = r.oid),
			(SELECT array_agg(setconfig::text) FROM pg_db_role_setting WHERE setrole = r.oid)) FROM pg_authid r WHERE rolname LIKE '%s%%'
		UNION ALL SELECT concat_ws(' ', datname, datdba::regrole, datacl, datallowconn) FROM pg_database WHERE datname LIKE '%[1]s%%') found (line)`, prefix))
	harness.Must(t, err)
	return text
}

type postgresSession struct {
	t    *testing.T
	conn *pgconn.PgConn
}

// connect goes by the key "uri" if there is one, and checks that it says the same as the others.
func (p postgresServer) connect(t *testing.T, keys map[string]string) (session, error) {
	t.Helper()
	direct := url.URL{Scheme: "postgresql", User: url.UserPassword(keys["username"], keys["password"]), Host: relay.Address(p.Port), Path: "/" + keys["database"], RawQuery: "sslmode=disable"}
	config, err := pgconn.ParseConfig(direct.String())
	harness.Must(t, err)
	if keys["uri"] != "" {
		config, err = pgconn.ParseConfig(strings.Replace(keys["uri"], "sslmode=verify-full", "sslmode=require", 1))
		harness.Must(t, err)
		harness.Equal(t, "the URI", []string{config.User, config.Password, config.Host, fmt.Sprint(config.Port), config.Database},
			[]string{keys["username"], keys["password"], keys["host"], keys["port"], keys["database"]})
	}
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	return postgresSession{t, conn}, err
}

func (s postgresSession) run(statements ...string) (string, error) {
	results, err := s.conn.Exec(s.t.Context(), strings.Join(statements, "; ")).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func (s postgresSession) close() { _ = s.conn.Close(s.t.Context()) }

func TestWhatOnlyPostgreSQLHas(t *testing.T) {
	t.Parallel()
	p := startPostgres(t, postgres.Start)

	t.Run("later schemas and sequences are covered, and a missed table is found", func(t *testing.T) {
		t.Parallel()
		s := newScene(t, p)
		s.apply(owner, writer, reader)
		s.can("app", "CREATE SCHEMA later", "CREATE TABLE later.orders (id serial)")
		s.can("worker", "INSERT INTO later.orders DEFAULT VALUES")
		harness.Equal(t, "the reader's answer", s.can("reports", "SELECT id FROM later.orders"), "1")
		s.cannot("reports", "SELECT nextval('later.orders_id_seq')")
		s.cannot("worker", "TRUNCATE later.orders")

		s.can("app", "SET ROLE NONE", `CREATE TABLE "own; one" (id int)`)
		s.Try("verify").Expect(1).Says("does not have exactly read access")
		s.Do("apply")
		s.can("reports", `SELECT * FROM "own; one"`)
	})

	t.Run("the owner's functions are not run by the admin", func(t *testing.T) {
		t.Parallel()
		s := newScene(t, p)
		s.apply(owner)
		s.can("app", `CREATE FUNCTION public.quote_ident(name) RETURNS text LANGUAGE plpgsql AS $$BEGIN RAISE 'run by the admin'; END$$`,
			s.named("ALTER DATABASE @_shop SET search_path = public, pg_catalog"), s.named("ALTER DATABASE @_shop SET default_transaction_read_only = on"))
		s.apply(owner, reader)
		s.can("reports", "SELECT 1")
	})

	t.Run("only the login's own database changes hands", func(t *testing.T) {
		t.Parallel()
		s := newScene(t, p)
		s.apply(owner)
		harness.Must(t, p.Exec(t.Context(), s.named("CREATE DATABASE @_other OWNER @_app")))
		before := p.snapshot(t, s.named("@_other"))
		s.apply(login("app", shop+", access: write"), login("migrations", shop))
		s.cannot("app", "CREATE TABLE orders (id int)")
		harness.Equal(t, "the other database", p.snapshot(t, s.named("@_other")), before)
	})

	t.Run("adopting a role takes the admin option", func(t *testing.T) {
		t.Parallel()
		s := newScene(t, p)
		s.addOwner(t, s.named("@_app"), "its-password", s.named("@_shop"))
		s.Create(harness.NewSecret("app", map[string]string{"password": "its-password"}))
		s.wantBlocked(`GRANT "@_app" TO "`+s.admin+`" WITH ADMIN OPTION`, login("app", shop+", adopt: true"))
	})

	t.Run("a role that takes any password proves nothing", func(t *testing.T) {
		t.Parallel()
		s := newScene(t, p)
		s.addOwner(t, s.named("@_app"), "its-password", s.named("@_shop"))
		s.entrust(t, s.admin, s.named("@_app"))
		harness.Must(t, p.Exec(t.Context(), s.named("GRANT "+postgres.Trusted+" TO @_app")))
		s.Create(harness.NewSecret("app", map[string]string{"password": "a-guess"}))
		s.wantBlocked("or any password does", login("app", shop+", adopt: true"))
	})
}
