package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// withdraw removes the copies and the access that the spec no longer gives.
func (n *namespace) withdraw(ctx context.Context) error {
	held, err := n.removeCopies(ctx)
	if err != nil {
		return err
	}
	var kept, lost []string
	stay := slices.Concat(n.declared(), held)
	for _, secret := range n.granted() {
		if slices.Contains(stay, secret) || n.spares(secret) || n.stillReads(ctx, secret) {
			kept = append(kept, secret)
		} else {
			lost = append(lost, secret)
		}
	}
	if lost = set(slices.Concat(lost, n.heirsOf(lost), n.withdrawn())); len(lost) > 0 {
		if err := n.endAccess(ctx, kept, lost, held); err != nil {
			return err
		}
	}
	if len(kept) > 0 || len(n.grants) > 0 || len(n.withdrawn()) > 0 || len(n.unwantedCopiers()) > 0 {
		return nil
	}
	for _, o := range []*object{n.store(), n.binding(), n.account(), n.role(nil, nil)} {
		if err := n.remove(ctx, o.id()); err != nil {
			return err
		}
	}
	return nil
}

// heirsOf returns the Secrets that have values from those under a new name, and that the namespace may not read.
func (n *namespace) heirsOf(lost []string) (heirs []string) {
	for _, name := range lost {
		for _, secret := range n.spec.Heirs(name) {
			if !secret.ReadBy(n.name) && !slices.Contains(n.granted(), secret.Name) {
				heirs = append(heirs, secret.Name)
			}
		}
	}
	return heirs
}

// spares reports whether the readers of a Secret stay as they are, because the spec is silent about them. It
// may be only a part of the whole.
func (n *namespace) spares(name string) bool {
	switch secret := n.spec.Secret(name); {
	case secret == nil && !n.Prune && n.isPublished(name):
		n.result.add(name, report.Undeclared, "%s keeps its access until the Secret is pruned", n.name)
		return true
	case secret != nil && secret.ExportedByDefault():
		n.result.add(name, report.Blocked, "%s", staysWithheld(secret))
		return true
	}
	return n.Spared[name] || len(n.Names) > 0 && !slices.Contains(n.Names, name)
}

// stillReads reports whether the namespace relies on a Secret through a copy that is not ours to remove: one that
// is to be made from another Secret, one that was until lately, or one that its own ExternalSecret writes.
// Without the access nothing would lead from the Secret to those pods, and a rotation would end their password.
func (n *namespace) stillReads(ctx context.Context, secret string) bool {
	for _, g := range n.grants {
		made := n.copierOf(g)
		if made == nil || n.Prune {
			continue
		}
		if made.copied() == secret {
			n.result.add(secret, report.Waiting, "%s keeps its access until a run finds the copy %s made from %s", n.name, g.As, g.secret.Name)
			return true
		}
		if former, until := made.formerly(); former == secret {
			if use := n.useOf(ctx, g.As, until); use != "" {
				n.result.add(secret, report.Undeclared, "%s keeps its access, since the copy %s had its values, %s: restart that, or run `prune`", n.name, g.As, use)
				return true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		e := n.children[name]
		if e.Spec.Store.Name != n.storeName() || !slices.Contains(e.Spec.secrets(), secret) {
			continue
		}
		as := cmp.Or(e.Spec.Target.Name, name)
		if use := n.useOf(ctx, as, time.Time{}); use != "" && name != childName(as) {
			n.result.add(secret, report.Undeclared, "%s keeps its access for the Secret %s, %s: run `prune` to take it away", n.name, as, use)
			return true
		}
	}
	return false
}

// unwantedCopiers returns the ClusterExternalSecrets of the copies that are no longer asked for.
func (n *namespace) unwantedCopiers() (copiers []*object) {
	for id, o := range n.found {
		if id.kind == api.KindClusterExternalSecret && !slices.ContainsFunc(n.grants, func(g grant) bool { return n.copierName(g.As) == id.name }) {
			copiers = append(copiers, o)
		}
	}
	return copiers
}

// removeCopies deletes the copies that are no longer asked for. It returns the Secrets of those that pods use, whose access has to stay too.
func (n *namespace) removeCopies(ctx context.Context) (held []string, err error) {
	for _, copier := range n.unwantedCopiers() {
		secret, as := copier.copied(), copier.Spec.Child.Target.Name
		if n.spares(secret) {
			continue
		}
		if use := n.useOf(ctx, as, time.Time{}); use != "" {
			if held = append(held, secret); slices.Contains(n.granted(), secret) {
				n.result.add(secret, report.Undeclared, "%s keeps its access and the copy %s, %s: run `prune` to take them away", n.name, as, use)
			} else {
				n.result.add(secret, report.Undeclared, "%s keeps the copy %s, %s: run `prune` to take it away", n.name, as, use)
			}
			continue
		}
		if n.mayBeLast(copier) {
			n.result.add(secret, report.Waiting, "%s keeps the copy %s until the Secret has its values back, since that may be their last copy: `prune --force` removes it now", n.name, as)
			continue
		}
		if err := n.remove(ctx, copier.id()); err != nil {
			return nil, err
		}
		n.result.noteRemoval(copier.Metadata.Name)
		n.result.add(secret, n.removal(), "%s loses the copy %s", n.name, as)
	}
	return held, nil
}

func (n *namespace) removal() report.Action {
	if n.Prune {
		return report.Pruned
	}
	return report.Updated
}

// useOf says why a copy may be in use, and is empty if nothing stands in the way of its removal.
// Unless until is zero, the pods that were created later do not count. If keys are given, only those do.
func (n *namespace) useOf(ctx context.Context, copyName string, until time.Time, keys ...string) (use string) {
	if n.Prune {
		return ""
	}
	counts := func(u kube.SecretUse) bool {
		return u.Secret == copyName && (keys == nil || u.Key == "" || slices.Contains(keys, u.Key))
	}
	err := n.eachPod(ctx, n.name, func(pod *kube.Pod) {
		if slices.ContainsFunc(pod.Spec.Uses(), counts) && (until.IsZero() || !pod.Metadata.CreationTimestamp.After(until)) {
			use = "which the pod " + pod.Metadata.Name + " uses"
		}
	})
	if err != nil {
		return fmt.Sprintf("which a pod may use (%v)", err)
	}
	if use != "" {
		n.result.noteWait()
	}
	return use
}

// withdrawn are the Secrets whose access has ended, and whose rotation has yet to be asked for.
func (n *namespace) withdrawn() []string {
	var names []string
	if role := n.found[objectID{kindRole, n.accountName()}]; role != nil {
		names = strings.Fields(role.Metadata.Annotations[withdrawnAnnotation])
	} else if n.found[objectID{api.KindClusterSecretStore, n.storeName()}] != nil {
		names = n.readThroughStore()
	}
	declared := n.declared()
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(declared, name) })
}

// readThroughStore stands in for a Role that was deleted, as with its namespace. It is no ground for giving access.
func (n *namespace) readThroughStore() (names []string) {
	for _, copier := range n.unwantedCopiers() {
		names = append(names, copier.copied())
	}
	for _, e := range n.children {
		if e.Spec.Store.Name == n.storeName() && !e.Status.RefreshTime.IsZero() {
			names = append(names, e.Spec.secrets()...)
		}
	}
	return slices.DeleteFunc(set(names), func(name string) bool {
		secret := n.spec.Secret(name)
		return secret == nil || secret.ExportedByDefault()
	})
}

// endAccess narrows the Role before it asks for the rotations, so that the namespace never sees the new
// values. The Role records what is owed, in case the run is killed or the Secret is not there to be asked.
// A rotation also waits for the Secrets that pods hold.
func (n *namespace) endAccess(ctx context.Context, kept, lost, held []string) error {
	role := n.role(kept, lost)
	recorded, err := n.put(ctx, role)
	if err != nil {
		return err
	}
	var owed []string
	request := "reader-left-" + n.name + "-" + n.found[role.id()].Metadata.ResourceVersion
	for _, name := range lost {
		switch secret := n.spec.Secret(name); {
		case secret == nil || secret.Rotation == nil || !slices.ContainsFunc(secret.Keys, func(key *specs.Key) bool { return key.Rotate }):
			n.result.add(name, n.removal(), "%s loses access, but the values that it has seen stay valid", n.name)
		case slices.Contains(held, name), n.Prune && !recorded:
			owed = append(owed, name)
		case n.Listed(name).Absent:
			owed = append(owed, name)
			n.result.add(name, report.Waiting, "%s has lost access; the first run that finds the Secret there rotates it", n.name)
		default:
			if err := n.askForRotation(ctx, name, request); err != nil {
				return fmt.Errorf("asking for the rotation of %s: %w", name, err)
			}
			n.result.add(name, n.removal(), "%s loses access, which makes a rotation due", n.name)
			if n.Prune {
				// No pass follows that would put the request in the companion, so it could still be deleted with the Secret.
				owed = append(owed, name)
			}
		}
	}
	_, err = n.put(ctx, n.role(kept, owed))
	return err
}

func (n *namespace) askForRotation(ctx context.Context, name, request string) error {
	if n.DryRun {
		return nil
	}
	// Two namespaces may lose one Secret at once.
	n.writingSecret.Lock()
	defer n.writingSecret.Unlock()
	for attempt := 1; ; attempt++ {
		stored, err := n.client.Get(ctx, n.spec.Namespace, name)
		if err != nil || stored == nil {
			return cmp.Or(err, errors.New("it has just been deleted"))
		}
		asked := stored.Clone()
		asked.Annotations[state.RotateAnnotation], asked.OnlyMetadata = request, true
		n.result.noteWrite()
		if _, err = n.client.Write(ctx, n.spec.Namespace, asked); !errors.Is(err, kube.ErrConflict) || attempt == maxAttempts {
			return err
		}
	}
}
