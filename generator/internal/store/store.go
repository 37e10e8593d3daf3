// Package store reads a Secret together with its companion, and writes either
// on the condition that it is still as it was read. [Cluster] does that for
// real, and [DryRun] only pretends to write.
package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// Store is the Secrets of one namespace. A write fails with [ErrConflict] if
// someone else has written that object since the Pair was read.
type Store interface {
	// List takes the listing that a pass starts from. names are the declared Secrets.
	List(ctx context.Context, owner string, names []string) (*Listing, error)
	Read(ctx context.Context, name string) (*Pair, error)
	// Refresh reads the pair again if its Secret has changed.
	Refresh(ctx context.Context, pair *Pair) (*Pair, error)
	// Confirm fails with ErrConflict if the pair's companion has changed.
	Confirm(ctx context.Context, pair *Pair) error
	// TryWrite finds out whether the cluster would accept that update of a Secret, and stores nothing.
	TryWrite(ctx context.Context, secret *kube.Secret) error

	WriteSecret(ctx context.Context, pair *Pair, secret *kube.Secret) (*Pair, error)
	DeleteSecret(ctx context.Context, pair *Pair) (*Pair, error)
	// WriteCompanion fails with state.ErrTooLarge if the companion does not fit in a Secret.
	WriteCompanion(ctx context.Context, pair *Pair, companion *state.Companion, owner string) (*Pair, error)
	// UpdateRoster writes what change makes of the listing's roster, which is nil if there is none.
	// After a conflict it calls change again.
	UpdateRoster(ctx context.Context, listing *Listing, change func(*state.Roster) *state.Roster) error
	PostEvent(ctx context.Context, pair *Pair, reason, message string) error
	// Actor names whoever makes the writes, or is empty if that is not known.
	Actor(ctx context.Context) string
}

// ErrConflict means: read the pair again, and decide again.
var ErrConflict = kube.ErrConflict

// MaxConflicts is how often work on one Secret starts again before it ends in ErrTooManyConflicts.
const MaxConflicts = 100

// ErrTooManyConflicts is for work that has met MaxConflicts conflicts.
var ErrTooManyConflicts = fmt.Errorf("something else keeps writing to it: gave up after %d conflicts", MaxConflicts)

// EndsPass tells trouble that every Secret would meet from one Secret's own.
func EndsPass(ctx context.Context, err error) bool {
	var cluster *kube.ClusterError
	return err != nil && (ctx.Err() != nil || errors.As(err, &cluster))
}

// Version returns an object's resourceVersion, which is empty if it does not exist.
func Version(object *kube.Secret) string {
	if object == nil {
		return ""
	}
	return object.ResourceVersion
}

// withEncoded returns the pair with c in place of its companion, encoded and ready to write.
func withEncoded(pair *Pair, c *state.Companion, owner string) (*Pair, error) {
	data, index, err := c.Encode()
	if err != nil {
		return nil, err
	}
	old := pair.CompanionObject
	if old == nil {
		old = &kube.Secret{Name: state.CompanionName(c.Secret), Type: state.CompanionType}
	}
	object := old.Clone()
	object.Values, object.Annotations[state.CompanionAnnotation] = data, c.Secret
	if delete(object.Annotations, state.IndexAnnotation); index != "" {
		object.Annotations[state.IndexAnnotation] = index
	}
	if owner != "" {
		object.Labels[state.OwnerLabel] = owner
	}
	next := pair.WithCompanion(c)
	next.CompanionObject = object
	return next, nil
}
