package mysql

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// One user name can have an account for each of several hosts. The official images start
// root@% and root@localhost with one password, and their probes use the second. So the
// accounts that share the published password are changed together.

// readRights are what it takes to read other accounts.
const readRights = "SELECT ON mysql.*"

// otherHosts returns the hosts, other than userHost, from which the published user logs in with one of the known passwords.
func (s *service) otherHosts(ctx context.Context, conn *conn, known passwords) ([]string, error) {
	user, err := s.spec.UserIn(s.spec.Published)
	if err != nil {
		return nil, err
	}
	hosts, err := listHosts(ctx, conn, user)
	if err != nil {
		return nil, fmt.Errorf("listing the accounts of %q: %w", user, err)
	}
	var sharing []string
	for _, host := range hosts {
		if strings.EqualFold(host, s.spec.UserHost) {
			continue
		}
		who := account{user, host}
		switch has, err := hasOneOf(ctx, conn, who, known.all()); {
		case err != nil:
			return nil, fmt.Errorf("finding out whether %s has the same password: %w", who, needing(readRights, err))
		case has:
			sharing = append(sharing, host)
		}
	}
	return sharing, nil
}

// hostsToChange is otherHosts, less those for which the idle one of two users has no account.
func (s *service) hostsToChange(ctx context.Context, conn *conn, who account, known passwords) ([]string, error) {
	hosts, err := s.otherHosts(ctx, conn, known)
	if err != nil || hosts == nil || !s.spec.HasTwoAccounts() {
		return hosts, err
	}
	existing, err := listHosts(ctx, conn, who.user)
	return slices.DeleteFunc(hosts, func(host string) bool { return !slices.Contains(existing, host) }), err
}

// listHosts returns only what this session may see, which for an account with no rights is itself at most.
func listHosts(ctx context.Context, conn *conn, user string) ([]string, error) {
	isUser := fmt.Sprintf(" WHERE HEX(User) = '%X' ORDER BY 1", user)
	hosts, err := conn.query(ctx, "SELECT Host FROM mysql.user"+isUser)
	if !isDenial(err) {
		return hosts, err
	}
	// MySQL shows this table to an admin who has only CREATE USER.
	hosts, err = conn.query(ctx, "SELECT Host FROM information_schema.USER_ATTRIBUTES"+isUser)
	if isCode(err, codeUnknownTable) {
		return nil, nil
	}
	return hosts, err
}

// hasOneOf compares hashes, since a login from here cannot reach the account.
func hasOneOf(ctx context.Context, conn *conn, who account, known []state.Value) (bool, error) {
	if conn.isMariaDB {
		definition, err := conn.queryOne(ctx, "SHOW CREATE USER "+who.sql())
		return slices.ContainsFunc(known, func(password state.Value) bool {
			return strings.Contains(definition, quote(nativeHash(password))) || strings.Contains(definition, quote(ed25519Hash(password)))
		}), err
	}
	// An account of any other plugin has its password outside the server, or has none.
	rows, err := conn.query(ctx, fmt.Sprintf(`SELECT CONCAT_WS(' ', HEX(authentication_string), HEX(User_attributes->>'$.additional_password'))
		FROM mysql.user WHERE HEX(User) = '%X' AND Host = %s AND plugin IN ('caching_sha2_password', 'sha256_password', '%s')`, who.user, quote(who.host), nativePlugin))
	if err != nil {
		return false, err
	}
	for field := range strings.FieldsSeq(strings.Join(rows, " ")) {
		stored, _ := hex.DecodeString(field) // What is not hex is no hash either.
		hashLike := hasherLike(string(stored))
		if hashLike == nil {
			return false, errors.New("secretseed cannot read its hash")
		}
		if slices.ContainsFunc(known, func(password state.Value) bool { return hashLike(password) == string(stored) }) {
			return true, nil
		}
	}
	return false, nil
}
