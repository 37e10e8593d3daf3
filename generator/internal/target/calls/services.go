// Package calls makes every call to a service that a step asks for, through the driver of its
// target. Package change says when, and stores the intent before and the outcome after.
package calls

import (
	"context"
	"errors"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/generator/internal/target/drivers"
	"github.com/secretseed/secretseed/specs"
)

// Services is how one pass reaches the services of its targets.
type Services interface {
	// Enter waits for a turn at the target's server, and returns the function that ends it.
	Enter(ctx context.Context, spec *specs.Target) (leave func(), err error)
	// Call puts trouble with the service in the answer. Its error is a conflict, or the end of ctx.
	Call(ctx context.Context, call step.Call, v *Visit) (*change.Answer, error)
}

// Visit is what one step needs to talk to a Secret's target.
type Visit struct {
	Secret *specs.Secret
	// Target is the Secret's, or that of its former login.
	Target *specs.Target
	Seen   *observe.Observation
	Store  store.Store
	// Warn is told what the user should know of a change that was made.
	Warn func(string)
}

// Connect returns the service that a target describes, as [drivers.New] does.
type Connect func(*specs.Target, target.Values) (target.Service, error)

// Real reaches the services through connect.
func Real(connect Connect) Services {
	return &realServices{connect: connect, servers: map[string]*server{}}
}

type realServices struct {
	connect Connect
	mutex   sync.Mutex
	servers map[string]*server
}

func (s *realServices) server(spec *specs.Target) *server {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	name := drivers.Server(spec)
	if s.servers[name] == nil {
		s.servers[name] = newServer()
	}
	return s.servers[name]
}

func (s *realServices) Enter(ctx context.Context, spec *specs.Target) (func(), error) {
	return s.server(spec).enter(ctx)
}

func (s *realServices) Call(ctx context.Context, call step.Call, v *Visit) (*change.Answer, error) {
	c := &caller{Visit: v, connect: s.connect, server: s.server(v.Target)}
	limited := ctx
	if call.Effects().ChangesValues {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, v.Seen.Pair.Companion.Claim.Until.Add(-change.ClaimMargin))
		defer cancel()
	}
	var err error
	switch call {
	case step.Send:
		err = c.send(limited)
	case step.PutBack:
		err = c.putBack(limited)
	case step.Repair:
		err = c.repair(limited)
	case step.Revoke:
		err = c.revoke(limited)
	case step.Withdraw:
		err = c.withdraw(limited)
	case step.Provision:
		if err = c.provision(limited, false); err == nil {
			c.answer.LoggedIn = c.login(limited, v.Seen.Value) == nil
		}
	case step.LockAccounts:
		err = c.lockAccounts(limited)
	case step.Survey:
		_, err = c.survey(limited)
	case step.Login:
		err = c.login(limited, v.Seen.Value)
	case step.LoginAsAdmin:
		err = c.loginAsAdmin(limited)
	case step.CountSessions:
		c.answer.Sessions, err = c.countSessions(limited)
	}
	if errors.Is(err, store.ErrConflict) || err != nil && ctx.Err() != nil {
		return nil, err
	}
	return withOutcome(c.answer, err), nil
}

// withOutcome completes the answer of a call that returned err.
func withOutcome(a change.Answer, err error) *change.Answer {
	switch {
	case err == nil && a.Outcome == change.Impossible:
	case err == nil:
		a.Outcome = change.Proved
	case isObstacle(err):
		a.Outcome, a.Error = change.Impossible, err.Error()
	case errors.Is(err, target.ErrInDoubt):
		a.Outcome, a.Error = change.InDoubt, err.Error()
	case errors.Is(err, target.ErrRefused):
		a.Outcome, a.Error, a.CostLogin = change.Refused, err.Error(), true
	default:
		a.Outcome, a.Error = change.Failed, err.Error()
	}
	return &a
}

// Assumed is for dry runs. It contacts nothing, and assumes that every service would do as it is asked.
type Assumed struct{}

// Enter does not wait.
func (Assumed) Enter(context.Context, *specs.Target) (func(), error) { return func() {}, nil }

// Call does not say whether the published values log in, or what a server has, since only the service can.
func (Assumed) Call(_ context.Context, call step.Call, _ *Visit) (*change.Answer, error) {
	if call == step.Login || call == step.Survey {
		return &change.Answer{Outcome: change.NotAsked}, nil
	}
	return &change.Answer{Outcome: change.Proved}, nil
}
