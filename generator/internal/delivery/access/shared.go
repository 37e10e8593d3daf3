package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// The chart's store-account.yaml makes the shared store's Role with no rules, and with these marks.
const (
	// storeAnnotation names the store.
	storeAnnotation = "secretseed.dev/store"
	// replacesAnnotation names a Role that an earlier chart filled in. It goes on serving until ours does.
	replacesAnnotation = "secretseed.dev/replaces"
)

// withheldAnnotation lists the Secrets that stay out of the shared store until the spec says `export: true`.
const withheldAnnotation = "secretseed.dev/withheld"

// noSecret is a name that no Secret can have. A rule with no names would grant them all.
const noSecret = "NONE"

// sharedRoles are the Role of the shared store, and the one that it replaces, which is usually nil.
type sharedRoles struct{ own, replaced *object }

// findShared returns nil if the owner has no shared store, or this account has no say in it.
func (k *keeper) findShared(ctx context.Context) (*sharedRoles, error) {
	own, err := kube.FindObject[object](ctx, k.client, k.roles(), ownersName("secretseed-shared", k.spec))
	if own == nil {
		if kube.Denied(err) || apierrors.IsNotFound(err) {
			err = nil
		}
		return nil, err
	}
	roles := &sharedRoles{own: own}
	if name := own.Metadata.Annotations[replacesAnnotation]; name != "" {
		roles.replaced, err = kube.FindObject[object](ctx, k.client, k.roles(), name)
	}
	return roles, err
}

func (k *keeper) roles() kube.Collection {
	return kube.Collection{Path: rbacPath, Namespace: k.spec.Namespace, Resource: "roles"}
}

// keepShared makes the shared store serve what the spec exports. It is told which Secrets have readers in the cluster.
func (k *keeper) keepShared(ctx context.Context, withReaders []string) {
	for attempt := 1; ; attempt++ {
		roles, err := k.findShared(ctx)
		if roles != nil && err == nil {
			err = k.findForeign(ctx)
		}
		if err != nil {
			k.result.warn("the shared store may not serve what the spec says: " + err.Error())
		}
		if roles == nil || err != nil {
			return
		}
		before := roles.sharing()
		for _, name := range withReaders {
			before.withheld[name] = true
		}
		after, notes := k.share(before, roles.own.Metadata.Labels[kube.ServesLabel] == kube.ServesFind)
		wrote, err := k.writeShared(ctx, roles, after)
		if apierrors.IsConflict(err) && attempt < maxAttempts {
			continue
		}
		k.reportShared(notes, err)
		if wrote || k.consumers != nil {
			k.warnOfCutOff(ctx, roles.own.Metadata.Annotations[storeAnnotation], after)
		}
		return
	}
}

func (k *keeper) reportShared(notes []note, err error) {
	for _, n := range notes {
		if err != nil && n.action.Writes() {
			n.action, n.why = report.Failed, "the shared store is not as the spec says: "+err.Error()
		}
		k.result.add(n.secret, n.action, "%s", n.why)
	}
	if err != nil {
		k.result.warn("the shared store is not as the spec says: " + err.Error())
	}
}

// sharing reads what the Roles grant today.
func (r *sharedRoles) sharing() sharing {
	s := newSharing()
	for _, name := range slices.Concat(r.own.grantedNames(), r.replaced.grantedNames()) {
		s.served[name] = true
	}
	delete(s.served, noSecret)
	for name := range strings.FieldsSeq(r.own.Metadata.Annotations[withheldAnnotation]) {
		s.withheld[name] = true
	}
	return s
}

// writeShared fills in our Role before it empties the one that it replaces, so that no consumer finds a gap.
func (k *keeper) writeShared(ctx context.Context, roles *sharedRoles, want sharing) (wrote bool, err error) {
	wrote, err = k.setRules(ctx, roles.own, want)
	if err != nil || roles.replaced == nil {
		return wrote, err
	}
	emptied, err := k.setRules(ctx, roles.replaced, sharing{})
	return wrote || emptied, err
}

func (k *keeper) setRules(ctx context.Context, role *object, want sharing) (wrote bool, err error) {
	rules, withheld := content{Rules: want.rules()}, strings.Join(slices.Sorted(maps.Keys(want.withheld)), " ")
	if sameJSON(rules, role.content) && withheld == role.Metadata.Annotations[withheldAnnotation] {
		return false, nil
	}
	if k.DryRun {
		return true, nil
	}
	role.APIVersion, role.Kind, role.content = rbacv1.SchemeGroupVersion.String(), kindRole, rules
	if delete(role.Metadata.Annotations, withheldAnnotation); withheld != "" {
		metav1.SetMetaDataAnnotation(&role.Metadata, withheldAnnotation, withheld)
	}
	if err := kube.PutObject(ctx, k.client, k.roles(), &role.Metadata, role); err != nil {
		return false, fmt.Errorf("writing Role %s: %w", role.Metadata.Name, err)
	}
	return true, nil
}

// warnOfCutOff names each consumer of the shared store that asks for a declared Secret which it does not serve.
func (k *keeper) warnOfCutOff(ctx context.Context, store string, now sharing) {
	if k.operator == nil || !slices.ContainsFunc(k.spec.Secrets, func(s *specs.Secret) bool { return !now.served[s.Name] }) {
		return
	}
	if err := k.listConsumers(ctx); err != nil && !kube.Denied(err) {
		k.result.warn("cannot tell which ExternalSecrets the shared store cuts off: " + err.Error())
	}
	for _, e := range k.consumers {
		if e.Spec.Store != (reference{Kind: api.KindClusterSecretStore, Name: store}) {
			continue
		}
		for _, name := range set(e.Spec.secrets()) {
			secret := k.spec.Secret(name)
			if secret == nil || secret.Export {
				continue
			}
			why := secret.Withheld
			if len(secret.Readers) > 0 {
				why = fmt.Sprintf("has readers: have %[1]s among them, and set its secretStoreRef.name to %[2]s-%[1]s", e.Metadata.Namespace, store)
			}
			k.result.warn(fmt.Sprintf("ExternalSecret %s/%s is cut off from %s, which %s", e.Metadata.Namespace, e.Metadata.Name, name, why))
		}
	}
}
