package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// A login is two users with permissions in one vhost. The mark is a tag, which only an administrator can edit.
// A vhost that we create has its first owner's mark from the start, and no vhost is ever altered afterwards.

var _ target.Provisioner = pair{}

const (
	anyName = ".*"
	// serverNamed matches the temporary queues that a subscriber declares and binds for itself.
	serverNamed = `^amq\.gen-`
)

var accessPatterns = map[specs.Access]patterns{
	specs.AccessOwner: {Configure: anyName, Write: anyName, Read: anyName},
	specs.AccessWrite: {Configure: serverNamed, Write: anyName, Read: anyName},
	specs.AccessRead:  {Configure: serverNamed, Write: serverNamed, Read: anyName},
}

// site is the management API, and what it has found of a login.
type site struct {
	*service
	api   *api
	login *specs.Provision
	// accounts has those of the login's users that exist.
	accounts map[string]rights
	// marks is empty if the vhost does not exist. It has the vhost's own, and those of the users with permissions in it.
	marks []string
}

type vhost struct {
	Tags []string `json:"tags"`
}

func markIn(tags []string) string { return target.MarkIn(strings.Join(tags, " ")) }

func (p pair) Survey(ctx context.Context) (found target.Survey, err error) {
	err = p.visit(ctx, func(_ context.Context, here *site) error {
		found = here.survey()
		return nil
	})
	return found, err
}

// Provision creates the users before the vhost. They are what a lost Secret proves its mark with.
func (p pair) Provision(ctx context.Context, approve target.Approve) error {
	return p.visit(ctx, func(ctx context.Context, here *site) error {
		approval, err := approve(ctx, here.survey())
		if err != nil {
			return err
		}
		for _, name := range here.login.Accounts() {
			if err := here.makeUser(ctx, name, approval); err != nil {
				return err
			}
		}
		if len(here.marks) == 0 {
			if err := put(ctx, here.api, ifAbsent, vhost{Tags: []string{approval.Mark}}, "vhosts", p.spec.Database); err != nil {
				return fmt.Errorf("creating the vhost: %w", err)
			}
		}
		for _, name := range here.login.Accounts() {
			if err := here.grant(ctx, name); err != nil {
				return fmt.Errorf("setting the permissions of %q: %w", name, err)
			}
		}
		return nil
	})
}

// LockAccounts takes the passwords away first, or the clients would log in again.
func (p pair) LockAccounts(ctx context.Context, approve target.Approve) error {
	return p.visit(ctx, func(ctx context.Context, here *site) error {
		if _, err := approve(ctx, here.survey()); err != nil {
			return err
		}
		for name, found := range here.accounts {
			if err := here.api.update(ctx, found.withNoPassword()); err != nil {
				return err
			}
			if err := here.api.closeConnections(ctx, name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *service) visit(ctx context.Context, work func(context.Context, *site) error) error {
	err := s.manage(ctx, func(ctx context.Context, a *api) error {
		here := &site{service: s, api: a, login: s.spec.Provision, accounts: map[string]rights{}}
		for _, name := range here.login.Accounts() {
			if found, err := a.rights(ctx, name); err == nil {
				here.accounts[name] = found
			} else if !errors.Is(err, target.ErrNoAccount) {
				return err
			}
		}
		if err := here.readVhost(ctx); err != nil {
			return fmt.Errorf("reading the vhost: %w", err)
		}
		return work(ctx, here)
	})
	if errors.Is(err, errNoAdministrator) {
		return fmt.Errorf("%w, so nothing was changed; run: rabbitmqctl set_user_tags %q administrator", target.ErrAdminLacksRight, s.spec.AdminUser)
	}
	return err
}

func (s *site) readVhost(ctx context.Context) error {
	found, err := get[vhost](ctx, s.api, "vhosts", s.spec.Database)
	if errors.Is(err, notFound) {
		return nil
	} else if err != nil {
		return err
	}
	s.marks = []string{markIn(found.Tags)}
	admitted, err := get[[]struct{ User string }](ctx, s.api, "vhosts", s.spec.Database, "permissions")
	if err != nil {
		return err
	}
	users, err := get[[]user](ctx, s.api, "users")
	for _, u := range users {
		if mark := markIn(u.Tags); mark != "" && slices.Contains(admitted, struct{ User string }{u.Name}) {
			s.marks = append(s.marks, mark)
		}
	}
	return err
}

func (s *site) survey() target.Survey {
	found := target.Survey{Accounts: map[string]string{}, DatabaseExists: len(s.marks) > 0, DatabaseMarks: s.marks, Fault: s.fault()}
	for name, account := range s.accounts {
		found.Accounts[name] = markIn(account.Tags)
	}
	return found
}

func (s *site) fault() string {
	for _, name := range s.login.Accounts() {
		found, exists := s.accounts[name]
		switch has, admitted := found.in(s.spec.Database); {
		case !exists:
			return fmt.Sprintf("the user %q is missing", name)
		case markIn(found.Tags) == "":
			return fmt.Sprintf("the user %q has no mark", name)
		case len(s.marks) == 0:
			return fmt.Sprintf("the vhost %q is missing", s.spec.Database)
		case !admitted || has != s.wanted():
			return fmt.Sprintf("the permissions of %q are not those of %s access", name, s.login.Access)
		}
	}
	return ""
}

// wanted lets an adopted owner keep its own permissions, unless they are those that an earlier `access` gave it.
// They are those of the user in use, since a person may take the idle one for a leftover.
func (s *site) wanted() patterns {
	for _, name := range s.spec.InUseFirst() {
		if own, admitted := s.accounts[name].in(s.spec.Database); admitted && s.login.Adopt && s.login.Access == specs.AccessOwner {
			if own != accessPatterns[specs.AccessWrite] && own != accessPatterns[specs.AccessRead] {
				return own
			}
			break
		}
	}
	return accessPatterns[s.login.Access]
}

// twinOf is zero if the other user does not exist.
func (s *site) twinOf(name string) rights {
	names := s.login.Accounts()
	return s.accounts[names[1-slices.Index(names, name)]]
}

// makeUser gives a new user the tags and limits of its twin.
func (s *site) makeUser(ctx context.Context, name string, approval target.Approval) error {
	inUse, err := s.spec.As(s.spec.Published)
	if err != nil {
		return err
	}
	found, exists := s.accounts[name]
	u := found.user
	if !exists {
		u = s.twinOf(name).withNoPassword()
		u.Name = name
	}
	needsPassword, needsMark := name == inUse.User && (!exists || approval.Unlock), markIn(u.Tags) == ""
	if needsPassword {
		u = u.withPassword(inUse.Password)
	}
	if needsMark {
		u.Tags = append(slices.Clone(u.Tags), approval.Mark)
	}
	switch {
	case !exists:
		if err := put(ctx, s.api, ifAbsent, u, "users", name); err != nil {
			return fmt.Errorf("creating user %q: %w", name, err)
		}
	case needsPassword || needsMark:
		return s.api.update(ctx, u)
	}
	return nil
}

// grant admits a user to the vhost last. Until then it counts as new, and gets what a person has given its twin.
func (s *site) grant(ctx context.Context, name string) error {
	has, admitted := s.accounts[name].in(s.spec.Database)
	if !admitted {
		if err := s.copyFromTwin(ctx, name); err != nil {
			return err
		}
	} else if has == s.wanted() {
		return nil
	}
	return put(ctx, s.api, nil, s.wanted(), "permissions", s.spec.Database, name)
}

func (s *site) copyFromTwin(ctx context.Context, name string) error {
	twin := s.twinOf(name)
	for _, p := range twin.topicPermissions {
		if err := put(ctx, s.api, nil, p, "topic-permissions", p.Vhost, name); err != nil {
			return err
		}
	}
	for _, p := range twin.permissions {
		if p.Vhost == s.spec.Database {
			continue
		}
		if err := put(ctx, s.api, nil, p.patterns, "permissions", p.Vhost, name); err != nil {
			return err
		}
	}
	return nil
}
