package rabbitmq

import (
	"context"
	"errors"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// pair is the service of two users that take turns.
type pair struct{ *service }

var (
	_ target.TwinChecker = pair{}
	_ target.Sessions    = pair{}
)

// CountSessions counts the connections on every node. The list does not show which are ours, but those last only a moment.
func (p pair) CountSessions(ctx context.Context, account target.Values) (count int, err error) {
	name, err := p.spec.UserIn(account)
	if err != nil {
		return 0, err
	}
	err = p.manage(ctx, func(ctx context.Context, a *api) error {
		connections, err := get[[]struct{}](ctx, a, "connections", "username", name)
		if count = len(connections); err != nil && !errors.Is(err, notFound) {
			return fmt.Errorf("counting connections: %w", err)
		}
		return nil
	})
	return count, err
}

func (p pair) EndSessions(ctx context.Context, account target.Values) error {
	name, err := p.spec.UserIn(account)
	if err != nil {
		return err
	}
	return p.manage(ctx, func(ctx context.Context, a *api) error { return a.closeConnections(ctx, name) })
}

func (a *api) closeConnections(ctx context.Context, name string) error {
	if err := a.remove(ctx, "connections", "username", name); err != nil && !errors.Is(err, notFound) {
		return fmt.Errorf("closing the connections of %q: %w", name, err)
	}
	return nil
}

func (p pair) CheckTwin(ctx context.Context, idle target.Values) error {
	usedName, twinName, err := p.spec.Twins(idle)
	if err != nil {
		return err
	}
	return p.manage(ctx, func(ctx context.Context, a *api) error {
		twin, err := a.rights(ctx, twinName)
		if err != nil {
			return err
		}
		used, err := a.rights(ctx, usedName)
		if errors.Is(err, target.ErrNoAccount) {
			// To the caller, that error would mean that the idle one is gone.
			return fmt.Errorf("user %q, which is in use, does not exist", usedName)
		} else if err != nil {
			return err
		}
		if what := used.difference(twin); what != "" {
			return fmt.Errorf("%q and %q differ in their %s (give both the same, or correct `accounts`)", usedName, twinName, what)
		}
		return nil
	})
}
