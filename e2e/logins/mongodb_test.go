package logins

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/mongodb"
	"github.com/secretseed/secretseed/e2e/relay"
)

type mongoServer struct{ *mongodb.Server }

func startMongoDB(t *testing.T) server {
	t.Helper()
	running, err := mongodb.Start(t.Context(), 1)
	harness.Must(t, err)
	t.Cleanup(running.Stop)
	return mongoServer{running}
}

func (m mongoServer) kind() string { return "mongodb" }
func (m mongoServer) port() int    { return m.Members[0].Port }
func (m mongoServer) ca() string   { return m.CA }
func (m mongoServer) log() string  { return m.Log() }

func (m mongoServer) at(via func(int) int, _ bool) string {
	return fmt.Sprintf("hosts: [%q], replicaSet: %s", relay.Address(via(m.port())), mongodb.SetName)
}

func (m mongoServer) ownCases() map[string]func(*scene) {
	return map[string]func(*scene){
		"names stay text":                        mongoNamesStayText,
		"what a person has given stays":          m.givenRightsStay,
		"an empty database with a user is taken": m.emptyDatabaseIsTaken,
		"an admin of one database is enough":     m.adminOfOneDatabase,
	}
}

func (m mongoServer) run(t *testing.T, database string, command bson.D) bson.Raw {
	t.Helper()
	reply, err := m.Members[0].Run(t.Context(), mongodb.Root, database, command)
	harness.Must(t, err)
	return reply
}

func (m mongoServer) addAdmin(t *testing.T, name, password string, enough bool) {
	t.Helper()
	roles := []string{"userAdminAnyDatabase"}
	if enough {
		roles = append(roles, "dbAdminAnyDatabase")
	}
	m.run(t, "admin", mongodb.Command("createUser", name, bson.M{"pwd": password, "roles": roles}))
}

// addOwner gives the user settings of its own, which a second account must have too. A name is taken in one
// database only, so the user goes in the scene's usual database as well.
func (m mongoServer) addOwner(t *testing.T, name, password, database string) {
	t.Helper()
	prefix, _, _ := strings.Cut(name, "_")
	for home := range map[string]bool{database: true, prefix + "_shop": true} {
		m.run(t, home, mongodb.Command("createUser", name, bson.M{
			"pwd": password, "customData": bson.M{"team": "shop"}, "roles": []bson.M{{"role": "dbOwner", "db": database}, {"role": "read", "db": prefix + "_archive"}},
			"authenticationRestrictions": []bson.M{{"clientSource": []string{"127.0.0.0/8"}}},
		}))
	}
	m.run(t, database, mongodb.Command("create", "theirs"))
}

func (m mongoServer) entrust(*testing.T, string, string) {}

// find returns the documents of one of the server's own collections whose field matches a pattern.
func (m mongoServer) find(t *testing.T, collection, field, pattern string) []bson.RawValue {
	t.Helper()
	reply := m.run(t, "admin", mongodb.Command("find", collection, bson.M{"filter": bson.M{field: bson.Regex{Pattern: pattern}}, "sort": bson.M{"_id": 1}, "batchSize": 1000}))
	found, err := reply.Lookup("cursor", "firstBatch").Array().Values()
	harness.Must(t, err)
	return found
}

// home is the database that holds a user, or "admin" if none does.
func (m mongoServer) home(t *testing.T, name, likely string) string {
	t.Helper()
	home := "admin"
	for _, user := range m.find(t, "system.users", "user", `^\Q`+name+`\E$`) {
		if home = user.Document().Lookup("db").StringValue(); home == likely {
			break
		}
	}
	return home
}

func (m mongoServer) dropAccount(t *testing.T, name string) {
	t.Helper()
	m.run(t, m.home(t, name, ""), mongodb.Command("dropUser", name))
}

func (m mongoServer) dropDatabase(t *testing.T, name string) {
	t.Helper()
	m.run(t, name, mongodb.Command("dropDatabase", 1))
}

func (m mongoServer) snapshot(t *testing.T, prefix string) string {
	t.Helper()
	databases := m.run(t, "admin", mongodb.Command("listDatabases", 1, bson.M{"nameOnly": true, "filter": bson.M{"name": bson.Regex{Pattern: "^" + prefix}}}))
	return fmt.Sprint(m.find(t, "system.users", "user", "^"+prefix), m.find(t, "system.roles", "db", "^"+prefix), databases.Lookup("databases"))
}

type mongoSession struct {
	t        *testing.T
	database *mongo.Database
}

// connect goes by the key "uri" if there is one, and checks that it says the same as the others.
// Without one it logs in wherever the user is, so that only its rights keep it out of another database.
func (m mongoServer) connect(t *testing.T, keys map[string]string) (session, error) {
	t.Helper()
	settings := options.Client().SetServerMonitoringMode(options.ServerMonitoringModePoll)
	if keys["uri"] == "" {
		settings.SetHosts([]string{m.Members[0].Address()}).SetDirect(true).
			SetAuth(options.Credential{Username: keys["username"], Password: keys["password"], AuthSource: m.home(t, keys["username"], keys["database"])})
	} else {
		harness.Must(t, settings.ApplyURI(keys["uri"]).Validate())
		harness.Equal(t, "the URI", []string{settings.Auth.Username, settings.Auth.Password, settings.Hosts[0], settings.Auth.AuthSource, *settings.ReplicaSet},
			[]string{keys["username"], keys["password"], keys["host"] + ":" + keys["port"], keys["database"], mongodb.SetName})
	}
	if settings.TLSConfig != nil {
		settings.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		settings.TLSConfig.RootCAs.AppendCertsFromPEM([]byte(m.CA))
	}
	client, err := mongo.Connect(settings)
	if err != nil {
		return nil, err
	}
	s := mongoSession{t, client.Database(cmp.Or(keys["database"], "admin"))}
	if _, err := s.run("SELECT 1"); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s mongoSession) close() {
	ctx, cancel := context.WithCancel(s.t.Context())
	cancel()
	_ = s.database.Client().Disconnect(ctx)
}

func (s mongoSession) run(statements ...string) (string, error) {
	answer, err := runEach(statements, s.do)
	if mongodb.HasCode(err, mongodb.Unauthorized) {
		err = fmt.Errorf("denied: %w", err)
	}
	return answer, err
}

// do takes an index for a table's shape, since whoever may insert may also create a collection.
func (s mongoSession) do(st statement) (answer string, err error) {
	ctx, table := s.t.Context(), s.database.Collection(st.table)
	switch {
	case st.table == "":
		_, err = s.database.ListCollectionNames(ctx, bson.M{})
	case st.verb == "CREATE", st.verb == "ALTER":
		_, err = table.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: bson.M{st.verb: 1}})
	case st.verb == "DROP":
		err = table.Drop(ctx)
	case st.verb == "INSERT":
		_, err = table.InsertOne(ctx, bson.M{"id": st.number})
	case st.verb == "UPDATE":
		_, err = table.UpdateMany(ctx, bson.M{}, bson.M{"$mul": bson.M{"id": st.number}})
	case st.verb == "DELETE":
		_, err = table.DeleteMany(ctx, bson.M{"id": st.number})
	default:
		var row struct{ ID int }
		if err = table.FindOne(ctx, bson.M{}).Decode(&row); errors.Is(err, mongo.ErrNoDocuments) {
			return "", nil
		}
		answer = strconv.Itoa(row.ID)
	}
	return answer, err
}

// MongoDB takes fewer characters in a database's name than the others do.
func mongoNamesStayText(s *scene) {
	const odd = "database: \"@a'b`;%&é?#\""
	s.apply(`{name: app, login: {server: main, user: "@'o\";--%\\:/$.", `+odd+`}, data: [{key: password, symbols: "/:?#%'"}]}`, login("reports", odd+", access: read"))
	s.can("app", "INSERT INTO orders VALUES (1)")
	s.rotate("app")
	harness.Equal(s.t, "the reader's answer", s.can("reports", "SELECT id FROM orders"), "1")
	s.Do("verify")
}

func (m mongoServer) adminOfOneDatabase(s *scene) {
	database := s.named("@_shop")
	m.run(s.t, "admin", mongodb.Command("updateUser", s.admin, bson.M{"roles": []bson.M{{"role": "userAdmin", "db": database}, {"role": "dbAdmin", "db": database}}}))
	s.wantBlocked("the admin lacks a right", login("other", "database: '@_other'"))
	s.apply(owner, writer)
	s.rotate("worker")
	s.apply(owner)
	s.Do("prune", "--yes").Says("are locked")

	m.addOwner(s.t, s.named("@_old"), "its-password", database)
	s.Create(harness.NewSecret("old", map[string]string{"password": "its-password"}))
	s.wantBlocked("the admin lacks a right (grantRole)", owner, login("old", shop+", adopt: true, access: read"))
}

func (m mongoServer) emptyDatabaseIsTaken(s *scene) {
	m.run(s.t, s.named("@_shop"), mongodb.Command("createUser", s.named("@_app"), bson.M{"pwd": "its-password", "roles": []string{"read"}}))
	s.wantBlocked(`the database "@_shop" exists`, owner)
	s.Create(harness.NewSecret("app", map[string]string{"password": "its-password"}))
	s.wantBlocked("has no owner's rights", login("app", shop+", adopt: true"))
	m.run(s.t, s.named("@_shop"), mongodb.Command("grantRolesToUser", s.named("@_app"), bson.M{"roles": []string{"readWrite"}}))
	s.SkipWaiting("app")
	s.apply(login("app", shop+", adopt: true"))
	s.rotate("app")
	s.Do("verify")
}

func (m mongoServer) givenRightsStay(s *scene) {
	database := s.named("@_shop")
	describe := func(name string, fields ...string) (text string) {
		found := m.run(s.t, database, mongodb.Command("usersInfo", s.named(name), bson.M{"showAuthenticationRestrictions": true})).Lookup("users", "0").Document()
		var roles []string
		listed, err := found.Lookup("roles").Array().Values()
		harness.Must(s.t, err)
		for _, role := range listed {
			roles = append(roles, role.String())
		}
		for _, field := range fields {
			text += found.Lookup(strings.Split(field, ".")...).String()
		}
		return fmt.Sprint(slices.Sorted(slices.Values(roles)), found.Lookup("mechanisms"), found.Lookup("authenticationRestrictions"), text)
	}
	m.addOwner(s.t, s.named("@_app"), "its-password", database)
	before, rights := describe("@_app", "customData.team"), describe("@_app")
	logins := []string{login("app", shop+", adopt: true"), writer}
	s.Create(harness.NewSecret("app", map[string]string{"password": "its-password"}))
	s.apply(logins...)
	s.apply()
	s.Do("prune", "--yes")
	s.apply(logins...)
	s.rotate("app")
	harness.Equal(s.t, "the adopted user", describe("@_app", "customData.team"), before)
	harness.Equal(s.t, "its twin", describe("@_app_b"), rights)
	if created := describe("@_worker_a"); strings.Contains(created, "SCRAM-SHA-1") {
		s.t.Errorf("a new user has SCRAM-SHA-1: %s", created)
	}

	m.run(s.t, database, mongodb.Command("grantRolesToUser", s.named("@_worker_a"), bson.M{"roles": []string{"dbAdmin"}}))
	m.run(s.t, database, mongodb.Command("updateRole", "secretseed_write", bson.M{"privileges": bson.A{}}))
	s.Try("verify").Expect(1).Says("lacks a privilege")
	s.Do("apply")
	s.can("worker", "INSERT INTO orders VALUES (1)")
	s.cannot("worker", "DROP TABLE orders")

	elsewhere := bson.M{"role": "read", "db": s.named("@_archive")}
	for name, roles := range map[string]bson.A{"@_app": {elsewhere, "dbAdmin"}, "@_app_b": {elsewhere}} {
		m.run(s.t, database, mongodb.Command("updateUser", s.named(name), bson.M{"roles": roles}))
		s.Do("verify", "--repair")
		harness.Equal(s.t, "both users, after "+name+" lost its role", []string{describe("@_app"), describe("@_app_b")}, []string{rights, rights})
	}
}
