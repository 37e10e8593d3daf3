package target

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// Login is what every database's driver starts from: the account that the spec describes, with its references looked up.
type Login struct {
	*specs.Login
	// Published has the values that are in use, the admin's among them.
	Published Values
	// Roots is nil for the system's roots.
	Roots *x509.CertPool
}

// NewLogin contacts nothing. It fails if the spec's certificates cannot be read.
func NewLogin(spec *specs.Login, published Values) (Login, error) {
	roots, err := TrustedRoots(spec.CA, spec.CAFrom, published)
	return Login{Login: spec, Published: published, Roots: roots}, err
}

// Credentials are what one session logs in with.
type Credentials struct {
	User     string
	Password state.Value
	// Key holds the password, and stands for it in errors.
	Key specs.Ref
}

// UserIn returns the account's name under those values. It refuses a name that the
// spec does not list: an edit of the Secret must not aim the admin at another account.
func (l Login) UserIn(values Values) (string, error) {
	if !l.HasTwoAccounts() {
		return l.User, nil
	}
	name := values(l.UserKey).Reveal()
	if !slices.Contains(l.Accounts[:], name) {
		return "", fmt.Errorf("%s holds neither %q nor %q (if `accounts` was corrected during a change, run `rotate --abandon`)", l.UserKey, l.Accounts[0], l.Accounts[1])
	}
	return name, nil
}

// Twins returns the name of the published account, and that of the idle one.
func (l Login) Twins(idle Values) (used, twin string, err error) {
	if used, err = l.UserIn(l.Published); err == nil {
		twin, err = l.UserIn(idle)
	}
	return used, twin, err
}

// InUseFirst returns the names of two accounts, starting with the published one. A login that is being pruned has none.
func (l Login) InUseFirst() []string {
	if l.UserKey != (specs.Ref{}) && l.Published(l.UserKey).Reveal() == l.Accounts[1] {
		return []string{l.Accounts[1], l.Accounts[0]}
	}
	return l.Accounts[:]
}

// As returns the account's credentials under those values.
func (l Login) As(values Values) (Credentials, error) {
	user, err := l.UserIn(values)
	if err != nil {
		return Credentials{}, err
	}
	return credentials(user, l.Password, values)
}

// Changer returns the credentials that make a change: the admin's, or else the published ones.
func (l Login) Changer() (Credentials, error) {
	if !l.HasAdmin() {
		return l.As(l.Published)
	}
	return credentials(l.AdminUser, l.AdminPassword, l.Published)
}

func credentials(user string, key specs.Ref, values Values) (Credentials, error) {
	if values(key).Empty() {
		return Credentials{}, fmt.Errorf("%s has no value", key)
	}
	return Credentials{User: user, Password: values(key), Key: key}, nil
}

// HasAdmin is false if the account changes its own password.
func (l Login) HasAdmin() bool { return l.AdminUser != "" }

// Address returns the first host and its port.
func (l Login) Address() string { return Address(l.Hosts[0].Host, l.Hosts[0].Port) }

// TLS returns the settings for a connection to that host, or nil if TLS is off.
func (l Login) TLS(host string) *tls.Config { return TLSConfig(l.SSLMode, host, l.Roots) }

// ServerOf is [Driver.Server] for a database. It goes by the first host, so that adding a replica keeps the name.
func ServerOf(spec *specs.Login) string {
	return Address(strings.ToLower(spec.Hosts[0].Host), spec.Hosts[0].Port)
}
