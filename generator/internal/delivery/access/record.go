package access

import (
	"cmp"
	"context"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
)

// This file stores the ledger. The Role has it, so that it changes in one write with the access.
// The store has a copy, since that outlasts the deletion of the spec's namespace. Neither is a ground for giving access.

func (n *namespace) foundRole() *object { return n.found[objectID{kindRole, n.accountName()}] }

func (n *namespace) foundStore() *object {
	return n.found[objectID{api.KindClusterSecretStore, n.storeName()}]
}

// ledgerObject is nil for a namespace that is new.
func (n *namespace) ledgerObject() *object { return cmp.Or(n.foundRole(), n.foundStore()) }

// ledger is the caller's to change.
func (n *namespace) ledger() ledger { return parseLedger(n.ledgerObject()).enter(n.spec, n.granted()) }

// record narrows the Role to those Secrets, and stores the ledger. Other edits are left for grant to mend and report.
func (n *namespace) record(ctx context.Context, secrets []string, seen ledger) error {
	if n.ledgerObject() == nil {
		return nil
	}
	seen.enter(n.spec, secrets)
	// The chart's policy refuses to write a store that is outside the bound.
	if have, want := n.foundStore(), n.store(seen); have != nil && !sameLedger(have, want) && n.settings.admits(n.name, n.stored) {
		if _, err := n.put(ctx, want); err != nil {
			return err
		}
	}
	have, want := n.foundRole(), n.role(secrets, seen)
	if have != nil && sameLedger(have, want) && slices.Equal(n.granted(), secrets) {
		return nil
	}
	_, err := n.put(ctx, want)
	return err
}

func sameLedger(one, other *object) bool {
	return one.Metadata.Annotations[ledgerAnnotation] == other.Metadata.Annotations[ledgerAnnotation]
}

// secretsRead names the Secrets that the namespace reads, or has read and is not done with.
func (n *namespace) secretsRead() []string {
	seen := n.ledger()
	return slices.DeleteFunc(seen.open(), func(name string) bool { return seen[name].Indirect })
}
