package calls

import (
	"context"
	"errors"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/sleep"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/generator/internal/target/drivers"
)

// proofPauses are those between the logins that prove a change. A service may
// need a moment, but each login that it refuses counts towards a lock-out.
var proofPauses = []time.Duration{time.Second, 5 * time.Second}

// caller makes one step's calls to a service. The published values, here, are the
// companion's current ones: the Secret may hold a hand edit.
type caller struct {
	*Visit
	connect Connect
	server  *server
	// These two keep one step from asking the same about a login twice.
	checkedAccounts, knowsPassword bool
	// answer gathers what the calls have found. Its outcome is added at the end.
	answer change.Answer
}

// ask makes a call that changes nothing, and so can be left out if the server hangs.
func (c *caller) ask(call func() error) error {
	return c.server.ask(drivers.Endpoint(c.Target), call)
}

func (c *caller) login(ctx context.Context, tried target.Values) error {
	service, err := c.connect(c.Target, c.Seen.Value)
	if err != nil {
		return err
	}
	return c.ask(func() error { return service.Login(ctx, tried) })
}

// loginAsAdmin succeeds where the admin's credentials are only ever part of a change, as with `http` and `exec`.
func (c *caller) loginAsAdmin(ctx context.Context) error {
	service, err := c.connect(c.Target, c.Seen.Value)
	if admin, ok := service.(target.Admin); ok {
		return c.ask(func() error { return admin.LoginAsAdmin(ctx) })
	}
	return err
}

// set makes a change as the admin or, if there is none, by logging in with as.
func (c *caller) set(ctx context.Context, as target.Values, change target.Change) error {
	if err := c.checkAccountsAreOurs(ctx); err != nil {
		return err
	}
	service, err := c.connect(c.Target, as)
	if err != nil {
		return err
	}
	// Whatever else changes, a second password that pods may hold goes on working.
	if o := c.Seen.Pair.Companion.Overlap; change.Keep == nil && o != nil && o.Revocation == nil {
		if change.Keep, err = c.secondPassword(ctx, change.Next); err != nil {
			return err
		}
	}
	change.Warn = c.Warn
	return service.Set(ctx, change, func(ctx context.Context) error { return c.Store.Confirm(ctx, c.Seen.Pair) })
}

// prove logs in with values that have just been set, and gives the service some time to catch up.
func (c *caller) prove(ctx context.Context, values target.Values) error {
	err := c.login(ctx, values)
	for _, pause := range proofPauses {
		if err == nil || !sleep.For(ctx, pause) {
			break
		}
		err = c.login(ctx, values)
	}
	return err
}

// loginWithDecoy tries those values with a made-up password, which shows whether a login means anything.
func (c *caller) loginWithDecoy(ctx context.Context, values state.Values) error {
	decoy, err := c.withRandom(ctx, values, c.Target.Verified)
	if err != nil {
		return err
	}
	return c.login(ctx, decoy)
}

// withRandom is valuesAfter, with values that nobody keeps for those keys.
func (c *caller) withRandom(ctx context.Context, values state.Values, keys []string) (target.Values, error) {
	random, err := c.Seen.Generate(ctx, keys)
	if err != nil {
		return nil, err
	}
	return c.valuesAfter(ctx, values.With(random))
}

// valuesAfter gives every key as it would be with those values, derived keys too.
func (c *caller) valuesAfter(ctx context.Context, values state.Values) (target.Values, error) {
	after, _, err := c.Seen.Rehearse(ctx, values, state.BySet)
	if err != nil {
		return nil, err
	}
	return after.Value, nil
}

// putBack gives the service the published values again, after it took the pending ones and they did not log in.
func (c *caller) putBack(ctx context.Context) error {
	pending, err := c.valuesAfter(ctx, c.Seen.Pair.Pending().Values)
	if err != nil {
		return err
	}
	// An account that changes its own password has to log in with the one that the service has now.
	as := pending
	if c.Target.HasAdmin {
		as = c.Seen.Value
	}
	err = c.set(ctx, as, target.Change{Next: c.Seen.Value, Drop: pending})
	// A service that only seemed to take the change has nothing to put back.
	if errors.Is(err, target.ErrRefused) && c.login(ctx, c.Seen.Value) == nil {
		return nil
	}
	return err
}

// repair has the admin set the published values, and unlock the accounts of a login.
func (c *caller) repair(ctx context.Context) error {
	if c.Secret.Provision() != nil {
		if err := c.provision(ctx, true); err != nil {
			return err
		}
		// That may have been all. Setting a password that works would end a second one that the companion does not know of.
		if err := c.login(ctx, c.Seen.Value); !errors.Is(err, target.ErrRefused) {
			return err
		}
	}
	if err := c.set(ctx, c.Seen.Value, target.Change{Next: c.Seen.Value}); err != nil {
		return err
	}
	return c.prove(ctx, c.Seen.Value)
}
