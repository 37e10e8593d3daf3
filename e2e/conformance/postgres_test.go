package conformance

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/relay"
)

type postgresService struct{ *postgres.Server }

func startPostgres(t *testing.T) service { return startPostgresService(t) }

func startPostgresService(t *testing.T) *postgresService {
	t.Helper()
	server, err := postgres.Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	return &postgresService{server}
}

func (p *postgresService) target(s *scene) string {
	return fmt.Sprintf("{postgres: {host: %s, port: %d, database: postgres, %s}}", relay.Host, s.relay.To(p.Port), s.loginFields())
}

func (p *postgresService) exec(t *testing.T, format string, names ...string) {
	t.Helper()
	var quoted []any
	for _, name := range names {
		quoted = append(quoted, postgres.Name(name))
	}
	harness.Must(t, p.Exec(t.Context(), fmt.Sprintf(format, quoted...)))
}

func (p *postgresService) create(s *scene, password, adminPassword string) {
	p.exec(s.t, "CREATE ROLE %s LOGIN; CREATE ROLE %s LOGIN CREATEROLE IN ROLE pg_signal_backend", s.users[0], s.adminUser)
	if s.mode == twoAccounts {
		// The setting takes the role's name as text, which an identifier also gives.
		p.exec(s.t, "CREATE ROLE %[2]s LOGIN IN ROLE %[1]s; ALTER ROLE %[2]s SET role = %[1]s", s.users...)
	}
	for _, user := range s.users {
		p.exec(s.t, "GRANT %s TO %s WITH ADMIN OPTION, INHERIT FALSE, SET FALSE", user, s.adminUser)
	}
	harness.Must(s.t, p.SetPassword(s.t.Context(), s.users[0], password))
	harness.Must(s.t, p.SetPassword(s.t.Context(), s.adminUser, adminPassword))
}

func (p *postgresService) accepts(t *testing.T, c credential) (everywhere, anywhere bool, err error) {
	accepted, err := p.Accepts(t.Context(), c.user, c.password)
	return accepted, accepted, err
}

func (p *postgresService) acceptAnything(s *scene) {
	for _, user := range s.users {
		p.exec(s.t, "GRANT %s TO %s", postgres.Trusted, user)
	}
}

func (p *postgresService) restart(t *testing.T) { harness.Must(t, p.Restart(t.Context())) }

func (p *postgresService) ca() string { return p.CA }

func (p *postgresService) log() string { return p.Log() }

func TestAnAdminDoesNotChangeThePasswordOfARoleThatCannotLogIn(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	for _, c := range []struct{ breaks, mends, says string }{
		{"ALTER ROLE %s VALID UNTIL '2020-01-01'", "ALTER ROLE %s VALID UNTIL 'infinity'", "has expired"},
		{"ALTER ROLE %s NOLOGIN", "ALTER ROLE %s LOGIN", "may not log in"},
		{"ALTER ROLE %s CONNECTION LIMIT 0", "ALTER ROLE %s CONNECTION LIMIT -1", "too many connections"},
	} {
		s := newScene(t, withAdmin, p, options{})
		p.exec(t, c.breaks, s.users[0])
		s.wantNoChange(c.says)
		p.exec(t, c.mends, s.users[0])
		s.wantAccepted(s.published(), "the published credential")
	}
}

func TestTheIdleRoleIsTouchedOnlyIfItIsTheTwinOfTheOneInUse(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	// The arguments of each statement are the role in use and the idle one.
	for _, c := range []struct{ breaks, mends, says string }{
		{"ALTER ROLE %[2]s RESET role", "ALTER ROLE %[2]s SET role = %[1]s", "do not act as the same role"},
		{"REVOKE %s FROM %s", "GRANT %s TO %s", "do not act as the same role"},
		{"GRANT %s TO %s WITH SET FALSE", "GRANT %s TO %s WITH SET TRUE", "do not act as the same role"},
		{"ALTER ROLE %[2]s IN DATABASE postgres SET role = %[2]s", "ALTER ROLE %[2]s IN DATABASE postgres RESET role", "do not act as the same role"},
		{"ALTER ROLE %[1]s SET search_path = shop", "ALTER ROLE %[2]s SET search_path = shop", "the setting search_path"},
		{"ALTER ROLE %[2]s IN DATABASE template1 SET work_mem = 64", "ALTER ROLE %[1]s IN DATABASE template1 SET work_mem = 64", "the setting work_mem"},
		{"ALTER ROLE %[1]s CONNECTION LIMIT 9", "ALTER ROLE %[2]s CONNECTION LIMIT 9", "CONNECTION LIMIT"},
		{"ALTER ROLE %[2]s SUPERUSER", "ALTER ROLE %[2]s NOSUPERUSER", "is a superuser"},
		{"ALTER ROLE %[1]s REPLICATION", "ALTER ROLE %[1]s NOREPLICATION", "lacks the REPLICATION"},
		{"ALTER ROLE %[2]s NOLOGIN", "ALTER ROLE %[2]s LOGIN", "may not log in"},
		{"REVOKE CONNECT ON DATABASE template1 FROM PUBLIC; GRANT CONNECT ON DATABASE template1 TO %[1]s; GRANT %[1]s TO %[2]s WITH INHERIT FALSE",
			"GRANT CONNECT ON DATABASE template1 TO %[2]s", "the database template1"},
	} {
		s := newScene(t, withTwoAccounts, p, options{})
		theirs := credential{s.users[1], "password-of-another-application"}
		harness.Must(t, p.SetPassword(t.Context(), theirs.user, theirs.password))
		p.exec(t, c.breaks, s.users...)
		s.wantNoChange(c.says)
		p.exec(t, c.mends, s.users...)
		s.wantAccepted(theirs, "the idle role's own password")
		s.rotate()
	}
}

func TestAnIdleRoleThatIsMissingOrInUseStopsARotation(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	s := newScene(t, withTwoAccounts, p, options{})
	theirs := credential{s.users[1], "password-of-another-application"}
	harness.Must(t, p.SetPassword(t.Context(), theirs.user, theirs.password))
	session, err := p.Connect(t.Context(), theirs.user, theirs.password)
	harness.Must(t, err)
	s.wantNoChange("the idle account is in use")
	harness.Must(t, session.Close(t.Context()))
	s.wantAccepted(theirs, "the idle role's own password")
	p.exec(t, "DROP ROLE %s", theirs.user)
	s.wantNoChange("does not exist")
}

// Without the companion, only the spec says which account may hold an old password.
func TestALostCompanionDoesNotRevokeAStrangersRole(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	s := newScene(t, withTwoAccounts, p, options{})
	s.rotate()
	theirs := credential{"billing", "password-of-another-application"}
	p.exec(t, "CREATE ROLE %s LOGIN; GRANT %[1]s TO %s WITH ADMIN OPTION", theirs.user, s.adminUser)
	harness.Must(t, p.SetPassword(t.Context(), theirs.user, theirs.password))
	s.Delete(harness.CompanionName("app"))
	s.edit = strings.NewReplacer(s.users[0], theirs.user)
	s.run("apply")
	s.run("revoke", "app", "--force").Expect(1).Says("do not act as the same role")
	s.wantAccepted(theirs, "the stranger's password")
}

// The server runs its logical replication launcher under that role's name.
func TestTheBootstrapSuperuserCanBeTheFirstRole(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	s := newScene(t, withTwoAccounts, bootstrapService{p}, options{})
	s.users[0] = "postgres"
	s.Delete("app")
	s.Delete(harness.CompanionName("app"))
	s.Create(harness.NewSecret("app", map[string]string{"username": "postgres", "password": p.SuperPassword}))
	s.ok("apply")
	s.rotate()
	s.rotate()
}

type bootstrapService struct{ *postgresService }

func (p bootstrapService) create(s *scene, _, adminPassword string) {
	p.exec(s.t, "CREATE ROLE %s LOGIN IN ROLE postgres; ALTER ROLE %[1]s SET role = postgres; CREATE ROLE %s LOGIN SUPERUSER", s.users[1], s.adminUser)
	harness.Must(s.t, p.SetPassword(s.t.Context(), s.adminUser, adminPassword))
}

func TestARoleWhoseTransactionsAreReadOnlyRotates(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	for _, d := range []driver{{}, withAdmin} {
		s := newScene(t, d, p, options{})
		p.exec(t, "ALTER ROLE %s SET default_transaction_read_only = on; ALTER ROLE %s SET default_transaction_read_only = on", s.users[0], s.adminUser)
		s.rotate()
	}
}

func TestEveryHashOfThePasswordIsTheServersVerifier(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	s := newScene(t, withAdmin, p, options{})
	const hash = "{key: verifier, type: hash, from: app/password, algorithm: scram-sha-256}"
	s.edit = strings.NewReplacer("special: true}]}", "special: true}, "+hash+"]}, {name: pooler, data: ["+hash+"]}")
	wantOnServer := func(secret string) {
		t.Helper()
		stored, err := p.Query(t.Context(), "SELECT rolpassword FROM pg_authid WHERE rolname = '"+s.users[0]+"'")
		if verifier := s.Value(secret, "verifier"); stored != verifier {
			t.Errorf("%s has %s, and the server %s (%v)", secret, verifier, stored, err)
		}
	}
	// A verifier from elsewhere has a salt of its own, which a repair must keep.
	adopted, err := p.Query(t.Context(), "SELECT rolpassword FROM pg_authid WHERE rolname = '"+s.users[0]+"'")
	harness.Must(t, err)
	s.Edit("app", func(secret *corev1.Secret) { secret.Data["verifier"] = []byte(adopted) })
	s.ok("apply")
	harness.Must(t, p.SetPassword(t.Context(), s.users[0], "changed-by-someone-else"))
	s.ok("verify", "app", "--repair")
	if wantOnServer("app"); s.Value("app", "verifier") != adopted {
		t.Error("the adopted verifier was replaced")
	}
	for _, command := range [][]string{{"rotate", "app"}, {"rollback", "app", "--to", "1"}} {
		s.ok(command...)
		wantOnServer("app")
		wantOnServer("pooler")
	}
}

func TestAnOpenPostgresSessionHoldsUpARevocationUntilItIsForced(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	s := newScene(t, withTwoAccounts, p, options{})
	old := s.published()
	session, err := p.Connect(t.Context(), old.user, old.password)
	harness.Must(t, err)
	defer func() { _ = session.Close(t.Context()) }()
	wantSessionHolds(s, func() error { return session.Ping(t.Context()) })
}
