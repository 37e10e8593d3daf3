package store

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// DryRun reads a real namespace and writes nothing. Each write returns the Pair
// that it would have made, so that a dry run takes the same steps as a real one.
type DryRun struct {
	// Cluster is not embedded, so that no write can be inherited by mistake.
	Cluster Cluster
}

// List is the cluster's.
func (s DryRun) List(ctx context.Context, owner string, names []string) (*Listing, error) {
	return s.Cluster.List(ctx, owner, names)
}

// Read is the cluster's.
func (s DryRun) Read(ctx context.Context, name string) (*Pair, error) {
	return s.Cluster.Read(ctx, name)
}

// Refresh keeps the pair, which may hold pretended writes that a read would lose.
func (DryRun) Refresh(_ context.Context, pair *Pair) (*Pair, error) { return pair, nil }

// Confirm always succeeds.
func (DryRun) Confirm(context.Context, *Pair) error { return nil }

// TryWrite always succeeds: even asking takes the right to write.
func (DryRun) TryWrite(context.Context, *kube.Secret) error { return nil }

// WriteSecret pretends.
func (DryRun) WriteSecret(_ context.Context, pair *Pair, secret *kube.Secret) (*Pair, error) {
	return pair.withSecret(secret), nil
}

// DeleteSecret pretends.
func (DryRun) DeleteSecret(_ context.Context, pair *Pair) (*Pair, error) {
	return pair.withSecret(nil), nil
}

// WriteCompanion pretends, but still finds out whether the companion would fit.
func (DryRun) WriteCompanion(_ context.Context, pair *Pair, companion *state.Companion, owner string) (*Pair, error) {
	return withEncoded(pair, companion, owner)
}

// UpdateRoster changes only the listing.
func (DryRun) UpdateRoster(_ context.Context, l *Listing, change func(*state.Roster) *state.Roster) error {
	l.Roster = change(l.Roster)
	return nil
}

// PostEvent posts nothing.
func (DryRun) PostEvent(context.Context, *Pair, string, string) error { return nil }

// Actor asks nothing, since nothing is changed.
func (DryRun) Actor(context.Context) string { return "" }
