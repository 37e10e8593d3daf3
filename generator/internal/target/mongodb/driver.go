// Package mongodb changes and tries the password of a MongoDB user, on the primary of its replica set.
package mongodb

import (
	"fmt"
	"unicode/utf8"

	"github.com/xdg-go/stringprep"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// Driver is the [target.Driver] of the kind "mongodb".
type Driver struct{}

// New returns the user's service.
func (Driver) New(spec *specs.Target, published target.Values) (target.Service, error) {
	login, err := target.NewLogin(spec.Login, published)
	if err != nil {
		return nil, err
	}
	return &service{login}, nil
}

// Accepts refuses a password that SCRAM-SHA-256 cannot carry.
func (Driver) Accepts(spec *specs.Target, key specs.Ref, v state.Value) error {
	if spec.Login.Password != key {
		return nil
	}
	return checkPassword(key, v)
}

func checkPassword(key specs.Ref, v state.Value) error {
	if prepared, err := stringprep.SASLprep.Prepare(v.Reveal()); err != nil || prepared == "" || !utf8.Valid(v.Bytes()) {
		return fmt.Errorf("%s is no password that MongoDB takes: it must be text, with no line break or other character that SASLprep forbids", key)
	}
	return nil
}

// Account has the database, since users of one name in two databases are two accounts.
func (d Driver) Account(secret *specs.Secret) string {
	spec := secret.Rotation.Target
	return fmt.Sprintf("mongodb %s.%s@%s", spec.Login.Database, spec.Login.FirstUser(), d.Server(spec))
}

// Server returns the first host and its port.
func (Driver) Server(spec *specs.Target) string { return target.ServerOf(spec.Login) }
