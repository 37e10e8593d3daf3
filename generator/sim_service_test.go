package generator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// service holds one account's password.
type service struct {
	password string
	// admin sets the password without knowing the old one.
	admin bool
	// locks is PostgreSQL: a change may land at any later time, but holds a lock until
	// it has. Otherwise it is HTTP: no lock, and a change lands within its claim or never.
	locks  bool
	locked bool
}

type serviceClient struct {
	run       *simRun
	published target.Values
	key       specs.Ref
}

var passwordRef = specs.Ref{Secret: "db", Key: "password"}

func (c *serviceClient) ask(ctx context.Context, what string, answer func(*service) error) error {
	return c.run.ask(ctx, what, func() error { return answer(c.run.world.service) })
}

// ask makes a call to a service.
func (r *simRun) ask(ctx context.Context, what string, answer func() error) error {
	answers := make(chan error, 1)
	if err := r.send(ctx, &call{what: what, land: func() { answers <- answer() }}); err != nil {
		return fmt.Errorf("no answer to %s: %s", what, err.Error())
	}
	return <-answers
}

func (c *serviceClient) Login(ctx context.Context, tried target.Values) error {
	password := tried(c.key).Reveal()
	return c.ask(ctx, "login", func(s *service) error {
		if s.password != password {
			return target.ErrRefused
		}
		return nil
	})
}

func (c *serviceClient) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	s := c.run.world.service
	unlock, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if err := confirm(ctx); err != nil {
		unlock()
		return fmt.Errorf("not confirmed: %w", err)
	}
	deadline, _ := ctx.Deadline()
	password := change.Next(c.key).Reveal()
	err = c.run.send(ctx, &call{what: "set password", drop: unlock, land: func() {
		if s.locks || time.Now().Before(deadline.Add(claimMargin)) {
			s.password = password
		}
		unlock()
	}})
	if err != nil {
		return target.ErrInDoubt
	}
	return nil
}

// connect logs in with the published password, and then takes the lock if it is free.
func (c *serviceClient) connect(ctx context.Context) (unlock func(), err error) {
	s, old := c.run.world.service, c.published(c.key).Reveal()
	err = c.ask(ctx, "connect", func(s *service) error {
		if !s.admin && s.password != old {
			return target.ErrRefused
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case !s.locks:
		return func() {}, nil
	case s.locked:
		return nil, errors.New("another session holds the lock")
	}
	s.locked = true
	return func() { s.locked = false }, nil
}

const claimMargin = change.ClaimMargin
