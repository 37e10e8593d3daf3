package mysql

import (
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target/targettest"
	"github.com/secretseed/secretseed/specs"
)

// The tests in e2e/conformance run the statements on real servers.

func TestTheHashesAreThoseThatOtherProgramsMake(t *testing.T) {
	for got, want := range map[string]string{
		nativeHash(state.TextValue("password")): "*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19",
		ed25519Hash(state.TextValue("secret")):  "ZIgUREUg5PVgQ6LskhXmO+eZLS0nC8be6HPjYWR4YJY",
		// The last part is from: openssl passwd -5 -salt saltstring 'Hello world!'
		cachingSHA2Hash(state.TextValue("Hello world!"), "saltstring", cachingSHA2Rounds): "$A$005$saltstring5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAMariaDBAccountKeepsItsOtherWaysOfLoggingIn(t *testing.T) {
	next, keep := state.TextValue("next"), state.TextValue("keep")
	short := strings.NewReplacer(nativePlugin, "native", nativeHash(next), "N", nativeHash(keep), "K", ed25519Hash(next), "n", ed25519Hash(keep), "k")
	const both = "native USING 'N' OR native USING 'K'"
	for clauses, want := range map[string]string{
		"": both,
		" IDENTIFIED BY PASSWORD '*AB' REQUIRE SSL":                                                  both,
		" IDENTIFIED VIA mysql_native_password USING '*AB' OR mysql_native_password USING '*CD'":     both,
		" IDENTIFIED VIA mysql_native_password USING 'invalid' OR unix_socket PASSWORD EXPIRE NEVER": both + " OR unix_socket",
		" IDENTIFIED VIA pam USING 'a OR b' ACCOUNT LOCK":                                            "pam USING 'a OR b' OR " + both,
		" IDENTIFIED VIA unix_socket OR ed25519 USING 'AB'":                                          "unix_socket OR ed25519 USING 'n' OR ed25519 USING 'k'",
		" IDENTIFIED VIA parsec USING 'AB'":                                                          "cannot replace",
		" IDENTIFIED VIA pam USING 'it's'":                                                           "cannot read",
	} {
		methods, err := parseMethods("CREATE USER `a`` IDENTIFIED VIA b`@`%`" + clauses)
		if err != nil {
			targettest.Expect(t, err, targettest.Failed, want)
		} else if got := short.Replace(formatMethods(withPasswords(methods, passwords{next: next, keep: keep}))); got != want {
			t.Errorf("%s: got %s", clauses, got)
		}
	}
}

func TestOnlyAWrongOrExpiredPasswordIsARefusalAndNoMessageIsRepeated(t *testing.T) {
	for code, want := range map[uint16]targettest.Outcome{
		1045: targettest.Refused, 1524: targettest.Refused, 1698: targettest.Refused, 1862: targettest.Refused, 1044: targettest.Failed, 3118: targettest.Failed, 3955: targettest.Failed, 1064: targettest.Failed,
	} {
		targettest.Expect(t, mysqlError(t.Context(), &mysql.MySQLError{Number: code, Message: "near hunter2"}), want, "error ")
	}
}

func TestAPasswordThatCouldNotBeProvedIsRefused(t *testing.T) {
	for given, want := range map[string]string{"": "has no value", "hunter2\x00": "NUL", "hunter2\xff": "UTF-8", strings.Repeat("hunter2", 37): "over 256 bytes"} {
		targettest.Expect(t, checkPassword(specs.Ref{Secret: "app", Key: "password"}, state.TextValue(given)), targettest.Failed, want)
	}
}

func TestEveryReleaseTakesTheSameLock(t *testing.T) {
	if got := lockName(account{"app", "%"}); got != "secretseed:564817e20f0104a83af74845082aab62" {
		t.Errorf("got %s", got)
	}
}

func TestGrantsAreComparedWithoutTheirAccountAndItsPassword(t *testing.T) {
	for grant, want := range map[string]string{
		"GRANT USAGE ON *.* TO `a`@`%` IDENTIFIED BY PASSWORD '*AB' WITH GRANT OPTION": "GRANT USAGE ON *.* WITH GRANT OPTION",
		"GRANT SELECT (`b`, `a`), UPDATE (`c`) ON `d`.`t` TO `a``b`@`%`":               "GRANT SELECT (`a`, `b`), UPDATE (`c`) ON `d`.`t`",
		"GRANT SELECT ON `x TO ``y``@``z```.* TO `a`@`%`":                              "GRANT SELECT ON `x TO ``y``@``z```.*",
		"GRANT `reader`@`%` TO `a`@`%` WITH ADMIN OPTION":                              "GRANT `reader`@`%` WITH ADMIN OPTION",
		"REVOKE INSERT ON `mysql`.* FROM `a`@`%`":                                      "REVOKE INSERT ON `mysql`.*",
		"SET DEFAULT ROLE `reader` FOR `a`@`%`":                                        "SET DEFAULT ROLE `reader`",
	} {
		if got := withoutGrantee(grant); got != want {
			t.Errorf("%s: got %s", grant, got)
		}
	}
}
