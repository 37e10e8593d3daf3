package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/secretseed/secretseed/specs"
)

// privileges are what one kind of access has on each kind of object, as GRANT lists them, in alphabetical order.
type privileges struct{ database, schemas, tables, sequences string }

var privilegesOf = map[specs.Access]privileges{
	specs.AccessRead:  {"CONNECT", "USAGE", "SELECT", "SELECT"},
	specs.AccessWrite: {"CONNECT,TEMPORARY", "USAGE", "DELETE,INSERT,SELECT,UPDATE", "SELECT,USAGE"},
}

// handsOver is true for a login that owns the database, and that the spec now gives less.
func (s *site) handsOver() bool {
	return s.login.Access != specs.AccessOwner && s.database != nil && s.database.owner == s.login.User
}

// mendRights is one transaction, so a login that hands the database over is never without access to it.
func (s *site) mendRights(ctx context.Context, conn *pgconn.PgConn) error {
	opening := []string{"BEGIN"}
	if s.handsOver() {
		if s.login.Adopt {
			return fmt.Errorf("the adopted role %q keeps all that it owns, so the database is not handed to %q; make that its owner by hand", s.login.User, s.login.Owner().User)
		}
		givingBack, err := s.keepingOthers(ctx, conn)
		if err != nil {
			return err
		}
		owner := quoteName(s.login.Owner().User)
		opening = append(opening, "ALTER DATABASE "+quoteName(s.spec.Database)+" OWNER TO "+owner)
		for _, name := range s.roleNames() {
			opening = append(opening, "REASSIGN OWNED BY "+quoteName(name)+" TO "+owner)
		}
		opening = append(opening, givingBack...)
	}
	if err := run(ctx, conn, "handing the database to its new owner", opening...); err != nil {
		return err
	}
	statements, err := s.rightsToMend(ctx, conn)
	if err != nil {
		return err
	}
	return run(ctx, conn, "granting the rights", append(statements, "COMMIT")...)
}

// keepingOthers returns what undoes REASSIGN OWNED outside this database: it also takes the roles' other databases, and their tablespaces.
func (s *site) keepingOthers(ctx context.Context, conn *pgconn.PgConn) ([]string, error) {
	tables, err := query(ctx, conn, []int{1}, `SELECT format('ALTER %s %I OWNER TO %I', kind, name, rolname) FROM (
		SELECT 'DATABASE', datname, datdba FROM pg_database WHERE datname <> current_database()
		UNION ALL SELECT 'TABLESPACE', spcname, spcowner FROM pg_tablespace) shared (kind, name, owner)
	JOIN pg_roles r ON r.oid = owner WHERE rolname = ANY (`+quoteTexts(s.roleNames())+`)`)
	if err != nil {
		return nil, fmt.Errorf("reading what else the roles own: %w", err)
	}
	return slices.Concat(tables[0]...), nil
}

// rightsToMend has the server compare the group's rights with those of its access, and write the statements that would
// make them the same. It covers what the owner's roles have made, and what they will. Objects of an extension stay as they are.
//
// A table whose migration is not yet committed is missed, until the next survey.
func (s *site) rightsToMend(ctx context.Context, conn *pgconn.PgConn) ([]string, error) {
	wanted := privilegesOf[s.login.Access]
	tables, err := query(ctx, conn, []int{1}, `WITH
	roles AS (SELECT o.oid AS owner, o.rolname AS owner_name, g.oid AS grantee, g.rolname AS grantee_name FROM pg_roles o, pg_roles g
		WHERE o.rolname = `+quoteText(s.login.Owner().User)+` AND g.rolname = `+quoteText(s.login.User)+`),
	makers AS (SELECT r.oid FROM pg_roles r, roles WHERE r.rolname = ANY (`+quoteTexts(s.login.Owner().Accounts())+`) OR r.oid = owner
		OR r.rolname = 'pg_database_owner' AND owner = (SELECT datdba FROM pg_database WHERE datname = current_database())),
	wanted (kind, objects, privileges) AS (VALUES ('d', 'DATABASE', '`+wanted.database+`'), ('n', 'SCHEMA', '`+wanted.schemas+`'),
		('r', 'TABLE', '`+wanted.tables+`'), ('S', 'SEQUENCE', '`+wanted.sequences+`')),
	objects (kind, name, acl) AS (
		SELECT 'd', quote_ident(datname), datacl FROM pg_database WHERE datname = current_database() AND datdba IN (TABLE makers)
		UNION ALL SELECT 'n', quote_ident(nspname), nspacl FROM pg_namespace WHERE nspowner IN (TABLE makers) AND nspname NOT LIKE 'pg\_%'
		UNION ALL SELECT CASE relkind WHEN 'S' THEN 'S' ELSE 'r' END, oid::regclass::text, relacl FROM pg_class
			WHERE relowner IN (TABLE makers) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relpersistence <> 't'),
	rights (prefix, object, privileges, acl) AS (
		SELECT '', objects || ' ' || name, privileges, acl FROM objects JOIN wanted USING (kind)
		UNION ALL SELECT format('ALTER DEFAULT PRIVILEGES FOR ROLE %I ', owner_name), objects || 'S', privileges,
			(SELECT defaclacl FROM pg_default_acl WHERE defaclrole = owner AND defaclnamespace = 0 AND defaclobjtype::text = kind)
		FROM wanted, roles WHERE kind <> 'd')
SELECT format('%1$sREVOKE ALL ON %2$s FROM %3$I; %1$sGRANT %4$s ON %2$s TO %3$I', prefix, object, grantee_name, privileges) FROM rights, roles
WHERE privileges IS DISTINCT FROM (SELECT string_agg(DISTINCT privilege_type, ',' ORDER BY privilege_type) FROM aclexplode(acl) a WHERE a.grantee = roles.grantee)`)
	if err != nil {
		return nil, fmt.Errorf("reading the rights: %w", err)
	}
	return slices.Concat(tables[0]...), nil
}
