package generator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/delivery"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/restore"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/internal/nearest"
	"github.com/secretseed/secretseed/specs"
)

// RestoreOptions are for Restore.
type RestoreOptions struct {
	// Namespace is the default one if empty.
	Namespace string
	// Names limits the work to those Secrets and their companions.
	Names []string
	// Overwrite replaces values that differ, and keeps them in history.
	Overwrite bool
	DryRun    bool
}

// Restore puts back what is missing from a Backup's manifests, and blocks on the
// keys that differ, or that a consumer has a newer copy of. It calls no target, and restarts the rotation clocks.
func (g *Generator) Restore(ctx context.Context, manifests []corev1.Secret, options RestoreOptions) (*report.Pass, error) {
	if len(manifests) == 0 {
		return nil, &UsageError{"the backup holds no Secret"}
	}
	backups, err := selectBackups(restore.Pairs(manifests), options.Names)
	if err != nil {
		return nil, err
	}
	r := &report.Pass{Namespace: cmp.Or(options.Namespace, specs.DefaultNamespace), DryRun: options.DryRun}
	session := g.consumers.Begin(r.Namespace, nil, delivery.Options{DryRun: options.DryRun})
	copies, err := session.Copies(ctx, namesOf(backups)...)
	switch {
	case delivery.Denied(err):
		r.Warnings = append(r.Warnings, "a copy may have a newer value than the backup, and copies cannot be looked for: "+err.Error())
	case err != nil:
		return nil, fmt.Errorf("looking for copies that are newer than the backup: %w", err)
	}
	restorer := restore.Restorer{
		Store: g.store(r.Namespace, options.DryRun), Copies: restore.NewCopies(ctx, g.secrets, copies),
		Overwrite: options.Overwrite, Log: g.log, Progress: g.progress,
	}
	var sources []delivery.Source
	if r.Secrets, sources, err = restorer.Run(ctx, backups); options.DryRun {
		return r, err
	}
	return r, cmp.Or(err, session.Finish(ctx, sources, err != nil, r))
}

// RestoreFromConsumersOptions are for RestoreFromConsumers.
type RestoreFromConsumersOptions struct {
	// Names limits the work to those Secrets.
	Names  []string
	DryRun bool
}

// RestoreFromConsumers puts back missing keys from the copies that ESO has made of
// them. It takes only plain copies, only if they all agree, and replaces no value.
func (g *Generator) RestoreFromConsumers(ctx context.Context, spec *specs.Spec, options RestoreFromConsumersOptions) (*report.Pass, error) {
	secrets, err := declaredSecrets(spec, options.Names)
	if err != nil {
		return nil, err
	}
	p, err := g.startPass(ctx, spec, mode{dryRun: options.DryRun})
	if err != nil {
		return nil, err
	}
	found, err := p.session.Copies(ctx)
	if err != nil {
		return nil, err
	}
	copies := restore.NewCopies(ctx, g.secrets, found)
	var troubled []report.Secret
	for _, secret := range secrets {
		pair, err := p.Listing().Open(ctx, secret.Name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(secret.Keys, func(key *specs.Key) bool { return plan.Kept(key) && pair.Key(key.Name).Latest().Empty() }) {
			continue
		}
		if got := copies.Recover(spec, secret, pair.Remembering(p.Listing().Roster)); got.Problems != nil {
			troubled = append(troubled, report.Secret{Name: secret.Name, State: report.StateBlocked, Entries: got.Problems})
		} else {
			p.Add(secret, plan.Request{Verb: plan.Set, Keys: got.Values.Keys(), Recovering: true, CopiedAt: got.At, Unissued: got.Unissued}, got.Values)
		}
	}
	r, err := p.Run(ctx)
	r.Secrets = append(r.Secrets, troubled...)
	return r, err
}

// selectBackups keeps the named Secrets, or all if none is named.
func selectBackups(backups []*store.Pair, only []string) ([]*store.Pair, error) {
	names := namesOf(backups)
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, &UsageError{fmt.Sprintf("the backup has no Secret %q%s", name, nearest.Hint(name, names))}
		}
	}
	return slices.DeleteFunc(backups, func(pair *store.Pair) bool { return len(only) > 0 && !slices.Contains(only, pair.Name) }), nil
}

func namesOf(backups []*store.Pair) []string {
	names := make([]string, len(backups))
	for i, pair := range backups {
		names[i] = pair.Name
	}
	return names
}
