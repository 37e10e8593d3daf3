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

var mongodbServer = serverRules{
	fields:        []string{"hosts", "replicaSet", "sslmode", "ca", "caFrom", "admin"},
	databaseField: "database", adminDatabase: MongoDBAdminDatabase,
	product: mongodbNames.product, maxUser: mongodbNames.maxBytes, maxDatabase: maxMongoDBDatabaseBytes,
	uri: mongodbURI,
}

func mongodbURI(l *Login) (scheme, rest string) {
	rest = strings.Join(namesOf(l.Hosts, HostPort.inURI), ",") + "/" + escapeInURI(l.Database) + "?authSource=" + escapeInURI(l.Database)
	if l.ReplicaSet != "" {
		rest += "&replicaSet=" + escapeInURI(l.ReplicaSet)
	}
	if l.SSLMode != "disable" {
		rest += "&tls=true"
	}
	return "mongodb://", rest
}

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
