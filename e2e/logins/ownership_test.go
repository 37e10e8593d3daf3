package logins

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

func strangersAreUntouched(s *scene) {
	stranger := s.firstAccount("@_theirs")
	s.addOwner(s.t, stranger, "their-password", s.named("@_taken"))
	s.entrust(s.t, s.admin, stranger)
	s.wantBlocked(`the account "`+stranger+`" exists, and this login did not make it`, login("theirs", shop))
	s.wantBlocked(`the database "@_taken" exists`, login("app", "database: '@_taken'"))
	if s.Exists("theirs") || s.Exists("app") {
		s.t.Error("a password was published that can never work")
	}
	s.wantServerUnchanged(func() { s.Try("apply", "--allow-new", "app").Expect(1) })

	s.Create(harness.NewSecret("theirs", map[string]string{"password": "a-guess"}))
	s.wantBlocked("does not log in", strings.Replace(login("theirs", "database: '@_taken', adopt: true"), "@_theirs", stranger, 1))
	s.wantServerUnchanged(func() {
		s.Try("verify", "--repair").Expect(1)
		s.Try("rotate", "theirs", "--force").Expect(1)
	})
	if _, err := s.try(s.keysOf(stranger, "their-password", "@_taken"), "SELECT 1"); err != nil {
		s.t.Errorf("the stranger is locked out: %v", err)
	}
}

func onlyOurClusterIsLetIn(s *scene) {
	s.apply(owner, reader)
	s.can("app", "CREATE TABLE orders (id int)")
	s.rotate("app")

	second := s.inNewCluster()
	second.wantBlocked("was made by another cluster", owner, reader)
	second.wantBlocked(`the database "@_shop" exists`, login("other", shop))

	restored := s.inNewCluster()
	restored.Delete("main.admin")
	restored.OK(s.BackUp()...)
	restored.apply(owner, reader)
	restored.Do("verify")
	restored.Do("revoke", "app")
	restored.rotate("app")
	restored.can("app", "DROP TABLE orders")
}

func aLostCompanionIsProvedByItsPassword(s *scene) {
	s.apply(owner, reader)
	s.Delete(harness.CompanionName("app"))
	s.Do("apply")
	s.Do("revoke", "app")
	s.rotate("app")

	// With the Secret gone too, the account is the trace of its password.
	keys := s.Values("app")
	s.Lose("app")
	s.wantBlocked("or by this Secret before it was lost", owner, reader)
	s.declare(owner)
	if s.kind() != "mysql" {
		s.Set("app", "username", keys["username"]).Expect(0)
	}
	s.Set("app", "password", keys["password"]).Expect(0)
	s.apply(owner, reader)
	harness.Equal(s.t, "the Secret", s.Values("app"), keys)
	s.Do("verify")
}

func aNameTakenMeanwhileIsNotRotated(s *scene) {
	s.apply(owner)
	name := s.named("@_app_b")
	if s.kind() == "mysql" {
		name = s.named("@_app")
	}
	s.dropAccount(s.t, name)
	s.addOwner(s.t, name, "their-password", s.named("@_theirs"))
	s.entrust(s.t, s.admin, name)
	s.wantServerUnchanged(func() {
		s.Try("rotate", "app").Expect(1).Says("this login did not make it")
		s.Do("rotate", "app", "--abandon", "--force")
		s.declare()
		s.Try("prune", "--yes").Expect(1).Says("is not one that this login made")
	})
}

func anExistingDatabaseIsAdopted(s *scene) {
	s.addOwner(s.t, s.named("@_app"), "its-password", s.named("@_shop"))
	s.entrust(s.t, s.admin, s.named("@_app"))
	first := s.keysOf("@_app", "its-password", "@_shop")
	_, err := s.try(first, "CREATE TABLE orders (id int)")
	harness.Must(s.t, err)
	adopting := login("app", shop+", adopt: true")
	s.wantBlocked("must be the password that @_app has now", adopting)

	stop := s.serve(first)
	s.Set("app", "password", "a-slip").Expect(1).Says("does not log in")
	s.Set("app", "password", "its-password").Expect(0)
	s.apply(adopting, reader)
	s.can("reports", "SELECT id FROM orders")
	s.Do("rotate", "app")
	stopSecond := s.serve(s.Values("app"))
	stop()
	s.revoke("app")
	s.wantRefused(first)
	s.can("app", "ALTER TABLE orders ADD COLUMN seen int", "CREATE TABLE later (id int)")
	stopSecond()

	s.rotate("app")
	harness.Equal(s.t, "the account", s.Value("app", "username"), s.named("@_app"))
	s.can("app", "DROP TABLE later")

	second := s.inNewCluster()
	second.Create(harness.NewSecret("app", map[string]string{"password": s.Value("app", "password")}))
	second.wantBlocked("was made by another cluster", adopting)
}

// serve logs in again and again, as an application with those keys, and fails the test if a login does.
func (s *scene) serve(keys map[string]string) (stop func()) {
	const mostLogins = 100_000
	var stopped atomic.Bool
	var client sync.WaitGroup
	client.Go(func() {
		for logins := 0; logins == 0 || logins < mostLogins && !stopped.Load(); logins++ {
			if _, err := s.try(keys, "INSERT INTO orders (id) VALUES (1)"); err != nil {
				s.t.Errorf("login %d failed: %v", logins+1, err)
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
	stop = func() {
		stopped.Store(true)
		client.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}
