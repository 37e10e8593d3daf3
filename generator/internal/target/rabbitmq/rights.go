package rabbitmq

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"
)

// permission is what a user may do in one vhost, or with the routing keys of one of its topic exchanges.
type permission struct {
	Vhost    string `json:"vhost"`
	Exchange string `json:"exchange,omitempty"`
	patterns
}

// patterns are regular expressions for the names of queues and exchanges, or for routing keys.
type patterns struct {
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

// rights are all that the server keeps of a user, but for its password.
type rights struct {
	user
	permissions, topicPermissions []permission
}

func (a *api) rights(ctx context.Context, name string) (r rights, err error) {
	if r.user, err = a.user(ctx, name); err != nil {
		return r, err
	}
	if r.permissions, err = get[[]permission](ctx, a, "users", name, "permissions"); err == nil {
		r.topicPermissions, err = get[[]permission](ctx, a, "users", name, "topic-permissions")
	}
	if err != nil {
		return r, fmt.Errorf("reading the permissions of %q: %w", name, err)
	}
	return r, nil
}

// in returns what the user may do in a vhost, and whether it may open it at all.
func (r rights) in(vhost string) (allowed patterns, admitted bool) {
	for _, p := range r.permissions {
		if p.Vhost == vhost {
			return p.patterns, true
		}
	}
	return patterns{}, false
}

// difference names the first thing in which two users differ, and is empty for twins.
func (r rights) difference(other rights) string {
	switch {
	case !sets.New(r.Tags...).Equal(sets.New(other.Tags...)):
		return "tags"
	case !sets.New(r.permissions...).Equal(sets.New(other.permissions...)):
		return "permissions"
	case !sets.New(r.topicPermissions...).Equal(sets.New(other.topicPermissions...)):
		return "topic permissions"
	case !maps.Equal(r.Limits, other.Limits):
		return "limits"
	}
	return ""
}
