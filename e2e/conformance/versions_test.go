//go:build system

package conformance

import (
	"fmt"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mysql"
	"github.com/secretseed/secretseed/e2e/valkey"
)

func startMySQL8(t *testing.T) service { return startFlavor(t, mysql.MySQL8) }

func startRedis(t *testing.T) service {
	v := startValkeyFrom(t, valkey.Options{Redis: true, Config: "masteruser " + valkeyRoot + "\nmasterauth " + valkeyRootPassword, ACL: valkeyUsers})
	v.awaitLink(t)
	return v
}

func TestOtherVersionsConform(t *testing.T) {
	t.Parallel()
	conform(t, []driver{
		{name: "mysql 8 with two passwords", start: startMySQL8, lands: "ALTER USER", mode: twoPasswords, variant: true},
		{name: "mysql 8 with two passwords and admin", start: startMySQL8, lands: "ALTER USER", admin: true, mode: twoPasswords, variant: true},
		{name: "redis with two passwords", start: startRedis, lands: "EXEC", admin: true, mode: twoPasswords, variant: true},
	})
}

func TestMySQL8Traps(t *testing.T) {
	t.Parallel()
	runTraps(t, startFlavor(t, mysql.MySQL8), mysql.MySQL)
}

func TestAMySQLReplicaGetsEachChange(t *testing.T) {
	t.Parallel()
	primary, replica := startFlavor(t, mysql.MySQL), startFlavor(t, mysql.MySQL)
	harness.Must(t, replica.Follow(t.Context(), primary.Server))
	for _, d := range []driver{{mode: twoPasswords}, withTwoPasswords} {
		s := newScene(t, d, primary, options{})
		// The tests' own statements stay out of the binary log.
		adminPassword := s.Value("admin", "password")
		replica.create(s, s.published().password, adminPassword)
		onReplica := func(c credential, want bool) {
			t.Helper()
			harness.Eventually(t, func() error {
				if accepted, err := replica.Accepts(t.Context(), c.user, c.password); accepted != want || err != nil {
					return fmt.Errorf("on the replica, accepted is %t (%v)", accepted, err) //nolint:errorlint // err may be nil
				}
				return nil
			})
		}
		old := s.published()
		s.ok("rotate", "app")
		onReplica(s.published(), true)
		onReplica(old, true)
		current := s.wantReplaced(old)
		onReplica(old, false)
		onReplica(current, true)
	}
}
