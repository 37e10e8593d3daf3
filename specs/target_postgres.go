package specs

var postgresFields = []string{"host", "port", "database", "user", "userKey", "passwordKey", "sslmode", "ca", "caFrom", "admin"}

// PostgreSQL cuts a longer name short without an error, and so could change another role.
var postgresNames = nameRules{product: "PostgreSQL", account: "role", maxBytes: 63}

const defaultPostgresPort = 5432

func (m mapping) readPostgres(into *Target) {
	before := m.errors
	p, ok := m.child("postgres", postgresFields)
	if !ok {
		return
	}
	p.require(postgresFields, "host", "database", "passwordKey")
	if into.Login = p.sqlLogin(postgresNames, postgresFields, defaultPostgresPort); m.errors == before {
		p.acceptLogin(into, postgresNames)
	}
}
