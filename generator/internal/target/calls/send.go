package calls

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// send is one attempt to have the target learn the pending values. It
// returns nil if they log in, or if the answer says that they never can.
func (c *caller) send(ctx context.Context) error {
	after, obstacle, err := c.Seen.Rehearse(ctx, c.Seen.Pair.Pending().Values, state.BySet)
	if err != nil {
		return err
	}
	if obstacle != nil {
		c.answer.Outcome, c.answer.Error = change.Impossible, obstacle.Why
		return nil
	}
	// An earlier attempt may have set it, and then the old password no longer works.
	if err = c.login(ctx, after.Value); err == nil {
		return c.confirmTaken(ctx, after.Value, after.Desired)
	}
	if c.answer.CostLogin = errors.Is(err, target.ErrRefused); !c.answer.CostLogin {
		return err
	}
	if err := c.checkAccountsAreOurs(ctx); err != nil {
		return err
	}
	if err := c.checkTheRestCanFollow(ctx, after.Desired); err != nil {
		return err
	}
	if err := c.checkIdleAccount(ctx, after.Value); err != nil {
		return err
	}
	wanted := c.serviceChange(after.Value)
	if err := c.set(ctx, c.Seen.Value, wanted); err != nil {
		return err
	}
	c.answer.EndedOld = wanted.Keep == nil && !c.switchesAccount()
	if err := c.prove(ctx, after.Value); err != nil {
		c.answer.LockedOut = c.answer.EndedOld
		return fmt.Errorf("the target took the new value, but logging in with it failed: %w", err)
	}
	return nil
}

// serviceChange keeps the published password beside the new one, if the two are to overlap on one account.
func (c *caller) serviceChange(next target.Values) target.Change {
	if o := c.Seen.Pair.Pending().Overlap; o != nil && o.AccountKey == "" && !c.Secret.SaysNoOverlap() {
		return target.Change{Next: next, Keep: c.Seen.Value}
	}
	return target.Change{Next: next}
}

func (c *caller) switchesAccount() bool {
	return c.Seen.Pair.Pending().Values.Has(c.Target.AccountKey)
}

// takesIdleAccount is false for a rollback during an overlap: its account is
// still in use, and the other may be what is broken.
func (c *caller) takesIdleAccount(next target.Values) bool {
	name := specs.Ref{Secret: c.Secret.Name, Key: c.Target.AccountKey}
	return c.switchesAccount() && !next(name).Equal(c.Seen.Value(name)) && c.Seen.Pair.Companion.Overlap == nil
}

// checkIdleAccount makes sure, before its password is replaced, that the account is the
// twin of the one in use, and that nobody else uses it. Its name may be a slip.
func (c *caller) checkIdleAccount(ctx context.Context, next target.Values) error {
	if !c.takesIdleAccount(next) {
		return nil
	}
	if err := c.checkTwin(ctx, next); err != nil {
		return err
	}
	switch count, err := c.sessionsOf(ctx, next); {
	case err != nil:
		return fmt.Errorf("nothing was changed, since the idle account may be in use: %w", err)
	case count > 0:
		return fmt.Errorf("nothing was changed, since the idle account is in use (open sessions: %d); "+
			"end them, or correct `accounts` if it belongs to another application", count)
	}
	return nil
}

// checkTheRestCanFollow finds out, while nothing has changed, what would keep the new value from being proved or published.
func (c *caller) checkTheRestCanFollow(ctx context.Context, desired *kube.Secret) error {
	// With no admin, the change itself logs in as the account. With one, a wrong password is no obstacle.
	if c.Target.HasAdmin {
		if err := c.login(ctx, c.Seen.Value); err != nil && !errors.Is(err, target.ErrRefused) {
			return fmt.Errorf("nothing was changed, since the account could not log in to prove it: %w", err)
		}
	}
	if desired.ResourceVersion == "" {
		return nil
	}
	if err := c.Store.TryWrite(ctx, desired); err != nil {
		return fmt.Errorf("nothing was changed, since the Secret could not be updated afterwards: %w", err)
	}
	return nil
}

// confirmTaken is for pending values that log in before this attempt has set them.
func (c *caller) confirmTaken(ctx context.Context, next target.Values, desired *kube.Secret) error {
	pending, spec := c.Seen.Pair.Pending(), c.Target
	if !slices.ContainsFunc(spec.Keys, pending.Values.Has) && !c.switchesAccount() {
		c.answer.Outcome, c.answer.Error = change.Impossible, "its target no longer reads the keys that are pending; put `target` back as it was, or use `rotate --abandon`"
		return nil
	}
	switch err := c.loginWithDecoy(ctx, pending.Values); {
	case err == nil:
		c.answer.Outcome, c.answer.Error = change.Impossible, "its target accepts any password, so a login proves nothing; make it check passwords (not `trust`, and no login page that answers 200)"
		return nil
	case !errors.Is(err, target.ErrRefused):
		return err
	}
	if c.takesIdleAccount(next) {
		if err := c.checkTwin(ctx, next); err != nil {
			return err
		}
	}
	var err error
	switch {
	case pending.Undoing:
		// An earlier run's PutBack may yet land. A change waits for it, under the service's lock.
		err = c.set(ctx, next, target.Change{Next: next})
	case !slices.ContainsFunc(spec.Verified, pending.Values.Has):
		// The login reads none of the keys that change, so it does not show that the service has them.
		if err = c.checkTheRestCanFollow(ctx, desired); err == nil {
			err = c.set(ctx, c.Seen.Value, c.serviceChange(next))
		}
	}
	return err
}
