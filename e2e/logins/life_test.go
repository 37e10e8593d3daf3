package logins

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

func pruneLocksAndDeclaringUnlocks(s *scene) {
	s.apply(owner, reader)
	s.can("app", "CREATE TABLE orders (id int)", "INSERT INTO orders VALUES (7)")
	s.rotate("app")
	ownersKeys, readersKeys := s.Values("app"), s.Values("reports")
	open, err := s.connect(s.t, ownersKeys)
	harness.Must(s.t, err)
	defer open.close()

	s.Declare("[{name: other, data: [{key: k}]}]")
	s.Try("prune", "app", "--yes").Expect(1).Says("its accounts would stay open")
	s.apply()
	s.wantServerUnchanged(func() { s.Do("prune").Says("are locked") })
	s.Do("prune", "--yes")
	s.wantRefused(ownersKeys)
	s.wantRefused(readersKeys)
	harness.Eventually(s.t, func() error {
		if _, err := open.run("SELECT 1"); err == nil {
			return fmt.Errorf("the session of %s is still open", ownersKeys["username"])
		}
		return nil
	})

	s.apply(owner, reader).Says("which `prune` had locked")
	harness.Equal(s.t, "the data", s.can("reports", "SELECT id FROM orders"), "7")
	s.rotate("app")
	s.can("app", "DROP TABLE orders")
}

func whatGoesMissing(s *scene) {
	s.apply(owner, reader)
	s.can("app", "CREATE TABLE orders (id int)")
	s.dropAccount(s.t, s.Value("reports", "username"))
	s.dropAccount(s.t, s.Value("app", "username"))
	s.wantServerUnchanged(func() { s.Try("verify").Expect(1).Says("is missing") })
	s.Do("apply")
	s.can("reports", "SELECT id FROM orders")
	s.can("app", "DROP TABLE orders")

	s.dropDatabase(s.t, s.named("@_shop"))
	s.SetStored("app", "at", longAgo)
	s.wantBlocked("an empty one would hide that its data is lost", owner, reader)
	harness.Equal(s.t, "the state", s.state("app"), "blocked")
	s.ExpectNoWrites(func() { s.Try("apply").Expect(1) })
	harness.NextSecond()
	s.Do("apply", "--allow-new", "app")
	s.can("app", "CREATE TABLE anew (id int)")
	s.can("reports", "SELECT id FROM anew")
}

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func aLoginStaysWhereItWasMade(s *scene) {
	s.apply(owner)
	s.can("app", "CREATE TABLE orders (id int)")
	keys := s.Values("app")
	s.wantBlocked("declare a second Secret", login("app", "database: '@_other'"))
	s.wantBlocked("was made with `user: @_app`", strings.Replace(owner, "@_app", "@_other", 1))
	s.throughRelay()
	s.wantBlocked("apply --allow-new app", owner)
	harness.Equal(s.t, "the Secret", s.Values("app"), keys)

	s.Do("apply", "--allow-new", "app")
	if s.Value("app", "port") == keys["port"] || s.Value("app", "password") != keys["password"] {
		s.t.Error("the port has not followed the server, or the password has changed")
	}
	s.rotate("app")
	s.can("app", "DROP TABLE orders")
}

func anAdminWithoutRightsChangesNothing(s *scene) {
	s.admin += "_weak"
	s.addAdmin(s.t, s.admin, s.adminPassword, false)
	s.wantBlocked(map[string]string{"postgres": "CREATEROLE CREATEDB", "mysql": "TRIGGER ON *.* TO", "mongodb": "dbAdminAnyDatabase", "rabbitmq": "set_user_tags"}[s.kind()], owner)
}

func theServerMayComeLater(s *scene) {
	s.addOwner(s.t, s.firstAccount("@_app"), "their-password", s.named("@_theirs"))
	start := s.throughRelay().Watch((*relay.Message).Cut)
	s.Delete("main.admin")
	s.apply(owner, reader).Says("main.admin/password has no value")
	s.Set("main.admin", "password", s.adminPassword).Expect(0)
	s.Do("apply")
	password := s.Value("app", "password")
	harness.Equal(s.t, "the states", []string{s.state("app"), s.state("reports")}, []string{"waiting", "waiting"})
	s.ExpectNoWrites(func() { s.Do("apply") })

	// The name turns out to be taken, and nothing was made under it, so it can still change.
	start()
	s.wantBlocked("write another `user`", owner, reader)
	s.apply(strings.Replace(owner, "@_app", "@_free", 1), reader)
	harness.Equal(s.t, "the password", s.Value("app", "password"), password)
	harness.Equal(s.t, "the states", []string{s.state("app"), s.state("reports")}, []string{"ready", "ready"})
	s.can("app", "CREATE TABLE orders (id int)")
	s.can("reports", "SELECT id FROM orders")
}

func theAdminsPasswordRotates(s *scene) {
	s.adminRotation = "{overlap: none, target: {server: main, passwordKey: password}}"
	s.apply(owner)
	s.Do("rotate", "main.admin")
	s.wantRefused(s.keysOf(s.admin, s.adminPassword, map[string]string{"postgres": "postgres"}[s.kind()]))
	s.apply(owner, reader)
	s.rotate("app")
	s.Do("verify")
}

// The server gets a statement that changes something, and the run dies before the answer. Each time it is a later statement.
func creatingCanBeKilledAnywhere(s *scene) {
	watched := s.throughRelay()
	changes := regexp.MustCompile(`(CREATE|GRANT|REVOKE|ALTER|PUT) |\x02create`)
	var secrets []string
	for fatal := 1; ; fatal++ {
		database := fmt.Sprintf("database: '@_%d'", fatal)
		app, reports := fmt.Sprint("app", fatal), fmt.Sprint("reports", fatal)
		secrets = append(secrets, login(app, database), login(reports, database+", access: read"))
		s.declare(secrets...)
		var seen atomic.Int64
		started := make(chan *harness.Running, 1)
		stop := watched.Watch(func(m *relay.Message) {
			if changes.MatchString(m.Text) && seen.Add(1) == int64(fatal) {
				// Killed first, the run would let the next one start while the server still works on the statement.
				m.DeliverAndCut()
				(<-started).Kill()
			}
		})
		run := s.WithSpec("apply").Start()
		started <- run
		<-run.Done()
		stop()
		for _, name := range []string{app, reports} {
			if s.Exists(harness.CompanionName(name)) {
				s.SkipWaiting(name)
			}
		}
		s.Do("apply")
		s.can(app, "CREATE TABLE orders (id int)")
		s.can(reports, "SELECT id FROM orders")
		s.cannot(reports, "INSERT INTO orders VALUES (1)")
		if fatal > 1 {
			s.wantRefused(with(s.Values("app1"), "database", s.Value(app, "database")))
		}
		if seen.Load() < int64(fatal) {
			s.Do("verify")
			if fatal < 5 {
				s.t.Errorf("only %d statements were seen", fatal-1)
			}
			return
		}
	}
}

func runsMayRace(s *scene) {
	s.declare(owner, writer, reader)
	var runs []*harness.Running
	for range 3 {
		runs = append(runs, s.WithSpec("apply").Start())
	}
	for _, run := range runs {
		run.Wait().Expect(0)
	}
	s.Do("apply")
	s.can("app", "CREATE TABLE orders (id int)")
	s.can("worker", "INSERT INTO orders VALUES (1)")
	s.can("reports", "SELECT id FROM orders")
	s.ExpectSettled()
}
