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
	if err := d.set(ctx, d.seen.Value, d.change(after.Value)); err != nil {
		return err
	}
	if err := d.prove(ctx, after.Value); err != nil {
		d.found.LockedOut = d.seen.Pair.Pending().Overlap == nil && !d.switchesAccount()
		return fmt.Errorf("the target took the new value, but logging in with it failed: %w", err)
	}
	d.found.Outcome = plan.Proved
	return d.checkInterchangeable(ctx, after.Value)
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

// checkInterchangeable keeps an account from being published that could not use what the other has made.
// A rollback during an overlap is spared that: its account is still in use, and the other may be what is broken.
func (d *handover) checkInterchangeable(ctx context.Context, next target.Values) error {
	if d.seen.Pair.Pending().Overlap == nil || !d.switchesAccount() || d.seen.Pair.Companion.Overlap != nil {
		return nil
	}
	service, err := d.connect(plan.TargetOf(d.secret), d.seen.Value)
	if pair, ok := service.(target.Pair); ok {
		return pair.Interchangeable(ctx, d.seen.Value, next)
	}
	return err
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
	if err != nil {
		return err
	}
	d.found.Outcome = plan.Proved
	return d.checkInterchangeable(ctx, next)
}
