package specs

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

var postgresFields = []string{"host", "port", "database", "user", "userKey", "passwordKey", "sslmode", "ca", "caFrom", "admin"}

// PostgreSQL cuts a longer name short without an error, and so could change another role.
var postgresNames = nameRules{product: "PostgreSQL", account: "role", maxBytes: 63}

const defaultPostgresPort = 5432

var postgresServer = serverRules{
	fields:        []string{"host", "port", "database", "sslmode", "ca", "caFrom", "admin"},
	databaseField: "database", adminDatabase: "postgres",
	product: postgresNames.product, maxUser: postgresNames.maxBytes, maxDatabase: postgresNames.maxBytes,
	uri: func(l *Login) (string, string) {
		return "postgresql://", l.Hosts[0].inURI() + "/" + escapeInURI(l.Database) + "?sslmode=" + l.SSLMode
	},
}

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

// SaltBytes is the size of the salt in PostgreSQL's own verifiers.
const SaltBytes = 16

// shareSalts gives the server and every scram-sha-256 hash of a role's password one salt, so that all are the
// same text, in whichever Secret and run they are made. PgBouncer cannot log in with any other.
//
// The salt follows from the role and its server. It must not follow from the password, since
// the server shows it to anyone who tries to log in.
func (l *loader) shareSalts() {
	for _, secret := range l.spec.Secrets {
		for _, key := range secret.Keys {
			if key.Algorithm != algorithmSCRAM || len(key.Inputs) != 1 {
				continue
			}
			from := key.Inputs[0]
			if input := l.declaredKey(from); input != nil && input.Type == TypePrevious && len(input.Inputs) == 1 {
				from = input.Inputs[0]
			}
			login := l.postgresLoginOf(from)
			if login == nil {
				continue
			}
			sum := sha256.Sum256(fmt.Appendf(nil, "secretseed:%s@%s:%d", login.FirstUser(), strings.ToLower(login.Hosts[0].Host), login.Hosts[0].Port))
			key.Salt, login.Salt = sum[:SaltBytes], sum[:SaltBytes]
			if login.Verifier == (Ref{}) && key.Inputs[0] == from && secret.Name == from.Secret {
				login.Verifier = Ref{secret.Name, key.Name}
			}
		}
	}
}

// postgresLoginOf returns nil unless the key is the password of a postgres target.
func (l *loader) postgresLoginOf(password Ref) *Login {
	secret := l.spec.byName[password.Secret]
	if secret == nil || secret.Target() == nil {
		return nil
	}
	if t := secret.Target(); t.Kind == KindPostgres && t.Login != nil && t.Login.Password == password {
		return t.Login
	}
	return nil
}
