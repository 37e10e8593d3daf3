// Package drivers finds the driver for a target's kind.
package drivers

import (
	"errors"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/generator/internal/target/exec"
	"github.com/secretseed/secretseed/generator/internal/target/http"
	"github.com/secretseed/secretseed/generator/internal/target/mongodb"
	"github.com/secretseed/secretseed/generator/internal/target/mysql"
	"github.com/secretseed/secretseed/generator/internal/target/postgres"
	"github.com/secretseed/secretseed/generator/internal/target/rabbitmq"
	"github.com/secretseed/secretseed/generator/internal/target/valkey"
	"github.com/secretseed/secretseed/specs"
)

// kinds has a row for each kind of target.
var kinds = map[specs.TargetKind]target.Driver{
	specs.KindPostgres: postgres.Driver{},
	specs.KindMySQL:    mysql.Driver{},
	specs.KindValkey:   valkey.Driver{},
	specs.KindMongoDB:  mongodb.Driver{},
	specs.KindRabbitMQ: rabbitmq.Driver{},
	specs.KindExec:     exec.Driver{},
	specs.KindHTTP:     http.Driver{},
}

// driverOf returns nil for no target, and for one of an unknown kind.
func driverOf(spec *specs.Target) target.Driver {
	if spec == nil {
		return nil
	}
	return kinds[spec.Kind]
}

// New returns the service that spec describes, without contacting it.
func New(spec *specs.Target, published target.Values) (target.Service, error) {
	if driver := driverOf(spec); driver != nil {
		return driver.New(spec, published)
	}
	return nil, errors.New("the target names no service")
}

// Accepts says why the service could never be given v as the value of key. spec may be nil.
func Accepts(spec *specs.Target, key specs.Ref, v state.Value) error {
	if driver := driverOf(spec); driver != nil {
		return driver.Accepts(spec, key, v)
	}
	return nil
}

// Account names the account that the Secret's target changes, as companions
// store it. It is empty for a Secret with no target.
func Account(secret *specs.Secret) string {
	if secret == nil || secret.Rotation == nil {
		return ""
	}
	if driver := driverOf(secret.Rotation.Target); driver != nil {
		return driver.Account(secret)
	}
	return ""
}

// Server identifies the server that a target connects to, so that the
// connections to it can be bounded. Companions store it. It is empty for no target.
func Server(spec *specs.Target) string {
	if driver := driverOf(spec); driver != nil {
		return driver.Server(spec)
	}
	return ""
}

// Endpoint is the same only for targets that are sure to connect to one server, so that
// when one gets no answer, the others need not try. It is not stored.
func Endpoint(spec *specs.Target) string {
	if RunsPrograms(spec) {
		return exec.Endpoint(spec)
	}
	return Server(spec)
}

// RunsPrograms reports whether the target's service runs programs that the spec names. spec may be nil.
func RunsPrograms(spec *specs.Target) bool { return spec != nil && spec.Kind == specs.KindExec }
