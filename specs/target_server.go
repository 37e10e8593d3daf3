package specs

import (
	"net/netip"
	"regexp"
	"strings"
)

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

const maxPort = 65535

func (m mapping) host() string {
	host, ok := m.text("host")
	if ok && !isHost(host) {
		m.errorf(m.get("host"), `"host" must be one host name or IP address, with no scheme, port or path; the port goes in "port"`)
	}
	return host
}

func isHost(text string) bool {
	if address, err := netip.ParseAddr(text); err == nil {
		// The parser takes any text for an IPv6 zone.
		return address.Zone() == "" || hostName.MatchString(address.Zone())
	}
	return len(text) <= maxNameLength && hostName.MatchString(text)
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

// inURI escapes the zone of an IPv6 address.
func (h HostPort) inURI() string { return strings.ReplaceAll(h.String(), "%", "%25") }
