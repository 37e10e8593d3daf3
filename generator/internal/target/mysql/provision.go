package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// A login is one account, USER@%, with privileges on one database. MySQL keeps the mark in the account's
// attributes. MariaDB has none, so there the mark is an empty role that the account is granted.
// The account can edit neither. A pruned account is locked and not dropped, since views run as their definer.

var _ target.Provisioner = (*service)(nil)

// site is one admin session, and what it has found of a login.
type site struct {
	*service
	conn  *conn
	login *specs.Provision
	who   account
	// name is how the server keeps the database's name, and pattern is how a grant names it.
	name, pattern string
	found         target.Survey
	// hasOtherHosts is true if an adopted user has accounts beside the login's.
	hasOtherHosts bool
	// toGrant and toRevoke are the privileges that the account lacks, and that it should not have.
	toGrant, toRevoke []string
}

func (s *service) Survey(ctx context.Context) (found target.Survey, err error) {
	err = s.visit(ctx, false, func(_ context.Context, here *site) error {
		found = here.found
		return nil
	})
	return found, err
}

// Provision creates the account before the database, so that a database with no account is never one of ours.
func (s *service) Provision(ctx context.Context, approve target.Approve) error {
	return s.visit(ctx, true, func(ctx context.Context, here *site) error {
		approval, err := approve(ctx, here.found)
		if err != nil {
			return err
		}
		if err := here.checkAdmin(ctx, approval.Mark); err != nil {
			return err
		}
		if err := here.makeAccount(ctx, approval); err != nil {
			return fmt.Errorf("creating %s: %w", here.who, lacking("CREATE USER ON *.*", s.spec.AdminUser, err))
		}
		if !here.found.DatabaseExists {
			if err := here.conn.exec(ctx, "CREATE DATABASE "+quoteName(s.spec.Database)); err != nil {
				return fmt.Errorf("creating the database: %w", err)
			}
		}
		if err := here.alterPrivileges(ctx, "GRANT %s ON %s.* TO %s", here.toGrant); err != nil {
			return err
		}
		return here.revoke(ctx, approval)
	})
}

// revoke takes nothing from a definer. A trigger whose definer has lost TRIGGER fails every write to its table, whoever makes it.
func (s *site) revoke(ctx context.Context, approval target.Approval) error {
	if len(s.toRevoke) == 0 {
		return nil
	}
	switch count, err := s.countDefined(ctx); {
	case err != nil:
		return fmt.Errorf("reading what runs as %s: %w", s.who, err)
	case count > 0:
		return target.Obstacle(fmt.Sprintf("%s keeps its privileges, since triggers, events or routines run as that account (%d in all) and could fail without them; "+
			"create those again as the database's owner (information_schema shows each one's DEFINER), or put `access` back", s.who, count))
	}
	if err := s.alterPrivileges(ctx, "REVOKE %s ON %s.* FROM %s", s.toRevoke); err != nil {
		return err
	}
	approval.Warn(fmt.Sprintf("the open sessions of %s keep the privileges that it has lost, so restart its clients", s.who))
	return nil
}

func (s *service) LockAccounts(ctx context.Context, approve target.Approve) error {
	return s.visit(ctx, true, func(ctx context.Context, here *site) error {
		approval, err := approve(ctx, here.found)
		if err != nil || !here.exists() {
			return err
		}
		if err := here.conn.exec(ctx, "ALTER USER "+here.who.sql()+" ACCOUNT LOCK"); err != nil {
			return fmt.Errorf("locking %s: %w", here.who, needing("CREATE USER", err))
		}
		if here.hasOtherHosts {
			approval.Warn(fmt.Sprintf("only %s is locked, and the user's accounts for other hosts may have the same password; lock those by hand", here.who))
		}
		return visitSessions(ctx, here.conn, here.who, endSession)
	})
}

// visit reads the login's account and database, and gives them to work. All logins of a database share one lock.
func (s *service) visit(ctx context.Context, locked bool, work func(context.Context, *site) error) error {
	return s.call(ctx, func(ctx context.Context) error {
		conn, err := s.openToChange(ctx)
		if err != nil {
			return err
		}
		defer conn.close()
		if locked {
			if err := checkIsPrimary(ctx, conn); err != nil {
				return err
			}
			if err := lock(ctx, conn, account{s.spec.Database, "(database)"}); err != nil {
				return fmt.Errorf("locking the database: %w", err)
			}
		}
		here := &site{service: s, conn: conn, login: s.spec.Provision, who: account{s.spec.User, "%"}}
		if err := here.read(ctx); err != nil {
			return fmt.Errorf("reading the accounts: %w", lacking(readRights, s.spec.AdminUser, err))
		}
		return work(ctx, here)
	})
}

// checkAdmin finds out, while nothing has changed, whether the admin may give the privileges. It takes them
// from an account that does not exist, and the server checks the admin's rights before it notices that.
func (s *site) checkAdmin(ctx context.Context, mark string) error {
	needed := strings.Join(slices.Concat(s.toGrant, s.toRevoke), ", ")
	if needed == "" {
		return nil
	}
	err := s.conn.exec(ctx, fmt.Sprintf("REVOKE %s ON %s.* FROM %s", needed, quoteName(s.pattern), account{mark, "nowhere.invalid"}.sql()))
	if isDenial(err) || isCode(err, codeAccessDenied) {
		return fmt.Errorf("%w, so nothing was changed; have root run: GRANT %s ON *.* TO %s WITH GRANT OPTION", target.ErrAdminLacksRight, needed, quote(s.spec.AdminUser))
	}
	return nil
}

func lacking(rights, admin string, err error) error {
	if isDenial(err) {
		return fmt.Errorf("%w, so nothing was changed; have root run: GRANT %s TO %s", target.ErrAdminLacksRight, rights, quote(admin))
	}
	return err
}

// makeAccount never says IF NOT EXISTS, which would hand the grants to a stranger's account that has just appeared.
func (s *site) makeAccount(ctx context.Context, approval target.Approval) error {
	password, who, mark := s.spec.Published(s.spec.Password), s.who.sql(), approval.Mark
	if err := checkPassword(s.spec.Password, password); err != nil {
		return err
	}
	attribute := " ATTRIBUTE " + quote(`{"secretseed": "`+mark+`"}`)
	var statement string
	switch marked := s.found.Accounts[s.who.user] != ""; {
	case marked && approval.Unlock:
		statement = "ALTER USER " + who + " ACCOUNT UNLOCK"
	case marked:
		return nil
	case s.conn.isMariaDB && s.exists():
		statement = "BEGIN NOT ATOMIC CREATE ROLE IF NOT EXISTS " + mark + "; GRANT " + mark + " TO " + who + "; END"
	case s.conn.isMariaDB:
		// The server runs a compound statement to its end, whatever becomes of the client.
		statement = "BEGIN NOT ATOMIC CREATE ROLE IF NOT EXISTS " + mark + "; CREATE USER " + who + " IDENTIFIED BY PASSWORD " + quote(nativeHash(password)) + "; GRANT " + mark + " TO " + who + "; END"
	case s.exists():
		statement = "ALTER USER " + who + attribute
	default:
		statement = "CREATE USER " + who + identifiedByHash(password) + attribute
	}
	return s.conn.exec(ctx, statement)
}

func (s *site) alterPrivileges(ctx context.Context, format string, privileges []string) error {
	if len(privileges) == 0 {
		return nil
	}
	if err := s.conn.exec(ctx, fmt.Sprintf(format, strings.Join(privileges, ", "), quoteName(s.pattern), s.who.sql())); err != nil {
		return fmt.Errorf("changing the privileges of %s: %w", s.who, err)
	}
	return nil
}

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
