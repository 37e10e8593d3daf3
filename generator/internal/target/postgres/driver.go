// Package postgres changes and tries the password of a PostgreSQL role, and creates the roles and the database of a login.
package postgres

import (
	"fmt"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// Driver is the [target.Driver] of the kind "postgres".
type Driver struct{}

// New returns the role's service.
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
	_, err := scramPassword(key, v)
	return err
}

// Account leaves out the database: a role has one password on its whole server.
// Two roles go by the first, so that adding a second one keeps the name.
func (Driver) Account(secret *specs.Secret) string {
	pg := secret.Rotation.Target.Login
	return fmt.Sprintf("%s@%s:%d", pg.FirstUser(), strings.ToLower(pg.Hosts[0].Host), pg.Hosts[0].Port)
}

// Server returns the host and the port.
func (Driver) Server(spec *specs.Target) string { return target.ServerOf(spec.Login) }
