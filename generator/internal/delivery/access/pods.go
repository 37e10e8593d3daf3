package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/kube"
)

// podUses is what one list has shown of a namespace's pods.
type podUses struct {
	// bySecret is by the name of a Secret in that namespace.
	bySecret map[string][]podUse
	err      error
}

type podUse struct {
	pod, key string
	created  time.Time
}

func (n *namespace) listPods(ctx context.Context) *podUses {
	if n.pods == nil {
		n.pods = &podUses{bySecret: map[string][]podUse{}}
		n.pods.err = n.eachPod(ctx, n.name, func(pod *kube.Pod) {
			for _, u := range pod.Spec.Uses() {
				n.pods.bySecret[u.Secret] = append(n.pods.bySecret[u.Secret], podUse{pod.Metadata.Name, u.Key, pod.Metadata.CreationTimestamp})
			}
		})
	}
	return n.pods
}

// useOf says why a copy may be in use, and is empty if it is not.
// Unless until is zero, the pods that were created later do not count. If keys are given, only those do.
func (n *namespace) useOf(ctx context.Context, copyName string, until time.Time, keys ...string) string {
	pods := n.listPods(ctx)
	if pods.err != nil {
		return fmt.Sprintf("which a pod may use (%v)", pods.err)
	}
	for _, u := range pods.bySecret[copyName] {
		if (keys == nil || u.key == "" || slices.Contains(keys, u.key)) && (until.IsZero() || !u.created.After(until)) {
			n.result.noteWait()
			return "which the pod " + u.pod + " uses"
		}
	}
	return ""
}

// relianceOn names a copy from which a pod may have the Secret's values, and says why. Prune overrules the pods.
func (n *namespace) relianceOn(ctx context.Context, secret string) (as, use string) {
	if n.prune && !n.skips(secret) {
		return "", ""
	}
	copies := n.copiesOf(secret)
	for _, as := range slices.Sorted(maps.Keys(copies)) {
		if use := n.useOf(ctx, as, copies[as]); use != "" {
			return as, use
		}
	}
	return "", ""
}

// copiesOf has the names of a Secret's copies, ours and the namespace's own. One that has gone over to another Secret has the time of that.
func (n *namespace) copiesOf(secret string) map[string]time.Time {
	copies := map[string]time.Time{}
	for name, e := range n.children {
		if as := cmp.Or(e.Spec.Target.Name, name); name != childName(as) && e.Spec.Store.Name == n.storeName() && slices.Contains(e.Spec.secrets(), secret) {
			copies[as] = time.Time{}
		}
	}
	for _, copier := range n.copiers() {
		if until, was := copier.formerly()[secret]; copier.copied() == secret {
			copies[copier.Spec.Child.Target.Name] = time.Time{}
		} else if was {
			copies[copier.Spec.Child.Target.Name] = until
		}
	}
	return copies
}
