// Package mysql changes and tries the passwords of a MySQL or MariaDB account, and creates the account and the database of a login.
package mysql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// Driver is the [target.Driver] of the kind "mysql".
type Driver struct{}

// New returns the account's service.
func (Driver) New(spec *specs.Target, published target.Values) (target.Service, error) {
	login, err := target.NewLogin(spec.Login, published)
	if err != nil {
		return nil, err
	}
	if login.HasTwoAccounts() {
		return pair{&service{login}}, nil
	}
	return &service{login}, nil
}

// Accepts refuses a password that could be set but not logged in with.
func (Driver) Accepts(spec *specs.Target, key specs.Ref, v state.Value) error {
	if spec.Login.Password != key {
		return nil
	}
	return checkPassword(key, v)
}

// maxPasswordBytes is the limit of caching_sha2_password.
const maxPasswordBytes = 256

func checkPassword(key specs.Ref, v state.Value) error {
	switch {
	case v.Empty():
		return fmt.Errorf("%s has no value", key)
	case strings.ContainsRune(v.Reveal(), 0):
		return fmt.Errorf("%s holds a NUL byte, which no MySQL password can", key)
	case !utf8.ValidString(v.Reveal()):
		return fmt.Errorf("%s is not UTF-8 text", key)
	case v.Len() > maxPasswordBytes:
		return fmt.Errorf("%s is over %d bytes, the limit for a MySQL password", key, maxPasswordBytes)
	}
	return nil
}

// Account goes by the first of two accounts, so that adding a second one keeps the name.
func (d Driver) Account(secret *specs.Secret) string {
	spec := secret.Rotation.Target
	return fmt.Sprintf("mysql %s@%s@%s", spec.Login.FirstUser(), spec.Login.UserHost, d.Server(spec))
}

// Server returns the host and the port.
func (Driver) Server(spec *specs.Target) string { return target.ServerOf(spec.Login) }
