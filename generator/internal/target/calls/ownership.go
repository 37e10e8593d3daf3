package calls

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

func obstaclef(format string, args ...any) error {
	return target.Obstacle(fmt.Sprintf(format, args...))
}

// ownership decides whether what a server has under a login's names is ours to alter.
//
// An account is ours if it has our mark. Where the mark was lost with a companion, or the spec adopts an account that
// has none, the published password proves it instead. A database is ours if one of the spec's logins for it holds it.
type ownership struct {
	secret string
	spec   *specs.Provision
	record *state.Login
	// ownerMade is true once the login that owns the database has been made.
	ownerMade bool
	// rebuilt is true if the Secret has lost a companion, and with it what was made.
	rebuilt, allowNew bool
	// renamed is true if its password is moved from another Secret, and moving if the server has a new address.
	renamed, moving bool
	// logsIn reports whether the published password does, and a made-up one does not.
	logsIn func() (bool, error)
	// isSiblings reports whether one of those is the mark of another login for the database.
	isSiblings func(marks []string) (bool, error)
}

// judge returns the mark that the accounts have, or are to get.
func (o ownership) judge(found target.Survey) (mark string, err error) {
	mark, named, err := o.markOf(found)
	if err == nil {
		err = o.checkNothingIsLost(found)
	}
	if _, exists := found.Accounts[o.spec.User]; err == nil && (mark != o.record.Mark || exists && found.Accounts[o.spec.User] == "") {
		err = o.checkPassword(mark, named)
	}
	if err == nil {
		err = o.checkDatabase(found, mark)
	}
	return mark, err
}

// markOf returns the one mark that the accounts have, with the name of one of them. It is the record's if there is none.
func (o ownership) markOf(found target.Survey) (mark, named string, err error) {
	for _, name := range slices.Sorted(maps.Keys(found.Accounts)) {
		switch its := found.Accounts[name]; {
		case its == "" && o.spec.Adopt && name == o.spec.User:
		case its == "" && o.record.IsMade():
			return "", "", obstaclef("the account %q has no mark, so nothing was changed; if its tags, comment or customData were rewritten, put %s back; if this login did not make it, it needs another name", name, o.record.Mark)
		case its == "" || named != "" && its != mark:
			return "", "", obstaclef("the account %q exists, and this login did not make it, so nothing was changed; write another `user`, or take it over with `user: %s` and `adopt: true`", name, o.spec.User)
		case named == "":
			mark, named = its, name
		}
	}
	if named == "" {
		return o.record.Mark, o.spec.User, nil
	}
	return mark, named, nil
}

func (o ownership) checkNothingIsLost(found target.Survey) error {
	_, userExists := found.Accounts[o.spec.User]
	switch adopting, database := o.spec.Adopt && !o.record.IsMade(), o.record.Database; {
	case adopting && !userExists:
		return obstaclef("there is no account %q to adopt; correct `user`, or take `adopt` out to have one made", o.spec.User)
	case o.spec.Access != specs.AccessOwner && (!found.DatabaseExists || !o.ownerMade):
		return fmt.Errorf("%s, which owns the database %q, has to be set up first", o.spec.Logins[0].Name, database)
	case adopting && o.spec.Access == specs.AccessOwner && found.Guest:
		return obstaclef("the account %q has no owner's rights to the database %q, so it was not adopted; correct the two names, or write a `target` in place of the login", o.spec.User, database)
	case found.DatabaseExists:
	case o.moving:
		return obstaclef("the database %q is not there; bring the data there first (to start with none: take the Secret out of the spec, `prune --force` it, and declare it again)", database)
	case adopting:
		return obstaclef("there is no database %q to adopt; correct its name", database)
	case (o.record.IsMade() || o.rebuilt) && !o.allowNew:
		return obstaclef("the database %q is missing, and an empty one would hide that its data is lost; bring it back from the server's backup, or make an empty one with `apply --allow-new %s`", database, o.secret)
	}
	return nil
}

// checkPassword does not let a first adoption take a marked account: two clusters may well have been given the same password.
func (o ownership) checkPassword(mark, account string) error {
	if mark == o.record.Mark || !o.spec.Adopt || o.rebuilt || o.renamed || o.allowNew {
		if works, err := o.logsIn(); works || err != nil {
			return err
		}
	}
	if mark == o.record.Mark {
		return obstaclef("the Secret's password does not log in as %q, or any password does, so that account was not adopted; supply the one that it has with: secretseed set -f SPEC %s password", o.spec.User, o.secret)
	}
	remedy := "`restore` it, or `set` its password (give it a new one on the server if that is lost)"
	if o.spec.Adopt {
		remedy += " and run `apply --allow-new " + o.secret + "`"
	}
	return obstaclef("the account %q was made by another cluster, or by this Secret before it was lost, so nothing was changed; if it is not this Secret's, write another `user` and database; if it is, %s", account, remedy)
}

func (o ownership) checkDatabase(found target.Survey, mark string) error {
	holdsIt, isOwner := slices.Contains(found.DatabaseMarks, mark), o.spec.Access == specs.AccessOwner
	switch {
	case !found.DatabaseExists, holdsIt, o.spec.Adopt && isOwner:
		return nil
	case len(found.DatabaseMarks) == 0 && o.record.IsMade():
		// This kind of database has no owner, and the accounts that had rights to it have gone missing.
		return nil
	}
	if ours, err := o.isSiblings(found.DatabaseMarks); ours || err != nil {
		return err
	}
	if !isOwner {
		return obstaclef("the database %q does not belong to the login of %s, so no rights to it were given; make that login's `user` its owner", o.record.Database, o.spec.Logins[0].Name)
	}
	if slices.ContainsFunc(found.DatabaseMarks, func(its string) bool { return its != "" }) {
		return obstaclef("the database %q exists, and belongs to a login that this spec does not have, so nothing was changed; if that login has left the spec, declare it with `access: write` for one run, and it hands the database over", o.record.Database)
	}
	return obstaclef("the database %q exists, and no login of this spec owns it, so nothing was changed; write another name, or take it over with its owner as `user` and `adopt: true`", o.record.Database)
}

func isObstacle(err error) bool {
	_, ok := errors.AsType[target.Obstacle](err)
	return ok || errors.Is(err, target.ErrAdminLacksRight)
}
