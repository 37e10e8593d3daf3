package mysql

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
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

func (p passwords) all() []state.Value {
	return slices.DeleteFunc([]state.Value{p.published, p.next, p.keep, p.drop}, state.Value.Empty)
}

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
	conn, err := s.openToChange(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	if err := checkIsPrimary(ctx, conn); err != nil {
		return fmt.Errorf("password not changed: %w", err)
	}
	if err := lock(ctx, conn, who); err != nil {
		return fmt.Errorf("locking %s: %w", who, err)
	}
	hosts, err := s.hostsToChange(ctx, conn, who, wanted)
	if err != nil {
		return err
	}
	// The account that we log in to comes last: once it has the new password, the change counts as made.
	var steps []step
	for _, host := range append(hosts, who.host) {
		next, err := s.prepare(ctx, conn, account{who.user, host}, wanted, change.Next)
		if err != nil {
			return err
		}
		steps = append(steps, next)
	}
	if err := confirm(ctx); err != nil {
		return fmt.Errorf("password not sent: %w", err)
	}
	for i, next := range steps {
		if err := next.alter(ctx); err != nil {
			return s.undo(ctx, conn, steps[:i], wanted, fmt.Errorf("altering %s: %w", next.who, err))
		}
	}
	s.refillCache(ctx, change)
	return nil
}

// step changes the passwords of one account.
type step struct {
	who   account
	alter func(context.Context) error
}

// undo returns err, which ended a change after those steps. If they took the published password away, it gives that back.
func (s *service) undo(ctx context.Context, conn *conn, done []step, wanted passwords, err error) error {
	if len(done) == 0 || errors.Is(err, target.ErrInDoubt) {
		return err
	}
	if s.spec.HasTwoAccounts() || !wanted.keep.Empty() || wanted.next.Equal(wanted.published) {
		return halfDone(err)
	}
	for _, taken := range done {
		back, backErr := s.prepare(ctx, conn, taken.who, passwords{next: wanted.published}, s.spec.Published)
		if backErr != nil || back.alter(ctx) != nil {
			return halfDone(err)
		}
	}
	return err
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
func (s *service) prepare(ctx context.Context, conn *conn, who account, wanted passwords, next target.Values) (step, error) {
	asAdmin := s.spec.HasAdmin() || who.host != s.spec.UserHost
	switch {
	case conn.isMariaDB:
		alter, err := prepareMariaDB(ctx, conn, who, wanted, asAdmin)
		if err != nil {
			return step{}, fmt.Errorf("reading %s: %w", who, err)
		}
		return step{who, alter}, nil
	case asAdmin:
		return step{who, func(ctx context.Context) error { return alterAsAdmin(ctx, conn, who, wanted) }}, nil
	}
	return step{who, func(ctx context.Context) error {
		return alterSelf(ctx, conn, wanted, func() bool { return s.login(ctx, next) == nil })
	}}, nil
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

// checkIsPrimary refuses a replica, where an admin with enough rights could make
// the change, and prove it, while the primary and the other replicas never learn of it.
func checkIsPrimary(ctx context.Context, conn *conn) error {
	switch readOnly, err := conn.queryOne(ctx, "SELECT @@read_only"); {
	case err != nil:
		return err
	case readOnly != "0" && readOnly != "OFF":
		return errors.New("the server is read-only (connect to the primary)")
	}
	listReplicas := "SHOW REPLICAS"
	if conn.isMariaDB {
		listReplicas = "SHOW REPLICA HOSTS"
	}
	// These two take rights that most admins lack. Of two primaries that follow each other, each has a replica.
	if sources, _ := conn.query(ctx, "SHOW REPLICA STATUS"); len(sources) > 0 {
		if replicas, err := conn.query(ctx, listReplicas); err == nil && len(replicas) == 0 {
			return errors.New("the server is a replica (connect to the primary, or run RESET REPLICA ALL if it has been promoted)")
		}
	}
	return nil
}

func lock(ctx context.Context, conn *conn, who account) error {
	granted, err := conn.queryOne(ctx, fmt.Sprintf("SELECT GET_LOCK('%s', %d)", lockName(who), int(target.CallTimeout.Seconds())/2))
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
