package specs

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/secretseed/secretseed/internal/nearest"
)

// Server is a database server that logins and targets refer to by its name.
type Server struct {
	Name string
	Kind TargetKind
	// Login has its address, its TLS and its admin, and no account. It is nil if the server has an error.
	Login    *Login
	Position Position

	// fields is the mapping of its kind, which each target that names the server starts from.
	fields *yaml.Node
	// uses are the keys that it reads.
	uses []use
}

// ServerAt returns a server with that Address, and if it can the one with that name. It is nil if there is none.
func (s *Spec) ServerAt(address, name string) *Server {
	for _, name := range append([]string{name}, sortedKeys(s.servers)...) {
		if server := s.servers[name]; server != nil && server.IsAt(address) {
			return server
		}
	}
	return nil
}

// Sources names the Secrets that have its admin's password and its certificates.
func (s *Server) Sources() []string {
	return slices.Compact(namesOf(s.uses, func(u use) string { return u.ref.Secret }))
}

// Address is that of its first host. A companion stores it.
func (s *Server) Address() string { return strings.ToLower(s.Login.Hosts[0].String()) }

// IsAt reports whether one of its hosts has that Address.
func (s *Server) IsAt(address string) bool {
	return slices.ContainsFunc(s.Login.Hosts, func(host HostPort) bool { return strings.EqualFold(host.String(), address) })
}

// FormerLogin returns as much of the target of a login that has left the spec as it takes to lock its accounts.
func (s *Server) FormerLogin(database, user string, adopted bool) *Target {
	login := *s.Login
	login.Database, login.Provision = database, &Provision{Server: s, User: user, Adopt: adopted}
	if accounts := login.Provision.Accounts(); len(accounts) == 2 {
		login.Accounts = [2]string(accounts)
	} else {
		login.User = user
	}
	return &Target{Kind: s.Kind, Login: &login, HasAdmin: true}
}

// serverRules is what a kind of target must say to be a kind of server too.
type serverRules struct {
	// fields are those of the kind's target that describe the server, and not one account.
	fields []string
	// databaseField is the target's field that names a database. adminDatabase is
	// its value where only the admin logs in, and is empty if the kind needs none.
	databaseField, adminDatabase string
	// product is the kind's name in messages.
	product string
	// maxUser and maxDatabase are the longest names that the server keeps whole, in bytes.
	maxUser, maxDatabase int
	// uri returns what an application's URI has before and after "USER:PASSWORD@". It must escape every name.
	uri func(*Login) (scheme, rest string)
}

// Each Secret that names a server is read with all of that server's fields, so these bound the work.
const (
	maxServers   = 1_000
	maxOnServers = 10_000
	maxHosts     = 50
)

var serverKinds, serverFields []string

func init() {
	for _, kind := range targetKinds {
		if kind.server != nil {
			serverKinds = append(serverKinds, string(kind.name))
		}
	}
	serverFields = append([]string{"name"}, serverKinds...)
}

func (m mapping) readServers() {
	items, _ := m.list("servers")
	for _, item := range items {
		if len(m.spec.servers) == maxServers {
			m.errorf(item, "the spec is over the limit of 1,000 servers")
			return
		}
		m.readServer(item)
	}
}

func (s scope) readServer(n *yaml.Node) {
	before := s.errors
	m, ok := s.mapping(n, "a server", serverFields)
	if !ok {
		return
	}
	m.require(serverFields, "name")
	name, named := m.text("name")
	server := &Server{Name: name, Position: s.at(n)}
	if first := s.spec.servers[name]; first != nil {
		m.errorf(m.get("name"), "the server %s is declared twice (first at %s)", quote(name), first.Position)
	} else if named {
		s.spec.servers[name] = server
	}
	kinds := slices.DeleteFunc(slices.Clone(serverKinds), func(kind string) bool { return !m.has(kind) })
	if len(kinds) != 1 {
		if len(kinds) > 1 || s.errors == before {
			m.errorf(n, "a server has a name and one of %s", listOf(serverKinds))
		}
		return
	}
	server.Kind = TargetKind(kinds[0])
	known := server.Kind.rules().server.fields
	if fields, ok := m.child(kinds[0], known); ok {
		if fields.require(known, "admin"); s.errors == before {
			server.fields = fields.node
			s.tryServer(server)
		}
	}
}

// tryServer reads the server as the target of a made-up Secret, so that a
// mistake in it is reported once and on its own line, whatever refers to it.
func (s scope) tryServer(server *Server) {
	const password = "the password"
	trial := newLoader()
	secret := &Secret{Keys: []*Key{{Name: password, Type: TypePassword}}}
	trial.spec.byName[""], trial.keys[keyOf{secret, password}] = secret, secret.Keys[0]
	account := mappingAt(server.fields, "user", "-", "passwordKey", password, server.Kind.rules().server.databaseField, "-")
	login := scope{loader: trial, file: s.file, secret: secret}.readAs(server.Kind, withFields(account, server.fields)).Login
	before := s.errors
	for _, problem := range trial.problems {
		s.add(problem)
	}
	for _, u := range trial.uses {
		switch {
		case u.ref.Secret != "":
			server.uses = append(server.uses, u)
		case u.ref.Key != password:
			s.errorAt(u.at, "a server belongs to no Secret, so name this key with its Secret, as SECRET/%s", clip(u.ref.Key, maxNameLength))
		}
	}
	if s.errors == before && len(login.Hosts) > maxHosts {
		s.errorf(server.fields, "the server is over the limit of 50 hosts")
	}
	if s.errors == before {
		login.User, login.Password, login.Database = "", Ref{}, server.adminDatabase()
		server.Login = login
	}
}

func (s *Server) adminDatabase() string {
	rules := s.Kind.rules().server
	if name := (mapping{node: s.fields}).peek(rules.databaseField); name != "" {
		return name
	}
	return rules.adminDatabase
}

// readAs reads the fields of a target of that kind.
func (s scope) readAs(kind TargetKind, fields *yaml.Node) *Target {
	target := &Target{Kind: kind}
	kind.rules().read(mapping{s, withField(mappingAt(fields), string(kind), fields)}, target)
	return target
}

// server returns the one that the field "server" names, or nil if there is a problem, which has then been reported.
func (m mapping) server() *Server {
	name, ok := m.text("server")
	server := m.spec.servers[name]
	switch {
	case server != nil && server.Login != nil:
		return server
	case ok && server == nil && !m.partial:
		hint := nearest.Hint(name, sortedKeys(m.spec.servers))
		if hint == "" {
			hint = fmt.Sprintf(": add servers: [{name: %s, postgres: {host: HOST, admin: {user: NAME, passwordFrom: SECRET/KEY}}}]", clip(name, maxNameLength))
		}
		m.errorf(m.get("server"), "the spec declares no server %s%s", quote(name), hint)
	}
	return nil
}

// serverTarget reads a target that has "server" in place of a kind's address, TLS and admin.
// With the admin's password as its "passwordKey", it is the admin that changes its own.
func (m mapping) serverTarget() *Target {
	server := m.server()
	if server == nil {
		return &Target{}
	}
	if m.onServers++; m.onServers > maxOnServers {
		m.errorf(m.get("server"), "the spec is over the limit of 10,000 Secrets that name a server")
		return &Target{}
	}
	rules, own, shared := server.Kind.rules().server, withoutField(m.node, "server"), movedTo(server.fields, m.get("server"))
	for _, name := range slices.Concat(rules.fields, targetFields) {
		if m.has(name) && name != rules.databaseField {
			m.errorf(m.get(name), "%q does not go with \"server\": the server %s says where it is and who its admin is", name, quote(server.Name))
			return &Target{}
		}
	}
	if password, _ := parseRef(m.peek("passwordKey"), m.secret.Name); password == server.Login.AdminPassword {
		shared = withFields(mappingAt(own, "user", server.Login.AdminUser), withoutField(shared, "admin"))
		if database := server.Login.Database; database != "" {
			shared = withFields(shared, mappingAt(own, rules.databaseField, database))
		}
	} else {
		shared = withoutField(shared, rules.databaseField)
	}
	m.hasCheckedCA = true
	return m.readAs(server.Kind, withFields(shared, own))
}

// checkServers reports a key that a server reads and the spec lacks. It returns those, which need no second report.
func (l *loader) checkServers() map[Ref]bool {
	reported := map[Ref]bool{}
	for _, name := range sortedKeys(l.spec.servers) {
		for _, u := range l.spec.servers[name].uses {
			if l.declaredKey(u.ref) == nil {
				scope{loader: l}.unknownRef(u)
				reported[u.ref] = true
			}
		}
	}
	return reported
}

func listOf(names []string) string {
	last := len(names) - 1
	return fmt.Sprintf(`"%s" and %q`, strings.Join(names[:last], `", "`), names[last])
}
