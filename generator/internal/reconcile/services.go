package reconcile

import (
	"context"
	"errors"
	"sync"

	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/generator/internal/target/drivers"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// Services is how one pass reaches the services of its targets.
type Services interface {
	// enter waits for a turn at the target's server, and returns the function that ends it.
	enter(ctx context.Context, spec *specs.Target) (leave func(), err error)
	// call takes a step that calls the service. Trouble with the service goes in the
	// findings: the error is a conflict, trouble with the cluster, or the end of ctx.
	call(ctx context.Context, step plan.Kind, v *visit, findings *plan.Findings) error
}

// visit is what one step needs to talk to a Secret's target.
type visit struct {
	secret *specs.Secret
	seen   *observe.Observation
	store  store.Store
	maker  *value.Maker
	warn   func(string)
}

// Connect returns the service that a target describes, as [drivers.New] does.
type Connect func(*specs.Target, target.Values) (target.Service, error)

// RealServices reaches them through connect.
func RealServices(connect Connect) Services {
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

func (s *realServices) enter(ctx context.Context, spec *specs.Target) (func(), error) {
	return s.server(spec).enter(ctx)
}

func (s *realServices) call(ctx context.Context, step plan.Kind, v *visit, findings *plan.Findings) error {
	c := &caller{visit: v, connect: s.connect, server: s.server(plan.TargetOf(v.secret))}
	limited := ctx
	if step != plan.Login && step != plan.LoginAsAdmin && step != plan.CountSessions {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, v.seen.Pair.Companion.Claim.Until.Add(-plan.ClaimMargin))
		defer cancel()
	}
	var err error
	switch step {
	case plan.Deliver:
		d := handover{caller: c}
		if err = d.run(limited); err != nil {
			d.found.Attempt = attempt(err)
		}
		findings.Delivery = &d.found
	case plan.PutBack:
		err = c.putBack(limited)
		findings.Delivery.PutBack = new(attempt(err))
	case plan.LoginAsAdmin:
		err = c.loginAsAdmin(limited)
		findings.Admin = new(attempt(err))
	case plan.Repair:
		err = c.repair(limited)
		findings.Login = new(attempt(err))
		findings.Login.Repair = true
	case plan.CountSessions:
		findings.Sessions = &plan.Sessions{}
		if findings.Sessions.Count, err = c.countSessions(limited); err != nil {
			findings.Sessions.Error = err.Error()
		}
	case plan.RevokeOld:
		findings.Revocation, err = c.revoke(limited)
	default:
		err = c.login(limited, v.seen.Value)
		findings.Login = new(attempt(err))
	}
	if errors.Is(err, store.ErrConflict) || err != nil && ctx.Err() != nil {
		return err
	}
	return nil
}

// attempt describes how a call went that returned err.
func attempt(err error) plan.Attempt {
	switch {
	case err == nil:
		return plan.Attempt{Outcome: plan.Proved}
	case errors.Is(err, target.ErrInDoubt):
		return plan.Attempt{Outcome: plan.InDoubt, Error: err.Error()}
	case errors.Is(err, target.ErrRefused):
		return plan.Attempt{Outcome: plan.Refused, Error: err.Error()}
	}
	return plan.Attempt{Outcome: plan.Failed, Error: err.Error()}
}

// AssumedServices is for dry runs. It contacts nothing, and assumes that every service would do as it is asked.
func AssumedServices() Services { return assumedServices{} }

type assumedServices struct{}

func (assumedServices) enter(context.Context, *specs.Target) (func(), error) { return func() {}, nil }

func (assumedServices) call(_ context.Context, step plan.Kind, _ *visit, findings *plan.Findings) error {
	switch step {
	case plan.Deliver:
		findings.Delivery = &plan.Delivery{Attempt: plan.Attempt{Outcome: plan.Proved}}
	case plan.CountSessions:
		findings.Sessions = &plan.Sessions{}
	case plan.RevokeOld:
		findings.Revocation = &plan.Attempt{Outcome: plan.Proved}
	default:
		findings.Login = &plan.Attempt{Outcome: plan.NotAsked}
	}
	return nil
}
