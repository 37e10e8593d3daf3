package mongodb

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/secretseed/secretseed/generator/internal/target"
)

// user is what the server tells of one.
type user struct {
	Name         string        `bson:"user"`
	CustomData   bson.D        `bson:"customData"`
	Roles        []role        `bson:"roles"`
	Mechanisms   []string      `bson:"mechanisms"`
	Restrictions []restriction `bson:"authenticationRestrictions"`
}

type role struct {
	Name     string `bson:"role"`
	Database string `bson:"db"`
}

// restriction says from which addresses a user may log in, and to which.
type restriction struct {
	Clients []string `bson:"clientSource,omitempty"`
	Servers []string `bson:"serverAddress,omitempty"`
}

// user fails with [target.ErrNoAccount] if there is none of that name. Any user may ask about itself.
func (s *session) user(ctx context.Context, database, name string) (user, error) {
	reply, err := ask[struct{ Users []user }](ctx, s, database, bson.D{{Key: "usersInfo", Value: name}, {Key: "showAuthenticationRestrictions", Value: true}})
	switch {
	case errors.Is(err, unauthorized):
		return user{}, fmt.Errorf("reading user %q, for which the admin needs viewUser in the database %q: %w", name, database, err)
	case err != nil:
		return user{}, fmt.Errorf("reading user %q: %w", name, err)
	case len(reply.Users) == 0 || reply.Users[0].Name != name:
		return user{}, fmt.Errorf("user %q: %w", name, errNoUser)
	}
	return reply.Users[0], nil
}

// changingPassword names the mechanisms that the user has. Without them, the server would turn on all that it knows.
func (u user) changingPassword(password string) bson.D {
	return bson.D{{Key: "updateUser", Value: u.Name}, {Key: "pwd", Value: password}, {Key: "mechanisms", Value: u.Mechanisms}}
}

// markField is where a user's customData has the mark of a login.
const markField = "secretseed"

func (u user) mark() string {
	for _, field := range u.CustomData {
		if text, _ := field.Value.(string); field.Key == markField {
			return target.MarkIn(text)
		}
	}
	return ""
}

// withMark returns the user's customData, with that mark.
func (u user) withMark(mark string) bson.D {
	others := slices.DeleteFunc(slices.Clone(u.CustomData), func(field bson.E) bool { return field.Key == markField })
	return append(others, bson.E{Key: markField, Value: mark})
}

// CheckTwin compares all that the server keeps of a user, but for its password and its customData.
func (s *service) CheckTwin(ctx context.Context, idle target.Values) error {
	usedName, twinName, err := s.spec.Twins(idle)
	if err != nil {
		return err
	}
	return s.asChanger(ctx, func(ctx context.Context, admin *session) error {
		twin, err := admin.user(ctx, s.spec.Database, twinName)
		if err != nil {
			return err
		}
		used, err := admin.user(ctx, s.spec.Database, usedName)
		if errors.Is(err, target.ErrNoAccount) {
			// To the caller, that error would mean that the idle one is gone.
			return fmt.Errorf("user %q, which is in use, does not exist", usedName)
		} else if err != nil {
			return err
		}
		if what := used.difference(twin); what != "" {
			return fmt.Errorf("%q and %q differ in their %s (give both the same, or correct `accounts`)", usedName, twinName, what)
		}
		return nil
	})
}

// difference names the first field in which two users differ, and is empty for twins.
func (u user) difference(other user) string {
	switch {
	case !sameSet(u.Roles, other.Roles):
		return "roles"
	case !sameSet(u.Mechanisms, other.Mechanisms):
		return "mechanisms"
	case !slices.EqualFunc(u.Restrictions, other.Restrictions, restriction.equal):
		return "authenticationRestrictions"
	}
	return ""
}

func (r restriction) equal(other restriction) bool {
	return sameSet(r.Clients, other.Clients) && sameSet(r.Servers, other.Servers)
}

func sameSet[T comparable](a, b []T) bool {
	return sets.New(a...).Equal(sets.New(b...))
}
