package plan

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/specs"
)

// keepLoginInPlace comes before publishing, which would send the application to a database or an account that is not there.
func keepLoginInPlace(in *Input) step.Step {
	p := in.Spec.Provision()
	if p == nil || in.Service == nil {
		return nil
	}
	const howToMove = "; put that back. To move, declare a second Secret with the new login, move the data and the application, and `prune` this one"
	made, user := in.Service.Login, in.Key(specs.LoginUserKey)
	switch {
	case made.Database != in.Spec.Target().Login.Database:
		return step.Blocked("", fmt.Sprintf("its login was made for the database %q%s", made.Database, howToMove))
	case made.User != p.User:
		return step.Blocked("", fmt.Sprintf("its login was made with `user: %s`%s", made.User, howToMove))
	case !slices.Equal(p.Server.Kind.AccountsOf(made.User, made.Adopted), p.Accounts()):
		return step.Blocked("", fmt.Sprintf("its login was made with `adopt: %t`, which the names of its accounts follow from; put that back", made.Adopted))
	case !p.Server.IsAt(made.Address):
		return step.Blocked("", fmt.Sprintf("its login was made on %s%s. If the data is at the new address already: `apply --allow-new %s`", made.Address, howToMove, in.Spec.Name))
	case !user.hasValue() || user.isAccount() && user.InUse != 0 || !user.isAccount() && !user.endangered():
		return nil
	case user.isAccount() && !made.IsMade() && !in.Companion.Rebuilt && !in.Companion.KnowsService() && (user.Origin == state.Generated || user.Origin == state.Supplied):
		return nameFirstAccount(in)
	case user.Edited():
		return nil
	}
	return step.Blocked(user.Name, "names an account that the login does not have, and that may be in use; give the login that name as its `user`, with `adopt: true`")
}

// nameFirstAccount follows a change of `user` before any account was made.
func nameFirstAccount(in *Input) step.Step {
	name := state.Values{specs.LoginUserKey: state.TextValue(in.Spec.Provision().Accounts()[0])}
	version := state.Version{Cause: state.BySet, Why: "follows the login's `user`", Bundle: state.Bundle{Values: name}}
	return step.Edit{Name: "name account", Apply: func(c *state.Companion) { c.Commit(state.Change{Version: version}, in.Now) }}
}

// lookForAccounts asks the server before a login gets its first password: an account that is there
// already is a trace of an earlier one. A server that cannot be asked holds nothing up, since it may start later.
func lookForAccounts(in *Input) step.Step {
	p := in.Spec.Provision()
	if p == nil || !in.is(Apply) || !in.Key(specs.LoginPasswordKey).missing() {
		return nil
	}
	switch survey := in.Findings.Answers[step.Survey]; {
	case p.Adopt:
		return step.Blocked(specs.LoginPasswordKey, fmt.Sprintf("must be the password that %s has now, since the login adopts it; supply it with: secretseed set -f SPEC %s",
			p.User, keyArguments(in.Spec.Name, specs.LoginPasswordKey)))
	case survey == nil:
		return step.Survey
	case survey.Outcome == change.Impossible:
		return step.Blocked("", survey.Error)
	}
	return nil
}

// lockPrunedLogin comes before the password leaves the Secret. It leaves alone the accounts that another key has taken over.
func lockPrunedLogin(in *Input) step.Step {
	password := in.Key(specs.LoginPasswordKey)
	if !in.is(Prune) || in.Request.FormerLogin == nil || password == nil || !password.TargetDropped || !in.wouldReplace(password) {
		return nil
	}
	return change.LockAccounts(in.Change())
}

func provision(in *Input) step.Step { return change.Provision(in.Change()) }
