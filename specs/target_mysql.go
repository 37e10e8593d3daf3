package specs

import "strings"

var mysqlFields = []string{"host", "port", "database", "user", "userKey", "userHost", "passwordKey", "sslmode", "ca", "caFrom", "admin"}

// The limit is that of a host name. Servers refuse a user's name that is too long for them.
var mysqlNames = nameRules{product: "MySQL", account: "account", maxBytes: 255}

const defaultMySQLPort = 3306

// MariaDB takes longer names of users, but the spec does not say which of the two a server is.
var mysqlServer = serverRules{
	fields:        []string{"host", "port", "sslmode", "ca", "caFrom", "admin"},
	databaseField: "database",
	product:       mysqlNames.product, maxUser: 32, maxDatabase: 64,
	// Clients disagree on how a URI asks for TLS, so it says nothing of that.
	uri: func(l *Login) (string, string) { return "mysql://", l.Hosts[0].inURI() + "/" + escapeInURI(l.Database) },
}

func (m mapping) readMySQL(into *Target) {
	before := m.errors
	p, ok := m.child("mysql", mysqlFields)
	if !ok {
		return
	}
	p.require(mysqlFields, "host", "passwordKey")
	login := p.sqlLogin(mysqlNames, mysqlFields, defaultMySQLPort)
	login.UserHost = p.userHost()
	if strings.HasSuffix(login.User, "@%") || strings.HasSuffix(login.User, "@localhost") || strings.Contains(login.User, "'@'") {
		p.errorf(p.get("user"), `"user" is the name alone, with no quotes: put what follows the @ in "userHost"`)
	}
	if into.Login = login; m.errors == before {
		p.acceptLogin(into, mysqlNames)
	}
}

// userHost is in lower case, as the server keeps it.
func (m mapping) userHost() string {
	if !m.has("userHost") {
		return "%"
	}
	return strings.ToLower(m.name("userHost", mysqlNames))
}
