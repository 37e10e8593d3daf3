package rabbitmq

import (
	"context"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/target"
)

type service struct{ spec target.Login }

var _ target.Admin = (*service)(nil)

// call bounds the time of work, and names the server in its error.
func (s *service) call(ctx context.Context, work func(context.Context) error) error {
	return target.Call(ctx, "RabbitMQ at "+s.spec.Address(), work)
}

// manage gives work the management API.
func (s *service) manage(ctx context.Context, work func(context.Context, *api) error) error {
	return s.call(ctx, func(ctx context.Context) error {
		a, err := s.openAPI(ctx)
		if err != nil {
			return err
		}
		defer a.close()
		return work(ctx, a)
	})
}

func (s *service) Login(ctx context.Context, tried target.Values) error {
	who, err := s.spec.As(tried)
	if err != nil {
		return err
	}
	return s.call(ctx, func(ctx context.Context) error { return s.logIn(ctx, who) })
}

func (s *service) LoginAsAdmin(ctx context.Context) error {
	return s.manage(ctx, func(context.Context, *api) error { return nil })
}

func (s *service) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	if change.Keep != nil {
		return target.ErrOnePassword
	}
	next, err := s.spec.As(change.Next)
	if err != nil {
		return err
	}
	return s.manage(ctx, func(ctx context.Context, a *api) error {
		found, err := a.user(ctx, next.User)
		if err != nil {
			return err
		}
		if err := confirm(ctx); err != nil {
			return fmt.Errorf("password not sent: %w", err)
		}
		return a.update(ctx, found.withPassword(next.Password))
	})
}
