package generator

import (
	"context"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/specs"
)

// deletedLogins names the logins that have left the spec, and whose Secrets someone has deleted. Their accounts are still open.
func (g *Generator) deletedLogins(ctx context.Context, p pass, spec *specs.Spec, only []string) (names []string, err error) {
	for name := range p.Listing().Companions {
		if spec.Secret(name) != nil || p.Listing().Owned[name] != nil || len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		if c := p.Listing().Pair(name).Companion; c == nil || !c.Login.IsMade() || c.Login.Ended {
			continue
		}
		// It may only have lost the owner's label.
		if pair, err := g.store(spec.Namespace, true).Read(ctx, name); err != nil {
			return nil, err
		} else if pair.Secret == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// successors finds the declared Secrets that may take over a login's accounts.
type successors struct {
	spec *specs.Spec
	// byUser has its logins.
	byUser map[string][]*specs.Secret
}

func findSuccessors(spec *specs.Spec) successors {
	s := successors{spec, map[string][]*specs.Secret{}}
	for _, secret := range spec.Secrets {
		if login := secret.Provision(); login != nil {
			s.byUser[login.User] = append(s.byUser[login.User], secret)
		}
	}
	return s
}

// of reports whether another Secret has the accounts, or is sure to get them. Otherwise
// unfinished names a Secret that may be meant to, in a rename that has not come about.
func (s successors) of(listing *store.Listing, name string, login *state.Login) (taken bool, unfinished string) {
	moved := s.spec.HeirsOfKey(specs.Ref{Secret: name, Key: specs.LoginPasswordKey})
	for _, other := range moved {
		if !listing.HasCompanion(other.Name) {
			unfinished = other.Name
		} else if other.Provision() == nil {
			return true, ""
		}
	}
	for _, other := range s.byUser[login.User] {
		switch c := listing.Pair(other.Name).Companion; {
		case !other.Provision().Server.IsAt(login.Address):
		case c != nil && c.Login.IsMade() && c.Login.Mark != login.Mark:
			// MongoDB has a user of that name in each database.
		case c != nil && c.Login.IsMade() || slices.Contains(moved, other) || !login.IsMade():
			return true, ""
		default:
			unfinished = other.Name
		}
	}
	return false, unfinished
}

func hasKeysOfALogin(keys []string) bool {
	return !slices.ContainsFunc(specs.LoginKeys(), func(key string) bool { return !slices.Contains(keys, key) })
}

// withFormerLogin adds to the request the login whose password it prunes, unless another Secret now has its accounts.
// It returns the Secret with the sources that it then needs, which have the admin's password.
func withFormerLogin(p pass, spec *specs.Spec, declared successors, secret *specs.Secret, request *plan.Request) *specs.Secret {
	if !slices.Contains(request.Keys, specs.LoginPasswordKey) {
		return secret
	}
	pair := p.Listing().Pair(secret.Name)
	if pair.Companion == nil || pair.Companion.Login == nil {
		if pair.LostHistory() && hasKeysOfALogin(request.Keys) {
			request.Objections = append(request.Objections, "if it was a login its accounts would stay open, since the companion that named them was lost; declare it again for one `apply`")
		}
		return secret
	}
	login := pair.Companion.Login
	server := spec.ServerAt(login.Address, login.Server)
	taken, unfinished := declared.of(p.Listing(), secret.Name, login)
	if taken {
		return secret
	}
	if unfinished != "" && login.IsMade() {
		request.Objections = append(request.Objections, fmt.Sprintf("its accounts would be locked before %s has taken them over; a renamed login needs `user: %s`, and `movedFrom: %s/%s` on its password",
			unfinished, login.User, secret.Name, specs.LoginPasswordKey))
	}
	if server == nil {
		if login.IsMade() {
			request.Objections = append(request.Objections, fmt.Sprintf("its accounts would stay open, since the spec no longer has the server %q at %s", login.Server, login.Address))
		}
		return secret
	}
	request.FormerLogin = server.FormerLogin(login.Database, login.User, login.Adopted)
	reading := *secret
	reading.Sources = slices.DeleteFunc(slices.Concat(secret.Sources, server.Sources()), func(name string) bool { return name == secret.Name })
	return &reading
}
