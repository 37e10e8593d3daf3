package valkey

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/gomodule/redigo/redis"
)

// fence does the work of a lock, which Valkey lacks. It names this session after
// the user, and closes every session of an earlier attempt on that user, so that
// a change which a stalled run still has on its way can no longer land.
//
// The list of sessions also shows a Sentinel that logs in as the user, which is an error.
//
// attempt is the same for all sessions of one Set, since two may reach one node.
func fence(ctx context.Context, c *conn, user, attempt string) error {
	prefix := sessionPrefix(user)
	if _, err := c.text(ctx, "CLIENT", "SETNAME", prefix+attempt); err != nil {
		return err
	}
	list, err := c.text(ctx, "CLIENT", "LIST", "TYPE", "normal")
	if err != nil {
		return err
	}
	if isWatchedAs(list, user) {
		return errSentinel
	}
	for line := range strings.Lines(list) {
		if !strings.Contains(line, " name="+prefix) || strings.Contains(line, " name="+prefix+attempt) {
			continue
		}
		id, _, _ := strings.Cut(strings.TrimPrefix(line, "id="), " ")
		if _, err := redis.DoContext(c.client, ctx, "CLIENT", "KILL", "ID", id); err != nil {
			return fmt.Errorf("CLIENT KILL: %w", valkeyError(ctx, err))
		}
	}
	return nil
}

// sessionPrefix must never change: two releases may rotate one user at the same time.
func sessionPrefix(user string) string {
	sum := sha256.Sum256([]byte(user))
	return fmt.Sprintf("secretseed:%x:", sum[:8])
}
