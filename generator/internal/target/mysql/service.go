package mysql

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
)

type service struct{ spec target.Login }

// account is a user and the hosts from which it logs in. Each such pair has passwords of its own.
type account struct{ user, host string }

func (a account) String() string { return fmt.Sprintf("%q", a.user+"@"+a.host) }

func (a account) sql() string { return quote(a.user) + "@" + quote(a.host) }

// passwords is a [target.Change] with its values looked up. All but next may be empty.
type passwords struct{ next, keep, drop, published state.Value }

func (s *service) Login(ctx context.Context, tried target.Values) error {
	return s.call(ctx, func(ctx context.Context) error { return s.login(ctx, tried) })
}

func (s *service) LoginAsAdmin(ctx context.Context) error {
	return s.call(ctx, func(ctx context.Context) error {
		conn, err := s.connectToChange(ctx)
		if err == nil {
			conn.close()
		}
		return err
	})
}

func (s *service) Set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	return s.call(ctx, func(ctx context.Context) error { return s.set(ctx, change, confirm) })
}

// call bounds the time of work, and names the server in its error.
func (s *service) call(ctx context.Context, work func(context.Context) error) error {
	return target.Call(ctx, "MySQL at "+s.spec.Address(), work)
}

func (s *service) accountIn(values target.Values) (account, error) {
	user, err := s.spec.UserIn(values)
	return account{user, s.spec.UserHost}, err
}

func (s *service) login(ctx context.Context, tried target.Values) error {
	conn, err := s.connectWith(ctx, tried)
	if err == nil {
		conn.close()
	}
	return err
}

// set holds the account's lock from before confirm until its connection ends,
// so a stalled run cannot overwrite the work of a later one.
func (s *service) set(ctx context.Context, change target.Change, confirm func(context.Context) error) error {
	who, err := s.accountIn(change.Next)
	if err != nil {
		return err
	}
	wanted, err := s.passwordsOf(change)
	if err != nil {
		return err
	}
	conn, err := s.connectToChange(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	if err := lock(ctx, conn, who); err != nil {
		return fmt.Errorf("locking %s: %w", who, err)
	}
	alter, err := s.prepare(ctx, conn, who, wanted, change.Next)
	if err != nil {
		return fmt.Errorf("reading %s: %w", who, err)
	}
	if err := confirm(ctx); err != nil {
		return fmt.Errorf("password not sent: %w", err)
	}
	if err := alter(ctx); err != nil {
		return fmt.Errorf("altering %s: %w", who, err)
	}
	s.refillCache(ctx, change)
	return nil
}

func (s *service) passwordsOf(change target.Change) (passwords, error) {
	key := s.spec.Password
	p := passwords{next: change.Next(key), published: s.spec.Published(key)}
	if change.Drop != nil {
		p.drop = change.Drop(key)
	}
	if change.Keep != nil && !change.Keep(key).Equal(p.next) {
		p.keep = change.Keep(key)
		if err := checkPassword(key, p.keep); err != nil {
			return passwords{}, err
		}
	}
	return p, checkPassword(key, p.next)
}

// prepare returns the step that changes the account, in the way that this server and this login allow.
func (s *service) prepare(ctx context.Context, conn *conn, who account, wanted passwords, next target.Values) (func(context.Context) error, error) {
	version, err := conn.queryOne(ctx, "SELECT VERSION()")
	switch {
	case err != nil:
		return nil, err
	case strings.Contains(version, "MariaDB"):
		return prepareMariaDB(ctx, conn, who, wanted, s.spec.HasAdmin())
	case s.spec.HasAdmin():
		return func(ctx context.Context) error { return alterAsAdmin(ctx, conn, who, wanted) }, nil
	}
	return func(ctx context.Context) error {
		return alterSelf(ctx, conn, wanted, func() bool { return s.login(ctx, next) == nil })
	}, nil
}

// refillCache logs in with each password at once. A change empties the account's
// entry in MySQL's authentication cache, and until a password is in it again,
// clients with neither TLS nor the server's RSA key cannot use that password.
func (s *service) refillCache(ctx context.Context, change target.Change) {
	for _, values := range []target.Values{change.Keep, change.Next} {
		if values != nil {
			// The caller's own proof reports a failure.
			_ = s.login(ctx, values)
		}
	}
}

func lock(ctx context.Context, conn *conn, who account) error {
	limit := int(target.CallTimeout.Seconds())
	// With wait_timeout, the server frees the lock of a client that vanished without closing its connection.
	// The character set and the mode fix the meaning of what quote writes.
	settings := fmt.Sprintf("SET NAMES utf8mb4, SESSION sql_mode = '', SESSION wait_timeout = %d, SESSION lock_wait_timeout = %d", limit, limit/2)
	if err := conn.exec(ctx, settings); err != nil {
		return err
	}
	granted, err := conn.queryOne(ctx, fmt.Sprintf("SELECT GET_LOCK('%s', %d)", lockName(who), limit/2))
	if err == nil && granted != "1" {
		return errors.New("another session holds the lock")
	}
	return err
}

// lockName must never change: two releases may rotate one account at the same time.
func lockName(who account) string {
	sum := sha256.Sum256([]byte(who.user + "@" + who.host))
	return fmt.Sprintf("secretseed:%x", sum[:16])
}

func quote(text string) string {
	return "'" + textEscaper.Replace(text) + "'"
}

var textEscaper = strings.NewReplacer(`\`, `\\`, `'`, `''`)
