package targets

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

func TestPostgresLogsAVerifierAndNoPassword(t *testing.T) {
	t.Parallel()
	r := newRole(t, role{tls: trusting(database.CA)})
	s := newScene(t, r)
	s.Do("rotate", "app")
	password := s.wantReplaced(s.first)
	harness.Eventually(t, func() error {
		for _, want := range []string{
			fmt.Sprintf(`%s: LOG:  statement: ALTER ROLE "%[1]s" PASSWORD 'SCRAM-SHA-256$`, r.name),
			"user=" + r.name + " database=postgres application_name=secretseed SSL enabled",
		} {
			if !strings.Contains(database.Log(), want) {
				return fmt.Errorf("the log lacks %q", want)
			}
		}
		return nil
	})
	wantEqual(t, strings.Contains(database.Log(), password), false)
}

func TestARoleNameWithQuotesStaysAName(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{`" NOLOGIN --`, `'s \' host=x`, ` Größe; %s`} {
		for _, withAdmin := range []bool{false, true} {
			s := newScene(t, newRole(t, role{suffix: suffix, withAdmin: withAdmin}))
			s.Do("rotate", "app")
			s.wantReplaced(s.first)
		}
	}
}

func TestLibpqLogsInWithASuppliedUnicodePassword(t *testing.T) {
	t.Parallel()
	r := newRole(t, role{})
	s := newScene(t, r)
	for _, password := range []string{
		"composed-caf\u00e9", "decomposed-cafe\u0301", "ligature-\ufb01-\u2168", "soft\u00adhyphen\u1806s", "odd\u00a0spaces\u200bhere",
		"unassigned-\u2168-\U0001f511", "control-\u2168-\t-", "\u0627\ufe8f\u0627\u0627", "directions-\u0627-\u2168", "\u0627\u2100\u0627",
	} {
		s.set(password).Expect(0)
		if err := database.Psql(t.Context(), r.name, password); err != nil {
			t.Errorf("%+q: %v", password, err)
		}
	}
}

func TestThePostgresEnvironmentIsIgnored(t *testing.T) {
	t.Parallel()
	s := newScene(t, newRole(t, role{tls: trusting(database.CA)}))
	otherPort := strconv.Itoa(database.Proxy(t, func(x *postgres.Exchange) {
		t.Error("a connection went to the port in the environment")
		x.Reset()
	}))
	junk := s.WriteFile("junk", "junk")
	for _, name := range []string{"root.crt", "postgresql.crt", "postgresql.key"} {
		s.WriteFile(".postgresql/"+name, "junk")
	}
	s.WriteFile(".pgpass", "*:*:*:*:wrong\n")
	s.WriteFile(".pg_service.conf", "[mine]\nport="+otherPort+"\noptions=-c default_transaction_read_only=on\n")
	for _, service := range []string{"", "mine", "absent"} {
		old, command := s.published(), s.WithSpec("rotate", "app")
		command.Env = append(command.Env, "PGSERVICE="+service, "PGPORT="+otherPort, "PGUSER=junk", "PGDATABASE=junk", "PGPASSWORD=junk",
			"PGOPTIONS=-c default_transaction_read_only=on", "PGTZ=junk", "PGCONNECT_TIMEOUT=junk", "PGTARGETSESSIONATTRS=standby",
			"PGSSLMODE=junk", "PGSSLROOTCERT="+junk, "PGSSLCERT="+junk, "PGSSLKEY="+junk, "PGSSLCERTMODE=require", "PGSSLNEGOTIATION=direct",
			"PGREQUIREAUTH=gss", "PGCHANNELBINDING=junk", "PGMINPROTOCOLVERSION=junk", "PGMAXPROTOCOLVERSION=junk")
		command.Run().Expect(0)
		s.wantReplaced(old)
	}
}

func TestSSLModeDecidesWhichServerIsBelieved(t *testing.T) {
	t.Parallel()
	stranger, _, err := postgres.NewCertificate()
	harness.Must(t, err)
	const unknown = "unknown authority"
	for name, c := range map[string]struct{ tls, refusal string }{
		"the system's roots":      {"sslmode: verify-full", unknown},
		"another authority":       {trusting(stranger), unknown},
		"verify-ca":               {"sslmode: verify-ca, " + trusting(database.CA), ""},
		"verify-ca, another":      {"sslmode: verify-ca, " + trusting(stranger), unknown},
		"require":                 {"sslmode: require", ""},
		"require, with a bad one": {"sslmode: require, " + trusting(stranger), unknown},
		"prefer":                  {"sslmode: prefer", ""},
		"allow":                   {"sslmode: allow", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, newRole(t, role{tls: c.tls}))
			if result := s.Try("rotate", "app"); c.refusal == "" {
				result.Expect(0)
				s.wantReplaced(s.first)
			} else {
				result.Expect(1).Says(c.refusal)
				wantEqual(t, s.service.accepts(s.wantPending()), false)
			}
		})
	}
}

func TestOnlyVerifyFullChecksTheHostName(t *testing.T) {
	t.Parallel()
	s := newScene(t, newRole(t, role{host: "localhost", tls: trusting(database.CA)}))
	s.Try("rotate", "app").Expect(1).Says("certificate", "localhost")
	wantEqual(t, s.service.accepts(s.wantPending()), false)

	s = newScene(t, newRole(t, role{host: "localhost", tls: "sslmode: verify-ca, " + trusting(database.CA)}))
	s.Do("rotate", "app")
	s.wantReplaced(s.first)
}

func TestAServerThatWantsCleartextGetsNoPassword(t *testing.T) {
	t.Parallel()
	s := newScene(t, newRole(t, role{group: postgres.Cleartext}))
	s.target = s.service.target(func(r request) {
		if r.name != "startup" {
			t.Errorf("the server got %s", r.name)
		}
	})
	s.Try("rotate", "app").Expect(1).Says("cleartext", "scram-sha-256")
	s.wantPending()
}

func TestARoleWithSessionDefaultsChangesItsOwnPassword(t *testing.T) {
	t.Parallel()
	r, owner := newRole(t, role{}), newRole(t, role{})
	r.exec("GRANT " + owner.name + " TO %[1]s; ALTER ROLE %[1]s SET role = " + owner.name + "; ALTER ROLE %[1]s SET synchronous_commit = off")
	s := newScene(t, r)
	s.Do("rotate", "app")
	s.wantReplaced(s.first)
}

func TestAnAdminWithoutTheRightChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRole(t, role{withAdmin: true})
	r.exec("REVOKE %s FROM " + r.admin + "; ALTER ROLE " + r.admin + " NOCREATEROLE")
	s := newScene(t, r)
	s.Try("rotate", "app").Expect(1).Says("permission denied")
	s.wantPending()
	wantEqual(t, r.accepts(s.first), true)
}

func TestAnAdminRecoversALostPassword(t *testing.T) {
	t.Parallel()
	s := newScene(t, newRole(t, role{withAdmin: true}))
	s.resetService("a-password-that-nobody-knows")
	s.Do("rotate", "app")
	s.wantReplaced(s.first)
}

func TestRevertingARenameAfterARotationPublishesNoDeadPassword(t *testing.T) {
	t.Parallel()
	s := newScene(t, newRole(t, role{}))
	renamed := s.Spec(`[{name: new, rotation: {target: ` + s.target + `}, data: [{key: password, movedFrom: app/password}]}]`)
	s.OK("apply", "-f", renamed)
	s.OK("rotate", "-f", renamed, "new", "--force")

	s.Try("apply").Expect(1).Says(" new password | secretseed set -f ", " app password")
	s.set(s.OK("get", "new", "password").Stdout).Expect(0)
	s.Do("apply")
	wantEqual(t, s.wantReplaced(s.first), s.Value("new", "password"))
}
