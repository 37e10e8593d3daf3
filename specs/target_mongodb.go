package specs

import (
	"cmp"
	"strings"
)

var (
	mongodbFields = []string{"hosts", "replicaSet", "database", "user", "userKey", "passwordKey", "sslmode", "ca", "caFrom", "admin"}
	mongodbNames  = nameRules{product: "MongoDB", account: "user", maxBytes: 255}
)

const (
	defaultMongoDBPort = 27017
	// MongoDBAdminDatabase holds every admin, and a target's user unless the spec names another.
	MongoDBAdminDatabase = "admin"

	maxMongoDBDatabaseBytes = 63
	notInMongoDBDatabase    = `/\. "$`
)

func (m mapping) readMongoDB(into *Target) {
	before := m.errors
	d, ok := m.child("mongodb", mongodbFields)
	if !ok {
		return
	}
	d.require(mongodbFields, "hosts", "passwordKey")
	login := d.loginOfOneOrTwo(mongodbNames, mongodbFields)
	login.Hosts, login.ReplicaSet = d.hosts(defaultMongoDBPort), d.name("replicaSet", mongodbNames)
	login.Database = cmp.Or(d.mongodbDatabase(), MongoDBAdminDatabase)
	login.UserHost = login.Database
	d.readTLS(login, tlsOrNotModes)
	if into.Login = login; m.errors == before {
		d.acceptLogin(into, mongodbNames)
	}
}

func (m mapping) mongodbDatabase() string {
	name, _ := m.text("database")
	if len(name) > maxMongoDBDatabaseBytes || strings.ContainsAny(name, notInMongoDBDatabase+"\x00") {
		m.errorf(m.get("database"), `"database" must be a MongoDB database's name: at most %d bytes, with no space and none of / \ . " $`, maxMongoDBDatabaseBytes)
	}
	return name
}
