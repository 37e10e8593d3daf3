package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// handover is one attempt to have the target learn the pending values, under one claim.
type handover struct {
	*caller
	found plan.Delivery
}

// run sets the outcome, unless it returns an error.
func (d *handover) run(ctx context.Context) error {
	after, snag, err := d.seen.Rehearse(ctx, d.seen.Pair.Pending().Values, state.BySet)
	if err != nil {
		return err
	}
	if snag != nil {
		d.found.Outcome, d.found.Error = plan.Unusable, snag.Unusable
		return nil
	}
	// An earlier attempt may have set it, and then the old password no longer works.
	if err = d.login(ctx, after.Value); err == nil {
		return d.confirmTaken(ctx, after.Value, after.Desired)
	}
	if d.found.CostLogin = errors.Is(err, target.ErrRefused); !d.found.CostLogin {
		return err
	}
	if err := d.checkTheRestCanFollow(ctx, after.Desired); err != nil {
		return err
	}
	if err := d.checkIdleAccount(ctx, after.Value); err != nil {
		return err
	}
	if err := d.set(ctx, d.seen.Value, d.change(after.Value)); err != nil {
		return err
	}
	if err := d.prove(ctx, after.Value); err != nil {
		d.found.LockedOut = d.seen.Pair.Pending().Overlap == nil && !d.switchesAccount()
		return fmt.Errorf("the target took the new value, but logging in with it failed: %w", err)
	}
	d.found.Outcome = plan.Proved
	return nil
}

// change keeps the published password beside the new one, if the two are to overlap on one account.
func (d *handover) change(next target.Values) target.Change {
	if o := d.seen.Pair.Pending().Overlap; o != nil && o.AccountKey == "" {
		return target.Change{Next: next, Keep: d.seen.Value}
	}
	return target.Change{Next: next}
}

func (d *handover) switchesAccount() bool {
	return d.seen.Pair.Pending().Values.Has(plan.TargetOf(d.secret).AccountKey)
}

// takesIdleAccount is false for a rollback during an overlap: its account is
// still in use, and the other may be what is broken.
func (d *handover) takesIdleAccount(next target.Values) bool {
	name := specs.Ref{Secret: d.secret.Name, Key: plan.TargetOf(d.secret).AccountKey}
	return d.switchesAccount() && !next(name).Equal(d.seen.Value(name)) && d.seen.Pair.Companion.Overlap == nil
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
	if plan.TargetOf(d.secret).HasAdmin {
		if err := d.login(ctx, d.seen.Value); err != nil && !errors.Is(err, target.ErrRefused) {
			return fmt.Errorf("nothing was changed, since the account could not log in to prove it: %w", err)
		}
	}
	if desired.ResourceVersion == "" {
		return nil
	}
	if err := d.store.TryWrite(ctx, desired); err != nil {
		return fmt.Errorf("nothing was changed, since the Secret could not be updated afterwards: %w", err)
	}
	return nil
}

// confirmTaken is for pending values that log in before this attempt has set them.
func (d *handover) confirmTaken(ctx context.Context, next target.Values, desired *kube.Secret) error {
	pending, spec := d.seen.Pair.Pending(), plan.TargetOf(d.secret)
	if !slices.ContainsFunc(spec.Keys, pending.Values.Has) && !d.switchesAccount() {
		d.found.Outcome = plan.ReadsOtherKeys
		return nil
	}
	// A made-up value shows whether the login meant anything.
	random, err := generate(ctx, d.maker, d.secret, spec.Verified)
	if err != nil {
		return err
	}
	decoy, err := d.valuesAfter(ctx, pending.Values.With(random))
	if err != nil {
		return err
	}
	switch err := d.login(ctx, decoy); {
	case err == nil:
		d.found.Outcome = plan.AcceptsAnything
		return nil
	case !errors.Is(err, target.ErrRefused):
		return err
	}
	if d.takesIdleAccount(next) {
		if err := d.checkTwin(ctx, next); err != nil {
			return err
		}
	}
	switch {
	case pending.Undoing:
		// An earlier run's PutBack may yet land. A change waits for it, under the service's lock.
		err = d.set(ctx, next, target.Change{Next: next})
	case !slices.ContainsFunc(spec.Verified, pending.Values.Has):
		// The login reads none of the keys that change, so it does not show that the service has them.
		if err = d.checkTheRestCanFollow(ctx, desired); err == nil {
			err = d.set(ctx, d.seen.Value, d.change(next))
		}
	}
	if err == nil {
		d.found.Outcome = plan.Proved
	}
	return err
}
