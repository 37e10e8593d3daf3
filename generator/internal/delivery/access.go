package delivery

import (
	"context"

	"github.com/secretseed/secretseed/generator/internal/delivery/access"
	"github.com/secretseed/secretseed/specs"
)

// AccessOptions say how to keep the readers.
type AccessOptions = access.Options

// Listed is what a listing says of one Secret.
type Listed = access.Listed

// Access is what KeepAccess did, or would do.
type Access = access.Keeping

// KeepAccess gives the spec's readers their access and copies, and takes them from former readers.
func (c *Client) KeepAccess(ctx context.Context, spec *specs.Spec, options AccessOptions) *Access {
	return access.Keep(ctx, c.operators, spec, options)
}

// PruneAccess begins to take access and copies from former readers.
func (c *Client) PruneAccess(ctx context.Context, spec *specs.Spec, options AccessOptions) access.Pruning {
	return access.StartPruning(ctx, c.operators, spec, options)
}
