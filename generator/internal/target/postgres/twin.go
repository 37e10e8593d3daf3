package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// CheckTwin reads only catalogs that are open to every role. Two roles that act as the
// same one have the same rights to tables. The rest is what the server takes from the role that logs in.
func (p pair) CheckTwin(ctx context.Context, idle target.Values) error {
	return p.call(ctx, func(ctx context.Context) error {
		used, twin, err := p.spec.Twins(idle)
		if err != nil {
			return err
		}
		answer, err := p.askAbout(ctx, idle, func(role string) string { return differenceQuery(used, role) })
		if err != nil {
			return fmt.Errorf("comparing the roles: %w", err)
		}
		return describeDifference(used, twin, answer)
	})
}

// differences explains each answer of differenceQuery. The arguments are the role in use, the idle one, and what the answer names.
var differences = map[string]string{
	"role": "%[1]q and %[2]q do not act as the same role, so tables made by one would be closed to the other " +
		"(correct `accounts`, or make each a member of the tables' owner and run ALTER ROLE ... SET role = 'OWNER')",
	"superuser":   "role %[2]q is a superuser, and %[1]q does not act as one (correct `accounts`, or ALTER ROLE ... NOSUPERUSER)",
	"replication": "role %[2]q lacks the REPLICATION that %[1]q has (ALTER ROLE ... REPLICATION)",
	"limit":       "%[1]q and %[2]q differ in their CONNECTION LIMIT (give both the same with ALTER ROLE)",
	"setting":     "%[1]q and %[2]q differ in the setting %[3]s (give both the same with ALTER ROLE ... SET; \\drds in psql lists them)",
	"database":    "role %[2]q may not connect to the database %[3]s, and %[1]q may (GRANT CONNECT)",
}

// plainName is what may be repeated of the server's answer.
var plainName = regexp.MustCompile(`^[\w.-]{1,63}$`)

func describeDifference(used, idle, answer string) error {
	kind, name, _ := strings.Cut(answer, " ")
	if !plainName.MatchString(name) {
		name = "(its name is not shown)"
	}
	switch {
	case kind == "same":
		return nil
	case kind == "missing":
		return fmt.Errorf("role %q: %w", idle, sqlStateError(undefinedObject))
	case obstacles[kind] != "":
		return fmt.Errorf("role %q %s", idle, obstacles[kind])
	case differences[kind] != "":
		return fmt.Errorf(differences[kind], used, idle, name)
	}
	return fmt.Errorf("comparing the roles: %q does not exist, or the answer made no sense", used)
}

// differenceQuery names the first difference between two roles.
//
// A role acts as the one in its setting "role" only while it may switch to that. Otherwise
// its login succeeds with a warning, and it acts as itself.
func differenceQuery(used, idle string) string {
	return `WITH settings AS (
	SELECT s.setrole, s.setdatabase, entry, pg_catalog.lower(pg_catalog.split_part(entry, '=', 1)) AS name
	FROM pg_catalog.pg_db_role_setting s, pg_catalog.unnest(s.setconfig) entry
), roles AS (
	SELECT r.*, COALESCE((
		SELECT o.oid FROM pg_catalog.pg_roles o WHERE 'role=' || o.rolname = (
			SELECT entry FROM settings WHERE name = 'role' AND setrole IN (0, r.oid)
			AND setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
			ORDER BY setrole DESC, setdatabase DESC LIMIT 1
		) AND pg_catalog.pg_has_role(r.oid, o.oid,
			CASE WHEN pg_catalog.current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END)
	), r.oid) AS acts_as
	FROM pg_catalog.pg_roles r WHERE r.rolname IN (` + quoteText(used) + `, ` + quoteText(idle) + `)
)
SELECT COALESCE(
	CASE
		WHEN idle.oid IS NULL THEN 'missing'
		WHEN idle.acts_as <> used.acts_as THEN 'role'
		WHEN idle.rolsuper AND NOT (SELECT rolsuper FROM pg_catalog.pg_roles WHERE oid = used.acts_as) THEN 'superuser'
		WHEN used.rolreplication AND NOT (used.rolsuper OR idle.rolreplication OR idle.rolsuper) THEN 'replication'
		WHEN idle.rolconnlimit <> used.rolconnlimit THEN 'limit'
	END,
	(` + obstacleQuery(idle) + `),
	(SELECT 'setting ' || pg_catalog.min(name) FROM (
		SELECT name FROM settings WHERE setrole IN (used.oid, idle.oid) AND name <> 'role'
		GROUP BY setdatabase, name, entry HAVING pg_catalog.count(*) = 1
	) unshared),
	(SELECT 'database ' || pg_catalog.min(datname::text) FROM pg_catalog.pg_database d WHERE datallowconn
		AND pg_catalog.has_database_privilege(used.oid, d.oid, 'CONNECT') AND NOT pg_catalog.has_database_privilege(idle.oid, d.oid, 'CONNECT')),
	'same')
FROM roles used LEFT JOIN roles idle ON idle.rolname = ` + quoteText(idle) + ` WHERE used.rolname = ` + quoteText(used)
}
