package logins

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

// scene is a namespace whose spec has one server, and names on that server that no other test has.
type scene struct {
	*harness.Site
	server
	t *testing.T
	// prefix starts every name. In a spec or a statement, it is written as "@".
	prefix               string
	admin, adminPassword string
	// address is how the spec reaches the server.
	address string
	// adminRotation is the rotation of the admin's Secret, if it has one.
	adminRotation string
}

func newScene(t *testing.T, running server) *scene {
	t.Helper()
	id := strings.ToLower(rand.Text()[:8])
	s := &scene{server: running, t: t, prefix: "t" + id, admin: "admin_" + id, adminPassword: rand.Text()}
	s.address = fmt.Sprintf("%s, ca: %q", s.at(func(port int) int { return port }, true), s.ca())
	s.addAdmin(t, s.admin, s.adminPassword, true)
	return s.inNewCluster()
}

// inNewCluster returns the scene in a namespace that has only the admin's password.
func (s *scene) inNewCluster() *scene {
	other := *s
	other.Site = harness.NewSite(s.t)
	other.Grant(harness.Rule("", "secrets", "delete"))
	other.Create(harness.NewSecret("main.admin", map[string]string{"password": s.adminPassword}))
	return &other
}

// throughRelay has the spec reach the server without TLS, by a way that the test can watch.
func (s *scene) throughRelay() *relay.Relay {
	r := relay.New(s.t)
	s.address = s.at(r.To, false) + ", sslmode: disable"
	return r
}

func (s *scene) at(via func(port int) int, withTLS bool) string {
	if other, ok := s.server.(unlikeSQL); ok {
		return other.at(via, withTLS)
	}
	return fmt.Sprintf("host: %s, port: %d", relay.Host, via(s.port()))
}

func (s *scene) named(text string) string { return strings.ReplaceAll(text, "@", s.prefix) }

// firstAccount is the first name that a login with that user takes on the server.
func (s *scene) firstAccount(user string) string {
	if _, ok := s.server.(unlikeSQL); ok {
		user += "_a"
	}
	return s.named(user)
}

// login is a Secret whose accounts are named after it.
func login(name, fields string) string {
	return fmt.Sprintf("{name: %s, login: {server: main, user: '@_%[1]s', %s}}", name, fields)
}

const shop = "database: '@_shop'"

var owner, writer, reader = login("app", shop), login("worker", shop+", access: write"), login("reports", shop+", access: read")

func (s *scene) declare(secrets ...string) {
	s.t.Helper()
	admin := "{name: main.admin, data: [{key: password, type: external}]}"
	if s.adminRotation != "" {
		admin = "{name: main.admin, data: [{key: password}], rotation: " + s.adminRotation + "}"
	}
	text := s.named(strings.Join(append(secrets, admin), ", "))
	if s.kind() == "rabbitmq" {
		text = strings.ReplaceAll(text, "database:", "vhost:")
	}
	s.Declare(fmt.Sprintf("servers: [{name: main, %s: {%s, admin: {user: %s, passwordFrom: main.admin/password}}}]\nsecrets: [%s]",
		s.kind(), s.address, s.admin, text))
}

func (s *scene) apply(secrets ...string) harness.Result {
	s.t.Helper()
	s.declare(secrets...)
	return s.Do("apply")
}

// wantBlocked applies the spec, and checks that this is blocked for that reason and leaves the server as it was.
func (s *scene) wantBlocked(why string, secrets ...string) {
	s.t.Helper()
	s.declare(secrets...)
	s.wantServerUnchanged(func() { s.Try("apply").Expect(1).Says("blocked", s.named(why)) })
}

func (s *scene) wantServerUnchanged(work func()) {
	s.t.Helper()
	before := s.snapshot(s.t, s.prefix)
	work()
	harness.Equal(s.t, "the server", s.snapshot(s.t, s.prefix), before)
}

func (s *scene) state(name string) string {
	s.t.Helper()
	return s.Try("status", "-o", "json").Pass().Secret(name).State
}

func (s *scene) try(keys map[string]string, statements ...string) (string, error) {
	session, err := s.connect(s.t, keys)
	if err != nil {
		return "", err
	}
	defer session.close()
	return session.run(statements...)
}

// can runs the statements with a Secret's keys, and returns the answer to the last.
func (s *scene) can(name string, statements ...string) string {
	s.t.Helper()
	answer, err := s.try(s.Values(name), statements...)
	if err != nil {
		s.t.Fatalf("%s cannot run %q: %v", name, statements, err)
	}
	return answer
}

// cannot checks that the Secret logs in, and is denied each of the statements.
func (s *scene) cannot(name string, statements ...string) {
	s.t.Helper()
	s.can(name, "SELECT 1")
	for _, statement := range statements {
		_, err := s.try(s.Values(name), statement)
		if err == nil || !strings.Contains(err.Error(), "denied") && !strings.Contains(err.Error(), "must be owner") {
			s.t.Errorf("%s was not denied %q: %v", name, statement, err)
		}
	}
}

func (s *scene) wantRefused(keys map[string]string) {
	s.t.Helper()
	if _, err := s.try(keys, "SELECT 1"); err == nil {
		s.t.Fatalf("%s logs in to %s", keys["username"], keys["database"])
	}
}

// rotate takes a Secret through a whole rotation, and checks that the old password lasts until the revocation.
func (s *scene) rotate(name string) {
	s.t.Helper()
	old := s.Values(name)
	s.Do("rotate", name)
	if _, err := s.try(old, "SELECT 1"); err != nil || old["password"] == s.Value(name, "password") {
		s.t.Fatalf("the password is the same, or the old one fails during the overlap: %v", err)
	}
	s.revoke(name)
	s.wantRefused(old)
	s.can(name, "SELECT 1")
}

// revoke tries more than once, since the server lists a session for a moment after its client has left.
func (s *scene) revoke(name string) {
	s.t.Helper()
	r := s.Try("revoke", name)
	for try := 0; try < 50 && strings.Contains(r.Output(), "of the old account"); try++ {
		time.Sleep(100 * time.Millisecond)
		r = s.Try("revoke", name)
	}
	r.Expect(0)
}

// keysOf are those of an account that was made by hand.
func (s *scene) keysOf(user, password, database string) map[string]string {
	return map[string]string{"username": s.named(user), "password": password, "database": s.named(database)}
}

func with(keys map[string]string, key, value string) map[string]string {
	keys = maps.Clone(keys)
	keys[key] = value
	delete(keys, "uri")
	return keys
}
