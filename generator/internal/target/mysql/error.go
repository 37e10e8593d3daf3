package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// errorCode is an error of the server, without its message, which can quote a statement.
type errorCode uint16

const (
	codeAccessDenied   errorCode = 1045
	codeDuplicate      errorCode = 1062
	codeNoSuchThread   errorCode = 1094
	codeUnknownTable   errorCode = 1109
	codeNoSuchRow      errorCode = 1133
	codeNoSuchGrantee  errorCode = 1141
	codeNeedsPrivilege errorCode = 1227
	codeCannotAlter    errorCode = 1396
	codeNoPlugin       errorCode = 1524
	codeNoPassword     errorCode = 1698
	codeMustReset      errorCode = 1820
	codeExpired        errorCode = 1862
	codeRetainEmpty    errorCode = 3878
	codeNotPrimary     errorCode = 3891
	codeRetainPlugin   errorCode = 3894
)

var meanings = map[errorCode]string{
	1040:               "too many connections",
	1044:               "access to the database is denied",
	codeAccessDenied:   target.ErrRefused.Error(),
	1049:               "the database does not exist",
	codeDuplicate:      "the server could not record the password in its history",
	1095:               "the session belongs to another account",
	1129:               "the server has blocked this host after too many broken connections",
	1130:               "no account admits this host",
	codeNoSuchRow:      target.ErrNoAccount.Error(),
	codeNoSuchGrantee:  target.ErrNoAccount.Error(),
	1142:               "permission denied",
	1143:               "permission denied",
	1203:               "the account has too many connections",
	1205:               "another session holds a lock on the accounts",
	1226:               "the account is over one of its resource limits",
	codeNeedsPrivilege: "permission denied",
	1290:               "the server is read-only (connect to the primary), or its password checks refuse a hash",
	codeCannotAlter:    "the server refused the change (with a password-check plugin, MariaDB takes a hash only if strict_password_validation is off)",
	1470:               "the name is too long",
	codeNoPlugin:       "the account does not exist, or its authentication plugin is not loaded",
	codeNoPassword:     target.ErrRefused.Error(),
	1819:               "the server's password policy refuses the new password (try special: true)",
	codeMustReset:      "the password has expired",
	codeExpired:        "the password has expired",
	3118:               "the account is locked",
	3159:               "the server requires TLS",
	3638:               "the account's password history forbids setting this password again, so only an admin can",
	codeRetainEmpty:    "the account has no password to keep",
	codeNotPrimary:     "the published password is not the account's primary one",
	3892:               "the published password is not the account's primary one, so only an admin can change it",
	codeRetainPlugin:   "the account uses another authentication plugin",
	3955:               "the account is blocked after too many failed logins, so right and wrong passwords fail alike",
	4150:               "the account is blocked after too many failed logins",
	4151:               "the account is locked",
}

func (c errorCode) known() bool { return meanings[c] != "" }

func (c errorCode) Error() string {
	if !c.known() {
		return fmt.Sprintf("error %d (the server's log has the details)", uint16(c))
	}
	return fmt.Sprintf("%s (error %d)", meanings[c], uint16(c))
}

func (c errorCode) Unwrap() error {
	switch c {
	// An expired password is as dead as a wrong one, and an admin mends both in the same way.
	// MySQL 8.4 hides that an account is missing behind a random plugin, which may be one that it has not loaded.
	case codeAccessDenied, codeNoPlugin, codeNoPassword, codeExpired, codeMustReset:
		return target.ErrRefused
	case codeNoSuchRow, codeNoSuchGrantee:
		return target.ErrNoAccount
	default:
		return nil
	}
}

func isCode(err error, codes ...errorCode) bool {
	code, ok := errors.AsType[errorCode](err)
	return ok && slices.Contains(codes, code)
}

func isDenial(err error) bool { return isCode(err, codeNeedsPrivilege, 1044, 1095, 1142, 1143) }

// needing names the rights that would have avoided a denial.
func needing(rights string, err error) error {
	if isDenial(err) {
		return fmt.Errorf("%w: it takes %s", err, rights)
	}
	return err
}

func mysqlError(ctx context.Context, err error) error {
	if serverErr, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return errorCode(serverErr.Number)
	}
	switch {
	case errors.Is(err, mysql.ErrNoTLS):
		return errors.New("the server has TLS turned off (turn it on, or set sslmode: disable)")
	case errors.Is(err, mysql.ErrCleartextPassword), errors.Is(err, mysql.ErrOldPassword), errors.Is(err, mysql.ErrUnknownPlugin):
		return errors.New("the server asks for a cleartext password or for a plugin that secretseed does not use")
	}
	return target.NetworkError(ctx, err)
}
