package access

import (
	"context"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// grant is one entry of a Secret's readers.
type grant struct {
	specs.Reader
	secret *specs.Secret
}

// namespace is one that reads Secrets, or has.
type namespace struct {
	*keeper
	name string
	// postponed are those of the grants whose copies are made after the pass.
	grants, postponed []grant
	// stored is nil if the namespace does not exist.
	stored *kube.Namespace
	// found are our objects for it, and children all of its ExternalSecrets.
	found    map[objectID]*object
	children map[string]*externalSecret
	// pods is nil until it is needed.
	pods *podUses
	// awaitsRotation is true if a Secret has been asked for one on its account.
	awaitsRotation bool
}

// dropRefusedGrants leaves out what the spec cannot give.
func (n *namespace) dropRefusedGrants() {
	if !n.settings.admits(n.name, n.stored) {
		for _, g := range n.grants {
			n.result.add(g.secret.Name, report.Blocked, "%s: the reader %s is outside the chart's store.namespaces and store.namespaceSelector", g.Position, n.name)
		}
		n.grants = nil
	}
	n.grants = slices.DeleteFunc(n.grants, func(g grant) bool { return n.foreign[g.secret.Name] })
}

func (n *namespace) keep(ctx context.Context) {
	n.try(ctx, func() error {
		n.postponed = nil
		if err := n.withdraw(ctx); err != nil || n.prune {
			return err
		}
		return n.grant(ctx)
	})
}

// finish follows the pass. A copy goes over to another Secret only if the pass has left that fit for use.
func (n *namespace) finish(ctx context.Context) {
	n.pods = nil
	for _, g := range n.postponed {
		if from := n.switchesFrom(g); from != "" && !fitForUse(g.secret, n.pass) {
			n.result.add(g.secret.Name, report.Waiting, "the copy %s/%s is made from %s until this Secret is ready", n.name, g.As, from)
		} else if err := n.settle(ctx, func() error { return n.putCopier(ctx, g) }); err != nil {
			n.fail(g.secret.Name, err)
		}
	}
	if n.awaitsRotation {
		n.try(ctx, func() error { return n.collect(ctx) })
	}
}

// try reports a failure on each Secret that the namespace has to do with.
func (n *namespace) try(ctx context.Context, work func() error) {
	concerned := slices.Concat(n.declared(), n.ledger().open())
	if err := n.settle(ctx, work); err != nil {
		for _, secret := range concerned {
			n.fail(secret, err)
		}
	}
}

func (n *namespace) fail(secret string, err error) {
	n.result.add(secret, report.Failed, "the access of %s is not as the spec says: %v", n.name, err)
}

// declared are the Secrets that the spec lets the namespace read.
func (n *namespace) declared() []string {
	var secrets []string
	for _, g := range n.grants {
		secrets = append(secrets, g.secret.Name)
	}
	return set(secrets)
}

// granted are the Secrets that its Role names.
func (n *namespace) granted() []string {
	return set(n.foundRole().grantedNames())
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// has looks in what set returns.
func has(set []string, name string) bool {
	_, found := slices.BinarySearch(set, name)
	return found
}

// grant makes what is missing and mends what was edited, each object before those that rely on it.
func (n *namespace) grant(ctx context.Context) error {
	before := n.granted()
	secrets := set(slices.Concat(before, n.declared()))
	if len(secrets) == 0 {
		return nil
	}
	seen := n.ledger().enter(n.spec, secrets)
	objects := []*object{n.role(secrets, seen), n.account(), n.binding(), n.store(seen)}
	if n.foundStore() != nil {
		// The Role would give access at once, so the store's ledger must have the Secret by then.
		objects = slices.Concat(objects[3:], objects[:3])
	}
	var mended []string
	for _, o := range objects {
		wrote, err := n.put(ctx, o)
		if err != nil {
			return err
		}
		if wrote && (o.Kind != kindRole || slices.Equal(before, secrets)) {
			mended = append(mended, o.Kind)
		}
	}
	for _, secret := range secrets {
		if !slices.Contains(before, secret) {
			n.result.add(secret, report.Updated, "%s gains access, through the store %s", n.name, n.storeName())
		} else if len(mended) > 0 {
			n.result.add(secret, report.Repaired, "the %s of the reader %s had been edited or deleted", strings.Join(mended, " and "), n.name)
		}
	}
	for _, g := range n.grants {
		if err := n.deliver(ctx, g); err != nil {
			return err
		}
	}
	return nil
}
