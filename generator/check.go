package generator

import (
	"context"
	"io"

	"github.com/secretseed/secretseed/generator/internal/check"
	"github.com/secretseed/secretseed/generator/internal/check/manifest"
	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// CheckOptions says which manifests [Check] reads, and how.
type CheckOptions struct {
	// Paths are files, folders with all that is in them, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Exclude has patterns for the files and folders to leave out. One without a
	// slash matches a name at any depth, and ** matches any number of folders.
	Exclude []string
	// Stores names the stores that serve the spec's Secrets, besides those whose
	// manifests say so. With none it is global-secrets.
	Stores []string
	// DefaultNamespace is that of a manifest that names none. It may be empty.
	DefaultNamespace string
}

// Check finds, with no cluster, the ExternalSecrets that would not resolve
// against the spec. An object of External Secrets Operator that cannot be read is a [UsageError].
func Check(spec *specs.Spec, options CheckOptions) (*report.Check, error) {
	manifests, err := manifest.Read(manifest.Options{
		Paths: options.Paths, Stdin: options.Stdin, Exclude: options.Exclude, DefaultNamespace: options.DefaultNamespace,
	})
	if err != nil {
		return nil, &UsageError{Message: err.Error()}
	}
	return check.Manifests(spec, manifests, options.Stores), nil
}

// CheckLiveOptions varies [Generator.CheckLive].
type CheckLiveOptions struct {
	// Stores is as in [CheckOptions].
	Stores []string
}

// CheckLive is [Check] for the ExternalSecrets of the cluster. It also finds keys
// that are waiting, stores that are not Ready, and consumers that are failing or
// stale. It writes nothing.
func (g *Generator) CheckLive(ctx context.Context, spec *specs.Spec, options CheckLiveOptions) (*report.Check, error) {
	listing, err := g.store(spec.Namespace, true).List(ctx, spec.Owner, plan.Names(spec.Secrets))
	if err != nil {
		return nil, err
	}
	pairs, err := g.readDeclared(ctx, listing, spec)
	if err != nil {
		return nil, err
	}
	sources := make([]delivery.Source, len(pairs))
	for i, pair := range pairs {
		sources[i] = delivery.NewSource(spec.Secrets[i], pair.Secret, nil)
	}
	return check.Live(ctx, g.secrets, spec, sources, options.Stores)
}
