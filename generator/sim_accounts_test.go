package generator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// accounts is a service that can overlap: it has two accounts, or two passwords on
// one. An admin makes its changes. locks is as in [service].
type accounts struct {
	passwords     map[string][]string
	locks, locked bool
	// lies is how many more times it says that it has ended a password, and has not.
	lies int
	// barred has the accounts that may not log in, whatever the password.
	barred map[string]bool
}

// credential has no user for a service with one account.
type credential struct{ user, password string }

func (a *accounts) accepts(c credential) bool {
	return slices.Contains(a.passwords[c.user], c.password) && !a.barred[c.user]
}

type accountsClient struct {
	run  *simRun
	spec *specs.Target
}

func (c *accountsClient) credential(values target.Values) credential {
	found := credential{password: values(passwordRef).Reveal()}
	if c.spec.AccountKey != "" {
		found.user = values(specs.Ref{Secret: "db", Key: c.spec.AccountKey}).Reveal()
	}
	return found
}

func (c *accountsClient) Login(ctx context.Context, tried target.Values) error {
	return c.run.ask(ctx, "login", func() error {
		if !c.run.world.accounts.accepts(c.credential(tried)) {
			return target.ErrRefused
		}
		return nil
	})
}

func (c *accountsClient) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	a := c.run.world.accounts
	if err := c.run.ask(ctx, "connect", func() error { return nil }); err != nil {
		return err
	}
	if a.locked {
		return errors.New("another session holds the lock")
	}
	a.locked = a.locks
	unlock := func() { a.locked = false }
	if err := confirm(ctx); err != nil {
		unlock()
		return fmt.Errorf("not confirmed: %w", err)
	}
	next := c.credential(change.Next)
	passwords := []string{next.password}
	if change.Keep != nil {
		passwords = append(passwords, c.credential(change.Keep).password)
	}
	deadline, _ := ctx.Deadline()
	err := c.run.send(ctx, &call{what: fmt.Sprintf("set %d passwords of %q", len(passwords), next.user), drop: unlock, land: func() {
		if a.lies > 0 && change.Keep == nil && len(a.passwords[next.user]) > 0 {
			a.lies--
		} else if a.locks || time.Now().Before(deadline.Add(claimMargin)) {
			a.passwords[next.user] = passwords
		}
		unlock()
	}})
	if err != nil {
		return target.ErrInDoubt
	}
	return nil
}
