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

// handover is one attempt to have the target learn the pending values, under one claim.
type handover struct {
	*caller
	found change.Answer
}

// run returns nil if the pending values log in, or if found says that they never can.
func (d *handover) run(ctx context.Context) error {
	after, obstacle, err := d.Seen.Rehearse(ctx, d.Seen.Pair.Pending().Values, state.BySet)
	if err != nil {
		return err
	}
	if obstacle != nil {
		d.found.Outcome, d.found.Error = change.Impossible, obstacle.Why
		return nil
	}
	// An earlier attempt may have set it, and then the old password no longer works.
	if err = d.login(ctx, after.Value); err == nil {
		return d.confirmTaken(ctx, after.Value, after.Desired)
	}
	if d.found.CostLogin = errors.Is(err, target.ErrRefused); !d.found.CostLogin {
		return err
	}
	if err := d.checkAccountsAreOurs(ctx); err != nil {
		return err
	}
	if err := d.checkTheRestCanFollow(ctx, after.Desired); err != nil {
		return err
	}
	if err := d.checkIdleAccount(ctx, after.Value); err != nil {
		return err
	}
	wanted := d.serviceChange(after.Value)
	if err := d.set(ctx, d.Seen.Value, wanted); err != nil {
		return err
	}
	d.found.EndedOld = wanted.Keep == nil && !d.switchesAccount()
	if err := d.prove(ctx, after.Value); err != nil {
		d.found.LockedOut = d.found.EndedOld
		return fmt.Errorf("the target took the new value, but logging in with it failed: %w", err)
	}
	return nil
}

// serviceChange keeps the published password beside the new one, if the two are to overlap on one account.
func (d *handover) serviceChange(next target.Values) target.Change {
	if o := d.Seen.Pair.Pending().Overlap; o != nil && o.AccountKey == "" && !d.Secret.SaysNoOverlap() {
		return target.Change{Next: next, Keep: d.Seen.Value}
	}
	return target.Change{Next: next}
}

func (d *handover) switchesAccount() bool {
	return d.Seen.Pair.Pending().Values.Has(d.Target.AccountKey)
}

// takesIdleAccount is false for a rollback during an overlap: its account is
// still in use, and the other may be what is broken.
func (d *handover) takesIdleAccount(next target.Values) bool {
	name := specs.Ref{Secret: d.Secret.Name, Key: d.Target.AccountKey}
	return d.switchesAccount() && !next(name).Equal(d.Seen.Value(name)) && d.Seen.Pair.Companion.Overlap == nil
}

// checkIdleAccount makes sure, before its password is replaced, that the account is the
// twin of the one in use, and that nobody else uses it. Its name may be a slip.
func (d *handover) checkIdleAccount(ctx context.Context, next target.Values) error {
	if !d.takesIdleAccount(next) {
		return nil
	}
	if err := d.checkTwin(ctx, next); err != nil {
		return err
	}
	switch count, err := d.sessionsOf(ctx, next); {
	case err != nil:
		return fmt.Errorf("nothing was changed, since the idle account may be in use: %w", err)
	case count > 0:
		return fmt.Errorf("nothing was changed, since the idle account is in use (open sessions: %d); "+
			"end them, or correct `accounts` if it belongs to another application", count)
	}
	return nil
}

// checkTheRestCanFollow finds out, while nothing has changed, what would keep the new value from being proved or published.
func (d *handover) checkTheRestCanFollow(ctx context.Context, desired *kube.Secret) error {
	// With no admin, the change itself logs in as the account. With one, a wrong password is no obstacle.
	if d.Target.HasAdmin {
		if err := d.login(ctx, d.Seen.Value); err != nil && !errors.Is(err, target.ErrRefused) {
			return fmt.Errorf("nothing was changed, since the account could not log in to prove it: %w", err)
		}
	}
	if desired.ResourceVersion == "" {
		return nil
	}
	if err := d.Store.TryWrite(ctx, desired); err != nil {
		return fmt.Errorf("nothing was changed, since the Secret could not be updated afterwards: %w", err)
	}
	return nil
}

// confirmTaken is for pending values that log in before this attempt has set them.
func (d *handover) confirmTaken(ctx context.Context, next target.Values, desired *kube.Secret) error {
	pending, spec := d.Seen.Pair.Pending(), d.Target
	if !slices.ContainsFunc(spec.Keys, pending.Values.Has) && !d.switchesAccount() {
		d.found.Outcome, d.found.Error = change.Impossible, "its target no longer reads the keys that are pending; put `target` back as it was, or use `rotate --abandon`"
		return nil
	}
	switch err := d.loginWithDecoy(ctx, pending.Values); {
	case err == nil:
		d.found.Outcome, d.found.Error = change.Impossible, "its target accepts any password, so a login proves nothing; make it check passwords (not `trust`, and no login page that answers 200)"
		return nil
	case !errors.Is(err, target.ErrRefused):
		return err
	}
	if d.takesIdleAccount(next) {
		if err := d.checkTwin(ctx, next); err != nil {
			return err
		}
	}
	var err error
	switch {
	case pending.Undoing:
		// An earlier run's PutBack may yet land. A change waits for it, under the service's lock.
		err = d.set(ctx, next, target.Change{Next: next})
	case !slices.ContainsFunc(spec.Verified, pending.Values.Has):
		// The login reads none of the keys that change, so it does not show that the service has them.
		if err = d.checkTheRestCanFollow(ctx, desired); err == nil {
			err = d.set(ctx, d.Seen.Value, d.serviceChange(next))
		}
	}
	return err
}
