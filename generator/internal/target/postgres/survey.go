package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

type adminRights struct {
	superuser, createsRoles, createsDatabases, inherits bool
	// hasGrantOptions is true from PostgreSQL 16 on, where each membership says for itself whether it is inherited.
	hasGrantOptions bool
}

type role struct {
	comment             string
	canLogIn, superuser bool
	connectionLimit     string
	// inGroup is true if it has the rights of the login's group.
	inGroup bool
	// adminIsMember is true if the admin has its rights, and administered if the admin may alter it.
	adminIsMember, administered bool
	settings                    []roleSetting
}

// roleSetting is one that ALTER ROLE ... SET has made. database is empty if it holds in all.
type roleSetting struct{ database, name, value string }

type database struct {
	owner, ownersComment string
	// open is true if every role may connect, and unfinished if it is as CREATE DATABASE left it.
	open, unfinished bool
	// guest is true if the login's group may create nothing in it.
	guest bool
}

// roleNames has the group first.
func (s *site) roleNames() []string {
	return slices.Compact(append([]string{s.login.User}, s.login.Accounts()...))
}

// read uses only catalogs that are open to every role.
func (s *site) read(ctx context.Context) error {
	const since16 = "current_setting('server_version_num')::int >= 160000"
	isOurs := "r.rolname = ANY (" + quoteTexts(s.roleNames()) + ")"
	tables, err := query(ctx, s.conn, []int{5, 8, 4, 5},
		`SELECT rolsuper, rolcreaterole, rolcreatedb, rolinherit, `+since16+` FROM pg_roles WHERE rolname = current_user`,
		`SELECT r.rolname, shobj_description(r.oid, 'pg_authid'), r.rolcanlogin, r.rolsuper, r.rolconnlimit,
			(SELECT pg_has_role(r.oid, g.oid, 'USAGE') FROM pg_roles g WHERE g.rolname = `+quoteText(s.login.User)+`),
			pg_has_role(r.oid, 'USAGE'), NOT `+since16+` OR pg_has_role(r.oid, 'MEMBER WITH ADMIN OPTION')
		FROM pg_roles r WHERE `+isOurs,
		`SELECT r.rolname, d.datname, split_part(entry, '=', 1), substr(entry, strpos(entry, '=') + 1)
		FROM pg_roles r JOIN pg_db_role_setting s ON s.setrole = r.oid LEFT JOIN pg_database d ON d.oid = s.setdatabase, unnest(s.setconfig) entry WHERE `+isOurs,
		`SELECT pg_get_userbyid(datdba), shobj_description(datdba, 'pg_authid'), has_database_privilege('public', oid, 'CONNECT'), NOT datallowconn AND datacl IS NULL,
			(SELECT NOT has_database_privilege(g.oid, d.oid, 'CREATE') FROM pg_roles g WHERE g.rolname = `+quoteText(s.login.User)+`)
		FROM pg_database d WHERE datname = `+quoteText(s.spec.Database))
	if err != nil {
		return err
	}
	for _, f := range tables[0] {
		s.admin = adminRights{f[0] == "t", f[1] == "t", f[2] == "t", f[3] == "t", f[4] == "t"}
	}
	s.roles = map[string]role{}
	for _, f := range tables[1] {
		s.roles[f[0]] = role{
			comment: f[1], canLogIn: f[2] == "t", superuser: f[3] == "t", connectionLimit: f[4],
			inGroup: f[5] == "t", adminIsMember: f[6] == "t", administered: f[7] == "t",
		}
	}
	for _, f := range tables[2] {
		if r, exists := s.roles[f[0]]; exists {
			r.settings = append(r.settings, roleSetting{f[1], f[2], f[3]})
			s.roles[f[0]] = r
		}
	}
	for _, f := range tables[3] {
		s.database = &database{owner: f[0], ownersComment: f[1], open: f[2] == "t", unfinished: f[3] == "t", guest: f[4] == "t"}
	}
	return nil
}

// describe leaves out the rights inside the database, which take a session there.
func (s *site) describe() target.Survey {
	found := target.Survey{Accounts: map[string]string{}, DatabaseExists: s.database != nil}
	for name, r := range s.roles {
		found.Accounts[name] = target.MarkIn(r.comment)
	}
	if s.database == nil {
		found.Fault = fmt.Sprintf("the database %q is missing", s.spec.Database)
		return found
	}
	found.DatabaseMarks, found.Guest, found.Fault = []string{target.MarkIn(s.database.ownersComment)}, s.database.guest, s.faultOfRoles()
	switch {
	case found.Fault != "":
	case s.login.Access == specs.AccessOwner && s.mustClose():
		found.Fault = fmt.Sprintf("the database %q is not closed to other roles", s.spec.Database)
	case s.handsOver():
		found.Fault = fmt.Sprintf("the role %q owns the database", s.login.User)
	}
	return found
}

func (s *site) faultOfRoles() string {
	for _, name := range s.roleNames() {
		switch r, exists := s.roles[name]; {
		case !exists:
			return fmt.Sprintf("the role %q is missing", name)
		case target.MarkIn(r.comment) == "":
			return fmt.Sprintf("the role %q has no mark in its comment", name)
		case name != s.login.User && (!r.inGroup || !r.switchesRole()):
			return fmt.Sprintf("the role %q does not act as %q", name, s.login.User)
		case !r.adminIsMember:
			return fmt.Sprintf("the admin is no member of the role %q", name)
		}
	}
	return ""
}

func (r role) switchesRole() bool {
	return slices.ContainsFunc(r.settings, func(s roleSetting) bool { return s.database == "" && s.name == "role" })
}

func (s *site) survey(ctx context.Context) (target.Survey, error) {
	found := s.describe()
	if found.Fault != "" || s.login.Access == specs.AccessOwner || s.database.owner != s.login.Owner().User {
		return found, nil
	}
	err := s.inDatabase(ctx, func(ctx context.Context, conn *pgconn.PgConn) error {
		statements, err := s.rightsToMend(ctx, conn)
		if len(statements) > 0 {
			found.Fault = fmt.Sprintf("the role %q does not have exactly %s access to all of the database", s.login.User, s.login.Access)
		}
		return err
	})
	return found, err
}

// query returns the rows of each statement as text, with NULL as empty. widths has the number of columns of each.
func query(ctx context.Context, conn *pgconn.PgConn, widths []int, statements ...string) ([][][]string, error) {
	results, err := conn.Exec(ctx, strings.Join(statements, "; ")).ReadAll()
	if err != nil {
		return nil, postgresError(ctx, err)
	}
	errNoSense := errors.New("the answer made no sense")
	if len(results) != len(widths) {
		return nil, errNoSense
	}
	tables := make([][][]string, len(results))
	for i, width := range widths {
		for _, row := range results[i].Rows {
			if len(row) != width {
				return nil, errNoSense
			}
			fields := make([]string, len(row))
			for column, field := range row {
				fields[column] = string(field)
			}
			tables[i] = append(tables[i], fields)
		}
	}
	return tables, nil
}
