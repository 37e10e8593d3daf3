package mysql

import (
	"context"
	"errors"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
)

// A MySQL account has a primary password, and may have a secondary one. RETAIN
// CURRENT PASSWORD makes the primary the secondary, so sent twice it evicts the
// published password. A bare DISCARD OLD PASSWORD ends the published one after a
// rollback. So each change here says what both passwords are to be.

const (
	retain  = " RETAIN CURRENT PASSWORD"
	discard = " DISCARD OLD PASSWORD"
)

// alterAsAdmin names the account twice in one statement, which lands whole or
// not at all, and has the same result whatever the account had before.
//
// It sends hashes of MySQL's default plugin. RETAIN on the first half makes the
// server refuse that for an account of another plugin, which then keeps its
// plugin and gets the passwords themselves. The server leaves those out of its logs.
func alterAsAdmin(ctx context.Context, conn *conn, who account, wanted passwords) error {
	err := stateBoth(ctx, conn, who, wanted, identifiedByHash, retain)
	if isCode(err, codeRetainPlugin, codeRetainEmpty) {
		err = stateBoth(ctx, conn, who, wanted, identifiedBy, "")
	}
	if isCode(err, codeCannotAlter) {
		return fmt.Errorf("%w (create it first, or check userHost)", target.ErrNoAccount)
	}
	return needing("CREATE USER, and SYSTEM_USER if the account has that", err)
}

func stateBoth(ctx context.Context, conn *conn, who account, wanted passwords, identified func(state.Value) string, guard string) error {
	first, second := identified(wanted.next), discard
	if !wanted.keep.Empty() {
		first, second = identified(wanted.keep), identified(wanted.next)+retain
	}
	first, second = who.sql()+first+guard, who.sql()+second
	err := conn.change(ctx, "ALTER USER "+first+", "+second)
	if !isCode(err, codeDuplicate) {
		return err
	}
	// A password history cannot record two passwords at one moment. The password
	// that must stay is in the first half, so it is safe to send the halves apart.
	if err := conn.change(ctx, "ALTER USER "+first); err != nil {
		return err
	}
	return halfDone(conn.change(ctx, "ALTER USER "+second))
}

func identifiedByHash(password state.Value) string {
	return " IDENTIFIED WITH caching_sha2_password AS " + quote(cachingSHA2Hash(password, newSalt(), cachingSHA2Rounds))
}

func identifiedBy(password state.Value) string { return " IDENTIFIED BY " + quote(password.Reveal()) }

func replacing(password state.Value) string { return " REPLACE " + quote(password.Reveal()) }

// alterSelf changes the passwords of the account that is logged in, which may not send hashes.
// REPLACE has the server check which password is the primary one before it changes anything.
func alterSelf(ctx context.Context, conn *conn, wanted passwords, nextLogsIn func() bool) error {
	const rights = "APPLICATION_PASSWORD_ADMIN, or an admin"
	alter := func(clauses string) error { return conn.change(ctx, "ALTER USER USER()"+clauses) }
	if !wanted.keep.Empty() {
		add := identifiedBy(wanted.next) + replacing(wanted.keep) + retain
		err := alter(add)
		if isCode(err, codeNotPrimary) {
			if nextLogsIn() {
				return nil
			}
			// An abandoned password is the primary one. Put the one to keep in its place first.
			if err = alter(identifiedBy(wanted.keep)); err == nil {
				return halfDone(needing(rights, alter(add)))
			}
		}
		return needing(rights, err)
	}
	if err := makePrimary(alter, wanted); err != nil {
		return err
	}
	// An account that may not discard a second password cannot have given itself one.
	if err := alter(discard); !isCode(err, codeNeedsPrivilege) || !wanted.drop.Empty() {
		return halfDone(needing(rights, err))
	}
	return nil
}

// makePrimary sets the next password even if it is the published one, which may be the secondary.
func makePrimary(alter func(clauses string) error, wanted passwords) error {
	for _, primary := range []state.Value{wanted.published, wanted.drop} {
		if primary.Empty() {
			continue
		}
		if err := alter(identifiedBy(wanted.next) + replacing(primary)); !isCode(err, codeNotPrimary) {
			return err
		}
	}
	return alter(identifiedBy(wanted.next))
}

// halfDone marks the failure of a statement that followed one which landed.
func halfDone(err error) error {
	if err == nil || errors.Is(err, target.ErrInDoubt) {
		return err
	}
	return fmt.Errorf("%w; %w", err, target.ErrInDoubt)
}
