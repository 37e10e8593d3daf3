package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// A login is a group role, which owns the database or has rights to it, and two accounts that act as the
// group. An adopted role is the group and the first account at once. The mark is in each role's comment,
// which no role can edit for itself, and which pg_dumpall keeps. The admin is a member of all three:
// without that, one who is no superuser could not create the database, grant rights or end sessions.

var _ target.Provisioner = pair{}

// site is one admin session in the server's own database, and what it has found of a login.
type site struct {
	*service
	conn  *pgconn.PgConn
	login *specs.Provision
	admin adminRights
	roles map[string]role
	// database is nil if it does not exist.
	database *database
}

func (p pair) Survey(ctx context.Context) (found target.Survey, err error) {
	err = p.visit(ctx, false, func(ctx context.Context, s *site) error {
		found, err = s.survey(ctx)
		return err
	})
	return found, err
}

func (p pair) Provision(ctx context.Context, approve target.Approve) error {
	return p.visit(ctx, true, func(ctx context.Context, s *site) error {
		approval, err := approve(ctx, s.describe())
		if err != nil {
			return err
		}
		if err := s.checkAdmin(approval); err != nil {
			return err
		}
		if err := s.makeRoles(ctx, approval); err != nil {
			return err
		}
		if s.login.Access == specs.AccessOwner {
			return s.makeDatabase(ctx)
		}
		return s.inDatabase(ctx, s.mendRights)
	})
}

func (p pair) LockAccounts(ctx context.Context, approve target.Approve) error {
	return p.visit(ctx, true, func(ctx context.Context, s *site) error {
		if _, err := approve(ctx, s.describe()); err != nil {
			return err
		}
		// The first statements must be committed before the sessions end, or their clients would log in again.
		var lock, end []string
		for _, name := range s.login.Accounts() {
			if _, exists := s.roles[name]; exists {
				lock, end = append(lock, "ALTER ROLE "+quoteName(name)+" NOLOGIN PASSWORD NULL"), append(end, endSessionsQuery(name))
			}
		}
		if err := run(ctx, s.conn, "locking the roles", lock...); err != nil {
			return err
		}
		return run(ctx, s.conn, "ending their sessions", end...)
	})
}

// visit reads the login's roles and database, and gives them to work. Advisory locks are of one database,
// so all runs take theirs in the server's own. All logins of a database share one lock, since they alter the same rows.
func (s *service) visit(ctx context.Context, locked bool, work func(context.Context, *site) error) error {
	return s.call(ctx, func(ctx context.Context) error {
		login := s.spec.Provision
		conn, err := s.connectAsAdmin(ctx, login.Server.Login.Database)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close(ctx) }()
		if locked {
			if err := run(ctx, conn, "locking the database", fmt.Sprintf("SELECT pg_advisory_lock(%d)", lockKey("database "+s.spec.Database))); err != nil {
				return err
			}
		}
		here := &site{service: s, conn: conn, login: login}
		if err := here.read(ctx); err != nil {
			return fmt.Errorf("reading the roles: %w", err)
		}
		return work(ctx, here)
	})
}

// connectAsAdmin undoes the settings with which a database's owner could have the admin run its own functions, or write nothing.
func (s *service) connectAsAdmin(ctx context.Context, database string) (*pgconn.PgConn, error) {
	who, err := s.spec.Changer()
	if err != nil {
		return nil, err
	}
	conn, err := s.connect(ctx, who, database)
	if err != nil {
		return nil, err
	}
	limit := target.Timeout(ctx).Milliseconds()
	err = run(ctx, conn, "setting up the session", "SET search_path = pg_catalog, pg_temp", "SET ROLE NONE", "SET default_transaction_read_only = off",
		fmt.Sprintf("SET statement_timeout = %d", limit),
		// The server frees the lock of a client that vanished without closing its connection.
		fmt.Sprintf("SELECT set_config('idle_session_timeout', '%d', false) WHERE current_setting('idle_session_timeout', true) IS NOT NULL", limit))
	if err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

func (s *site) inDatabase(ctx context.Context, work func(context.Context, *pgconn.PgConn) error) error {
	conn, err := s.connectAsAdmin(ctx, s.spec.Database)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return work(ctx, conn)
}

// checkAdmin finds out, while nothing has changed, whether the admin could finish.
func (s *site) checkAdmin(approval target.Approval) error {
	lacks := func(statement string) error {
		return fmt.Errorf("%w, so nothing was changed; have a superuser run: %s", target.ErrAdminLacksRight, statement)
	}
	admin := quoteName(s.spec.AdminUser)
	alters := func(name string) bool { return len(s.roleStatements(name, approval, "")) > 0 }
	switch {
	case s.admin.superuser:
		return nil
	case !s.admin.createsRoles && slices.ContainsFunc(s.roleNames(), alters), !s.admin.createsDatabases && (s.database == nil || s.handsOver()):
		return lacks("ALTER ROLE " + admin + " CREATEROLE CREATEDB")
	case !s.admin.inherits && !s.admin.hasGrantOptions:
		return lacks("ALTER ROLE " + admin + " INHERIT")
	}
	for _, name := range s.roleNames() {
		switch r, exists := s.roles[name]; {
		case exists && r.superuser:
			return fmt.Errorf("%w, so nothing was changed: the role %q is a superuser, so the admin must be one too", target.ErrAdminLacksRight, name)
		case exists && !r.administered && alters(name):
			return lacks("GRANT " + quoteName(name) + " TO " + admin + " WITH ADMIN OPTION")
		}
	}
	return nil
}

// makeRoles is one transaction, so no role is ever without its mark.
func (s *site) makeRoles(ctx context.Context, approval target.Approval) error {
	inUse, err := s.spec.As(s.spec.Published)
	if err != nil {
		return err
	}
	password, err := scramPassword(inUse.Key, inUse.Password)
	if err != nil {
		return err
	}
	verifier, err := s.verifierFor(password, s.spec.Published)
	if err != nil {
		return err
	}
	var statements []string
	for _, name := range s.roleNames() {
		// A verifier holds no quote or backslash.
		clause := " PASSWORD NULL"
		if name == inUse.User {
			clause = " PASSWORD '" + verifier + "'"
		}
		statements = append(statements, s.roleStatements(name, approval, clause)...)
	}
	return run(ctx, s.conn, "creating the roles", statements...)
}

// makeDatabase creates it closed, since it starts open to every role, and lets sessions in once it no longer is.
func (s *site) makeDatabase(ctx context.Context) error {
	name := quoteName(s.spec.Database)
	if s.database == nil {
		// A session in template1 would keep it from being copied.
		err := run(ctx, s.conn, "creating the database", "CREATE DATABASE "+name+" OWNER "+quoteName(s.login.User)+" TEMPLATE template0 ALLOW_CONNECTIONS false")
		if err != nil {
			return err
		}
		s.database = &database{owner: s.login.User, open: true, unfinished: true}
	}
	if !s.mustClose() {
		return nil
	}
	statements := []string{"REVOKE ALL ON DATABASE " + name + " FROM PUBLIC"}
	if s.database.unfinished {
		statements = append(statements, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS true")
	}
	return run(ctx, s.conn, "closing the database to others", statements...)
}

func (s *site) mustClose() bool {
	d := s.database
	return d.owner == s.login.User && (d.unfinished || d.open && !s.login.Adopt)
}

// run sends the statements as one transaction. what names the work in an error.
func run(ctx context.Context, conn *pgconn.PgConn, what string, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	if _, err := execute(ctx, conn, strings.Join(statements, "; ")); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}
