package specs

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Login is an account of a database: where it is, whose password changes, and who changes it.
type Login struct {
	// Hosts is never empty. Only Valkey and MongoDB take more than one.
	Hosts []HostPort
	// Database is empty to log in to none. For RabbitMQ it is the vhost.
	Database string

	// User is empty if two accounts take turns. UserKey then holds one of Accounts.
	User     string
	UserKey  Ref
	Accounts [2]string
	// UserHost is the second half of an account's name: MySQL's host, as in app@%, or MongoDB's database.
	UserHost string
	Password Ref
	// Salt is nil unless the spec has a scram-sha-256 hash of a PostgreSQL role's password. The server
	// and every such hash then use it. Verifier is the first of those in the target's own Secret, if any.
	Salt     []byte
	Verifier Ref

	SSLMode string
	// CA is PEM text. CAFrom, unless it is zero, holds that text instead. With neither, the system's roots are trusted.
	CA     string
	CAFrom Ref

	// AdminUser is empty when the account changes its own password.
	AdminUser     string
	AdminPassword Ref

	// Provision is nil unless the Secret has a `login`, whose accounts secretseed creates.
	Provision *Provision

	// RestartsFrom is empty unless the spec says where a Valkey node gets its passwords when it starts.
	RestartsFrom RestartSource
	// ReplicaSet is empty unless the spec names the set of a MongoDB server.
	ReplicaSet string
	// ManagementURL is where RabbitMQ's management plugin listens, with no "/api" or "/" at its end.
	ManagementURL *url.URL
}

// HostPort is a host name or an IP address, with a port.
type HostPort struct {
	Host string
	Port int
}

func (h HostPort) String() string { return net.JoinHostPort(h.Host, strconv.Itoa(h.Port)) }

// HasTwoAccounts reports whether two accounts take turns.
func (l *Login) HasTwoAccounts() bool { return l.Accounts[0] != "" }

// FirstUser returns the only account, or the first of two.
func (l *Login) FirstUser() string { return cmp.Or(l.Accounts[0], l.User) }

// nameRules are a product's rules for the names of its accounts and databases.
type nameRules struct {
	product string
	// account is the product's word for one.
	account  string
	maxBytes int
}

var adminFields = []string{"user", "passwordFrom"}

func (m mapping) requireUser(known []string) {
	switch {
	case m.has("user") && m.has("userKey"):
		m.errorf(m.get("userKey"), `give "user" or "userKey", not both`)
	case !m.has("userKey") && !m.misspells("userKey", known):
		m.require(known, "user")
	}
}

// fixedLogin reads a login that has one account.
func (m mapping) fixedLogin(names nameRules, defaultUser string) *Login {
	l := &Login{User: defaultUser, Password: m.passwordKey(names)}
	if m.has("user") {
		l.User = m.name("user", names)
	}
	if admin, ok := m.child("admin", adminFields); ok {
		admin.require(adminFields, adminFields...)
		l.AdminUser, l.AdminPassword = admin.name("user", names), admin.adminPassword(l.Password)
	}
	return l
}

// loginOfOneOrTwo reads a login that has "user", or "userKey" for two accounts. known are the target's fields.
func (m mapping) loginOfOneOrTwo(names nameRules, known []string) *Login {
	before := m.errors
	m.requireUser(known)
	l := m.fixedLogin(names, "")
	l.UserKey, l.Accounts = m.userKey(names)
	switch {
	case m.errors > before || !l.HasTwoAccounts():
	case !m.has("admin"):
		m.errorf(m.get("userKey"), `two accounts need an admin, who sets the password of the idle one: add admin: {user: NAME, passwordFrom: SECRET/KEY}`)
	case slices.Contains(l.Accounts[:], l.AdminUser):
		m.errorf(m.get("admin"), "the admin is one of the two accounts, so it would lock itself out: use a third account")
	}
	return l
}

// sqlLogin reads a login of one or two accounts on one host.
func (m mapping) sqlLogin(names nameRules, known []string, defaultPort int) *Login {
	l := m.loginOfOneOrTwo(names, known)
	l.Hosts = []HostPort{{m.host(), m.integer("port", defaultPort, bounds{1, maxPort})}}
	l.Database = m.name("database", names)
	m.readTLS(l, sslModes)
	return l
}

// readTLS takes the first of modes by default.
func (m mapping) readTLS(l *Login, modes []string) {
	l.SSLMode, l.CA, l.CAFrom = m.choice("sslmode", modes[0], modes), m.certificates(), m.caFrom()
}

// acceptLogin is for a login that was read without error. It fills in what
// every kind of target says about itself, and makes the checks that need the whole login.
func (m mapping) acceptLogin(into *Target, names nameRules) {
	l := into.Login
	into.Keys, into.Verified = []string{l.Password.Key}, []string{l.Password.Key}
	into.AccountKey = l.UserKey.Key
	into.HasAdmin = l.AdminUser != "" && l.AdminUser != l.User
	if l.UserKey != (Ref{}) && !l.HasTwoAccounts() {
		// The key is not declared, or has a problem of its own.
		into.Keys = nil
	}
	m.checkTLS(l.SSLMode, namesOf(l.Hosts, func(at HostPort) string { return at.Host })...)
	m.reserve(l, names)
}

func (m mapping) name(field string, names nameRules) string {
	name, _ := m.text(field)
	switch {
	case len(name) > names.maxBytes || strings.Contains(name, "\x00"):
		m.errorf(m.get(field), "%q must be a %s name: at most %d bytes, with no NUL", field, names.product, names.maxBytes)
	case strings.Contains(name, "{{"):
		m.errorf(m.get(field), "%q is a name, not a template", field)
	default:
		m.refuseDots(field, name)
	}
	return name
}

// refuseDots is for a name that may be part of a URL's path, where no escape keeps it from meaning a folder.
func (m mapping) refuseDots(field, name string) {
	if name == "." || name == ".." {
		m.errorf(m.place(field), "%q cannot be %s, which no URL can hold: choose another name", field, quote(name))
	}
}

func (m mapping) userKey(names nameRules) (Ref, [2]string) {
	ref, ok := m.reference("userKey")
	key := m.ownKey(ref.Key)
	switch n := m.get("userKey"); {
	case !ok:
	case ref.Secret != m.secret.Name:
		m.errorf(n, `"userKey" must be a key of this Secret, so that the account and its password change in one step`)
	case key == nil || key.Type == "":
	case key.Type != TypeAccount:
		m.errorf(n, `"userKey" must name a key of type account, and %s has type %s: for one account, write "user" with its name`, quote(key.Name), key.Type)
	case slices.ContainsFunc(key.Accounts, func(name string) bool { return len(name) > names.maxBytes }):
		m.errorf(n, "each account of %s must be a %s name: at most %d bytes", quote(key.Name), names.product, names.maxBytes)
	case len(key.Accounts) == 2:
		return ref, [2]string(key.Accounts)
	}
	return ref, [2]string{}
}

func (m mapping) passwordKey(names nameRules) Ref {
	ref, ok := m.reference("passwordKey")
	key := m.ownKey(ref.Key)
	switch n := m.get("passwordKey"); {
	case !ok:
	case ref.Secret != m.secret.Name:
		m.errorf(n, `"passwordKey" must be a key of this Secret: put the target on the Secret that holds the password`)
	case key == nil || key.Type == "":
	case !key.Type.Random():
		m.errorf(n, `"passwordKey" must name a random key, such as a password, and %s has type %s`, quote(key.Name), key.Type)
	case key.Encoding == encodingRaw:
		m.errorf(n, "a %s password is text, and %s holds raw bytes: give it another encoding", names.product, quote(key.Name))
	}
	return ref
}

func (m mapping) adminPassword(password Ref) Ref {
	ref, ok := m.referenceFor("passwordFrom", asAdminPassword)
	switch {
	case ok && ref == password:
		m.errorf(m.get("passwordFrom"), `"passwordFrom" names the password that is being changed: without "admin", the account changes its own`)
	case ok && ref.Secret == m.secret.Name:
		m.warnUnlearned(m.at(m.get("passwordFrom")), m.randomKeysBehind([]Ref{ref}), []string{password.Key})
	}
	return ref
}

// account leaves out the database: an account has one password on its whole server.
type account struct {
	server         HostPort
	user, userHost string
}

// reserve reports an account whose password another Secret sets too.
func (m mapping) reserve(l *Login, names nameRules) {
	for _, server := range l.Hosts {
		server.Host = strings.ToLower(server.Host)
		for _, user := range []string{l.User, l.Accounts[0], l.Accounts[1]} {
			if first := m.accounts[account{server, user, l.UserHost}]; first != nil && user != "" {
				m.errorf(m.node, "%s already sets the password of this %s, and each would lock the other out: keep one target, and read its key here with a template", first.Name, names.account)
				return
			}
			m.accounts[account{server, user, l.UserHost}] = m.secret
		}
	}
}
