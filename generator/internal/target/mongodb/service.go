package mongodb

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// service is no [target.Sessions]: the server does not say whose an idle connection is.
type service struct{ spec target.Login }

var (
	_ target.Admin       = (*service)(nil)
	_ target.TwinChecker = (*service)(nil)
)

// call bounds the time of work, and names the server in its error.
func (s *service) call(ctx context.Context, work func(context.Context) error) error {
	return target.Call(ctx, "MongoDB at "+s.spec.Address(), work)
}

// logIn returns a session with the primary, and how far the set had come just after the login.
func (s *service) logIn(ctx context.Context, who target.Credentials, authSource string) (*session, progress, error) {
	primary, err := s.primary(ctx, who, authSource)
	if err != nil {
		return nil, progress{}, err
	}
	first, err := primary.progress(ctx)
	if err != nil {
		primary.close(ctx)
		return nil, progress{}, fmt.Errorf("logging in as %q: %w", who.User, err)
	}
	return primary, first, nil
}

// asChanger gives work a session of the admin, or else one with the published password.
func (s *service) asChanger(ctx context.Context, work func(context.Context, *session) error) error {
	return s.call(ctx, func(ctx context.Context) error {
		who, err := s.spec.Changer()
		if err != nil {
			return err
		}
		authSource := s.spec.Database
		if s.spec.HasAdmin() {
			authSource = specs.MongoDBAdminDatabase
		}
		primary, _, err := s.logIn(ctx, who, authSource)
		if err != nil {
			return err
		}
		defer primary.close(ctx)
		return work(ctx, primary)
	})
}

func (s *service) Login(ctx context.Context, tried target.Values) error {
	return s.call(ctx, func(ctx context.Context) error {
		who, err := s.spec.As(tried)
		if err != nil {
			return err
		}
		primary, first, err := s.logIn(ctx, who, s.spec.Database)
		if err != nil {
			return err
		}
		defer primary.close(ctx)
		return primary.awaitMajority(ctx, first)
	})
}

func (s *service) LoginAsAdmin(ctx context.Context) error {
	return s.asChanger(ctx, func(context.Context, *session) error { return nil })
}

func (s *service) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	if change.Keep != nil {
		return target.ErrOnePassword
	}
	next, err := s.spec.As(change.Next)
	if err == nil {
		err = checkPassword(next.Key, next.Password)
	}
	if err != nil {
		return err
	}
	return s.asChanger(ctx, func(ctx context.Context, admin *session) error { return s.set(ctx, admin, next, confirm) })
}

func (s *service) set(ctx context.Context, admin *session, next target.Credentials, confirm func(context.Context) error) error {
	found, err := admin.user(ctx, s.spec.Database, next.User)
	if err != nil {
		return err
	}
	if !slices.Contains(found.Mechanisms, scramSHA256) {
		return fmt.Errorf("password not changed: user %q does not have %s, so the new one could not be tried", next.User, scramSHA256)
	}
	if err := confirm(ctx); err != nil {
		return fmt.Errorf("password not sent: %w", err)
	}
	switch err := admin.write(ctx, s.spec.Database, found.changingPassword(next.Password.Reveal())); {
	case err == nil:
		return nil
	case errors.Is(err, unauthorized):
		return fmt.Errorf("updating user %q, which takes changePassword for an admin and changeOwnPassword without one: %w", next.User, err)
	case changedNothing(err):
		return fmt.Errorf("updating user %q: %w", next.User, err)
	default:
		return fmt.Errorf("updating user %q: %w; %w", next.User, err, target.ErrInDoubt)
	}
}
