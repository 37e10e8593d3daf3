package mysql

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// pair is the service of two accounts that take turns.
type pair struct{ *service }

var (
	_ target.TwinChecker = pair{}
	_ target.Sessions    = pair{}
)

func (p pair) CountSessions(ctx context.Context, account target.Values) (int, error) {
	count := 0
	err := p.forEachSession(ctx, account, func(context.Context, *conn, uint64) error {
		count++
		return nil
	})
	return count, err
}

func (p pair) EndSessions(ctx context.Context, account target.Values) error {
	return p.forEachSession(ctx, account, endSession)
}

func endSession(ctx context.Context, conn *conn, id uint64) error {
	if err := conn.exec(ctx, fmt.Sprintf("KILL CONNECTION %d", id)); err != nil && !isCode(err, codeNoSuchThread) {
		return fmt.Errorf("ending a session: %w", needing("CONNECTION_ADMIN (CONNECTION ADMIN on MariaDB)", err))
	}
	return nil
}

func (p pair) forEachSession(ctx context.Context, account target.Values, visit func(context.Context, *conn, uint64) error) error {
	return p.call(ctx, func(ctx context.Context) error {
		who, err := p.accountIn(account)
		if err != nil {
			return err
		}
		conn, err := p.connectToChange(ctx)
		if err != nil {
			return err
		}
		defer conn.close()
		return visitSessions(ctx, conn, who, visit)
	})
}

func visitSessions(ctx context.Context, conn *conn, who account, visit func(context.Context, *conn, uint64) error) error {
	ids, err := sessionsOf(ctx, conn, who)
	if err != nil {
		return fmt.Errorf("listing sessions: %w", needing("PROCESS", err))
	}
	for _, text := range ids {
		id, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return errors.New("listing sessions: the answer is not a number")
		}
		if err := visit(ctx, conn, id); err != nil {
			return err
		}
	}
	return nil
}

// sessionsOf goes by the user's name alone, since the list does not say which host pattern a login matched.
func sessionsOf(ctx context.Context, conn *conn, who account) ([]string, error) {
	// Without PROCESS the list is empty, with no error. This table takes the same right, and does say so.
	if _, err := conn.query(ctx, "SELECT COUNT(*) FROM information_schema.INNODB_TRX"); err != nil {
		return nil, err
	}
	// A login that is being refused is listed for a moment, with the command Connect.
	return conn.query(ctx, fmt.Sprintf("SELECT ID FROM information_schema.PROCESSLIST WHERE HEX(USER) = '%X' AND COMMAND <> 'Connect'", who.user))
}
