package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// useRoster takes the roster from its Secret, which may be nil. A damaged one may have listed
// anything as lost, so it is read as one that makes all that is missing count as lost.
func (l *Listing) useRoster(object *kube.Secret) (err error) {
	if l.RosterObject, l.Roster = object, nil; object == nil {
		return nil
	}
	switch l.Roster, err = state.ParseRoster(object.Values); {
	case errors.Is(err, state.ErrNewer):
		return fmt.Errorf("the roster %s was %w; upgrade secretseed", object.Name, err)
	case err != nil:
		l.Roster = &state.Roster{Restored: true}
	}
	return nil
}

// UpdateRoster creates or updates the roster, and leaves the result in the listing.
func (s Cluster) UpdateRoster(ctx context.Context, l *Listing, change func(*state.Roster) *state.Roster) error {
	name := state.RosterName(l.owner)
	for range MaxConflicts {
		roster, object := change(l.Roster), &kube.Secret{Name: name, Type: state.RosterType}
		if l.RosterObject != nil {
			object = l.RosterObject
		}
		object = object.Clone()
		object.Labels[state.OwnerLabel] = l.owner
		var err error
		if object.Values, err = roster.Encode(); err != nil {
			return err
		}
		switch object, err = s.Client.Write(ctx, s.Namespace, object); {
		case err == nil:
			l.Roster, l.RosterObject = roster, object
			return nil
		case !errors.Is(err, ErrConflict):
			return fmt.Errorf("writing the roster %s: %w", name, err)
		}
		if object, err = s.get(ctx, name); err != nil {
			return err
		}
		if err := l.useRoster(object); err != nil {
			return err
		}
	}
	return fmt.Errorf("the roster %s: %w", name, ErrTooManyConflicts)
}
