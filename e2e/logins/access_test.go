package logins

import (
	"strings"

	"github.com/secretseed/secretseed/e2e/harness"
)

func oneLineGivesADatabase(s *scene) {
	s.declare(owner)
	if said := s.Set("main.admin", "password", s.adminPassword).Expect(0).Output(); strings.Contains(said, "app ") || s.Exists(harness.CompanionName("app")) {
		s.t.Errorf("setting the admin's password has begun the login:\n%s", said)
	}
	s.wantServerUnchanged(func() { s.Do("plan").Says(s.named("the database @_shop on main, owned by the account")) })
	s.Do("apply").Says("created", s.named("the database @_shop"))
	harness.Equal(s.t, "the state", s.state("app"), "ready")
	s.can("app", "CREATE TABLE first (id int)")
	s.ExpectSettled()

	passwords := []string{s.Value("app", "password")}
	s.rotate("app")
	s.can("app", "ALTER TABLE first ADD COLUMN seen int", "CREATE TABLE second (id int)")
	s.rotate("app")
	s.can("app", "DROP TABLE second")
	s.Do("status").Says(s.named("owner access to @_shop on main, as ") + s.Value("app", "username"))
	s.Do("verify").Says("have the rights that the spec gives them")

	for _, password := range append(passwords, s.Value("app", "password"), s.adminPassword) {
		if strings.Contains(s.log(), password) {
			s.t.Error("a password is in the server's log")
		}
	}
}

func eachAccessHasItsRights(s *scene) {
	// In a MySQL grant, "_" would match the "x" of the neighbour's name.
	s.apply(owner, login("neighbour", "database: '@xshop'"))
	s.can("app", "CREATE TABLE early (id int)", "INSERT INTO early VALUES (1)")
	s.apply(reader, writer, owner, login("neighbour", "database: '@xshop'"))
	s.rotate("app")
	s.can("app", "CREATE TABLE late (id int)", "INSERT INTO late VALUES (1)")
	for _, table := range []string{"early", "late"} {
		s.can("worker", "INSERT INTO "+table+" VALUES (2)", "UPDATE "+table+" SET id = id * 10", "DELETE FROM "+table+" WHERE id = 10")
		harness.Equal(s.t, "the reader's answer", s.can("reports", "SELECT id FROM "+table), "20")
		s.cannot("reports", "INSERT INTO "+table+" VALUES (3)", "UPDATE "+table+" SET id = 3", "DELETE FROM "+table, "DROP TABLE "+table, "CREATE TABLE more (id int)")
		s.cannot("worker", "DROP TABLE "+table, "ALTER TABLE "+table+" ADD COLUMN more int", "CREATE TABLE more (id int)")
	}
	s.rotate("reports")
	s.can("reports", "SELECT id FROM late")
	for _, name := range []string{"app", "worker", "reports"} {
		s.wantRefused(with(s.Values(name), "database", s.named("@xshop")))
	}
	s.wantRefused(with(s.Values("neighbour"), "database", s.named("@_shop")))
	s.Do("verify")
	s.ExpectSettled()
}

func changingAccessTakesRightsAway(s *scene) {
	s.apply(owner, writer, reader)
	s.can("app", "CREATE TABLE orders (id int)")
	s.apply(owner, login("worker", shop+", access: read"), login("reports", shop+", access: write"))
	s.can("app", "CREATE TABLE later (id int)")
	s.cannot("worker", "INSERT INTO orders VALUES (1)", "INSERT INTO later VALUES (1)")
	s.can("reports", "INSERT INTO orders VALUES (1)", "INSERT INTO later VALUES (1)")

	// The application gives the database up to a new login for its migrations.
	s.apply(login("app", shop+", access: write"), login("worker", shop+", access: read"), login("migrations", shop))
	s.cannot("app", "DROP TABLE orders", "CREATE TABLE more (id int)")
	s.can("migrations", "ALTER TABLE orders ADD COLUMN seen int", "CREATE TABLE newest (id int)")
	s.can("app", "INSERT INTO orders VALUES (1, 1)", "INSERT INTO newest VALUES (1)")
	s.can("worker", "SELECT id FROM orders", "SELECT id FROM newest")
	s.Do("verify")
}

func namesStayText(s *scene) {
	const odd = `database: "@ a'b\"c` + "`" + `;%\\é?#"`
	s.apply(`{name: app, login: {server: main, user: "@'o\";--%\\:/", `+odd+`}, data: [{key: password, symbols: "/:?#%'"}]}`, login("reports", odd+", access: read"))
	harness.Equal(s.t, "the database", s.Value("app", "database"), s.named("@ a'b\"c`;%\\é?#"))
	s.can("app", "CREATE TABLE orders (id int)")
	s.rotate("app")
	s.can("reports", "SELECT id FROM orders")
	s.Do("verify")
}
