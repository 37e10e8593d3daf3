package calls

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/sleep"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// secondPassword returns the old password of an overlap on one account. It returns nil
// if there are two accounts, or if the old password is not known or is that of beside.
func (c *caller) secondPassword(ctx context.Context, beside target.Values) (target.Values, error) {
	o := c.Seen.Pair.Companion.Overlap
	differs := func(key string) bool {
		return o.Old.Values.Has(key) && !o.Old.Values[key].Equal(beside(specs.Ref{Secret: c.Secret.Name, Key: key}))
	}
	if !o.OnService || o.AccountKey != "" || !slices.ContainsFunc(c.Target.Keys, differs) {
		return nil, nil
	}
	return c.valuesAfter(ctx, o.Old.Values)
}

// oldAccount returns the account that is to be revoked, with random passwords that nobody keeps.
// It is never the one in use, whatever has become of the overlap's own record.
func (c *caller) oldAccount(ctx context.Context) (target.Values, error) {
	o := c.Seen.Pair.Companion.Overlap
	old, inUse := o.Old.Values[o.AccountKey], c.Seen.Pair.Saved()[o.AccountKey]
	if old.Empty() || old.Equal(inUse) {
		old = observe.OtherAccount(c.Secret.Key(o.AccountKey), inUse)
	}
	return c.withRandom(ctx, state.Values{o.AccountKey: old}, c.Target.Keys)
}

// sessions returns nil if the server does not list them.
func (c *caller) sessions() (target.Sessions, error) {
	service, err := c.connect(c.Target, c.Seen.Value)
	lister, _ := service.(target.Sessions)
	return lister, err
}

// sessionsOf is 0 if the server does not list them.
func (c *caller) sessionsOf(ctx context.Context, account target.Values) (count int, err error) {
	lister, err := c.sessions()
	if lister == nil {
		return 0, err
	}
	err = c.ask(func() error {
		count, err = lister.CountSessions(ctx, account)
		return err
	})
	return count, err
}

func (c *caller) countSessions(ctx context.Context) (int, error) {
	old, err := c.oldAccount(ctx)
	if err != nil {
		return 0, err
	}
	return c.sessionsOf(ctx, old)
}

// checkTwin succeeds if the server cannot compare its accounts.
func (c *caller) checkTwin(ctx context.Context, idle target.Values) error {
	service, err := c.connect(c.Target, c.Seen.Value)
	if pair, ok := service.(target.TwinChecker); ok {
		err = c.ask(func() error { return pair.CheckTwin(ctx, idle) })
	}
	if err != nil {
		return fmt.Errorf("the idle account was not touched: %w", err)
	}
	return nil
}

// revoke ends the old credential, and proves that it has ended. It can be repeated.
func (c *caller) revoke(ctx context.Context) error {
	if c.Seen.Pair.Companion.Overlap.AccountKey == "" {
		return c.revokePassword(ctx)
	}
	return c.revokeAccount(ctx)
}

// revokePassword names the published password as the one that stays, which after a rollback may be the server's second.
func (c *caller) revokePassword(ctx context.Context) error {
	old, err := c.secondPassword(ctx, c.Seen.Value)
	if err != nil {
		return err
	}
	if err := c.set(ctx, c.Seen.Value, target.Change{Next: c.Seen.Value, Drop: old}); err != nil || old == nil {
		return err
	}
	if err := c.proveRefused(ctx, old); err != nil {
		return err
	}
	// This also clears the refused login from the count that would lock the account.
	return c.login(ctx, c.Seen.Value)
}

// revokeAccount gives the old account a random password. Sessions that could not be ended do not make it fail: the answer's Error says why.
func (c *caller) revokeAccount(ctx context.Context) error {
	o := c.Seen.Pair.Companion.Overlap
	account, err := c.oldAccount(ctx)
	if err != nil {
		return err
	}
	if !o.Old.Values.Has(o.AccountKey) {
		// Only the spec says that the account is ours.
		err = c.checkTwin(ctx, account)
	}
	if err == nil {
		err = c.set(ctx, c.Seen.Value, target.Change{Next: account})
	}
	// An account that has been dropped logs in no more than one that is revoked.
	dropped := errors.Is(err, target.ErrNoAccount)
	if err != nil && !dropped {
		return err
	}
	if lister, _ := c.sessions(); lister != nil && o.Revocation.EndSessions {
		if err := lister.EndSessions(ctx, account); err != nil {
			c.answer.Error = err.Error()
		}
	}
	if dropped || !c.knowsOldLogin() {
		return nil
	}
	old, err := c.valuesAfter(ctx, o.Old.Values)
	if err != nil {
		return err
	}
	return c.proveRefused(ctx, old)
}

// knowsOldLogin is false if the old values were lost with a companion, or have become the published ones.
func (c *caller) knowsOldLogin() bool {
	o, saved := c.Seen.Pair.Companion.Overlap, c.Seen.Pair.Saved()
	differs := func(key string) bool { return o.Old.Values.Has(key) && !o.Old.Values[key].Equal(saved[key]) }
	return differs(o.AccountKey) || slices.ContainsFunc(c.Target.Verified, differs)
}

// proveRefused tries values that have just been revoked, and gives the service some time to catch up.
func (c *caller) proveRefused(ctx context.Context, old target.Values) error {
	err := c.login(ctx, old)
	for _, pause := range proofPauses {
		if err != nil || !sleep.For(ctx, pause) {
			break
		}
		err = c.login(ctx, old)
	}
	switch {
	case err == nil:
		return errors.New("it still logs in; end it on the service, and have the target replace a credential rather than add one")
	case errors.Is(err, target.ErrRefused):
		return nil
	}
	return fmt.Errorf("trying it afterwards failed: %w", err)
}

// withdraw ends a pending credential that the service has taken beside the published one. It touches
// an account only if the pending password is shown to work there: the name may be a stranger's.
func (c *caller) withdraw(ctx context.Context) error {
	values := c.Seen.Pair.Pending().Values
	pending, err := c.valuesAfter(ctx, values)
	if err != nil {
		return err
	}
	// If the published one is refused, the pending one may be all that works.
	for _, works := range []target.Values{pending, c.Seen.Value} {
		if err := c.login(ctx, works); errors.Is(err, target.ErrRefused) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := c.loginWithDecoy(ctx, values); !errors.Is(err, target.ErrRefused) {
		return err
	}
	change := target.Change{Next: c.Seen.Value, Drop: pending}
	if c.Target.AccountKey != "" {
		change.Drop = nil
		if change.Next, err = c.withRandom(ctx, values, c.Target.Keys); err != nil {
			return err
		}
	}
	if err := c.set(ctx, c.Seen.Value, change); err != nil {
		return err
	}
	return c.proveRefused(ctx, pending)
}
