package specs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Provision is what a Secret's `login` asks of its server, besides a password: the accounts, their
// database and their rights. The rest of a login is an ordinary target, and ordinary keys.
type Provision struct {
	Server *Server
	// User is the name that the accounts' names are made from. With Adopt it is the first of them, and exists already.
	User   string
	Adopt  bool
	Access Access
	// Logins are all the Secrets with a login for the same database, the owner's first.
	Logins []*Secret

	position Position
}

// Owner returns the login that owns the database, which may be this one.
func (p *Provision) Owner() *Provision { return p.Logins[0].Provision() }

// Access is what a login may do in its database.
type Access string

// The kinds of access, as a spec spells them.
const (
	AccessOwner Access = "owner"
	AccessWrite Access = "write"
	AccessRead  Access = "read"
)

// The keys of a login that have a value of their own.
const (
	LoginUserKey     = "username"
	LoginPasswordKey = "password"
)

// The keys of a login that say where to connect.
const (
	loginHostKey     = "host"
	loginPortKey     = "port"
	loginDatabaseKey = "database"
	loginURIKey      = "uri"
)

// LoginKeys names the keys that every login has.
func LoginKeys() []string {
	return []string{LoginUserKey, LoginPasswordKey, loginHostKey, loginPortKey, loginDatabaseKey, loginURIKey}
}

var (
	accesses    = []string{string(AccessOwner), string(AccessWrite), string(AccessRead)}
	loginFields = []string{"server", "database", "vhost", "access", "user", "adopt"}
	underscores = strings.NewReplacer(".", "_", "-", "_")
)

// Provision returns nil for a Secret with no `login`.
func (s *Secret) Provision() *Provision {
	if target := s.Target(); target != nil && target.Login != nil {
		return target.Login.Provision
	}
	return nil
}

// awaitsServer is true for a Secret that names a server which a later document may declare.
func (m mapping) awaitsServer() bool {
	within := func(parent mapping, name string) mapping { return mapping{node: cmp.Or(parent.get(name), parent.node)} }
	name := cmp.Or(within(m, "login").peek("server"), within(within(m, "rotation"), "target").peek("server"))
	return name != "" && m.spec.servers[name] == nil
}

// readLogin reads a Secret that has "login", by writing out the keys and the target that it stands for.
func (m mapping) readLogin() {
	before := m.errors
	l, ok := m.child("login", loginFields)
	if !ok {
		return
	}
	l.require(loginFields, "server")
	server := l.server()
	if server == nil {
		return
	}
	rules := server.Kind.rules()
	p := &Provision{Server: server, Adopt: l.boolean("adopt", false), Access: Access(l.choice("access", string(AccessOwner), accesses)), position: l.at(l.node)}
	account := *server.Login
	account.Database, p.User = l.loginDatabase(rules.server), l.loginUser(rules, p.Adopt)
	target := mappingAt(l.node, "server", server.Name, rules.server.databaseField, account.Database, "passwordKey", LoginPasswordKey)
	username := mappingAt(l.node, "key", LoginUserKey, "value", p.User)
	if rules.twoPasswords {
		target = withField(target, "user", textAt(l.node, p.User))
	} else {
		names := listAt(l.node, textAt(l.node, p.Accounts()[0]), textAt(l.node, p.Accounts()[1]))
		username = withField(mappingAt(l.node, "key", LoginUserKey, "type", string(TypeAccount)), "accounts", names)
		target = withField(target, "userKey", textAt(l.node, LoginUserKey))
	}
	if p.User == server.Login.AdminUser || slices.Contains(p.Accounts(), server.Login.AdminUser) {
		l.errorf(l.place("user"), `%s is the server's admin, and an application needs an account of its own: write another "user"`, quote(server.Login.AdminUser))
	}
	written := withField(withField(m.node, "data", m.loginKeys(username, &account, rules.server)), "rotation", m.loginRotation(target))
	if m.errors > before {
		return
	}
	mapping{m.scope, written}.readValues()
	if t := m.secret.Target(); m.errors == before && t != nil && t.Login != nil {
		t.Login.Provision = p
		if !slices.Contains(p.Accounts(), p.User) {
			// Some servers have a role of that name beside the accounts.
			l.reserve(&Login{Hosts: account.Hosts, User: p.User}, nameRules{account: "role"})
		}
	}
}

// Accounts names the accounts that log in: one where that can have two passwords, and otherwise two that take turns.
func (p *Provision) Accounts() []string { return p.Server.Kind.AccountsOf(p.User, p.Adopt) }

// AccountsOf is [Provision.Accounts] for a login with that user.
func (k TargetKind) AccountsOf(user string, adopt bool) []string {
	switch {
	case k.rules().twoPasswords:
		return []string{user}
	case adopt:
		return []string{user, user + "_b"}
	}
	return []string{user + "_a", user + "_b"}
}

func (m mapping) loginDatabase(rules *serverRules) string {
	for _, field := range []string{"database", "vhost"} {
		if m.has(field) && field != rules.databaseField {
			m.errorf(m.get(field), "a login for %s has %q, not %q", rules.product, rules.databaseField, field)
			return ""
		}
	}
	m.require(loginFields, rules.databaseField)
	name, _ := m.text(rules.databaseField)
	m.checkServerKeeps(rules.databaseField, name, rules.maxDatabase, rules.product)
	return name
}

func (m mapping) loginUser(rules targetRules, adopt bool) string {
	name, given := m.text("user")
	if !given {
		name = underscores.Replace(m.secret.Name)
	}
	names := rules.name.AccountsOf("", adopt)
	m.checkServerKeeps("user", name, rules.server.maxUser-len(names[len(names)-1]), rules.server.product)
	return name
}

func (m mapping) checkServerKeeps(field, name string, most int, product string) {
	switch {
	case len(name) > most:
		m.errorf(m.place(field), "the name %s is too long for %s: write a %q of at most %d bytes", quote(name), product, field, most)
	case name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, "{{"):
		m.errorf(m.place(field), "%q is a name: it is not a template, and has no control character and no space at either end", field)
	default:
		m.refuseDots(field, name)
	}
}

// loginKeys returns the keys of the Service Binding specification, with those of "data" beside them or in their place.
func (m mapping) loginKeys(username *yaml.Node, account *Login, rules *serverRules) *yaml.Node {
	scheme, rest := rules.uri(account)
	keys := []*yaml.Node{
		username,
		mappingAt(username, "key", LoginPasswordKey),
		mappingAt(username, "key", loginHostKey, "value", account.Hosts[0].Host),
		mappingAt(username, "key", loginPortKey, "value", strconv.Itoa(account.Hosts[0].Port)),
		mappingAt(username, "key", loginDatabaseKey, "value", account.Database),
		mappingAt(username, "key", loginURIKey, "template", scheme+"{{ .username | urlescape }}:{{ .password | urlescape }}@"+rest),
	}
	written, _ := m.list("data")
	for _, item := range written {
		name := mapping{node: item}.peek("key")
		if name == LoginUserKey || name == loginDatabaseKey {
			m.errorf(item, `the key %s comes from "login": remove it here`, quote(name))
		}
		keys = slices.DeleteFunc(keys, func(key *yaml.Node) bool { return mapping{node: key}.peek("key") == name })
	}
	return listAt(m.place("data"), append(keys, written...)...)
}

func (m mapping) loginRotation(target *yaml.Node) *yaml.Node {
	r := mapping{m.scope, cmp.Or(m.get("rotation"), mappingAt(target))}
	switch {
	case r.node.Kind != yaml.MappingNode:
		return r.node
	case r.has("target"):
		m.errorf(r.get("target"), `a login is its own target: remove "target"`)
	case strings.EqualFold(r.peek("overlap"), "none") && (mapping{node: target}).has("userKey"):
		m.errorf(r.get("overlap"), `a login has two accounts, so its rotation always has an overlap: write a short one, such as overlap: 1s`)
	}
	return withField(r.node, "target", target)
}

// linkLogins gives each database one owner, which the other logins then come after.
func (l *loader) linkLogins() {
	type database struct {
		server HostPort
		name   string
	}
	var order []database
	logins := map[database][]*Secret{}
	for _, secret := range l.spec.Secrets {
		if secret.Provision() == nil {
			continue
		}
		login := secret.Target().Login
		d := database{HostPort{strings.ToLower(login.Hosts[0].Host), login.Hosts[0].Port}, login.Database}
		if logins[d] == nil {
			order = append(order, d)
		}
		logins[d] = append(logins[d], secret)
	}
	for _, d := range order {
		l.linkToOwner(logins[d], d.name)
	}
}

func (l *loader) linkToOwner(logins []*Secret, database string) {
	owner := slices.IndexFunc(logins, func(s *Secret) bool { return s.Provision().Access == AccessOwner })
	if owner < 0 {
		if !l.partial && l.errors == 0 {
			l.scopeOf(logins[0], nil).errorAt(logins[0].Provision().position,
				`no login owns the database %s: add a Secret with a login for it and no "access" (with adopt: true and the owner's "user" if it exists already)`, quote(database))
		}
		return
	}
	logins[0], logins[owner] = logins[owner], logins[0]
	for i, secret := range logins {
		p := secret.Provision()
		switch p.Logins = logins; {
		case i == 0:
		case p.Access == AccessOwner:
			l.scopeOf(secret, nil).errorAt(p.position, "%s owns the database %s, which has one owner: write access: write or access: read here", logins[0].Name, quote(database))
		case !slices.Contains(secret.Sources, logins[0].Name):
			secret.Sources = append(secret.Sources, logins[0].Name)
		}
	}
}
