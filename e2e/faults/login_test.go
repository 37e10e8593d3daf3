package faults_test

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

// mode is how many credentials a target keeps alive.
type mode int

const (
	onePassword mode = iota
	twoPasswords
	twoAccounts
)

// driver is one way to set up a target.
type driver struct {
	name  string
	start func(*testing.T) service
	mode  mode
	// byAdmin is true if another account makes the change.
	byAdmin bool
	// unlocked is true if only the claim's deadline stops a late call.
	unlocked bool
	// extra drivers are left to the soak. The quick tests have one of each kind, and are spared MySQL's slow start.
	extra bool
}

var allDrivers = []driver{
	{name: "postgres", start: startPostgres, extra: true},
	{name: "postgres with two accounts", start: startPostgres, mode: twoAccounts, byAdmin: true},

	{name: "mysql", start: startMySQL, extra: true},
	{name: "mysql with two passwords", start: startMySQL, mode: twoPasswords, extra: true},
	{name: "mysql with two passwords and admin", start: startMySQL, mode: twoPasswords, byAdmin: true, extra: true},
	{name: "mysql with two accounts", start: startMySQL, mode: twoAccounts, byAdmin: true, extra: true},

	{name: "mariadb", start: startMariaDB, extra: true},
	{name: "mariadb with two passwords", start: startMariaDB, mode: twoPasswords, byAdmin: true},
	{name: "mariadb with two accounts", start: startMariaDB, mode: twoAccounts, byAdmin: true, extra: true},

	{name: "valkey", start: startValkey, extra: true},
	{name: "valkey with two passwords", start: startValkey, mode: twoPasswords, byAdmin: true},

	{name: "mongodb with two accounts", start: startMongoDB, mode: twoAccounts, byAdmin: true, unlocked: true},
	{name: "rabbitmq with two accounts", start: startRabbitMQ, mode: twoAccounts, byAdmin: true, unlocked: true},

	{name: "http", start: startHTTP, unlocked: true},
	{name: "http with two accounts", start: startHTTP, mode: twoAccounts, byAdmin: true, unlocked: true, extra: true},

	{name: "exec", start: startExec, unlocked: true, extra: true},
	{name: "exec with two accounts", start: startExec, mode: twoAccounts, byAdmin: true, unlocked: true},
}

func drivers() []driver {
	return slices.DeleteFunc(slices.Clone(allDrivers), func(d driver) bool { return d.extra && !harness.Soaking() })
}

// credential is what an application logs in with.
type credential struct{ user, password string }

func credentialIn(v values) credential { return credential{v["username"], v["password"]} }

// login is the Secret "app", and the accounts that a service has for it.
type login struct {
	driver

	t       *testing.T
	service service
	relay   *relay.Relay
	// These are the accounts' names. Only twoAccounts uses the second.
	first, second, admin string
}

func newLogin(t *testing.T, d driver) *login {
	t.Helper()
	id := strings.ToLower(rand.Text()[:8])
	return &login{driver: d, t: t, service: d.start(t), relay: relay.New(t), first: "a_" + id, second: "b_" + id, admin: "admin_" + id}
}

const loginSpec = `
- {name: admin, export: false, data: [{key: password}]}
- name: app
  rotation: {generation: 0, %starget: %s}
  data: [{key: username, %s}, {key: password, special: true}]
- name: derived
  data: [{key: username, template: '{{ key "app/username" }}'}, {key: password, template: '{{ key "app/password" }}'}]
`

// spec has an overlap of that length, if the driver has one.
func (l *login) spec(length string) string {
	overlap, username := "overlap: none, ", "value: "+l.first
	if l.mode != onePassword {
		overlap = "overlap: " + length + ", "
	}
	if l.mode == twoAccounts {
		username = fmt.Sprintf("type: account, accounts: [%s, %s]", l.first, l.second)
	}
	return fmt.Sprintf(loginSpec, overlap, l.service.target(l), username)
}

// databaseFields are those that the targets of all databases share.
func (l *login) databaseFields() string {
	fields := "sslmode: disable, passwordKey: password, user: " + l.first
	if l.mode == twoAccounts {
		fields = "sslmode: disable, passwordKey: password, userKey: username"
	}
	if l.byAdmin {
		fields += ", admin: {user: " + l.admin + ", passwordFrom: admin/password}"
	}
	return fields
}

// seed runs the first `apply`, and makes the accounts from its values. As in a new cluster, it cannot reach the service.
func (l *login) seed(f *harness.Fixture, apply func()) {
	l.t.Helper()
	stop := l.relay.Watch((*relay.Message).Cut)
	apply()
	stop()
	l.service.create(l, f.Value("app", "password"), f.Value("admin", "password"))
}

var waitsUntil = regexp.MustCompile(`"(until|retryAt)":"\d{4}`)

// expired moves the end of each claim and back-off in a companion into the past. The length stays the same.
func expired(companion []byte) []byte { return waitsUntil.ReplaceAll(companion, []byte(`"$1":"2020`)) }
