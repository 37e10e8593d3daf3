package store

import (
	"context"
	"errors"
	"maps"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// Cluster is the Store of a real namespace.
type Cluster struct {
	Client    *kube.Client
	Namespace string
}

// Read gets the companion, the Secret, and the companion again. If that has not
// changed, the two stood together when the Secret was read.
func (s Cluster) Read(ctx context.Context, name string) (*Pair, error) {
	companion := state.CompanionName(name)
	before, err := s.get(ctx, companion)
	for err == nil {
		var secret, after *kube.Secret
		if secret, err = s.get(ctx, name); err != nil {
			break
		}
		if after, err = s.get(ctx, companion); err == nil && Version(after) == Version(before) {
			return NewPair(name, secret, after), nil
		}
		before = after
	}
	return nil, err
}

func (s Cluster) get(ctx context.Context, name string) (*kube.Secret, error) {
	return s.Client.Get(ctx, s.Namespace, name)
}

// Refresh costs one request if the Secret is unchanged.
func (s Cluster) Refresh(ctx context.Context, pair *Pair) (*Pair, error) {
	secret, err := s.get(ctx, pair.Name)
	if err != nil {
		return nil, err
	}
	if Version(secret) == Version(pair.Secret) {
		return pair, nil
	}
	return s.Read(ctx, pair.Name)
}

// Confirm is the last check before a target is changed: a run that stalled past
// its claim must not undo what others have done since.
func (s Cluster) Confirm(ctx context.Context, pair *Pair) error {
	companion, err := s.get(ctx, state.CompanionName(pair.Name))
	if err != nil {
		// Not wrapped: ctx ends with the claim, which is no reason to end the pass.
		return errors.New("could not confirm the claim: " + err.Error())
	}
	if Version(companion) != Version(pair.CompanionObject) {
		return ErrConflict
	}
	return nil
}

// TryWrite is a server-side dry run.
func (s Cluster) TryWrite(ctx context.Context, secret *kube.Secret) error {
	return s.Client.TryUpdate(ctx, s.Namespace, secret)
}

// WriteSecret creates or updates the Secret, with all its keys at once.
func (s Cluster) WriteSecret(ctx context.Context, pair *Pair, secret *kube.Secret) (*Pair, error) {
	sent := *secret
	// Consumers and pods are judged by when the values last changed, so new metadata must not move that time.
	sent.OnlyMetadata = pair.Secret != nil && maps.EqualFunc(secret.Values, pair.Secret.Values, state.Value.Equal)
	stored, err := s.Client.Write(ctx, s.Namespace, &sent)
	if err != nil {
		return nil, err
	}
	return pair.withSecret(stored), nil
}

// DeleteSecret leaves the companion.
func (s Cluster) DeleteSecret(ctx context.Context, pair *Pair) (*Pair, error) {
	if err := s.Client.Delete(ctx, s.Namespace, pair.Secret); err != nil {
		return nil, err
	}
	return pair.withSecret(nil), nil
}

// WriteCompanion creates or updates the companion.
func (s Cluster) WriteCompanion(ctx context.Context, pair *Pair, companion *state.Companion, owner string) (*Pair, error) {
	next, err := withEncoded(pair, companion, owner)
	if err != nil {
		return nil, err
	}
	if next.CompanionObject, err = s.Client.Write(ctx, s.Namespace, next.CompanionObject); err != nil {
		return nil, err
	}
	return next, nil
}

// PostEvent records an Event on the Secret.
func (s Cluster) PostEvent(ctx context.Context, pair *Pair, reason, message string) error {
	return s.Client.PostEvent(ctx, s.Namespace, pair.Secret, reason, message)
}

// Actor asks the API server.
func (s Cluster) Actor(ctx context.Context) string { return s.Client.Actor(ctx) }
