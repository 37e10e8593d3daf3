package conformance

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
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
	// admin is true if another account makes the change.
	admin bool
	// lands starts the message that makes a change take effect.
	lands string
	// unlocked is true if nothing but the password that it logs in with stops a late call.
	unlocked bool
	// takesLateCalls is true if not even that does, since a session outlives its password.
	takesLateCalls bool
	// hangsUp is true if the service stops a late call by closing a silent connection, long before a claim expires.
	hangsUp bool
	// checksAlways is true if the service is not [lenient].
	checksAlways bool
	// runsPrograms is true if commands need --allow-exec.
	runsPrograms bool
	// variant is true if another driver sends much the same messages. Only the soak puts it through the slow cases.
	variant bool
}

var drivers = []driver{
	{name: "postgres", start: startPostgres, lands: "COMMIT"},
	{name: "postgres with admin", start: startPostgres, lands: "COMMIT", admin: true, variant: true},
	{name: "postgres with two accounts", start: startPostgres, lands: "COMMIT", admin: true, mode: twoAccounts},

	{name: "mysql", start: startMySQL, lands: "ALTER USER", variant: true},
	{name: "mysql with admin", start: startMySQL, lands: "ALTER USER", admin: true, variant: true},
	{name: "mysql with two passwords", start: startMySQL, lands: "ALTER USER", mode: twoPasswords},
	{name: "mysql with two passwords and admin", start: startMySQL, lands: "ALTER USER", admin: true, mode: twoPasswords, variant: true},
	{name: "mysql with two accounts", start: startMySQL, lands: "ALTER USER", admin: true, mode: twoAccounts, variant: true},

	{name: "mariadb", start: startMariaDB, lands: "SET PASSWORD"},
	{name: "mariadb with admin", start: startMariaDB, lands: "ALTER USER", admin: true, variant: true},
	{name: "mariadb with two passwords", start: startMariaDB, lands: "ALTER USER", admin: true, mode: twoPasswords},

	{name: "valkey", start: startValkey, lands: "EXEC"},
	{name: "valkey with two passwords", start: startValkey, lands: "EXEC", admin: true, mode: twoPasswords},

	{name: "mongodb", start: shareMongoDB, lands: "updateUser", takesLateCalls: true, checksAlways: true, variant: true},
	{name: "mongodb with admin", start: shareMongoDB, lands: "updateUser", takesLateCalls: true, checksAlways: true, admin: true, variant: true},
	{name: "mongodb with two accounts", start: startMongoDB, lands: "updateUser", takesLateCalls: true, checksAlways: true, admin: true, mode: twoAccounts},

	{name: "rabbitmq", start: shareRabbitMQ, lands: "PUT", hangsUp: true, variant: true},
	{name: "rabbitmq with admin", start: shareRabbitMQ, lands: "PUT", hangsUp: true, admin: true, variant: true},
	{name: "rabbitmq with two accounts", start: startRabbitMQ, lands: "PUT", hangsUp: true, admin: true, mode: twoAccounts},

	{name: "http", start: startWeb, lands: "PUT", unlocked: true},
	{name: "http with two accounts", start: startWeb, lands: "PUT", unlocked: true, admin: true, mode: twoAccounts, variant: true},

	{name: "exec", start: startExec, lands: "PUT", unlocked: true, runsPrograms: true, variant: true},
	{name: "exec with two accounts", start: startExec, lands: "PUT", unlocked: true, runsPrograms: true, admin: true, mode: twoAccounts},
}

// These set up the scenes of tests that start their own service.
var (
	withAdmin        = driver{admin: true}
	withTwoPasswords = driver{admin: true, mode: twoPasswords}
	withTwoAccounts  = driver{admin: true, mode: twoAccounts}
)

// service is a running system that checks passwords.
type service interface {
	// target is the spec's `target` in YAML. It reaches the service through the scene's relay.
	target(s *scene) string
	// create makes the scene's accounts and its admin, with no more rights than the manual asks for.
	create(s *scene, password, adminPassword string)
	// accepts reports whether a credential logs in on every node, and whether it does on any.
	accepts(t *testing.T, c credential) (everywhere, anywhere bool, err error)
	// restart kills the service and starts it again.
	restart(t *testing.T)
	// ca is the certificate that verifies it.
	ca() string
	// log returns all that it has logged.
	log() string
}

// lenient is a service whose checks can be turned off. MongoDB's cannot: even without --auth it refuses a wrong password.
type lenient interface {
	// acceptAnything lets any password log in as the scene's accounts, until its test ends.
	acceptAnything(s *scene)
}

// failing is a service that is slow to start, and so has its outages tested on a server that the cases are done with.
type failing interface{ failUntilGone(s *scene) }

// share gives the tests that never restart a server one between them. A soak restarts them all, and so shares none.
func share[Server interface{ Stop() }](start func(context.Context) (Server, error)) func(*testing.T) Server {
	shared := sync.OnceValues(func() (Server, error) {
		server, err := start(context.Background())
		if err != nil {
			return server, err
		}
		return server, harness.AtExit(server.Stop)
	})
	return func(t *testing.T) Server {
		t.Helper()
		if !harness.Soaking() {
			server, err := shared()
			harness.Must(t, err)
			return server
		}
		server, err := start(t.Context())
		harness.Must(t, err)
		t.Cleanup(server.Stop)
		return server
	}
}

// idlePassword is what the second of two accounts starts with, where it must have one.
const idlePassword = "password-of-another-application"

// credential is what an application logs in with.
type credential struct{ user, password string }

// loginFields are the fields that the targets of all databases share.
func (s *scene) loginFields() string {
	fields := fmt.Sprintf("passwordKey: password, user: %q", s.users[0])
	if s.mode == twoAccounts {
		fields = "passwordKey: password, userKey: username"
	}
	if s.admin {
		fields += fmt.Sprintf(", admin: {user: %q, passwordFrom: admin/password}", s.adminUser)
	}
	if s.tls {
		return fields + ", caFrom: ca/ca.crt"
	}
	return fields + ", sslmode: disable"
}
