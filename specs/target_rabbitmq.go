package specs

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
)

var (
	rabbitmqFields = []string{"host", "port", "managementURL", "vhost", "user", "userKey", "passwordKey", "sslmode", "ca", "caFrom", "admin"}
	rabbitmqNames  = nameRules{product: "RabbitMQ", account: "user", maxBytes: 255}
)

var rabbitmqServer = serverRules{
	fields:        []string{"host", "port", "managementURL", "sslmode", "ca", "caFrom", "admin"},
	databaseField: "vhost",
	product:       rabbitmqNames.product, maxUser: rabbitmqNames.maxBytes, maxDatabase: rabbitmqNames.maxBytes,
	uri: func(l *Login) (scheme, rest string) {
		if scheme = "amqps://"; l.SSLMode == "disable" {
			scheme = "amqp://"
		}
		return scheme, l.Hosts[0].inURI() + "/" + escapeInURI(l.Database)
	},
}

// rabbitmqPorts are where a broker usually listens.
type rabbitmqPorts struct {
	amqp, management int
	scheme           string
}

var (
	rabbitmqWithTLS    = rabbitmqPorts{amqp: 5671, management: 15671, scheme: "https"}
	rabbitmqWithoutTLS = rabbitmqPorts{amqp: 5672, management: 15672, scheme: "http"}
)

func (m mapping) readRabbitMQ(into *Target) {
	before := m.errors
	r, ok := m.child("rabbitmq", rabbitmqFields)
	if !ok {
		return
	}
	r.require(rabbitmqFields, "host", "passwordKey")
	login := r.loginOfOneOrTwo(rabbitmqNames, rabbitmqFields)
	login.Database = r.name("vhost", rabbitmqNames)
	r.readBroker(login)
	if strings.Contains(cmp.Or(login.AdminUser, login.User), ":") {
		r.errorf(r.node, `the management API takes no user with ":" in its name: give an "admin" without one`)
	}
	if into.Login = login; m.errors == before {
		r.acceptLogin(into, rabbitmqNames)
	}
}

// readBroker reads the two addresses, whose defaults depend on whether TLS is on.
func (m mapping) readBroker(l *Login) {
	m.readTLS(l, tlsOrNotModes)
	usual := rabbitmqWithTLS
	if l.SSLMode == "disable" {
		usual = rabbitmqWithoutTLS
	}
	host := m.host()
	l.Hosts = []HostPort{{host, m.integer("port", usual.amqp, bounds{1, maxPort})}}
	l.ManagementURL = cmp.Or(m.managementURL(), &url.URL{Scheme: usual.scheme, Host: net.JoinHostPort(host, strconv.Itoa(usual.management))})
}

// managementURL returns nil if there is none. It takes the address of the web page, or that of the API below it.
func (m mapping) managementURL() *url.URL {
	text, ok := m.text("managementURL")
	if !ok {
		return nil
	}
	address, err := url.Parse(strings.TrimRight(text, "/#"))
	switch n := m.get("managementURL"); {
	case strings.Contains(text, "@"):
		m.errorf(n, `"managementURL" cannot hold a user or a password: use "admin"`)
	case err != nil || !urlOrigin.MatchString(text) || !isHost(address.Hostname()) || !isPort(address.Port()) || strings.ContainsAny(address.String(), "?#"):
		m.errorf(n, `"managementURL" must be the address of the management plugin, such as https://rabbitmq.data.svc:15671`)
	default:
		if address.Scheme == "http" {
			m.noteUnverified(n, address.Hostname())
		}
		address.Path = strings.TrimSuffix(address.Path, "/api")
	}
	return address
}
