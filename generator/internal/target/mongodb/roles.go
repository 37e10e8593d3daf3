package mongodb

import (
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/secretseed/secretseed/generator/internal/target"
	"github.com/secretseed/secretseed/specs"
)

// The two roles that secretseed defines in a database.
const (
	writeRole = "secretseed_write"
	lockRole  = "secretseed_locked"
)

// accessRoles gives a writer no readWrite, which may drop a collection, and an owner no dbOwner, which may alter users.
var accessRoles = map[specs.Access][]string{
	specs.AccessOwner: {"readWrite", "dbAdmin"},
	specs.AccessWrite: {"read", writeRole},
	specs.AccessRead:  {"read"},
}

var (
	writeActions = []string{"insert", "remove", "update"}
	adminActions = []string{
		"changeCustomData", "changePassword", "createCollection", "createRole", "createUser", "grantRole",
		"listCollections", "revokeRole", "setAuthenticationRestriction", "viewRole", "viewUser",
	}
)

type customRole struct {
	Name       string      `bson:"role"`
	Privileges []privilege `bson:"privileges"`
}

type privilege struct {
	Resource resource `bson:"resource"`
	Actions  []string `bson:"actions"`
}

// resource is some collections, of which an empty name means all. Both are nil for the cluster itself.
type resource struct {
	Database   *string `bson:"db"`
	Collection *string `bson:"collection"`
	Everything bool    `bson:"anyResource,omitempty"`
}

// allows reports whether those privileges include the action, on every collection of the database.
func allows(privileges []privilege, database, action string) bool {
	return slices.ContainsFunc(privileges, func(p privilege) bool {
		r := p.Resource
		covers := r.Everything || r.Database != nil && r.Collection != nil && *r.Collection == "" && (*r.Database == "" || *r.Database == database)
		return covers && (slices.Contains(p.Actions, action) || slices.Contains(p.Actions, "anyAction"))
	})
}

// checkAdmin finds out, while nothing has changed, whether the admin could finish.
func (s *site) checkAdmin(ctx context.Context) error {
	reply, err := ask[struct {
		Session struct {
			Privileges []privilege `bson:"authenticatedUserPrivileges"`
		} `bson:"authInfo"`
	}](ctx, s.admin, specs.MongoDBAdminDatabase, bson.D{{Key: "connectionStatus", Value: 1}, {Key: "showPrivileges", Value: true}})
	if err != nil {
		return fmt.Errorf("reading the admin's rights: %w", err)
	}
	s.adminMay = reply.Session.Privileges
	return s.checkAdminMay(s.spec.Database, adminActions...)
}

// checkAdminCanMakeTwin is for the roles in other databases that a missing user gets from its twin.
func (s *site) checkAdminCanMakeTwin() error {
	first, hasFirst := s.users[s.login.Accounts()[0]]
	second, hasSecond := s.users[s.login.Accounts()[1]]
	if hasFirst && hasSecond {
		return nil
	}
	for _, r := range slices.Concat(first.Roles, second.Roles) {
		if err := s.checkAdminMay(r.Database, "grantRole"); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) checkAdminMay(database string, actions ...string) error {
	for _, action := range actions {
		if !allows(s.adminMay, database, action) {
			return fmt.Errorf(`%w (%s), so nothing was changed; have root run in the database admin: db.grantRolesToUser(%q, ["userAdminAnyDatabase", "dbAdminAnyDatabase"])`,
				target.ErrAdminLacksRight, action, s.spec.AdminUser)
		}
	}
	return nil
}

func (s *site) role(name string) role { return role{Name: name, Database: s.spec.Database} }

// isOursToDecide leaves out the roles that a person has given in other databases, and the lock.
func (s *site) isOursToDecide(r role) bool {
	return r.Database == s.spec.Database && r.Name != lockRole
}

func (s *site) rolesHere(u user) []role {
	return slices.DeleteFunc(slices.Clone(u.Roles), func(r role) bool { return !s.isOursToDecide(r) })
}

func (s *site) rolesFor(access specs.Access) (roles []role) {
	for _, name := range accessRoles[access] {
		roles = append(roles, s.role(name))
	}
	return roles
}

// hasLesserAccess is true of a user with the very roles of a writer or a reader.
func (s *site) hasLesserAccess(u user) bool {
	own := s.rolesHere(u)
	return sameSet(own, s.rolesFor(specs.AccessWrite)) || sameSet(own, s.rolesFor(specs.AccessRead))
}

// wantedRoles lets an adopted owner keep its own, unless they are those that an earlier `access` gave it.
// They are those of the user in use, since a person may take the idle one for a leftover.
func (s *site) wantedRoles() []role {
	var model user
	for _, name := range s.spec.InUseFirst() {
		if found, exists := s.users[name]; exists && len(s.rolesHere(model)) == 0 {
			model = found
		}
	}
	if s.login.Adopt && s.login.Access == specs.AccessOwner && model.Name != "" && !s.hasLesserAccess(model) {
		return s.rolesHere(model)
	}
	return s.rolesFor(s.login.Access)
}

// roleRepairs grants before it revokes, so that a right which the user keeps is never gone.
func (s *site) roleRepairs(u user) (all []repair) {
	has, wanted := s.rolesHere(u), s.wantedRoles()
	if lacking := without(wanted, has); len(lacking) > 0 {
		all = append(all, repair{fmt.Sprintf("the user %q lacks a role", u.Name), changingRoles("grantRolesToUser", u.Name, lacking...)})
	}
	if extra := without(has, wanted); len(extra) > 0 {
		all = append(all, repair{fmt.Sprintf("the user %q has a role beyond %s access", u.Name, s.login.Access), changingRoles("revokeRolesFromUser", u.Name, extra...)})
	}
	return all
}

func without(roles, others []role) []role {
	return slices.DeleteFunc(slices.Clone(roles), func(r role) bool { return slices.Contains(others, r) })
}

func changingRoles(command, name string, roles ...role) bson.D {
	return bson.D{{Key: command, Value: name}, {Key: "roles", Value: roles}}
}

func missingRole(name string) string { return fmt.Sprintf("the role %q is missing", name) }

func (s *site) writeRoleRepairs() []repair {
	privileges := bson.E{Key: "privileges", Value: []privilege{{resource{Database: &s.spec.Database, Collection: new("")}, writeActions}}}
	switch found, exists := s.roles[writeRole]; {
	case !exists:
		return []repair{{missingRole(writeRole), bson.D{{Key: "createRole", Value: writeRole}, {Key: "roles", Value: bson.A{}}, privileges}}}
	case slices.ContainsFunc(writeActions, func(action string) bool { return !allows(found.Privileges, s.spec.Database, action) }):
		return []repair{{fmt.Sprintf("the role %q lacks a privilege", writeRole), bson.D{{Key: "grantPrivilegesToRole", Value: writeRole}, privileges}}}
	}
	return nil
}
