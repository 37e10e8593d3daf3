package conformance

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mongodb"
	"github.com/secretseed/secretseed/e2e/relay"
)

// shop is the database, or the vhost, of the scenes' accounts.
const shop = "shop"

type mongoService struct {
	*mongodb.Server
	// primary is the member that the test itself talks to.
	primary *mongodb.Member
}

var sharedMongoDB = share(func(ctx context.Context) (*mongodb.Server, error) { return mongodb.Start(ctx, 1) })

func startMongoDB(t *testing.T) service { return startMongoSet(t, 1) }

func shareMongoDB(t *testing.T) service { return shareMongoService(t) }

func shareMongoService(t *testing.T) *mongoService {
	server := sharedMongoDB(t)
	return &mongoService{server, server.Members[0]}
}

func startMongoSet(t *testing.T, members int) *mongoService {
	t.Helper()
	server, err := mongodb.Start(t.Context(), members)
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	return &mongoService{server, server.Members[0]}
}

func (m *mongoService) host(s *scene, member *mongodb.Member) string {
	return fmt.Sprintf("%q", relay.Address(s.relay.To(member.Port)))
}

func (m *mongoService) target(s *scene) string {
	var hosts []string
	for _, member := range m.Members {
		hosts = append(hosts, m.host(s, member))
	}
	return fmt.Sprintf("{mongodb: {hosts: [%s], replicaSet: %s, database: %s, %s}}", strings.Join(hosts, ", "), mongodb.SetName, shop, s.loginFields())
}

func (m *mongoService) run(t *testing.T, database, command, argument string, fields bson.M) bson.Raw {
	t.Helper()
	reply, err := m.primary.Run(t.Context(), mongodb.Root, database, mongodb.Command(command, argument, fields))
	harness.Must(t, err)
	return reply
}

var onlySHA256 = []string{"SCRAM-SHA-256"}

func (m *mongoService) create(s *scene, password, adminPassword string) {
	role, actions := "role_"+s.adminUser, []string{"changeOwnPassword"}
	roles := []bson.M{{"role": "readWrite", "db": shop}}
	if s.admin {
		actions = []string{"changePassword", "viewUser"}
	}
	m.run(s.t, shop, "createRole", role, bson.M{"roles": bson.A{}, "privileges": []bson.M{{"resource": bson.M{"db": shop, "collection": ""}, "actions": actions}}})
	if granted := (bson.M{"role": role, "db": shop}); s.admin {
		m.run(s.t, "admin", "createUser", s.adminUser, bson.M{"pwd": adminPassword, "roles": bson.A{granted}, "mechanisms": onlySHA256})
	} else {
		roles = append(roles, granted)
	}
	for _, user := range s.users {
		m.run(s.t, shop, "createUser", user, bson.M{"pwd": password, "roles": roles, "mechanisms": onlySHA256})
		password = idlePassword
	}
}

func (m *mongoService) accepts(t *testing.T, c credential) (everywhere, anywhere bool, err error) {
	accepted, err := m.primary.Accepts(t.Context(), mongodb.User{Database: shop, Name: c.user, Password: c.password})
	return accepted, accepted, err
}

func (m *mongoService) restart(t *testing.T) {
	harness.Must(t, m.primary.Restart(t.Context()))
	m.elect(t, m.primary)
}

func (m *mongoService) elect(t *testing.T, member *mongodb.Member) {
	t.Helper()
	harness.Must(t, member.Elect(t.Context()))
	m.primary = member
}

func (m *mongoService) ca() string { return m.CA }

func (m *mongoService) log() string { return m.Log() }

func TestAMongoDBUserKeepsItsMechanisms(t *testing.T) {
	t.Parallel()
	m := shareMongoService(t)
	for _, d := range []driver{{}, withAdmin} {
		s := newScene(t, d, m, options{})
		for _, want := range [][]string{onlySHA256, {"SCRAM-SHA-1", "SCRAM-SHA-256"}} {
			m.run(t, shop, "updateUser", s.users[0], bson.M{"pwd": s.published().password, "mechanisms": want})
			s.rotate()
			var reply struct {
				Users []struct{ Mechanisms []string }
			}
			harness.Must(t, bson.Unmarshal(m.run(t, shop, "usersInfo", s.users[0], nil), &reply))
			harness.Equal(t, "the mechanisms", reply.Users[0].Mechanisms, want)
		}
		m.run(t, shop, "updateUser", s.users[0], bson.M{"mechanisms": []string{"SCRAM-SHA-1"}})
		s.wantNoChange("SCRAM-SHA-256")
		s.wantAccepted(s.published(), "the published credential")
	}
}

func TestTheIdleMongoDBUserIsTouchedOnlyIfItIsTheTwin(t *testing.T) {
	t.Parallel()
	m := shareMongoService(t)
	s := newScene(t, withTwoAccounts, m, options{})
	theirs := credential{s.users[1], idlePassword}
	for says, change := range map[string]bson.M{
		"roles":                      {"roles": []string{"readWrite", "dbAdmin"}},
		"mechanisms":                 {"pwd": idlePassword},
		"authenticationRestrictions": {"authenticationRestrictions": []bson.M{{"clientSource": []string{"127.0.0.0/8"}}}},
	} {
		m.run(t, shop, "updateUser", theirs.user, change)
		s.wantNoChange("differ in their " + says)
		s.wantAccepted(theirs, "the idle user's own password")
		m.run(t, shop, "updateUser", theirs.user, bson.M{"roles": []string{"readWrite"}, "mechanisms": onlySHA256, "authenticationRestrictions": bson.A{}})
	}
	m.run(t, shop, "dropUser", theirs.user, nil)
	s.wantNoChange("does not exist")
}

func TestAMongoDBAdminIsToldTheRightThatItLacks(t *testing.T) {
	t.Parallel()
	m := shareMongoService(t)
	s := newScene(t, withAdmin, m, options{})
	for _, action := range []string{"changePassword", "viewUser"} {
		m.run(t, shop, "revokePrivilegesFromRole", "role_"+s.adminUser, bson.M{"privileges": []bson.M{{"resource": bson.M{"db": shop, "collection": ""}, "actions": []string{action}}}})
		s.wantNoChange(action)
	}
	s.wantAccepted(s.published(), "the published credential")
}

func TestNoMongoDBWriteFailsThroughRotationsAndKills(t *testing.T) {
	t.Parallel()
	m := shareMongoService(t)
	s := newScene(t, driver{admin: true, mode: twoAccounts}, m, options{})
	orders := "orders_" + s.users[0]
	written := marathon(s, func(c credential, n int) error {
		uri := fmt.Sprintf("mongodb://%s@%s/%s?replicaSet=%s", url.UserPassword(c.user, c.password), m.primary.Address(), shop, mongodb.SetName)
		_, err := mongodb.RunAt(t.Context(), uri, shop, mongodb.Command("insert", orders, bson.M{"documents": []bson.M{{"_id": n}}}))
		return err
	})
	harness.Equal(t, "the number of documents", int(m.run(t, shop, "count", orders, nil).Lookup("n").AsInt64()), written)
}

// The steps share one set of three, and each leaves it as the next one needs it.
func TestAMongoDBRotationSurvivesAChangeOfPrimary(t *testing.T) {
	t.Parallel()
	m := startMongoSet(t, 3)
	for _, step := range []struct {
		name string
		test func(*scene, *mongoService)
	}{
		{"a secondary leads to the primary", onlyASecondaryIsListed},
		{"another set is not used", anotherSet},
		{"the primary changes before the write arrives", electionBeforeTheWrite},
		{"the primary dies with a write that only it has", primaryDiesWithTheWrite},
		{"no primary, and then no member", noPrimary},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.test(newScene(t, withTwoAccounts, m, options{}), m) }) {
			return
		}
	}
}

func onlyASecondaryIsListed(s *scene, m *mongoService) {
	s.edit = strings.NewReplacer(m.host(s, m.Members[0])+", ", "", ", "+m.host(s, m.Members[2]), "")
	s.rotate()
}

func anotherSet(s *scene, _ *mongoService) {
	s.edit = strings.NewReplacer("replicaSet: "+mongodb.SetName, "replicaSet: staging")
	s.wantNoChange(`no member of the replica set "staging"`)
}

func isUpdateUser(m *relay.Message) bool { return strings.Contains(m.Text, "updateUser") }

func electionBeforeTheWrite(s *scene, m *mongoService) {
	old := s.published()
	run, _ := s.interrupt(isUpdateUser, func(*harness.Running, *relay.Message) { m.elect(s.t, m.Members[1]) }, "rotate", "app")
	run.Wait().Expect(1)
	s.wantAccepted(s.published(), "the published credential")
	s.skipWaiting()
	s.ok("apply")
	s.wantReplaced(old)
}

// The new password logs in on the old primary, and is lost with it.
func primaryDiesWithTheWrite(s *scene, m *mongoService) {
	old, doomed, others := s.published(), m.Members[1], []*mongodb.Member{m.Members[0], m.Members[2]}
	for _, member := range others {
		harness.Must(s.t, member.Replicate(s.t.Context(), false))
	}
	s.wantNoChange("a majority")
	pending := credential{s.users[1], strings.TrimSuffix(s.OK("get", "app", "password", "--pending").Stdout, "\n")}
	s.wantAccepted(pending, "on the old primary, the pending credential")
	s.skipWaiting()
	s.wantNoChange("a majority")

	doomed.Kill()
	// One may be behind the other, and gets no vote until it has caught up.
	for _, member := range others {
		harness.Must(s.t, member.Replicate(s.t.Context(), true))
	}
	m.elect(s.t, others[0])
	s.wantRefused(pending, "on the new primary, the pending credential")
	s.skipWaiting()
	s.ok("apply")
	harness.Equal(s.t, "the published credential is the pending one", s.wantReplaced(old) == pending, true)
}

func noPrimary(s *scene, m *mongoService) {
	_, err := m.primary.Run(s.t.Context(), mongodb.Root, "admin", mongodb.Command("replSetStepDown", 600, bson.M{"force": true, "secondaryCatchUpPeriodSecs": 0}))
	harness.Must(s.t, err)
	s.wantNoChange("has no primary")
	s.wantAccepted(s.published(), "on a secondary, the published credential")
	for _, member := range m.Members {
		member.Kill()
	}
	s.wantNoChange("none of its 3 hosts answers")
}
