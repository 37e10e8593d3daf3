package logins

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	client "github.com/go-sql-driver/mysql"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mysql"
)

type mysqlServer struct{ *mysql.Server }

func startMySQL(t *testing.T, flavor mysql.Flavor) mysqlServer {
	t.Helper()
	running, err := mysql.Start(t.Context(), flavor)
	harness.Must(t, err)
	t.Cleanup(running.Stop)
	return mysqlServer{running}
}

func (m mysqlServer) kind() string { return "mysql" }
func (m mysqlServer) port() int    { return m.Port }
func (m mysqlServer) ca() string   { return m.CA }
func (m mysqlServer) log() string  { return m.Log() }

func (m mysqlServer) addAdmin(t *testing.T, name, password string, enough bool) {
	t.Helper()
	rights := "CREATE USER, PROCESS, SELECT, SHOW VIEW, INSERT, UPDATE, DELETE, EXECUTE, CREATE TEMPORARY TABLES, LOCK TABLES, " +
		map[bool]string{true: "CONNECTION ADMIN", false: "CONNECTION_ADMIN"}[m.Flavor == mysql.MariaDB]
	if enough {
		rights += ", CREATE, ALTER, DROP, INDEX, REFERENCES, CREATE VIEW, CREATE ROUTINE, ALTER ROUTINE, EVENT, TRIGGER"
	}
	harness.Must(t, m.Exec(t.Context(), fmt.Sprintf("CREATE USER %s IDENTIFIED BY %s; GRANT %s ON *.* TO %[1]s WITH GRANT OPTION", name, mysql.Quote(password), rights)))
}

func (m mysqlServer) addOwner(t *testing.T, name, password, database string) {
	t.Helper()
	harness.Must(t, m.Exec(t.Context(), fmt.Sprintf("CREATE USER %s IDENTIFIED BY %s; CREATE DATABASE %s; GRANT ALL ON %[3]s.* TO %[1]s", name, mysql.Quote(password), database)))
}

func (mysqlServer) entrust(*testing.T, string, string) {}

func (m mysqlServer) dropAccount(t *testing.T, name string) {
	t.Helper()
	harness.Must(t, m.Exec(t.Context(), "DROP USER "+name))
}

func (m mysqlServer) dropDatabase(t *testing.T, name string) {
	t.Helper()
	harness.Must(t, m.Exec(t.Context(), "DROP DATABASE "+name))
}

func (m mysqlServer) snapshot(t *testing.T, prefix string) string {
	t.Helper()
	accounts := "SELECT CONCAT_WS(' ', User, Host, HEX(authentication_string), account_locked, User_attributes) FROM mysql.user WHERE User LIKE '%s%%'"
	if m.Flavor == mysql.MariaDB {
		accounts = `SELECT CONCAT_WS(' ', User, Host, Priv) FROM mysql.global_priv WHERE User LIKE '%s%%'
			UNION ALL SELECT CONCAT_WS(' ', User, Role) FROM mysql.roles_mapping WHERE User LIKE '%[1]s%%'`
	}
	text, err := m.Query(t.Context(), fmt.Sprintf(`WITH found (line) AS (`+accounts+`
		UNION ALL SELECT CONCAT_WS(' ', GRANTEE, TABLE_SCHEMA, PRIVILEGE_TYPE) FROM information_schema.SCHEMA_PRIVILEGES WHERE TABLE_SCHEMA LIKE '%[1]s%%'
		UNION ALL SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME LIKE '%[1]s%%')
		SELECT CONCAT_WS(' ', COUNT(*), SUM(CRC32(line))) FROM found`, prefix))
	harness.Must(t, err)
	return text
}

type mysqlSession struct {
	t    *testing.T
	pool *sql.DB
	conn *sql.Conn
}

// connect checks that the key "uri", if there is one, says the same as the others.
func (m mysqlServer) connect(t *testing.T, keys map[string]string) (session, error) {
	t.Helper()
	if keys["uri"] != "" {
		uri, err := url.Parse(keys["uri"])
		harness.Must(t, err)
		password, _ := uri.User.Password()
		harness.Equal(t, "the URI", []string{uri.Scheme, uri.User.Username(), password, uri.Hostname(), uri.Port(), strings.TrimPrefix(uri.Path, "/")},
			[]string{"mysql", keys["username"], keys["password"], keys["host"], keys["port"], keys["database"]})
	}
	config := m.Config(keys["username"], keys["password"])
	config.DBName = keys["database"]
	connector, err := client.NewConnector(config)
	harness.Must(t, err)
	pool := sql.OpenDB(connector)
	conn, err := pool.Conn(t.Context())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return mysqlSession{t, pool, conn}, nil
}

func (s mysqlSession) run(statements ...string) (answer string, err error) {
	for _, statement := range statements {
		if err := s.conn.QueryRowContext(s.t.Context(), statement).Scan(&answer); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return "", err
		}
	}
	return answer, nil
}

func (s mysqlSession) close() { _ = errors.Join(s.conn.Close(), s.pool.Close()) }

// These cases change the whole server, so they have one of their own.
func TestWhatOnlyMySQLHas(t *testing.T) {
	t.Parallel()
	m := startMySQL(t, mysql.MySQL)

	t.Run("an account for another host is not the login's", func(t *testing.T) {
		s := newScene(t, m)
		harness.Must(t, m.Exec(t.Context(), "CREATE USER "+s.named("@_app")+"@'10.%' IDENTIFIED BY 'theirs'"))
		s.wantBlocked("this login did not make it", owner)
		s.apply(s.handMade())
		s.apply()
		s.Do("prune", "--yes").Says("lock those by hand")
	})

	t.Run("a definer keeps its privileges", func(t *testing.T) {
		harness.Must(t, m.Exec(t.Context(), "SET GLOBAL log_bin_trust_function_creators = ON"))
		s := newScene(t, m)
		s.apply(owner)
		defining := []string{
			"CREATE TRIGGER one BEFORE INSERT ON orders FOR EACH ROW SET NEW.id = 1",
			"CREATE EVENT one ON SCHEDULE EVERY 1 DAY DO DO 1", "CREATE PROCEDURE one() DO 1",
		}
		s.can("app", "CREATE TABLE orders (id int)")
		s.can("app", defining...)
		s.declare(login("app", shop+", access: write"), login("migrations", shop))
		s.Try("apply").Expect(1).Says("blocked", "run as that account (3 in all)")
		s.can("app", "INSERT INTO orders VALUES (1)")

		s.can("migrations", "DROP TRIGGER one", "DROP EVENT one", "DROP PROCEDURE one")
		s.can("migrations", defining...)
		s.Do("apply").Says("restart its clients")
		s.can("app", "INSERT INTO orders VALUES (1)")
		s.cannot("app", "DROP TABLE orders")
	})

	t.Run("a grant is no pattern under partial_revokes either", func(t *testing.T) {
		harness.Must(t, m.Exec(t.Context(), "SET GLOBAL partial_revokes = ON"))
		eachAccessHasItsRights(newScene(t, m))
	})
}

func TestAServerMayKeepNamesInLowerCase(t *testing.T) {
	t.Parallel()
	m := startMySQL(t, mysql.MariaDB)
	harness.Must(t, m.Restart(t.Context(), "--lower-case-table-names=1"))
	s := newScene(t, m)
	s.apply(login("app", "database: '@_Shop'"), login("reports", "database: '@_Shop', access: read"))
	s.can("app", "CREATE TABLE orders (id int)")
	s.can("reports", "SELECT id FROM orders")
	s.Do("verify")
}
