package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// roleStatements returns what makes one of a login's roles as it should be. password is the clause that sets its password.
func (s *site) roleStatements(name string, approval target.Approval, password string) []string {
	var statements []string
	r, exists := s.roles[name]
	quoted, group, logsIn := quoteName(name), quoteName(s.login.User), slices.Contains(s.login.Accounts(), name)
	switch {
	case !exists && logsIn:
		statements = append(statements, "CREATE ROLE "+quoted+" LOGIN"+password)
	case !exists:
		statements = append(statements, "CREATE ROLE "+quoted+" NOLOGIN")
	case logsIn && !r.canLogIn && approval.Unlock:
		statements = append(statements, "ALTER ROLE "+quoted+" LOGIN"+password)
	}
	if target.MarkIn(r.comment) == "" {
		statements = append(statements, "COMMENT ON ROLE "+quoted+" IS "+quoteText(strings.TrimSpace(r.comment+" "+approval.Mark)))
	}
	if !r.adminIsMember && !s.admin.superuser {
		statements = append(statements, "GRANT "+quoted+" TO CURRENT_USER"+s.inherited())
	}
	if name == s.login.User {
		return statements
	}
	if !r.inGroup {
		statements = append(statements, "GRANT "+group+" TO "+quoted)
	}
	if !r.switchesRole() {
		// What either account creates then belongs to the group, so the other can alter it.
		statements = append(statements, "ALTER ROLE "+quoted+" SET role = "+quoteText(s.login.User))
	}
	if !exists {
		statements = append(statements, s.copyFromTwin(name)...)
	}
	return statements
}

func (s *site) inherited() string {
	if s.admin.hasGrantOptions {
		return " WITH INHERIT TRUE, SET TRUE"
	}
	return ""
}

// listSettings hold lists of names. Given as one text, the whole list would become a single name.
var listSettings = []string{"search_path", "temp_tablespaces", "local_preload_libraries", "session_preload_libraries"}

// copyFromTwin gives a new account what the server takes from the role that logs in, and not from the one that it acts as.
func (s *site) copyFromTwin(name string) []string {
	accounts := s.login.Accounts()
	twin, exists := s.roles[accounts[1-slices.Index(accounts, name)]]
	if !exists {
		return nil
	}
	var statements []string
	if limit, err := strconv.Atoi(twin.connectionLimit); err == nil && limit >= 0 {
		statements = append(statements, "ALTER ROLE "+quoteName(name)+" CONNECTION LIMIT "+strconv.Itoa(limit))
	}
	for _, setting := range twin.settings {
		alter := "ALTER ROLE " + quoteName(name)
		if setting.database != "" {
			alter += " IN DATABASE " + quoteName(setting.database)
		}
		alter += " SET " + quoteName(setting.name)
		if !slices.Contains(listSettings, setting.name) {
			statements = append(statements, alter+" = "+quoteText(setting.value))
			continue
		}
		statements = append(statements, "SELECT pg_catalog.set_config("+quoteText(setting.name)+", "+quoteText(setting.value)+", true)",
			alter+" FROM CURRENT", "SET LOCAL search_path = pg_catalog, pg_temp")
	}
	return statements
}
