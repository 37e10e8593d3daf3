package mongodb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// A login is two users of its database, each with the mark in its customData, which no user can edit
// for itself. A database has no owner, and exists only while it has a collection, so it gets an empty one.

var _ target.Provisioner = (*service)(nil)

const placeholderCollection = "secretseed"

// site is one admin session, and what it has found of a login.
type site struct {
	*service
	admin *session
	login *specs.Provision
	// adminMay has the admin's privileges.
	adminMay []privilege
	// users has every user of the database, with the restrictions of the login's own.
	users          map[string]user
	roles          map[string]customRole
	hasCollections bool
}

func (s *service) Survey(ctx context.Context) (found target.Survey, err error) {
	err = s.visit(ctx, func(_ context.Context, here *site) error {
		found = here.survey()
		return nil
	})
	return found, err
}

func (s *service) Provision(ctx context.Context, approve target.Approve) error {
	return s.visit(ctx, func(ctx context.Context, here *site) error {
		approval, err := approve(ctx, here.survey())
		if err != nil {
			return err
		}
		inUse, err := s.spec.As(s.spec.Published)
		if err == nil {
			err = checkPassword(inUse.Key, inUse.Password)
		}
		if err == nil {
			err = here.checkAdminCanMakeTwin()
		}
		if err != nil {
			return err
		}
		repairs := here.repairs(approval.Mark, inUse)
		if approval.Unlock {
			repairs = append(repairs, here.unlocking(inUse)...)
		}
		return here.carryOut(ctx, repairs)
	})
}

func (s *service) LockAccounts(ctx context.Context, approve target.Approve) error {
	return s.visit(ctx, func(ctx context.Context, here *site) error {
		if _, err := approve(ctx, here.survey()); err != nil {
			return err
		}
		return here.carryOut(ctx, here.locking())
	})
}

func (s *service) visit(ctx context.Context, work func(context.Context, *site) error) error {
	return s.asChanger(ctx, func(ctx context.Context, admin *session) error {
		here := &site{service: s, admin: admin, login: s.spec.Provision, users: map[string]user{}, roles: map[string]customRole{}}
		if err := here.checkAdmin(ctx); err != nil {
			return err
		}
		if err := here.read(ctx); err != nil {
			return fmt.Errorf("reading the database's users and roles: %w", err)
		}
		return work(ctx, here)
	})
}

func (s *site) read(ctx context.Context) error {
	database := s.spec.Database
	// The server tells the restrictions only of users that are asked for by name.
	for _, command := range []bson.D{
		{{Key: "usersInfo", Value: 1}},
		{{Key: "usersInfo", Value: s.login.Accounts()}, {Key: "showAuthenticationRestrictions", Value: true}},
	} {
		reply, err := ask[struct{ Users []user }](ctx, s.admin, database, command)
		if err != nil {
			return err
		}
		for _, found := range reply.Users {
			s.users[found.Name] = found
		}
	}
	reply, err := ask[struct{ Roles []customRole }](ctx, s.admin, database, bson.D{
		{Key: "rolesInfo", Value: []string{writeRole, lockRole}}, {Key: "showPrivileges", Value: true},
	})
	if err != nil {
		return err
	}
	for _, found := range reply.Roles {
		s.roles[found.Name] = found
	}
	collections, err := s.admin.client.Database(database).ListCollectionNames(ctx, bson.D{})
	if err != nil {
		return mongoError(ctx, err)
	}
	s.hasCollections = len(collections) > 0
	return nil
}

func (s *site) survey() target.Survey {
	found := target.Survey{Accounts: map[string]string{}, DatabaseExists: s.hasCollections || s.hasOnlyStrangers()}
	for name, u := range s.users {
		if slices.Contains(s.login.Accounts(), name) {
			found.Accounts[name] = u.mark()
		}
		if u.mark() != "" {
			found.DatabaseMarks = append(found.DatabaseMarks, u.mark())
		}
	}
	adopted := s.users[s.login.User]
	found.Guest = adopted.mark() == "" && s.hasLesserAccess(adopted)
	if repairs := s.repairs("", target.Credentials{}); len(repairs) > 0 {
		found.Fault = repairs[0].fault
	}
	return found
}

// hasOnlyStrangers is true of a database that has been set up for an application which has not yet written to it.
func (s *site) hasOnlyStrangers() (found bool) {
	for _, u := range s.users {
		if u.mark() != "" {
			return false
		}
		found = found || len(s.rolesHere(u)) > 0
	}
	return found
}

// repair is one command, and what is wrong until it has run.
type repair struct {
	fault   string
	command bson.D
}

func (s *site) carryOut(ctx context.Context, repairs []repair) error {
	for _, r := range repairs {
		// Another login of the database may have just created the same role.
		if err := s.admin.write(ctx, s.spec.Database, r.command); err != nil && !errors.Is(err, roleExists) {
			return fmt.Errorf("%s, and %s failed: %w", r.fault, r.command[0].Key, err)
		}
	}
	return nil
}

// repairs has the users before the database, so that a database with no marked user is never one of ours.
func (s *site) repairs(mark string, inUse target.Credentials) []repair {
	var all []repair
	if s.login.Access == specs.AccessWrite {
		all = s.writeRoleRepairs()
	}
	for _, name := range s.login.Accounts() {
		found, exists := s.users[name]
		if !exists {
			all = append(all, s.creating(name, mark, inUse))
			continue
		}
		if found.mark() == "" {
			all = append(all, repair{fmt.Sprintf("the user %q has no mark", name), bson.D{{Key: "updateUser", Value: name}, {Key: "customData", Value: found.withMark(mark)}}})
		}
		all = append(all, s.roleRepairs(found)...)
	}
	create := repair{fmt.Sprintf("the database %q is missing", s.spec.Database), bson.D{{Key: "create", Value: placeholderCollection}}}
	switch {
	case s.hasCollections:
		return all
	case s.hasOnlyStrangers():
		// It is being adopted, and must not seem lost once its user has a mark.
		return slices.Insert(all, 0, create)
	}
	return append(all, create)
}

// creating gives the user whatever its twin has that is not ours to decide, such as roles in other databases.
func (s *site) creating(name, mark string, inUse target.Credentials) repair {
	password := rand.Text()
	if name == inUse.User {
		password = inUse.Password.Reveal()
	}
	twin := user{Mechanisms: []string{scramSHA256}}
	for _, other := range s.login.Accounts() {
		if found, exists := s.users[other]; exists {
			twin = found
		}
	}
	roles := slices.Concat(s.wantedRoles(), slices.DeleteFunc(slices.Clone(twin.Roles), s.isOursToDecide))
	command := bson.D{
		{Key: "createUser", Value: name}, {Key: "pwd", Value: password}, {Key: "mechanisms", Value: twin.Mechanisms},
		{Key: "roles", Value: append([]role{}, roles...)}, {Key: "customData", Value: user{}.withMark(mark)},
	}
	if len(twin.Restrictions) > 0 {
		command = append(command, bson.E{Key: "authenticationRestrictions", Value: twin.Restrictions})
	}
	return repair{fmt.Sprintf("the user %q is missing", name), command}
}

// locking uses a role that admits logins from nowhere, which also ends open sessions and leaves the user's own settings alone.
func (s *site) locking() []repair {
	var all []repair
	for _, name := range s.login.Accounts() {
		if found, exists := s.users[name]; exists {
			fault := fmt.Sprintf("the user %q is not locked", name)
			all = append(all, repair{fault, changingRoles("grantRolesToUser", name, s.role(lockRole))}, repair{fault, found.changingPassword(rand.Text())})
		}
	}
	if _, exists := s.roles[lockRole]; exists || all == nil {
		return all
	}
	return slices.Insert(all, 0, repair{missingRole(lockRole), bson.D{
		{Key: "createRole", Value: lockRole}, {Key: "roles", Value: bson.A{}}, {Key: "privileges", Value: bson.A{}},
		{Key: "authenticationRestrictions", Value: []restriction{{Clients: []string{"0.0.0.0/32"}}}},
	}})
}

// unlocking comes after the repairs, by which a user that was missing may have got the lock from its twin.
func (s *site) unlocking(inUse target.Credentials) []repair {
	var all []repair
	for _, name := range s.login.Accounts() {
		fault := fmt.Sprintf("the user %q is locked", name)
		if found, exists := s.users[name]; exists && name == inUse.User {
			all = append(all, repair{fault, found.changingPassword(inUse.Password.Reveal())})
		}
		if _, exists := s.roles[lockRole]; exists {
			all = append(all, repair{fault, changingRoles("revokeRolesFromUser", name, s.role(lockRole))})
		}
	}
	return all
}
