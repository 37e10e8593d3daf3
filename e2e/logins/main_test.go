// Package logins tests `servers` and `login`: the real binary against a real API server and real
// databases, with an admin who is no superuser. Each case runs on every server in the table here.
package logins

import (
	"maps"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mysql"
	"github.com/secretseed/secretseed/e2e/postgres"
)

func TestMain(m *testing.M) { harness.Main(m) }

// server is a running database, as its own administrator sees it. Its methods end the test if they fail.
type server interface {
	// kind is the spec's word for it, and port and ca are how to reach it.
	kind() string
	port() int
	ca() string
	// addAdmin makes an account with the rights that hosted databases give, or with none to create a database.
	addAdmin(t *testing.T, name, password string, enough bool)
	// addOwner makes an account by hand, with a database of its own.
	addOwner(t *testing.T, name, password, database string)
	// entrust lets the admin manage an account that it did not make, where that takes a grant.
	entrust(t *testing.T, admin, name string)
	dropAccount(t *testing.T, name string)
	dropDatabase(t *testing.T, name string)
	// snapshot describes all accounts and databases whose names start with prefix, with their passwords and rights.
	snapshot(t *testing.T, prefix string) string
	// connect logs in as an application would, with the keys of a login's Secret.
	connect(t *testing.T, keys map[string]string) (session, error)
	log() string
}

// unlikeSQL is a server that a host and a port do not describe, and for which some cases must be put differently.
type unlikeSQL interface {
	// at returns the spec's fields for its address, with each port as via gives it.
	at(via func(port int) int, withTLS bool) string
	// ownCases run beside the shared ones, or in place of one that has the same name.
	ownCases() map[string]func(*scene)
}

// session runs statements, and returns the first field of the last one's answer.
type session interface {
	run(statements ...string) (string, error)
	close()
}

var servers = []struct {
	name  string
	start func(*testing.T) server
}{
	{"PostgreSQL 18", func(t *testing.T) server { return startPostgres(t, postgres.Start) }},
	{"PostgreSQL 15", func(t *testing.T) server { return startPostgres(t, postgres.Start15) }},
	{"MySQL", func(t *testing.T) server { return startMySQL(t, mysql.MySQL) }},
	{"MariaDB", func(t *testing.T) server { return startMySQL(t, mysql.MariaDB) }},
	{"MongoDB", startMongoDB},
	{"RabbitMQ", startRabbitMQ},
}

var cases = []struct {
	name string
	test func(*scene)
}{
	{"one line gives a database", oneLineGivesADatabase},
	{"each access has its rights and no more", eachAccessHasItsRights},
	{"changing access takes rights away", changingAccessTakesRightsAway},
	{"names stay text", namesStayText},
	{"a stranger's account or database is untouched", strangersAreUntouched},
	{"a second cluster is refused, and a restored one is not", onlyOurClusterIsLetIn},
	{"a lost companion is proved by its password", aLostCompanionIsProvedByItsPassword},
	{"a name that was taken meanwhile is not rotated", aNameTakenMeanwhileIsNotRotated},
	{"an existing database is adopted while it serves", anExistingDatabaseIsAdopted},
	{"prune locks, and declaring again unlocks", pruneLocksAndDeclaringUnlocks},
	{"a missing account is made again, and a missing database blocks", whatGoesMissing},
	{"a login stays where it was made", aLoginStaysWhereItWasMade},
	{"an admin without the rights changes nothing", anAdminWithoutRightsChangesNothing},
	{"the server may come later", theServerMayComeLater},
	{"the admin's own password rotates", theAdminsPasswordRotates},
	{"creating can be killed after any statement", creatingCanBeKilledAnywhere},
	{"runs may race", runsMayRace},
}

func TestLogins(t *testing.T) {
	for _, row := range servers {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			running := row.start(t)
			tests := map[string]func(*scene){}
			for _, c := range cases {
				tests[c.name] = c.test
			}
			if other, ok := running.(unlikeSQL); ok {
				maps.Copy(tests, other.ownCases())
			}
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					// MongoDB changes one user at a time, so side by side the cases would only wait for each other.
					if running.kind() != "mongodb" {
						t.Parallel()
					}
					test(newScene(t, running))
				})
			}
		})
	}
}
