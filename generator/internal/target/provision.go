package target

import (
	"context"
	"errors"
	"regexp"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// Provisioner is a Service that can create the accounts and the database of a `login`, which the
// spec's Login.Provision describes. It works as the admin, and never drops anything.
//
// A driver does not decide whose an account is. It reports the marks that it finds, and package
// calls compares them with those in the companions.
type Provisioner interface {
	// Survey reads what the server has of the login, and changes nothing.
	Survey(ctx context.Context) (Survey, error)
	// Provision gives a survey to approve, and then makes what is missing and takes away the rights that the
	// login should not have. It holds the server's lock throughout, if there is such a thing. Whatever
	// statement it is killed after, the next call finishes the work, and finds a mark on all that was made.
	//
	// The account that is published is created with the published password, and the other with none that
	// anyone knows. An account that exists keeps its password. An adopted one gets the mark, and
	// if it is the owner's, the account in use and its database keep the rights that they have.
	Provision(ctx context.Context, approve Approve) error
	// LockAccounts gives a survey to approve, and then keeps the accounts from logging in, and ends their
	// sessions. The spec's Provision has only Server, User and Adopt, and no password is published.
	LockAccounts(ctx context.Context, approve Approve) error
}

// Survey is what a server has of a login.
type Survey struct {
	// Accounts has each account or role that exists under one of the login's names, with its mark, which is empty if it has none.
	Accounts map[string]string
	// DatabaseExists is true if it does. DatabaseMarks then has the mark of its owner, be that empty. Where a database has no
	// owner, it has those of the marked accounts with rights to it, and the login's own if Provision may have stopped just before granting them.
	DatabaseExists bool
	DatabaseMarks  []string
	// Guest is true if the login's user exists, and could not create a schema or a table in the database. A driver that cannot tell leaves it false.
	Guest bool
	// Fault describes the first thing that Provision would mend, as in `the role "shop_b" is missing`. It is empty if there is none.
	Fault string
}

// Approve says whether the work may go ahead. If it returns an error, the call returns that and has changed nothing.
type Approve func(context.Context, Survey) (Approval, error)

// Approval is how the work is to be done.
type Approval struct {
	// Mark goes on each account. It is [state.MarkPrefix] and 16 hex digits.
	Mark string
	// Unlock undoes LockAccounts, so that the published password logs in again. Without it, a locked account stays locked.
	Unlock bool
	// Warn is told what goes on working although the work is done.
	Warn func(warning string)
}

var markPattern = regexp.MustCompile(state.MarkPrefix + `[0-9a-f]{16}`)

// MarkIn returns the mark in a comment, an attribute or a tag, or is empty if that has none.
func MarkIn(text string) string { return markPattern.FindString(text) }

// ErrAdminLacksRight marks a Provision that changed nothing for that reason. Its error goes on to name the grant.
var ErrAdminLacksRight = errors.New("the admin lacks a right")

// Obstacle is an error that only a person can mend.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }
