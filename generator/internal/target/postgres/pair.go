package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// pair is the service of two roles that take turns.
type pair struct{ *service }

var (
	_ target.Pair     = pair{}
	_ target.Sessions = pair{}
)

// Interchangeable compares the roles that the two sessions act as, since that
// role owns what a session creates. A login whose membership has been revoked
// still succeeds, with only a warning, and acts as itself.
func (p pair) Interchangeable(ctx context.Context, a, b target.Values) error {
	return p.call(ctx, func(ctx context.Context) error {
		first, err := p.currentUser(ctx, a)
		if err != nil {
			return err
		}
		second, err := p.currentUser(ctx, b)
		if err == nil && first != second {
			return fmt.Errorf("%q and %q do not act as the same role, so tables made by one would be closed to the other "+
				"(make each a member of the tables' owner, and run ALTER ROLE ... SET role = 'OWNER')", p.spec.Accounts[0], p.spec.Accounts[1])
		}
		return err
	})
}

func (p pair) currentUser(ctx context.Context, values target.Values) (string, error) {
	conn, err := p.connectWith(ctx, values)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }()
	return execute(ctx, conn, "SELECT current_user")
}

func (p pair) CountSessions(ctx context.Context, account target.Values) (count int, err error) {
	err = p.call(ctx, func(ctx context.Context) error {
		answer, err := p.askAbout(ctx, account, countSessionsQuery)
		if err != nil {
			return fmt.Errorf("counting sessions: %w", err)
		}
		if count, err = strconv.Atoi(answer); err != nil {
			return errors.New("counting sessions: the answer is not a number")
		}
		return nil
	})
	return count, err
}

func (p pair) EndSessions(ctx context.Context, account target.Values) error {
	return p.call(ctx, func(ctx context.Context) error {
		if _, err := p.askAbout(ctx, account, endSessionsQuery); err != nil {
			return fmt.Errorf("ending sessions, for which the admin needs pg_signal_backend: %w", err)
		}
		return nil
	})
}

// askAbout has the admin run a query about one of the two roles.
func (p pair) askAbout(ctx context.Context, account target.Values, query func(role string) string) (string, error) {
	role, err := p.spec.UserIn(account)
	if err != nil {
		return "", err
	}
	conn, err := p.connectToChange(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }()
	return execute(ctx, conn, query(role))
}

// Every role may see these columns of every session. usename is the role that logged in, not the one it acts as.
func countSessionsQuery(role string) string {
	return "SELECT pg_catalog.count(*) FROM pg_catalog.pg_stat_activity WHERE usename = " + quoteText(role) +
		" AND application_name <> " + quoteText(applicationName)
}

// endSessionsQuery spares no application name, because any client can claim ours.
func endSessionsQuery(role string) string {
	return "SELECT pg_catalog.count(pg_catalog.pg_terminate_backend(pid)) FROM pg_catalog.pg_stat_activity WHERE usename = " + quoteText(role)
}
