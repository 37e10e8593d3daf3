package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// CheckTwin compares the two users on every host for which a change would set a password.
func (p pair) CheckTwin(ctx context.Context, idle target.Values) error {
	return p.call(ctx, func(ctx context.Context) error {
		used, twin, err := p.spec.Twins(idle)
		if err != nil {
			return err
		}
		conn, err := p.openToChange(ctx)
		if err != nil {
			return err
		}
		defer conn.close()
		hosts, err := p.otherHosts(ctx, conn, passwords{published: p.spec.Published(p.spec.Password)})
		if err != nil {
			return err
		}
		for _, host := range append([]string{p.spec.UserHost}, hosts...) {
			if err := p.compare(ctx, conn, account{used, host}, account{twin, host}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p pair) compare(ctx context.Context, conn *conn, used, idle account) error {
	var profiles [2]profile
	for i, who := range []account{used, idle} {
		var err error
		profiles[i], err = readProfile(ctx, conn, who)
		switch {
		case errors.Is(err, target.ErrNoAccount) && (who == used || who.host != p.spec.UserHost):
			// ErrNoAccount would say that the idle account is gone.
			return fmt.Errorf("%s does not exist (create it with the grants of its twin)", who)
		case err != nil:
			return fmt.Errorf("reading %s: %w", who, needing(readRights, err))
		}
	}
	switch a, b := profiles[0], profiles[1]; {
	case !slices.Equal(a.grants, b.grants):
		return fmt.Errorf("%s and %s have different grants (correct `accounts`, or make SHOW GRANTS the same for both)", used, idle)
	case !slices.Equal(a.settings, b.settings):
		return fmt.Errorf("%s and %s differ in their settings: REQUIRE, resource limits, default roles or ACCOUNT LOCK (see SHOW CREATE USER)", used, idle)
	}
	return nil
}

// profile is what an account may do, in words that leave out its name and its passwords.
type profile struct{ grants, settings []string }

func readProfile(ctx context.Context, conn *conn, who account) (profile, error) {
	grants, err := conn.query(ctx, "SHOW GRANTS FOR "+who.sql())
	if err != nil {
		return profile{}, err
	}
	for i, grant := range grants {
		grants[i] = withoutGrantee(grant)
	}
	slices.Sort(grants)

	const limits = "ssl_type, HEX(ssl_cipher), HEX(x509_issuer), HEX(x509_subject), max_questions, max_updates, max_connections, max_user_connections"
	isAccount := fmt.Sprintf(" WHERE HEX(User) = '%X' AND Host = %s", who.user, quote(who.host))
	// MariaDB shows the default role among the grants.
	query := "SELECT CONCAT_WS(' ', " + limits + ", max_statement_time, (SELECT JSON_VALUE(Priv, '$.account_locked') IN ('1', 'true') IS TRUE " +
		"FROM mysql.global_priv" + isAccount + ")) FROM mysql.user" + isAccount
	if !conn.isMariaDB {
		query = "SELECT CONCAT_WS(' ', " + limits + ", account_locked) FROM mysql.user" + isAccount +
			" UNION ALL SELECT CONCAT(HEX(DEFAULT_ROLE_USER), '@', HEX(DEFAULT_ROLE_HOST)) FROM mysql.default_roles" + isAccount
	}
	settings, err := conn.query(ctx, query)
	slices.Sort(settings)
	return profile{grants, settings}, err
}

var (
	grantee     = regexp.MustCompile(`(?s)^((?:[^` + "`" + `]|` + quotedName + `)*?) (?:TO|FROM|FOR) ` + quotedName + `@` + quotedName + `(.*)$`)
	grantOption = regexp.MustCompile(` WITH (?:GRANT|ADMIN) OPTION`)
	columnList  = regexp.MustCompile(`\([^()]*\)`)
)

// withoutGrantee cuts a line of SHOW GRANTS at the account's name, after which MariaDB
// prints its password. It sorts the columns, which a server lists in any order.
func withoutGrantee(grant string) string {
	if parts := grantee.FindStringSubmatch(grant); parts != nil {
		grant = parts[1] + grantOption.FindString(parts[2])
	}
	return columnList.ReplaceAllStringFunc(grant, func(list string) string {
		return "(" + strings.Join(slices.Sorted(strings.SplitSeq(strings.Trim(list, "()"), ", ")), ", ") + ")"
	})
}
