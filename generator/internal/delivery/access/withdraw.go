package access

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/report"
)

// withdraw removes the copies and the access that the spec no longer gives.
// It narrows the Role before it asks for a rotation, so that the namespace never sees the new values.
func (n *namespace) withdraw(ctx context.Context) error {
	if err := n.removeCopies(ctx); err != nil {
		return err
	}
	declared, granted, seen := n.declared(), n.granted(), n.ledger()
	kept := slices.DeleteFunc(slices.Clone(granted), func(name string) bool {
		return !has(declared, name) && !n.spares(name) && !n.stillReads(ctx, name)
	})
	stay := set(slices.Concat(kept, declared))
	for _, name := range seen.open() {
		if !has(stay, name) {
			seen[name] = n.review(ctx, name, seen[name], stay)
		}
	}
	if err := n.record(ctx, kept, seen); err != nil {
		return err
	}
	for _, name := range granted {
		if !has(kept, name) && !rotates(n.spec.Secret(name)) {
			n.sayValuesStay(name)
		}
	}
	return n.collect(ctx)
}

// spares reports whether the readers of a Secret stay as they are, because the spec is silent about them. It
// may be only a part of the whole.
func (n *namespace) spares(name string) bool {
	switch secret := n.spec.Secret(name); {
	case secret == nil && !n.prune && n.isPublished(name):
		n.result.add(name, report.Undeclared, "%s keeps its access until the Secret is pruned", n.name)
		return true
	case secret != nil && secret.ExportedByDefault():
		n.result.add(name, report.Blocked, "%s", staysWithheld(secret))
		return true
	}
	return n.skips(name)
}

// stillReads reports whether a copy is yet to be made from another Secret, or a pod may have this one's values.
// Without the access nothing would lead from the Secret to those pods, and a rotation would end their password.
func (n *namespace) stillReads(ctx context.Context, secret string) bool {
	for _, g := range n.grants {
		if n.switchesFrom(g) == secret && !n.prune {
			n.result.add(secret, report.Waiting, "%s keeps its access until a run finds the copy %s made from %s", n.name, g.As, g.secret.Name)
			return true
		}
	}
	as, use := n.relianceOn(ctx, secret)
	if use != "" {
		n.result.add(secret, report.Undeclared, "%s keeps its access for the copy %s, %s: end that, or run `prune`", n.name, as, use)
	}
	return use != ""
}

// copiers returns our ClusterExternalSecrets, in order of name.
func (n *namespace) copiers() (copiers []*object) {
	for id, o := range n.found {
		if id.kind == api.KindClusterExternalSecret {
			copiers = append(copiers, o)
		}
	}
	slices.SortFunc(copiers, func(a, b *object) int { return cmp.Compare(a.Metadata.Name, b.Metadata.Name) })
	return copiers
}

func (n *namespace) hasCopyOf(secret string) bool {
	return slices.ContainsFunc(n.copiers(), func(o *object) bool { return o.copied() == secret })
}

// unwantedCopiers returns those of the copies that are no longer asked for.
func (n *namespace) unwantedCopiers() []*object {
	wanted := map[string]bool{}
	for _, g := range n.grants {
		wanted[n.copierName(g.As)] = true
	}
	return slices.DeleteFunc(n.copiers(), func(o *object) bool { return wanted[o.Metadata.Name] })
}

func (n *namespace) removeCopies(ctx context.Context) error {
	for _, copier := range n.unwantedCopiers() {
		if n.keepsCopy(ctx, copier) {
			continue
		}
		if err := n.remove(ctx, copier.id()); err != nil {
			return err
		}
		n.result.add(copier.copied(), n.removal(), "%s loses the copy %s", n.name, copier.Spec.Child.Target.Name)
	}
	return nil
}

// keepsCopy reports whether an unwanted copy has to stay, and adds the reason to the result.
func (n *namespace) keepsCopy(ctx context.Context, copier *object) bool {
	secret, as := copier.copied(), copier.Spec.Child.Target.Name
	if n.spares(secret) {
		return true
	}
	if !n.prune {
		if use := n.useOf(ctx, as, time.Time{}); use != "" {
			n.result.add(secret, report.Undeclared, "%s keeps the copy %s, %s: run `prune` to take it away", n.name, as, use)
			return true
		}
	}
	last := n.mayBeLast(copier)
	if last {
		n.result.add(secret, report.Waiting, "%s keeps the copy %s until the Secret has its values back, since that may be their last copy: `prune --force` removes it now", n.name, as)
	}
	return last
}

// removeIfUnused deletes the Role last, since it has the ledger.
func (n *namespace) removeIfUnused(ctx context.Context) error {
	if len(n.grants) > 0 || len(n.ledger()) > 0 || len(n.copiers()) > 0 {
		return nil
	}
	for _, o := range []*object{n.store(nil), n.binding(), n.account(), n.role(nil, nil)} {
		if err := n.remove(ctx, o.id()); err != nil {
			return err
		}
	}
	return nil
}

func (n *namespace) removal() report.Action {
	if n.prune {
		return report.Pruned
	}
	return report.Updated
}
