// Package valkey changes and tries the passwords of a Valkey or Redis user, on every node.
package valkey

import (
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// Driver is the [target.Driver] of the kind "valkey".
type Driver struct{}

// New returns the user's service.
func (Driver) New(spec *specs.Target, published target.Values) (target.Service, error) {
	login, err := target.NewLogin(spec.Login, published)
	if err != nil {
		return nil, err
	}
	return &service{login}, nil
}

// Accepts takes any value: a password is any bytes.
func (Driver) Accepts(*specs.Target, specs.Ref, state.Value) error { return nil }

// Account goes by the first host, so that adding a replica keeps the name.
func (d Driver) Account(secret *specs.Secret) string {
	spec := secret.Rotation.Target
	return "valkey " + spec.Login.User + "@" + d.Server(spec)
}

// Server returns the first host and its port.
func (Driver) Server(spec *specs.Target) string { return target.ServerOf(spec.Login) }
