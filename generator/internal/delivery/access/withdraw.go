package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// withdraw removes the copies and the access that the spec no longer gives.
func (n *namespace) withdraw(ctx context.Context) error {
	stay := slices.Concat(n.declared(), n.spared())
	held, err := n.removeCopies(ctx)
	if err != nil {
		return err
	}
	var kept, lost []string
	for _, secret := range n.granted() {
		if slices.Contains(stay, secret) || slices.Contains(held, secret) {
			kept = append(kept, secret)
		} else {
			lost = append(lost, secret)
		}
	}
	if lost = set(append(lost, n.withdrawn()...)); len(lost) > 0 {
		if err := n.endAccess(ctx, kept, lost); err != nil {
			return err
		}
	}
	if len(kept) > 0 || len(n.grants) > 0 {
		return nil
	}
	for _, o := range []*object{n.store(), n.binding(), n.account(), n.role(nil)} {
		if err := n.remove(ctx, o.id()); err != nil {
			return err
		}
	}
	return nil
}

// spared are the granted Secrets whose readers stay as they are, because the spec is silent about them. It
// may be only a part of the whole.
func (n *namespace) spared() []string {
	return slices.DeleteFunc(n.granted(), func(name string) bool {
		switch secret := n.spec.Secret(name); {
		case secret == nil && !n.Prune && n.isPublished(name):
			n.result.add(name, report.Undeclared, "%s keeps its access until the Secret is pruned", n.name)
			return false
		case secret != nil && secret.ExportedByDefault():
			n.result.add(name, report.Blocked, "%s", staysWithheld(secret))
			return false
		}
		return len(n.Names) == 0 || slices.Contains(n.Names, name)
	})
}

// removeCopies deletes the copies that are no longer asked for. It returns the Secrets of those that have to stay.
func (n *namespace) removeCopies(ctx context.Context) (held []string, err error) {
	spared := n.spared()
	for id, copier := range n.found {
		if id.kind != api.KindClusterExternalSecret || slices.ContainsFunc(n.grants, func(g grant) bool { return n.copierName(g.As) == id.name }) {
			continue
		}
		secret, as := "", copier.Spec.Child.Target.Name
		if read := copier.Spec.Child.secrets(); len(read) > 0 {
			secret = read[0]
		}
		if slices.Contains(spared, secret) {
			continue
		}
		if use := n.useOf(ctx, as); use != "" {
			held = append(held, secret)
			n.result.add(secret, report.Undeclared, "%s keeps its access and the copy %s, %s: run `prune` to take them away", n.name, as, use)
			continue
		}
		if err := n.remove(ctx, id); err != nil {
			return nil, err
		}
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
func (n *namespace) useOf(ctx context.Context, copyName string) (use string) {
	if n.Prune {
		return ""
	}
	err := n.operator.EachPod(ctx, n.name, func(pod *kube.Pod) {
		if slices.Contains(pod.Spec.Secrets(), copyName) {
			use = "which the pod " + pod.Metadata.Name + " uses"
		}
	})
	if err != nil {
		return fmt.Sprintf("which a pod may use (%v)", err)
	}
	return use
}

// withdrawn are the Secrets whose access an earlier run ended, and whose rotation it did not get to ask for.
func (n *namespace) withdrawn() []string {
	if role := n.found[objectID{kindRole, n.accountName()}]; role != nil {
		return strings.Fields(role.Metadata.Annotations[withdrawnAnnotation])
	}
	return nil
}

// endAccess narrows the Role before it asks for the rotations, so that the namespace never
// sees the new values. In between, the Role records what is owed, in case the run is killed.
func (n *namespace) endAccess(ctx context.Context, kept, lost []string) error {
	role := n.role(kept)
	role.Metadata.Annotations = map[string]string{withdrawnAnnotation: strings.Join(lost, " ")}
	if _, err := n.put(ctx, role); err != nil {
		return err
	}
	request := "reader-left-" + n.name + "-" + n.found[role.id()].Metadata.ResourceVersion
	for _, name := range lost {
		if secret := n.spec.Secret(name); secret == nil || secret.Rotation == nil {
			n.result.add(name, n.removal(), "%s loses access, but the values that it has seen stay valid", n.name)
			continue
		}
		if err := n.askForRotation(ctx, name, request); err != nil {
			return fmt.Errorf("asking for the rotation of %s: %w", name, err)
		}
		n.result.add(name, n.removal(), "%s loses access, which makes a rotation due", n.name)
	}
	_, err := n.put(ctx, n.role(kept))
	return err
}

func (n *namespace) askForRotation(ctx context.Context, name, request string) error {
	if n.DryRun {
		return nil
	}
	// Two namespaces may lose one Secret at once.
	n.writingSecret.Lock()
	defer n.writingSecret.Unlock()
	stored, err := n.operator.Get(ctx, n.spec.Namespace, name)
	if err != nil || stored == nil {
		return err
	}
	asked := stored.Clone()
	asked.Annotations[state.RotateAnnotation], asked.OnlyMetadata = request, true
	n.result.noteWrite()
	_, err = n.operator.Write(ctx, n.spec.Namespace, asked)
	return err
}
