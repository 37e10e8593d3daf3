package logins

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mysql"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/relay"
)

// What follows a slip is decided outside the drivers, so one server with two accounts and one with two passwords stand for all.
func TestOrdinaryMistakesBreakNothingAndHaveAWayOut(t *testing.T) {
	t.Parallel()
	for _, running := range []server{startPostgres(t, postgres.Start), startMySQL(t, mysql.MariaDB)} {
		for name, test := range map[string]func(*scene){
			"a slip in an adoption replaces no key":          aSlipInAnAdoptionReplacesNoKey,
			"an adopted login is renamed, and pruned early":  anAdoptedLoginIsRenamedAndPrunedEarly,
			"a rename that went wrong breaks nothing":        aRenameThatWentWrongBreaksNothing,
			"a deleted Secret's accounts are locked":         aDeletedSecretsAccountsAreLocked,
			"a new address must have the data":               aNewAddressMustHaveTheData,
			"a change of owner is reverted":                  aChangeOfOwnerIsReverted,
			"a backup from before prune is restored":         aBackupFromBeforePruneIsRestored,
			"a pruned name is used for another login":        aPrunedNameIsUsedAgain,
			"a database is made anew during a failed change": aDatabaseIsMadeAnewDuringAChange,
		} {
			t.Run(running.kind()+": "+name, func(t *testing.T) {
				t.Parallel()
				test(newScene(t, running))
			})
		}
	}
}

// handMade gives the Secret "app" an account and a database that were made by hand, and returns the login that adopts them.
func (s *scene) handMade() string {
	s.addOwner(s.t, s.named("@_app"), "its-password", s.named("@_shop"))
	s.entrust(s.t, s.admin, s.named("@_app"))
	s.Create(harness.NewSecret("app", s.keysOf("@_app", "its-password", "@_shop")))
	return login("app", shop+", adopt: true")
}

func aSlipInAnAdoptionReplacesNoKey(s *scene) {
	adopting := s.handMade()
	s.addOwner(s.t, s.named("@_theirs"), "their-password", s.named("@_taken"))
	keys := s.Values("app")
	for _, database := range []string{"@_shpo", "@_taken"} {
		s.wantBlocked("database", strings.Replace(adopting, "@_shop", database, 1))
		harness.Equal(s.t, "the Secret", s.Values("app"), keys)
	}
	s.apply(adopting)
	s.declare(login("app", shop+", adopt: true, access: write"), login("migrations", shop))
	s.Try("apply").Expect(1).Says("cannot change to or from `owner`")
	s.can("app", "CREATE TABLE orders (id int)")
}

func anAdoptedLoginIsRenamedAndPrunedEarly(s *scene) {
	s.apply(s.handMade())
	keys := s.Values("app")
	s.declare("{name: web, login: {server: main, user: '@_app', adopt: true, " + shop + "}, data: [{key: password, movedFrom: app/password}]}")
	s.wantServerUnchanged(func() { s.Do("prune", "--yes") })
	s.Do("apply")
	harness.Equal(s.t, "the Secret", s.Values("web"), keys)
	s.rotate("web")
}

func aRenameThatWentWrongBreaksNothing(s *scene) {
	s.apply(owner)
	keys := s.Values("app")
	renamed := func(fields, data string) string {
		return "{name: web, login: {server: main, " + fields + "}" + data + "}"
	}
	const moved = ", data: [{key: password, movedFrom: app/password}]"
	for _, slip := range []string{renamed("user: '@_web', "+shop, moved), renamed("user: '@_app', "+shop, "")} {
		s.wantBlocked("web", slip)
		s.wantServerUnchanged(func() { s.Try("prune", "--yes").Expect(1).Says("before web has taken them over") })
	}
	s.wantBlocked("web", renamed("user: '@_app', database: '@_shpo'", moved))
	if s.Exists("web") {
		s.t.Error("a Secret was published that cannot log in")
	}
	s.apply(renamed("user: '@_app', "+shop, moved))
	s.Do("prune", "--yes")
	s.ExpectNoWrites(func() { s.Do("prune", "--yes").Says("nothing to do") })
	harness.Equal(s.t, "the Secret", s.Values("web"), keys)
	s.can("web", "SELECT 1")
}

func aDeletedSecretsAccountsAreLocked(s *scene) {
	way := s.throughRelay()
	for range 2 {
		s.apply(owner)
		keys := s.Values("app")
		s.declare()
		s.Edit("app", func(secret *corev1.Secret) { secret.Labels = nil })
		s.Do("prune", "--yes").Says("nothing to do")
		s.Delete("app")
		reconnect := way.Watch((*relay.Message).Cut)
		s.Try("prune", "--yes").Expect(1).Says("could not be locked")
		reconnect()
		s.Do("prune", "--yes").Says("are locked")
		s.wantRefused(keys)
		s.ExpectNoWrites(func() { s.Do("prune", "--yes").Says("nothing to do") })
	}
}

func aNewAddressMustHaveTheData(s *scene) {
	old := s.throughRelay()
	s.apply(owner, login("lost", "database: '@_lost'"))
	s.Do("rotate", "app")
	old.Watch((*relay.Message).Cut)
	s.dropDatabase(s.t, s.named("@_lost"))
	keys := s.Values("lost")

	s.throughRelay()
	s.declare(owner, login("lost", "database: '@_lost'"))
	s.Try("apply", "--allow-new", "app", "--allow-new", "lost").Expect(1).Says("bring the data there first")
	harness.Equal(s.t, "the Secret", s.Values("lost"), keys)
	s.revoke("app")

	s.declare(owner)
	s.Do("prune", "--yes", "--force")
	s.apply(owner, login("lost", "database: '@_lost'"))
	s.can("lost", "CREATE TABLE anew (id int)")
}

func aChangeOfOwnerIsReverted(s *scene) {
	s.apply(owner)
	s.can("app", "CREATE TABLE orders (id int)")
	s.apply(login("app", shop+", access: write"), login("migrations", shop))
	if s.kind() == "postgres" {
		s.wantBlocked("declare it with `access: write` for one run", owner)
	}
	s.apply(owner, login("migrations", shop+", access: write"))
	s.cannot("migrations", "DROP TABLE orders")
	s.can("app", "DROP TABLE orders")
}

func aBackupFromBeforePruneIsRestored(s *scene) {
	s.apply(owner)
	restore := s.BackUp()
	s.declare()
	s.Do("prune", "--yes")

	restored := s.inNewCluster()
	restored.Delete("main.admin")
	restored.OK(restore...)
	restored.declare(owner)
	restored.wantRefused(restored.Values("app"))
	restored.Do("verify", "--repair")
	restored.can("app", "SELECT 1")
}

func aPrunedNameIsUsedAgain(s *scene) {
	for _, next := range []string{login("app", "database: '@_shpo'"), owner, strings.Replace(login("app", "database: '@_third'"), "@_app", "@_third", 1)} {
		s.apply(next)
		s.can("app", "CREATE TABLE orders (id int)")
		keys := s.Values("app")
		s.declare()
		s.Do("prune", "--yes")
		s.wantRefused(keys)
	}

	other := login("other", "database: '@_other'")
	s.apply(owner, other, writer)
	s.apply(owner, other)
	s.Do("prune", "--yes")
	s.wantBlocked("write another `user`", owner, other, login("worker", "database: '@_other', access: read"))
}

func aDatabaseIsMadeAnewDuringAChange(s *scene) {
	s.apply(owner, reader)
	s.dropDatabase(s.t, s.named("@_shop"))
	s.Try("rotate", "app").Expect(1).Says("--allow-new")
	s.SkipWaiting("app")
	harness.NextSecond()
	s.Do("apply", "--allow-new", "app")
	s.can("app", "CREATE TABLE anew (id int)")
	s.can("reports", "SELECT id FROM anew")
}
