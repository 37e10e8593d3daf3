package eso

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// CheckLive holds the consumers of a cluster against the scope's spec and
// sources. Stores that are named count as ours.
func CheckLive(ctx context.Context, finder *api.Finder, scope Scope, named []string) (*report.Check, error) {
	inv, err := newInventory(ctx, finder, scope)
	if err != nil {
		return nil, err
	}
	objects, err := inv.supportingObjects(ctx)
	if err != nil {
		return nil, err
	}
	inv.stores = newStores(inv.Namespace, objects.Stores)
	inv.stores.trust(named)
	if err := inv.loadConsumers(ctx); err != nil {
		return nil, err
	}
	if err := inv.loadPushesIfAllowed(ctx); err != nil {
		return nil, err
	}
	k := newChecker(inv.catalog(), inv.stores, objects)
	k.result.Live = true
	k.checkStores()
	k.checkStoresAreReady()
	k.checkWaiting()
	faulty := k.checkParents()
	for _, l := range inv.consumers {
		k.checkLiveConsumer(l, faulty)
		k.checkCopyExists(ctx, inv, l)
	}
	k.excuseExisting(ctx, inv)
	return k.finish(), nil
}

// supportingObjects reads all that a check needs besides the ExternalSecrets.
func (inv *inventory) supportingObjects(ctx context.Context) (*api.Objects, error) {
	var objects api.Objects
	var err error
	if objects.Stores, err = inv.operator.Stores(ctx); err != nil {
		return nil, err
	}
	if objects.ClusterExternalSecrets, err = inv.operator.ClusterExternalSecrets(ctx); err != nil {
		return nil, err
	}
	// Namespaces and roles only explain a failure that a consumer's status shows anyway,
	// so a check goes on without the right to list them.
	if objects.Namespaces, err = inv.operator.Namespaces(ctx); err != nil && !kube.Denied(err) {
		return nil, err
	}
	if objects.Roles, objects.Bindings, err = inv.operator.Grants(ctx, inv.Namespace); err != nil && !kube.Denied(err) {
		return nil, err
	}
	return &objects, nil
}

func (k *checker) checkStoresAreReady() {
	for _, store := range k.stores.all {
		if name, ready := storeName(store), store.Status.Conditions.Ready(); k.stores.ours(name) && !ready.True() {
			k.fail(name, api.Place{}, &problem{Reason: report.ReasonStoreNotReady, Message: "it is not Ready (" + ready.String() + ")"})
		}
	}
}

func (k *checker) checkWaiting() {
	for _, declared := range k.spec.Secrets {
		for _, key := range declared.Keys {
			if key.Type != specs.TypeExternal || k.secrets[declared.Name].has(key.Name) {
				continue
			}
			message := fmt.Sprintf("%s/%s is waiting: %s", declared.Name, key.Name, cmp.Or(key.Hint, "supply it with set"))
			k.fail(report.Object{}, placeOf(key.Position), &problem{Reason: report.ReasonWaiting, Secret: declared.Name, Key: key.Name, Message: message})
		}
	}
}

// checkParents judges each ClusterExternalSecret once for all its children, and says by name whether it has a finding.
func (k *checker) checkParents() map[string]bool {
	faulty := map[string]bool{}
	for _, parent := range k.objects.ClusterExternalSecrets {
		c := k.stores.clusterExternalSecret(parent)
		if c == nil {
			continue
		}
		faulty[parent.Metadata.Name] = k.finds(func() { k.checkConsumer(c) })
		for _, failure := range parent.Status.FailedNamespaces {
			message := fmt.Sprintf("it has no ExternalSecret in namespace %s: %s", failure.Namespace, failure.Reason)
			k.fail(c.object, c.place, &problem{Reason: report.ReasonFailing, Message: message})
		}
	}
	return faulty
}

// finds reports whether check adds a finding.
func (k *checker) finds(check func()) bool {
	before := len(k.result.Findings)
	check()
	return len(k.result.Findings) > before
}

// checkLiveConsumer reports a consumer's status only if nothing else explains it.
func (k *checker) checkLiveConsumer(l *liveConsumer, faultyParents map[string]bool) {
	for _, r := range l.readings {
		k.read[r.secret] = true
	}
	explained, isChild := faultyParents[l.parent]
	if !isChild {
		explained = k.finds(func() { k.checkConsumer(l.consumer) })
	}
	namespaces := []string{l.object.Namespace}
	if l.caughtUp() && k.namespaces[l.object.Namespace] == nil {
		namespaces = nil // Its labels are unknown, but it has been served.
	}
	explained = k.finds(func() {
		k.checkAccess(l.consumer, namespaces...)
		// Only the roles of our own namespace were read, so they can explain a failure but not foretell one.
		for i := 0; !l.healthy && i < len(l.references); i++ {
			k.checkRights(l.consumer, &l.references[i])
		}
	}) || explained
	state, why := l.state()
	reason := report.ReasonFailing
	switch {
	case explained || state == report.ConsumerSynced || state == report.ConsumerFrozen:
		return
	case state == report.ConsumerHeld:
		k.warn(l.object, l.place, &problem{Reason: report.ReasonHeld, Message: "it has an old value for now: " + why})
		return
	case l.ready.Reason == "SecretMissing":
		reason, why = report.ReasonCopyMissing, "Secret "+l.copyName()+" does not exist, and creationPolicy: Merge does not create it"
	case state == report.ConsumerWaiting:
		reason = report.ReasonWaiting
	case l.healthy && l.cause == nil:
		reason = report.ReasonStale
	case l.cause == nil:
		why = l.ready.String() + "; kubectl describe shows the operator's own error"
	}
	k.fail(l.object, l.place, &problem{Reason: reason, Message: why})
}

// checkCopyExists finds a copy that was deleted and that the operator does not put
// back, though the consumer stays Ready. Without the right to look, it says nothing.
func (k *checker) checkCopyExists(ctx context.Context, inv *inventory, l *liveConsumer) {
	copied := l.spec.Copy
	if !l.healthy || copied.Manifest != nil || copied.CreationPolicy != "Orphan" && copied.CreationPolicy != "Merge" {
		return
	}
	if _, err := inv.operator.SecretAnnotations(ctx, l.object.Namespace, l.copyName()); apierrors.IsNotFound(err) {
		remedy := "delete the ExternalSecret and create it again"
		if copied.CreationPolicy == "Merge" {
			remedy = "create the Secret"
		}
		message := fmt.Sprintf("Secret %s does not exist, and creationPolicy: %s does not put it back: %s", l.copyName(), copied.CreationPolicy, remedy)
		k.fail(l.object, l.place, &problem{Reason: report.ReasonCopyMissing, Message: message})
	}
}

// excuseExisting turns a finding into a warning if its Secret is not in the spec but
// exists, and the consumer syncs. Another spec, or a person, may keep that Secret.
func (k *checker) excuseExisting(ctx context.Context, inv *inventory) {
	failing := map[report.Object]bool{}
	for _, l := range inv.consumers {
		if !l.healthy {
			failing[l.object], failing[report.Object{Kind: api.KindClusterExternalSecret, Name: l.parent}] = true, true
		}
	}
	exists := map[string]bool{}
	k.result.Findings = slices.DeleteFunc(k.result.Findings, func(f report.Finding) bool {
		if f.Reason != report.ReasonUndeclaredSecret || failing[f.Object] {
			return false
		}
		if _, asked := exists[f.Secret]; !asked {
			_, err := inv.operator.SecretAnnotations(ctx, inv.Namespace, f.Secret)
			exists[f.Secret] = err == nil
		}
		if exists[f.Secret] {
			f.Message, f.Nearest = f.Message+": it exists here, but a new cluster would lack it", ""
			k.result.Warnings = append(k.result.Warnings, f)
		}
		return exists[f.Secret]
	})
}
