package specs

import (
	"net"
	"strconv"
	"strings"
	"unicode"
)

// RestartSource is where a node gets its passwords when it starts, which no command of the server tells.
type RestartSource string

// The sources, as a spec spells them.
const (
	FromSecret     RestartSource = "secret"
	FromConfigFile RestartSource = "configFile"
)

var (
	restartSources = []string{string(FromSecret), string(FromConfigFile)}
	valkeyFields   = []string{"hosts", "user", "passwordKey", "sslmode", "ca", "caFrom", "admin", "restartsFrom"}
	valkeyNames    = nameRules{product: "Valkey", account: "user", maxBytes: 255}
)

const defaultValkeyPort = 6379

func (m mapping) readValkey(into *Target) {
	before := m.errors
	v, ok := m.child("valkey", valkeyFields)
	if !ok {
		return
	}
	v.require(valkeyFields, "hosts", "passwordKey")
	login := v.fixedLogin(valkeyNames, "default")
	login.Hosts, login.RestartsFrom = v.hosts(defaultValkeyPort), RestartSource(v.choice("restartsFrom", "", restartSources))
	v.readTLS(login, tlsOrNotModes)
	if m.errors == before && strings.ContainsFunc(login.User, unicode.IsSpace) {
		v.errorf(v.get("user"), `"user" must be a Valkey name, which has no space`)
	}
	if into.Login = login; m.errors == before {
		v.acceptLogin(into, valkeyNames)
	}
}

func (m mapping) hosts(defaultPort int) []HostPort {
	items, ok := m.list("hosts")
	if ok && len(items) == 0 {
		m.errorf(m.get("hosts"), `"hosts" is empty: list the primary and every replica, or a headless Service that has them all`)
	}
	var hosts []HostPort
	listed := map[HostPort]bool{}
	for _, item := range items {
		text, ok := m.scalar(item, "hosts")
		switch host, valid := parseHostPort(strings.ToLower(text), defaultPort); {
		case !ok:
		case !valid:
			m.errorf(item, `each of "hosts" must be HOST or HOST:PORT, with no scheme or path, and an IPv6 address with a port as "[::1]:%d"`, defaultPort)
		case listed[host]:
			m.errorf(item, "this host is listed twice")
		default:
			hosts, listed[host] = append(hosts, host), true
		}
	}
	return hosts
}

func parseHostPort(text string, defaultPort int) (HostPort, bool) {
	if isHost(text) {
		return HostPort{text, defaultPort}, true
	}
	host, portText, splitErr := net.SplitHostPort(text)
	port, portErr := strconv.Atoi(portText)
	return HostPort{host, port}, splitErr == nil && portErr == nil && isHost(host) && isPort(portText)
}
