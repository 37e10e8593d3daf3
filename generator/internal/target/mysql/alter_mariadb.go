package mysql

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// A MariaDB account has a list of ways to log in, and ALTER USER replaces the
// whole list, so sending it twice does no harm. Only hashes are sent: the
// server would copy a password into its binary log.

// method is one way to log in.
type method struct {
	plugin string
	// using is the plugin's USING clause as the server wrote it, or empty.
	using string
}

const nativePlugin = "mysql_native_password"

var (
	// hashers has the plugins whose passwords secretseed can replace.
	hashers = map[string]func(state.Value) string{nativePlugin: nativeHash, "ed25519": ed25519Hash}
	// passwordless are the plugins that keep no password in the server, and so stay as they are.
	passwordless = []string{"unix_socket", "named_pipe", "pam", "gssapi"}
)

func prepareMariaDB(ctx context.Context, conn *conn, who account, wanted passwords, asAdmin bool) (func(context.Context) error, error) {
	definition, err := conn.queryOne(ctx, "SHOW CREATE USER "+who.sql())
	if err != nil {
		return nil, needing(readRights, err)
	}
	methods, err := parseMethods(definition)
	if err != nil {
		return nil, err
	}
	statement := "ALTER USER " + who.sql() + " IDENTIFIED VIA " + formatMethods(withPasswords(methods, wanted))
	// An account without CREATE USER can do only this, which replaces its first password and no other.
	if own := slices.DeleteFunc(slices.Clone(methods), func(m method) bool { return hashers[m.plugin] == nil }); !asAdmin && wanted.keep.Empty() && len(own) == 1 {
		statement = "SET PASSWORD = " + quote(hashers[own[0].plugin](wanted.next))
	}
	return func(ctx context.Context) error {
		return needing("an admin with CREATE USER", conn.change(ctx, statement))
	}, nil
}

const (
	quotedName    = "`(?:[^`]|``)*`"
	methodPattern = `(\w+)( USING '[^'\\]*')?`
)

var (
	createUser = regexp.MustCompile(`^CREATE USER ` + quotedName + `@` + quotedName +
		`(?: IDENTIFIED BY PASSWORD '[^']*'| IDENTIFIED VIA (` + methodPattern + `(?: OR ` + methodPattern + `)*))?(?:$| (?:REQUIRE|WITH|PASSWORD|ACCOUNT) )`)
	oneMethod = regexp.MustCompile(`(?:^| OR )` + methodPattern)
)

// parseMethods reads the answer to SHOW CREATE USER.
func parseMethods(definition string) ([]method, error) {
	parts := createUser.FindStringSubmatch(definition)
	if parts == nil {
		return nil, errors.New("secretseed cannot read the account's ways of logging in, and so would lose them")
	}
	if parts[1] == "" {
		return []method{{plugin: nativePlugin}}, nil
	}
	var methods []method
	for _, found := range oneMethod.FindAllStringSubmatch(parts[1], -1) {
		if hashers[found[1]] == nil && !slices.Contains(passwordless, found[1]) {
			return nil, errors.New("the account has a plugin whose password secretseed cannot replace (use mysql_native_password or ed25519)")
		}
		methods = append(methods, method{found[1], found[2]})
	}
	return methods, nil
}

// withPasswords gives each plugin that keeps passwords exactly the wanted ones,
// and leaves the other methods in their places.
func withPasswords(methods []method, wanted passwords) []method {
	if !slices.ContainsFunc(methods, func(m method) bool { return hashers[m.plugin] != nil }) {
		methods = append(slices.Clone(methods), method{plugin: nativePlugin})
	}
	var result []method
	for _, m := range methods {
		switch hash := hashers[m.plugin]; {
		case hash == nil:
			result = append(result, m)
		case !slices.ContainsFunc(result, func(done method) bool { return done.plugin == m.plugin }):
			for _, password := range []state.Value{wanted.next, wanted.keep} {
				if !password.Empty() {
					result = append(result, method{m.plugin, " USING " + quote(hash(password))})
				}
			}
		}
	}
	return result
}

func formatMethods(methods []method) string {
	var texts []string
	for _, m := range methods {
		texts = append(texts, m.plugin+m.using)
	}
	return strings.Join(texts, " OR ")
}
