package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// privilegesOf lists them, since an admin who lacks any that a server knows could not GRANT ALL.
var privilegesOf = map[specs.Access][]string{
	specs.AccessRead:  {"SELECT", "SHOW VIEW"},
	specs.AccessWrite: {"SELECT", "SHOW VIEW", "INSERT", "UPDATE", "DELETE", "EXECUTE", "CREATE TEMPORARY TABLES", "LOCK TABLES"},
	specs.AccessOwner: {
		"SELECT", "SHOW VIEW", "INSERT", "UPDATE", "DELETE", "EXECUTE", "CREATE TEMPORARY TABLES", "LOCK TABLES",
		"CREATE", "ALTER", "DROP", "INDEX", "REFERENCES", "CREATE VIEW", "CREATE ROUTINE", "ALTER ROUTINE", "EVENT", "TRIGGER",
	},
}

// wildcards would open every database whose name the pattern matches.
var wildcards = strings.NewReplacer(`\`, `\\`, `_`, `\_`, `%`, `\%`)

func (s *site) exists() bool {
	_, exists := s.found.Accounts[s.who.user]
	return exists
}

func (s *site) read(ctx context.Context) error {
	for _, read := range []func(context.Context) error{s.readNaming, s.readAccounts, s.readPrivileges, s.readDatabase} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	switch {
	case !s.found.DatabaseExists:
		s.found.Fault = fmt.Sprintf("the database %q is missing", s.spec.Database)
	case !s.exists():
		s.found.Fault = fmt.Sprintf("the account %s is missing", s.who)
	case s.found.Accounts[s.who.user] == "":
		s.found.Fault = fmt.Sprintf("the account %s has no mark", s.who)
	case len(s.toGrant) > 0:
		s.found.Fault = fmt.Sprintf("the account %s lacks %s", s.who, strings.Join(s.toGrant, ", "))
	case len(s.toRevoke) > 0:
		s.found.Fault = fmt.Sprintf("the account %s has %s", s.who, strings.Join(s.toRevoke, ", "))
	}
	return nil
}

func (s *site) readNaming(ctx context.Context) error {
	folds, err := s.conn.queryOne(ctx, "SELECT @@lower_case_table_names")
	if s.name = s.spec.Database; folds != "0" {
		s.name = strings.ToLower(s.name)
	}
	if s.pattern = wildcards.Replace(s.name); err != nil || s.conn.isMariaDB {
		return err
	}
	// With this setting a grant has no wildcards, and a backslash is part of the name.
	literal, err := s.conn.queryOne(ctx, "SELECT @@partial_revokes")
	if literal != "0" {
		s.pattern = s.name
	}
	return err
}

// markOf is an expression for the text that has the mark of the account in the row u.
func (s *site) markOf() string {
	if s.conn.isMariaDB {
		return "(SELECT GROUP_CONCAT(Role) FROM mysql.roles_mapping m WHERE m.User = u.User AND m.Host = u.Host AND Admin_option = 'N')"
	}
	return "(SELECT User_attributes->>'$.metadata.secretseed' FROM mysql.user m WHERE m.User = u.User AND m.Host = u.Host)"
}

// readAccounts counts the user's accounts for other hosts as strangers': a new one for % could take their logins.
// Those of an adopted user are left to the change of its password.
func (s *site) readAccounts(ctx context.Context) error {
	rows, err := s.conn.query(ctx, fmt.Sprintf("SELECT CONCAT_WS(' ', Host, %s) FROM mysql.user u WHERE HEX(User) = '%X'", s.markOf(), s.who.user))
	s.found.Accounts = map[string]string{}
	for _, row := range rows {
		switch host, text, _ := strings.Cut(row, " "); {
		case host == s.who.host:
			s.found.Accounts[s.who.user] = target.MarkIn(text)
		case s.login.Adopt:
			s.hasOtherHosts = true
		default:
			s.found.Accounts[s.who.user+"@"+host] = ""
		}
	}
	return err
}

func (s *site) readPrivileges(ctx context.Context) error {
	held, err := s.conn.query(ctx, fmt.Sprintf("SELECT PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE HEX(GRANTEE) = '%X' AND HEX(TABLE_SCHEMA) = '%X'",
		"'"+s.who.user+"'@'"+s.who.host+"'", s.pattern))
	wanted := privilegesOf[s.login.Access]
	for _, privilege := range privilegesOf[specs.AccessOwner] {
		switch has, wants := slices.Contains(held, privilege), slices.Contains(wanted, privilege); {
		case wants && !has:
			s.toGrant = append(s.toGrant, privilege)
		case has && !wants:
			s.toRevoke = append(s.toRevoke, privilege)
		}
	}
	return err
}

// readDatabase follows the other two. A database has no owner here, so it goes by the marks of those with rights to it.
func (s *site) readDatabase(ctx context.Context) error {
	name := quote(s.spec.Database)
	tables, err := s.conn.query(ctx, "SELECT (SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = "+name+") FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = "+name)
	if s.found.DatabaseExists = len(tables) > 0; err != nil || !s.found.DatabaseExists {
		return err
	}
	if s.login.Adopt && s.login.Access == specs.AccessOwner && s.exists() {
		s.toGrant = nil
	}
	holders, err := s.conn.query(ctx, fmt.Sprintf("SELECT CONCAT_WS(' ', %s) FROM mysql.user u WHERE (User, Host) IN (SELECT User, Host FROM mysql.db WHERE HEX(Db) IN ('%X', '%X')) OR HEX(User) = '%X'",
		s.markOf(), s.pattern, s.name, s.adoptedOwner()))
	if tables[0] == "0" && s.login.Access == specs.AccessOwner {
		holders = append(holders, s.found.Accounts[s.who.user])
	}
	for _, text := range holders {
		if mark := target.MarkIn(text); mark != "" {
			s.found.DatabaseMarks = append(s.found.DatabaseMarks, mark)
		}
	}
	return err
}

// countDefined counts the database's triggers, events and routines that run with the account's privileges.
func (s *site) countDefined(ctx context.Context) (int, error) {
	rows, err := s.conn.query(ctx, fmt.Sprintf(`SELECT 1 FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = %[1]s AND HEX(DEFINER) = '%[2]X'
		UNION ALL SELECT 1 FROM information_schema.EVENTS WHERE EVENT_SCHEMA = %[1]s AND HEX(DEFINER) = '%[2]X'
		UNION ALL SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = %[1]s AND HEX(DEFINER) = '%[2]X' AND SECURITY_TYPE = 'DEFINER'`,
		quote(s.name), s.who.user+"@"+s.who.host))
	return len(rows), err
}

// adoptedOwner names the owner if it keeps the rights that it had, which may be to every database. Otherwise it is a name that no user has.
func (s *site) adoptedOwner() string {
	if len(s.login.Logins) > 0 && s.login.Owner().Adopt {
		return s.login.Owner().User
	}
	return "\x00"
}
