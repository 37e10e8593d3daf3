package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// keepLoginInPlace comes before publishing, which would send the application to a database or an account that is not there.
func keepLoginInPlace(in *Input) step.Step {
	p := in.Spec.Provision()
	if p == nil || in.Service == nil {
		return nil
	}
	made, user := in.Service.Login, in.Key(specs.LoginUserKey)
	misnamed := user.hasValue() && !user.Edited() && (user.isAccount() && user.InUse == 0 || !user.isAccount() && user.endangered())
	unused := made.Pruned || !in.Companion.Rebuilt && !in.Companion.KnowsService() && (user.Origin == state.Generated || user.Origin == state.Supplied)
	switch why := whyMisplaced(in, made); {
	case made.Pruned && !made.Owns && made.User == p.User && p.Server.IsAt(made.Address) && made.Database != in.Spec.Target().Login.Database:
		return step.Blocked("", fmt.Sprintf("its locked accounts still have rights to the database %q, and would get those back; write another `user`", made.Database))
	case why != "" && made.Pruned && !in.Key(specs.LoginPasswordKey).Published:
		// The name is free for another login. The accounts keep their mark, in case that has the same user.
		return step.Edit{Name: "forget login", Weight: step.Harmless, Apply: func(c *state.Companion) { c.Login.Made = time.Time{} }}
	case why != "":
		return step.Blocked("", why)
	case !p.Server.IsAt(made.Address):
		return change.MoveLogin(&in.Input)
	case misnamed && user.isAccount() && !made.IsMade() && unused:
		return nameFirstAccount(in)
	case misnamed:
		return step.Blocked(user.Name, "names an account that the login does not have, and that may be in use; give the login that name as its `user`, with `adopt: true`")
	case !made.IsMade() && in.first(func(k *Key) bool { return k.Spec != nil && !k.kept() && k.endangered() }) != nil:
		// What a person wrote in the Secret works, and a slip in the login would replace it with something that does not.
		return change.AwaitSurvey(&in.Input)
	}
	return nil
}

// whyMisplaced is empty if the spec has the login as it was made, or --allow-new says that only its server has moved.
func whyMisplaced(in *Input, made *state.Login) string {
	const howToMove = "; put that back. To move, declare a second Secret with the new login, move the data and the application, and `prune` this one"
	switch p := in.Spec.Provision(); {
	case made.Database != in.Spec.Target().Login.Database:
		return fmt.Sprintf("its login was made for the database %q%s", made.Database, howToMove)
	case made.User != p.User:
		return fmt.Sprintf("its login was made with `user: %s`%s", made.User, howToMove)
	case !slices.Equal(p.Server.Kind.AccountsOf(made.User, made.Adopted), p.Accounts()):
		return fmt.Sprintf("its login was made with `adopt: %t`, which the names of its accounts follow from; put that back", made.Adopted)
	case made.Adopted && made.IsMade() && made.Owns != (p.Access == specs.AccessOwner):
		return "its account was adopted and keeps what it owns, so its `access` cannot change to or from `owner`; put that back, and declare a second Secret for the other access"
	case !p.Server.IsAt(made.Address) && (!in.Request.AllowNew || made.Pruned):
		return fmt.Sprintf("its login was made on %s%s. If the data is at the new address already: `apply --allow-new %s`", made.Address, howToMove, in.Spec.Name)
	}
	return ""
}

// nameFirstAccount follows a change of `user` before any account was made.
func nameFirstAccount(in *Input) step.Step {
	name := state.Values{specs.LoginUserKey: state.TextValue(in.Spec.Provision().Accounts()[0])}
	version := state.Version{Cause: state.BySet, Why: "follows the login's `user`", Bundle: state.Bundle{Values: name}}
	return step.Edit{Name: "name account", Apply: func(c *state.Companion) { c.Commit(state.Change{Version: version}, in.Now) }}
}

// lookForAccounts asks the server before a login gets its first password, new or moved: an account that is there
// already is a trace of an earlier one. A server that cannot be asked holds nothing up, since it may start later.
func lookForAccounts(in *Input) step.Step {
	p, password := in.Spec.Provision(), in.Key(specs.LoginPasswordKey)
	if p == nil || !in.is(Apply) || !password.missing() && (password.Saved || password.Published || password.Origin != state.Moved) {
		return nil
	}
	switch survey := in.Findings.Answers[step.Survey]; {
	case p.Adopt && password.missing():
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
	switch {
	case !in.is(Prune) || in.Companion == nil || in.Companion.Login == nil || password == nil || !in.wouldReplace(password):
		return nil
	case in.Request.FormerLogin != nil && password.TargetDropped:
		return change.LockAccounts(&in.Input)
	case !in.Companion.Login.Ended:
		var said step.Report
		if login := in.Companion.Login; login.IsMade() && !login.Pruned {
			said.Entries = []report.Entry{{Action: report.Kept, Why: "its accounts on " + login.Server + " are not locked, since another Secret has them or the spec has let go of them"}}
		}
		return step.Edit{Name: "note pruning", Weight: step.Harmless, Report: said, Apply: func(c *state.Companion) {
			c.Login.Ended, c.Login.Pruned = true, c.Login.Pruned || password.TargetDropped
		}}
	}
	return nil
}

func provision(in *Input) step.Step {
	next := change.Provision(&in.Input)
	if next != nil && next.Effects().ChangesValues && in.Request.AdoptOnly {
		return step.Held(report.Blocked, "has accounts or rights to set up on its server, "+adoptOnly)
	}
	return next
}
