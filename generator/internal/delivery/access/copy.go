package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// deliver keeps a reader's copy, if it has one, and says what stands in its way.
func (n *namespace) deliver(ctx context.Context, g grant) error {
	n.result.addReader(g.secret.Name, report.Reader{Namespace: n.name, Store: n.storeName(), Copy: g.As})
	if n.stored == nil {
		n.result.add(g.secret.Name, report.Waiting, "the reader %s does not exist yet", n.name)
	}
	if g.As == "" {
		return nil
	}
	if action, why := n.obstacle(g.As); why != "" {
		n.result.add(g.secret.Name, action, "%s", why)
	}
	if n.Postpone && !n.isPublished(g.secret.Name) && n.copierOf(g) == nil || n.switchesFrom(g) != "" {
		n.postponed = append(n.postponed, g)
		return nil
	}
	return n.putCopier(ctx, g)
}

// copierOf is nil if the grant has no copy yet.
func (n *namespace) copierOf(g grant) *object {
	return n.found[objectID{api.KindClusterExternalSecret, n.copierName(g.As)}]
}

// switchesFrom names the other Secret that the grant's copy is made from so far, if there is one.
func (n *namespace) switchesFrom(g grant) string {
	if made := n.copierOf(g); made != nil && made.copied() != g.secret.Name {
		return made.copied()
	}
	return ""
}

func (n *namespace) putCopier(ctx context.Context, g grant) error {
	secretType, err := n.typeOf(ctx, g.secret)
	if err != nil {
		return err
	}
	var madeAs string
	made := n.copierOf(g)
	if made != nil {
		madeAs = made.Spec.Child.Target.Template.Type
	}
	copier := n.copier(g, cmp.Or(secretType, madeAs))
	if wanted := copier.Spec.Child.Target.Template.Type; madeAs != "" && wanted != madeAs {
		n.result.add(g.secret.Name, report.Blocked, `%s: the copy %s/%s has the type %s, which Kubernetes cannot change to %s: choose another "as", `+
			"or delete the ClusterExternalSecret %s and the copy with it", g.Position, n.name, g.As, madeAs, wanted, copier.Metadata.Name)
		return nil
	}
	if made != nil && n.mayBeLast(made) && !sameJSON(made.Spec.Child, copier.Spec.Child) {
		n.result.add(g.secret.Name, report.Waiting, "the copy %s/%s stays as it is until %s has its values, since it may be their last copy: "+
			"to give it up, delete the ClusterExternalSecret %s", n.name, g.As, made.copied(), made.Metadata.Name)
		return nil
	}
	if use := n.useOfDropped(ctx, g, made); use != "" {
		n.result.add(g.secret.Name, report.Waiting, `the copy %s/%s stays as it is, since it would lose a key %s: for fewer keys, choose another "as"`, n.name, g.As, use)
		return nil
	}
	if n.switchesFrom(g) != "" {
		copier.Metadata.Annotations = map[string]string{formerlyAnnotation: n.sourcesSoFar(made)}
	}
	wrote, err := n.put(ctx, copier)
	if wrote {
		n.result.add(g.secret.Name, report.Updated, "%s gets the copy %s", n.name, g.As)
	}
	return err
}

// sourcesSoFar is the formerlyAnnotation for a copy that goes over now. It drops the Secrets that the namespace is done with.
func (n *namespace) sourcesSoFar(copier *object) string {
	until, seen := copier.formerly(), n.ledger()
	until[copier.copied()] = n.now()
	var words []string
	for _, name := range seen.open() {
		if at, was := until[name]; was {
			words = append(words, name, at.Format(time.RFC3339))
		}
	}
	return strings.Join(words, " ")
}

// useOfDropped says why a key that the grant takes out of its copy may be in use. A rotation would no longer find such a pod.
func (n *namespace) useOfDropped(ctx context.Context, g grant, made *object) string {
	if made == nil || g.Keys == nil {
		return ""
	}
	var had []string
	for _, s := range made.Spec.Child.Data {
		had = append(had, s.SecretKey)
	}
	if had == nil {
		for _, key := range g.secret.Keys {
			had = append(had, key.Name)
		}
	}
	dropped := slices.DeleteFunc(had, func(key string) bool { return slices.Contains(g.Keys, key) })
	if len(dropped) == 0 {
		return ""
	}
	return n.useOf(ctx, g.As, time.Time{}, dropped...)
}

// typeOf is empty for a Secret that does not exist and declares no type. One that is about to be adopted keeps its own.
func (k *keeper) typeOf(ctx context.Context, secret *specs.Secret) (string, error) {
	if listed := k.Listed(secret.Name); secret.Type != "" || listed.Published || listed.Absent {
		return cmp.Or(secret.Type, listed.Type), nil
	}
	stored, err := k.getSecret(ctx, k.spec.Namespace, secret.Name)
	if stored == nil {
		return "", err
	}
	return stored.Type, nil
}

// obstacle says what keeps the operator from making a copy, if anything is known to.
func (n *namespace) obstacle(as string) (action report.Action, why string) {
	child := n.children[childName(as)]
	ours := child != nil && child.Metadata.Controller() == kube.TypedName{Kind: api.KindClusterExternalSecret, Name: n.copierName(as)}
	if ours && child.Status.Conditions.Ready().True() {
		return "", ""
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		if e := n.children[name]; (e != child || !ours) && cmp.Or(e.Spec.Target.Name, name) == as {
			return report.Waiting, fmt.Sprintf(`the copy %s/%s is not made while the ExternalSecret %s writes that Secret: delete it, or choose another "as"`, n.name, as, name)
		}
	}
	giveUp := fmt.Sprintf("to give its values up, run `kubectl delete secret %s --namespace %s`", as, n.name)
	switch {
	case !ours:
	case len(child.Status.Conditions) == 0:
		// The operator's first step is to label an existing Secret. When the chart's policy refuses that, it writes no status.
		return report.Waiting, fmt.Sprintf("the copy %[1]s/%[2]s is not made yet. If a Secret has that name, it is left alone: %[3]s; to keep them, "+
			"`set` them here, and run `kubectl label secret %[2]s --namespace %[1]s %[4]s=true`", n.name, as, giveUp, managedLabel)
	case child.Status.RefreshTime.IsZero() && child.refusedByItsTarget():
		return report.Blocked, fmt.Sprintf("%s/%s exists with other values or another owner, and is left alone: %s; to keep them, `set` them here", n.name, as, giveUp)
	}
	return "", ""
}

// refusedByItsTarget reports whether the operator has read the values, and could not write them.
func (e *externalSecret) refusedByItsTarget() bool {
	ready := e.Status.Conditions.Ready()
	return !ready.True() && (strings.HasPrefix(ready.Message, "could not update secret") || strings.HasPrefix(ready.Message, "target is owned by another"))
}
