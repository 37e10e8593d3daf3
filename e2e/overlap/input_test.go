package overlap

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestASpecErrorSaysWhatToWrite(t *testing.T) {
	t.Parallel()
	const (
		oneRole  = "{postgres: {host: db, database: app, user: app, passwordKey: password}}"
		twoRoles = "{postgres: {host: db, database: app, userKey: username, passwordKey: password, admin: {user: root, passwordFrom: admin/password}}}"
	)
	for _, c := range []struct{ name, rotation, userKey, says string }{
		{"one account", "overlap: 1m, target: " + oneRole, "{key: username, value: app}", "type: account"},
		{"one account twice", "overlap: 1m, target: " + twoRoles, accountKey("app", "app"), "create a second one"},
		{"a short maxOverlap", "overlap: 10m, maxOverlap: 1m, target: " + twoRoles, accountKey("a", "b"), "maxOverlap: 10m or more"},
		{"accounts and no overlap", "overlap: none, target: " + twoRoles, accountKey("a", "b"), `remove "overlap: none"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := fmt.Sprintf("[{name: admin, data: [{key: password}]}, {name: app, rotation: {%s}, data: [%s, {key: password}]}]", c.rotation, c.userKey)
			harness.Offline(t, "validate", "-f", "-").Input(spec).Run().Expect(2).Says(c.says)
		})
	}
}

func TestASecondRoleThatIsNotReadyIsNotPublished(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, spoil, says string
		mend              func(*roles)
	}{
		{"missing", "DROP ROLE $b", "does not exist", (*roles).createSecond},
		{"closed to the admin", "REVOKE $b FROM $rotator", "42501", func(r *roles) { r.exec("GRANT $b TO $rotator WITH ADMIN OPTION") }},
		{"acting as itself", "ALTER ROLE $b RESET role", "same role", func(r *roles) { r.exec("ALTER ROLE $b SET role = '$a'") }},
		{"no member", "REVOKE $a FROM $b", "same role", func(r *roles) { r.exec("GRANT $a TO $b") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRoles(t)
			s := newScene(t, r)
			first := s.published()
			r.exec(c.spoil)
			s.run("rotate", "app").Expect(1).Says(c.says)
			s.run("revoke", "app", "--force")
			s.wantPublished(first)

			c.mend(r)
			s.rotate()
		})
	}
}

func TestARevocationThatTheAdminMayNotMakeFailsAndIsFinishedLater(t *testing.T) {
	t.Parallel()
	r := newRoles(t)
	s := newScene(t, r)
	old, next := s.rotate()
	r.exec("ALTER ROLE $rotator NOCREATEROLE")
	s.run("revoke", "app").Expect(1).Says("could not be revoked")
	s.run("rollback", "app", "--to=1").Expect(1).Says("could not be revoked")
	s.wantOverlap(old, next)

	r.exec("ALTER ROLE $rotator CREATEROLE")
	s.ok("revoke", "app")
	s.wantRevoked(old, next)
}

func TestARunThatMayNotListPodsStartsNoOverlapAndEndsNone(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		sighted, blind := s.User, s.NewUser(secretsOnly)
		s.User = blind
		s.ExpectNoWrites(func() { s.run("rotate", "app").Expect(1).Says("workloads.enabled") })

		s.User = sighted
		old, next := s.rotate()
		s.User, s.rotation = blind, "overlap: 1s"
		s.applyPastTheOverlap()
		s.run("revoke", "app").Expect(1).Says("workloads.enabled")
		s.wantOverlap(old, next)
	})
}

func TestASpecThatDropsTheAccountInUseChangesNothing(t *testing.T) {
	t.Parallel()
	for name, revert := range map[string]func(*scene, *roles){
		"back to one role": func(s *scene, r *roles) { r.alone, s.rotation = true, "generation: 1" },
		"another name":     func(s *scene, r *roles) { s.userKey = accountKey(r.a, "other") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRoles(t)
			s := newScene(t, r)
			old, next := s.rotate()
			wantBlocked := func() {
				t.Helper()
				revert(s, r)
				for _, command := range [][]string{{"apply"}, {"rotate", "app"}, {"revoke", "app", "--force"}} {
					s.run(command...).Expect(1).Says("in use", "put")
				}
				r.alone, s.rotation, s.userKey = false, "overlap: 1h", ""
			}
			wantBlocked()
			s.wantOverlap(old, next)
			s.ok("revoke", "app")
			wantBlocked()
			s.wantRevoked(old, next)
		})
	}
}

func TestTheAccountChangesOnlyWithItsPassword(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		first := s.published()
		s.set("username", "stranger")
		s.wantPublished(first)

		old, next := s.rotate()
		s.Edit("app", func(secret *corev1.Secret) { secret.Data["username"] = []byte(old.user) })
		s.ok("apply").Says("was retired")
		s.wantOverlap(old, next)

		s.Edit("app", func(secret *corev1.Secret) { secret.Data["username"] = []byte("stranger") })
		s.run("revoke", "app", "--force").Expect(1).Says("edited by hand")
		s.Edit("app", func(secret *corev1.Secret) { delete(secret.Data, "username") })
		s.ok("apply")
		s.wantOverlap(old, next)
	})
}
