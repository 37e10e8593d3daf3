package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Live holds the consumers of a cluster against the spec, and against our Secrets as they
// are. Stores that are named count as ours.
func Live(ctx context.Context, client *kube.Client, spec *specs.Spec, sources []eso.Source, named []string) (*report.Check, error) {
	inv, err := eso.NewInventory(ctx, &api.Finder{Client: client}, eso.Scope{Namespace: spec.Namespace, Spec: spec, Sources: sources, DryRun: true})
	if err != nil {
		return nil, err
	}
	objects, err := supportingObjects(ctx, inv)
	if err != nil {
		return nil, err
	}
	inv.Stores = eso.NewStores(inv.Namespace, objects.Stores)
	inv.Stores.Trust(named)
	if err := inv.LoadConsumers(ctx); err != nil {
		return nil, err
	}
	if err := inv.LoadPushesIfAllowed(ctx); err != nil {
		return nil, err
	}
	k := newChecker(inv.Catalog(), inv.Stores, objects)
	k.result.Live = true
	k.checkStores()
	k.checkStoresAreReady()
	k.checkWaiting()
	faulty := k.checkParents()
	for _, l := range inv.Consumers {
		k.checkLiveConsumer(l, faulty)
		k.checkCopyExists(ctx, inv, l)
	}
	k.excuseExisting(ctx, inv)
	return k.finish(), nil
}

// supportingObjects reads all that a check needs besides the ExternalSecrets.
func supportingObjects(ctx context.Context, inv *eso.Inventory) (*api.Objects, error) {
	var objects api.Objects
	var err error
	if objects.Stores, err = inv.Operator.Stores(ctx); err != nil {
		return nil, err
	}
	if objects.ClusterExternalSecrets, err = inv.Operator.ClusterExternalSecrets(ctx); err != nil {
		return nil, err
	}
	// Namespaces and roles only explain a failure that a consumer's status shows anyway,
	// so a check goes on without the right to list them.
	if objects.Namespaces, err = inv.Operator.Namespaces(ctx); err != nil && !kube.Denied(err) {
		return nil, err
	}
	if objects.Roles, objects.Bindings, err = inv.Operator.Grants(ctx, inv.Namespace); err != nil && !kube.Denied(err) {
		return nil, err
	}
	return &objects, nil
}

func (k *checker) checkStoresAreReady() {
	for _, store := range k.stores.All {
		if name, ready := eso.StoreName(store), store.Status.Conditions.Ready(); k.stores.Ours(name) && !ready.True() {
			k.fail(name, api.Place{}, &problem{Reason: report.ReasonStoreNotReady, Message: "it is not Ready (" + ready.String() + ")"})
		}
	}
}

func (k *checker) checkWaiting() {
	for _, declared := range k.Spec.Secrets {
		for _, key := range declared.Keys {
			if key.Type != specs.TypeExternal || k.Secrets[declared.Name].Has(key.Name) {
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
		c := k.stores.ClusterExternalSecret(parent)
		if c == nil {
			continue
		}
		faulty[parent.Metadata.Name] = k.finds(func() { k.checkConsumer(c) })
		for _, failure := range parent.Status.FailedNamespaces {
			message := fmt.Sprintf("it has no ExternalSecret in namespace %s: %s", failure.Namespace, failure.Reason)
			k.fail(c.Object, c.Place, &problem{Reason: report.ReasonFailing, Message: message})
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
func (k *checker) checkLiveConsumer(l *eso.LiveConsumer, faultyParents map[string]bool) {
	for _, r := range l.Readings {
		k.read[r.Secret] = true
	}
	explained, isChild := faultyParents[l.Parent]
	if !isChild {
		explained = k.finds(func() { k.checkConsumer(l.Consumer) })
	}
	namespaces := []string{l.Object.Namespace}
	if l.CaughtUp() && k.namespaces[l.Object.Namespace] == nil {
		namespaces = nil // Its labels are unknown, but it has been served.
	}
	explained = k.finds(func() {
		k.checkAccess(l.Consumer, namespaces...)
		// Only the roles of our own namespace were read, so they can explain a failure but not foretell one.
		for i := 0; !l.Healthy && i < len(l.References); i++ {
			k.checkRights(l.Consumer, &l.References[i])
		}
	}) || explained
	state, why := l.State()
	reason := report.ReasonFailing
	switch {
	case explained || state == report.ConsumerSynced || state == report.ConsumerFrozen:
		return
	case state == report.ConsumerHeld:
		k.warn(l.Object, l.Place, &problem{Reason: report.ReasonHeld, Message: "it has an old value for now: " + why})
		return
	case l.Ready.Reason == "SecretMissing":
		reason, why = report.ReasonCopyMissing, "Secret "+l.CopyName()+" does not exist, and creationPolicy: Merge does not create it"
	case state == report.ConsumerWaiting:
		reason = report.ReasonWaiting
	case l.Healthy && l.Cause == nil:
		reason = report.ReasonStale
	case l.Cause == nil:
		why = l.Ready.String() + "; kubectl describe shows the operator's own error"
	}
	k.fail(l.Object, l.Place, &problem{Reason: reason, Message: why})
}

// checkCopyExists finds a copy that was deleted and that the operator does not put
// back, though the consumer stays Ready. Without the right to look, it says nothing.
func (k *checker) checkCopyExists(ctx context.Context, inv *eso.Inventory, l *eso.LiveConsumer) {
	copied := l.Spec.Copy
	if !l.Healthy || copied.Manifest != nil || copied.CreationPolicy != "Orphan" && copied.CreationPolicy != "Merge" {
		return
	}
	if _, err := inv.Operator.SecretAnnotations(ctx, l.Object.Namespace, l.CopyName()); apierrors.IsNotFound(err) {
		remedy := "delete the ExternalSecret and create it again"
		if copied.CreationPolicy == "Merge" {
			remedy = "create the Secret"
		}
		message := fmt.Sprintf("Secret %s does not exist, and creationPolicy: %s does not put it back: %s", l.CopyName(), copied.CreationPolicy, remedy)
		k.fail(l.Object, l.Place, &problem{Reason: report.ReasonCopyMissing, Message: message})
	}
}

// excuseExisting turns a finding into a warning if its Secret is not in the spec but
// exists, and the consumer syncs. Another spec, or a person, may keep that Secret.
func (k *checker) excuseExisting(ctx context.Context, inv *eso.Inventory) {
	failing := map[report.Object]bool{}
	for _, l := range inv.Consumers {
		if !l.Healthy {
			failing[l.Object], failing[report.Object{Kind: api.KindClusterExternalSecret, Name: l.Parent}] = true, true
		}
	}
	exists := map[string]bool{}
	k.result.Findings = slices.DeleteFunc(k.result.Findings, func(f report.Finding) bool {
		if f.Reason != report.ReasonUndeclaredSecret || failing[f.Object] {
			return false
		}
		if _, asked := exists[f.Secret]; !asked {
			_, err := inv.Operator.SecretAnnotations(ctx, inv.Namespace, f.Secret)
			exists[f.Secret] = err == nil
		}
		if exists[f.Secret] {
			f.Message, f.Nearest = f.Message+": it exists here, but a new cluster would lack it", ""
			k.result.Warnings = append(k.result.Warnings, f)
		}
		return exists[f.Secret]
	})
}
