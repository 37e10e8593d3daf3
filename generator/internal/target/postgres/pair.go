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
	_ target.TwinChecker = pair{}
	_ target.Sessions    = pair{}
)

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

// countSessionsQuery goes by usename, the role that logged in, and not by the one that a session acts as.
func countSessionsQuery(role string) string {
	return "SELECT pg_catalog.count(*) " + sessionsOf(role) + " AND application_name <> " + quoteText(applicationName)
}

// endSessionsQuery spares no application name, because any client can claim ours.
func endSessionsQuery(role string) string {
	return "SELECT pg_catalog.count(pg_catalog.pg_terminate_backend(pid)) " + sessionsOf(role)
}

// sessionsOf leaves out the server's own workers, which run under a role's name without logging in.
// An admin that may not read backend_type can still tell those that are in no database.
func sessionsOf(role string) string {
	return "FROM pg_catalog.pg_stat_activity WHERE usename = " + quoteText(role) +
		" AND COALESCE(backend_type IN ('client backend', 'walsender'), datid IS NOT NULL OR pid IN (SELECT pid FROM pg_catalog.pg_stat_replication))"
}
