package conformance

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"database/sql"
	"fmt"
	"net"
	"strings"
	"testing"

	client "github.com/go-sql-driver/mysql"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mysql"
	"github.com/secretseed/secretseed/e2e/relay"
)

type mysqlService struct{ *mysql.Server }

func startFlavor(t *testing.T, flavor mysql.Flavor) *mysqlService {
	t.Helper()
	server, err := mysql.Start(t.Context(), flavor)
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	return &mysqlService{server}
}

func startMySQL(t *testing.T) service { return startFlavor(t, mysql.MySQL) }

func startMariaDB(t *testing.T) service { return startFlavor(t, mysql.MariaDB) }

func (m *mysqlService) target(s *scene) string {
	return fmt.Sprintf("{mysql: {host: %s, port: %d, %s}}", relay.Host, s.relay.To(m.Port), s.loginFields())
}

// exec runs statements in which each %s is one of the texts, quoted.
func (m *mysqlService) exec(t *testing.T, format string, texts ...string) {
	t.Helper()
	var quoted []any
	for _, text := range texts {
		quoted = append(quoted, mysql.Quote(text))
	}
	harness.Must(t, m.Exec(t.Context(), fmt.Sprintf(format, quoted...)))
}

func (m *mysqlService) create(s *scene, password, adminPassword string) {
	m.exec(s.t, "CREATE USER %s IDENTIFIED BY %s, %s IDENTIFIED BY %s; GRANT CREATE USER ON *.* TO %[3]s", s.users[0], password, s.adminUser, adminPassword)
	endSessions := "CONNECTION_ADMIN"
	if m.Flavor == mysql.MariaDB {
		endSessions = "CONNECTION ADMIN"
		m.exec(s.t, "GRANT SELECT ON mysql.* TO %s", s.adminUser)
	}
	switch {
	case s.mode == twoAccounts:
		m.exec(s.t, "CREATE USER %s IDENTIFIED BY %s; GRANT PROCESS, "+endSessions+" ON *.* TO %s; GRANT SELECT ON mysql.* TO %[3]s", s.users[1], rand.Text(), s.adminUser)
	case s.mode == twoPasswords && !s.admin:
		m.exec(s.t, "GRANT APPLICATION_PASSWORD_ADMIN ON *.* TO %s", s.users[0])
	}
}

func (m *mysqlService) accepts(t *testing.T, c credential) (everywhere, anywhere bool, err error) {
	accepted, err := m.Accepts(t.Context(), c.user, c.password)
	return accepted, accepted, err
}

// Without its grant tables MySQL listens only on its socket.
func (m *mysqlService) acceptAnything(s *scene) {
	harness.Must(s.t, m.Restart(s.t.Context(), "--skip-grant-tables"))
	s.relay.Divert(m.Socket)
	s.t.Cleanup(func() { harness.Must(s.t, m.Restart(context.WithoutCancel(s.t.Context()))) })
}

func (m *mysqlService) restart(t *testing.T) { harness.Must(t, m.Restart(t.Context())) }

func (m *mysqlService) ca() string { return m.CA }

func (m *mysqlService) log() string { return m.Log() }

// wantDefinition checks that SHOW CREATE USER has that text for the scene's account.
func (m *mysqlService) wantDefinition(s *scene, text string) {
	s.t.Helper()
	if definition, err := m.Query(s.t.Context(), "SHOW CREATE USER "+mysql.Quote(s.users[0])); !strings.Contains(definition, text) {
		s.t.Errorf("want %q in %q (%v)", text, definition, err)
	}
}

// mysqlTraps are what MySQL or MariaDB does that no other service does. An empty flavor means both.
var mysqlTraps = []struct {
	name   string
	flavor mysql.Flavor
	driver driver
	test   func(*scene, *mysqlService)
}{
	{"logins reach the account of another host", "", withAdmin, func(s *scene, m *mysqlService) {
		first := s.published()
		m.exec(s.t, "CREATE USER %s@localhost IDENTIFIED BY %s", first.user, first.password)
		s.wantNoChange("set userHost")
		m.exec(s.t, "DROP USER %s@localhost", first.user)
		s.wantAccepted(first, "the published credential")
	}},
	{"userHost names the account", "", withAdmin, func(s *scene, m *mysqlService) {
		m.exec(s.t, "RENAME USER %s TO %[1]s@localhost", s.users[0])
		s.edit = strings.NewReplacer("{mysql: {", "{mysql: {userHost: localhost, ")
		s.rotate()
	}},
	{"the account is missing", "", withAdmin, func(s *scene, m *mysqlService) {
		m.exec(s.t, "DROP USER %s", s.users[0])
		s.wantNoChange("does not exist")
	}},
	{"the account is locked", "", withAdmin, func(s *scene, m *mysqlService) {
		m.exec(s.t, "ALTER USER %s ACCOUNT LOCK", s.users[0])
		s.wantNoChange("is locked")
		m.exec(s.t, "ALTER USER %s ACCOUNT UNLOCK", s.users[0])
		s.wantAccepted(s.published(), "the published credential")
	}},
	{"the password has expired", "", withAdmin, func(s *scene, m *mysqlService) {
		m.exec(s.t, "ALTER USER %s PASSWORD EXPIRE", s.users[0])
		s.run("verify").Expect(3)
		s.rotate()
		s.ok("verify")
	}},
	{"an open session holds up a revocation", "", withTwoAccounts, func(s *scene, m *mysqlService) {
		session := m.session(s.t, s.published())
		wantSessionHolds(s, func() error { return session.PingContext(s.t.Context()) })
	}},
	{"the admin could write to a replica", "", withAdmin, func(s *scene, m *mysqlService) {
		m.exec(s.t, "GRANT ALL ON *.* TO %s; SET GLOBAL read_only = ON", s.adminUser)
		s.wantNoChange("is read-only")
		follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'"
		if m.Flavor == mysql.MariaDB {
			follow = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1'"
		}
		m.exec(s.t, "SET GLOBAL read_only = OFF; "+follow)
		s.wantNoChange("is a replica")
		m.exec(s.t, "RESET REPLICA ALL")
		s.wantAccepted(s.published(), "the published credential")
		s.rotate()
	}},
	{"the idle account is no twin", "", withTwoAccounts, onlyATwinIsTouched},
	{"the idle account is in use", "", withTwoAccounts, func(s *scene, m *mysqlService) {
		theirs := credential{s.users[1], "password-of-another-application"}
		m.exec(s.t, "ALTER USER %s IDENTIFIED BY %s", theirs.user, theirs.password)
		m.session(s.t, theirs)
		s.wantNoChange("the idle account is in use")
		s.wantAccepted(theirs, "the idle account's own password")
	}},
	{"other hosts share the password of an account that changes its own", "", driver{}, otherHostsFollow},
	{"other hosts share both passwords", "", withTwoPasswords, otherHostsFollow},
	{"other hosts share the passwords of two accounts", "", withTwoAccounts, otherHostsFollow},
	{"the admin may not read another host's account", mysql.MySQL, withAdmin, func(s *scene, m *mysqlService) {
		m.exec(s.t, "CREATE USER %s@'127.0.0.2' IDENTIFIED BY %s", s.users[0], s.published().password)
		s.wantNoChange("SELECT ON mysql.*")
		s.wantAccepted(s.published(), "the published credential")
	}},
	{"another host's account is put back if the change fails", mysql.MySQL, driver{}, func(s *scene, m *mysqlService) {
		first := s.published()
		m.exec(s.t, "CREATE USER %s@'127.0.0.2' IDENTIFIED BY %s; GRANT SELECT, CREATE USER ON *.* TO %[1]s", first.user, first.password)
		// The history keeps the account from returning to a password, and does not bind the hashes that it sends for others.
		const used = "a-password-that-it-has-had"
		m.exec(s.t, "ALTER USER %s PASSWORD HISTORY 5; ALTER USER %[1]s IDENTIFIED BY %s; ALTER USER %[1]s IDENTIFIED BY 'between'", first.user, used)
		m.exec(s.t, "ALTER USER %s IDENTIFIED BY %s", first.user, first.password)
		s.begin(s.command("set", "app", "password").Input(used)).Wait().Expect(1).Says("password history")
		m.wantFrom(s, "127.0.0.2", first, true)
	}},
	{"a plain rotation ends a second password", mysql.MySQL, withAdmin, func(s *scene, m *mysqlService) {
		stray := credential{s.users[0], "a stray second password"}
		m.exec(s.t, "ALTER USER %s IDENTIFIED BY %s; ALTER USER %[1]s IDENTIFIED BY %[3]s RETAIN CURRENT PASSWORD", stray.user, stray.password, s.published().password)
		s.wantAccepted(stray, "the second password")
		s.rotate()
		s.wantRefused(stray, "the second password")
	}},
	{"the cache has both passwords after a change", mysql.MySQL, withTwoPasswords, cacheIsRefilled},
	{"another plugin is kept", mysql.MySQL, withTwoPasswords, func(s *scene, m *mysqlService) {
		m.exec(s.t, "ALTER USER %s IDENTIFIED WITH sha256_password BY %s", s.users[0], s.published().password)
		s.rotate()
		m.wantDefinition(s, "'sha256_password'")
	}},
	{"a password history", mysql.MySQL, withTwoPasswords, func(s *scene, m *mysqlService) {
		m.exec(s.t, "ALTER USER %s PASSWORD HISTORY 5", s.users[0])
		s.rotate()
		rollBackTo(s, 2)
	}},
	{"three failed logins lock the account", mysql.MySQL, withTwoPasswords, func(s *scene, m *mysqlService) {
		m.exec(s.t, "ALTER USER %s FAILED_LOGIN_ATTEMPTS 3 PASSWORD_LOCK_TIME UNBOUNDED", s.users[0])
		for range 4 {
			s.rotate()
		}
	}},
	{"a password check refuses hashes", mysql.MariaDB, withAdmin, func(s *scene, m *mysqlService) {
		first := s.published()
		m.exec(s.t, "INSTALL SONAME 'simple_password_check'")
		defer m.exec(s.t, "UNINSTALL SONAME 'simple_password_check'")
		s.wantNoChange("strict_password_validation")
		m.exec(s.t, "SET GLOBAL strict_password_validation = OFF")
		s.ok("rotate", "app")
		s.wantReplaced(first)
	}},
	{"other ways of logging in are kept", mysql.MariaDB, withTwoPasswords, func(s *scene, m *mysqlService) {
		m.exec(s.t, "ALTER USER %s IDENTIFIED VIA unix_socket OR ed25519 USING PASSWORD(%s)", s.users[0], s.published().password)
		s.rotate()
		m.wantDefinition(s, "VIA unix_socket OR ed25519 USING")
	}},
}

func TestMySQLTraps(t *testing.T) {
	for _, flavor := range []mysql.Flavor{mysql.MySQL, mysql.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			runTraps(t, startFlavor(t, flavor), flavor)
		})
	}
}

// runTraps runs those of a flavor on the server.
func runTraps(t *testing.T, m *mysqlService, flavor mysql.Flavor) {
	for _, trap := range mysqlTraps {
		if trap.flavor == "" || trap.flavor == flavor {
			t.Run(trap.name, func(t *testing.T) { trap.test(newScene(t, trap.driver, m, options{}), m) })
		}
	}
}

// session stays open until the test ends.
func (m *mysqlService) session(t *testing.T, c credential) *sql.Conn {
	t.Helper()
	connector, err := client.NewConnector(m.Config(c.user, c.password))
	harness.Must(t, err)
	db := sql.OpenDB(connector)
	session, err := db.Conn(t.Context())
	harness.Must(t, err)
	t.Cleanup(func() { _, _ = session.Close(), db.Close() })
	return session
}

func onlyATwinIsTouched(s *scene, m *mysqlService) {
	theirs := credential{s.users[1], "password-of-another-application"}
	m.exec(s.t, "ALTER USER %s IDENTIFIED BY %s; CREATE ROLE IF NOT EXISTS reader", theirs.user, theirs.password)
	setDefaultRole := "SET DEFAULT ROLE reader TO %s"
	if m.Flavor == mysql.MariaDB {
		setDefaultRole = "SET DEFAULT ROLE reader FOR %s"
	}
	for _, statement := range []string{
		"GRANT SELECT ON shop.* TO %s",
		"GRANT SELECT ON shop.* TO %s WITH GRANT OPTION",
		"GRANT SELECT (Db, Host) ON mysql.db TO %s",
		"GRANT reader TO %s",
		setDefaultRole,
		"ALTER USER %s WITH MAX_USER_CONNECTIONS 9",
	} {
		m.exec(s.t, statement, s.users[0])
		s.wantNoChange("differ")
		m.exec(s.t, statement, theirs.user)
	}
	m.exec(s.t, "ALTER USER %s ACCOUNT LOCK", theirs.user)
	s.wantNoChange("ACCOUNT LOCK")
	m.exec(s.t, "ALTER USER %s ACCOUNT UNLOCK", theirs.user)
	s.wantAccepted(theirs, "the idle account's own password")
	s.rotate()
}

// otherHostsFollow has an account that shares the password, as root@localhost does in the images, and one with its own.
func otherHostsFollow(s *scene, m *mysqlService) {
	const sharing, apart = "127.0.0.2", "127.0.0.3"
	old := s.published()
	own := credential{old.user, "a-password-of-its-own"}
	changer := s.adminUser
	if !s.admin {
		changer = old.user
	}
	m.exec(s.t, "GRANT SELECT, CREATE USER ON *.* TO %s", changer)
	m.exec(s.t, "CREATE USER %s@%s IDENTIFIED BY %s, %[1]s@%[4]s IDENTIFIED BY %s", old.user, sharing, old.password, apart, own.password)
	if s.mode == twoAccounts {
		s.wantNoChange(sharing + `" does not exist`)
		m.exec(s.t, "CREATE USER %s@%s IDENTIFIED BY 'unused'", s.users[1], sharing)
	}
	for range 2 {
		s.ok("rotate", "app")
		m.wantFrom(s, sharing, old, overlaps(s.driver))
		current := s.wantReplaced(old)
		m.wantFrom(s, sharing, current, true)
		m.wantFrom(s, sharing, old, false)
		m.wantFrom(s, apart, own, true)
		old = current
	}
}

// wantFrom logs in from another address of the loopback interface.
func (m *mysqlService) wantFrom(s *scene, address string, c credential, want bool) {
	s.t.Helper()
	config := m.Config(c.user, c.password)
	config.DialFunc = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}).DialContext
	if accepted, err := mysql.Accepts(s.t.Context(), config); accepted != want || err != nil {
		s.t.Fatalf("from %s, accepted is %t (%v)%s", address, accepted, err, s.transcript())
	}
}

// cacheIsRefilled logs in as a client that has the wrong RSA key for the server, and so gets in only through the cache.
func cacheIsRefilled(s *scene, m *mysqlService) {
	wrong, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Must(s.t, err)
	client.RegisterServerPubKey("wrong", &wrong.PublicKey)
	cached := func(c credential) bool {
		config := m.Config(c.user, c.password)
		config.ServerPubKey = "wrong"
		accepted, _ := mysql.Accepts(s.t.Context(), config)
		return accepted
	}
	old := s.published()
	if cached(old) {
		s.t.Fatal("the client logs in with an empty cache, so this test would prove nothing")
	}
	s.wantAccepted(old, "the published credential")
	s.ok("rotate", "app")
	if !cached(old) || !cached(s.published()) {
		s.t.Error("after the rotation, a password is not in the cache")
	}
	s.endOverlap()
	if !cached(s.published()) {
		s.t.Error("after the revocation, the password is not in the cache")
	}
}
