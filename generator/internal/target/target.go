// Package target says how a new value is taught to the service that checks it,
// and how a value is tried there. Each kind of service has a driver in a
// subpackage, and package drivers lists them. Package specs reads each kind's
// fields, and has a table of its own.
//
// A driver's errors are stored and shown, so they are made of its own
// sentences, status codes and what the spec says literally. Whatever a server
// or a client library says is left out: either may quote a password.
package target

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// CallTimeout bounds one Login or Set. Three calls in a row must end well
// inside the claim that their caller holds.
const CallTimeout = 10 * time.Second

// provisionTimeout bounds the many statements that create or lock a login. CREATE DATABASE
// alone can take a busy server longer than CallTimeout, and would then never finish.
const provisionTimeout = 30 * time.Second

type provisioning struct{}

// ForProvisioning returns the context for a [Provisioner]'s changes, under which a call has more time.
func ForProvisioning(ctx context.Context) context.Context {
	return context.WithValue(ctx, provisioning{}, true)
}

// Timeout is the time that one call has.
func Timeout(ctx context.Context) time.Duration {
	if ctx.Value(provisioning{}) != nil {
		return provisionTimeout
	}
	return CallTimeout
}

// Call gives work its Timeout, and starts its error with where, which names the server.
func Call(ctx context.Context, where string, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout(ctx))
	defer cancel()
	if err := work(ctx); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

// Values gives every key of a Secret, derived ones too, and of its Sources.
type Values func(specs.Ref) state.Value

// Bytes is what a template reads.
func (v Values) Bytes(ref specs.Ref) []byte { return v(ref).Bytes() }

var (
	// ErrRefused marks credentials that the service turned down. Repeating them may lock the account.
	ErrRefused = errors.New("the service refused the credentials")
	// ErrInDoubt marks a change that may have landed, or may still land.
	ErrInDoubt = errors.New("the service may have taken the new value")
	// ErrNoAccount marks a Set that changed nothing because the service has no such account.
	ErrNoAccount = errors.New("the account does not exist")
	// ErrOnePassword answers a Change that has Keep, from a service that cannot keep a second password.
	ErrOnePassword = errors.New("the service has one password for each account, so it cannot keep the old one")
)

// Change says which credentials must work after a Set, and which must not.
type Change struct {
	// Next must log in afterwards. Without Keep, no other password of its account does.
	Next Values
	// Keep, if not nil, is a second password of the same account that must go on working.
	Keep Values
	// Drop, if not nil, must stop working. A service with one password for each
	// account ignores it, since Next replaces that password.
	Drop Values
	// Warn, if not nil, is told what the user should know of a change that was made.
	Warn func(warning string)
}

// Service is a system that checks a value. Each call uses a connection of its own.
type Service interface {
	// Login returns nil if tried logs in, and ErrRefused if the service turned
	// it down. Any other error leaves that unknown.
	Login(ctx context.Context, tried Values) error
	// Set logs in with the published values, or as the admin, and sends the change
	// once, with no retry. Just before sending it calls confirm, and returns
	// that error if there is one. Unless the error is ErrInDoubt, a Set that
	// failed has changed nothing and never will.
	Set(ctx context.Context, change Change, confirm func(context.Context) error) error
}

// Admin is a Service whose admin can log in without changing anything.
type Admin interface {
	// LoginAsAdmin is for a target that has an admin.
	LoginAsAdmin(ctx context.Context) error
}

// TwinChecker is a Service that can tell whether its two accounts may take turns.
type TwinChecker interface {
	// CheckTwin returns nil if the idle account has the rights and settings of the published
	// one. It asks as the admin, and so needs the password of neither.
	CheckTwin(ctx context.Context, idle Values) error
}

// Sessions is a Service with two accounts whose server lists who is logged in. It asks as the admin.
type Sessions interface {
	// CountSessions counts the open sessions of an account, other than secretseed's own.
	CountSessions(ctx context.Context, account Values) (int, error)
	// EndSessions closes every session of an account.
	EndSessions(ctx context.Context, account Values) error
}

// Driver is one kind of target. It is given only specs of its own kind, and contacts nothing.
type Driver interface {
	// New returns the service that spec describes.
	New(spec *specs.Target, published Values) (Service, error)
	// Accepts says why the service could never be given v as the value of key.
	Accepts(spec *specs.Target, key specs.Ref, v state.Value) error
	// Account names the account that the Secret's target changes. Companions
	// store the name, so it must stay the same in every release.
	Account(secret *specs.Secret) string
	// Server is the same for all targets that connect to one server.
	Server(spec *specs.Target) string
}
