// Package rabbitmq changes the password of a RabbitMQ user through the management API, and tries it over AMQP.
package rabbitmq

import (
	"bytes"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// Driver is the [target.Driver] of the kind "rabbitmq".
type Driver struct{}

// New returns the user's service.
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
	if spec.Login.Password == key && bytes.IndexByte(v.Bytes(), 0) >= 0 {
		return fmt.Errorf("%s holds a NUL byte, which no RabbitMQ password can", key)
	}
	return nil
}

// Account leaves out the vhost: a user has one password on its whole cluster.
func (d Driver) Account(secret *specs.Secret) string {
	spec := secret.Rotation.Target
	return "rabbitmq " + spec.Login.FirstUser() + "@" + d.Server(spec)
}

// Server returns the host and its AMQP port.
func (Driver) Server(spec *specs.Target) string { return target.ServerOf(spec.Login) }
