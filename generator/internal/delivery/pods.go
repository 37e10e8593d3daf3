package delivery

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

const kindPod = "Pod"

// pod is the little that is kept of a pod that reads a tracked copy.
type pod struct {
	namespace, name, uid string
	// workload is what made it, or the pod itself if nothing did.
	workload report.Object
	// created is on the API server's clock. started is when its first container did, on the node's.
	created, started   time.Time
	ready, terminating bool
	onChange           string
	stamp              stamp
	// reloaded is true if Reloader has restarted its workload at some time.
	reloaded bool
	uses     []kube.SecretUse
}

func newPod(p *kube.Pod, uses []kube.SecretUse) *pod {
	meta, controller := &p.Metadata, cmp.Or(p.Controller(), kube.TypedName{Kind: kindPod, Name: p.Metadata.Name})
	isReloaders := func(name string) bool {
		return strings.HasPrefix(name, "STAKATER_") && strings.HasSuffix(name, "_SECRET")
	}
	return &pod{
		namespace: meta.Namespace, name: meta.Name, uid: meta.UID,
		workload: report.Object{Kind: controller.Kind, Namespace: meta.Namespace, Name: controller.Name},
		created:  meta.CreationTimestamp, started: p.FirstStart(), ready: p.Ready(), terminating: !meta.DeletionTimestamp.IsZero(),
		onChange: meta.Annotations[kube.OnChangeAnnotation], stamp: parseStamp(meta.Annotations[stampAnnotation]),
		reloaded: meta.Annotations["reloader.stakater.com/last-reloaded-from"] != "" || p.Spec.HasVariable(isReloaders),
		uses:     uses,
	}
}

// reads reports whether the pod takes a key of the copy that the change affects.
func (p *pod) reads(c *trackedCopy) bool {
	return p.namespace == c.Namespace && slices.ContainsFunc(p.uses, func(use kube.SecretUse) bool { return use.Secret == c.Name && c.affects(use.Key) })
}

// asksForRestart reports whether the pod wants a restart, and has a workload that can give it one.
func (p *pod) asksForRestart() bool {
	return p.onChange == kube.OnChangeRestart && restartable(p.workload.Kind)
}

func restartable(kind string) bool {
	return kind == kube.KindDeployment || kind == kube.KindStatefulSet || kind == kube.KindDaemonSet || kind == kube.KindRollout
}

// cannotRestart is for a kind that is not restartable.
func cannotRestart(kind string) string { return "secretseed cannot restart the kind " + kind }

// mayHold reports whether the pod may have the old value from a copy that it reads. In doubt, it may.
func (p *pod) mayHold(owner string, change *Change, c *trackedCopy) bool {
	switch {
	case p.onChange == kube.OnChangeIgnore:
		return false
	case !c.synced() || c.Cached:
		return true
	case p.stamp.covers(owner, change) && !p.created.Before(earlier(change.At.Truncate(time.Second), c.Synced)):
		// On a pod from before the change, the same number is from before a restore.
		return false
	case p.created.Equal(c.Synced):
		return !p.followedSync(c)
	}
	return p.created.Before(c.Synced)
}

// startMargin covers the rounding of two times, the moment between reading a Secret
// and starting a container, and the kubelet's cache catching up.
const startMargin = 2 * time.Second

// followedSync decides for a pod that was made in the very second of the sync. Reloader
// makes such pods, in answer to the sync. Any other must have read the copy clearly
// later: a container gets its environment when it starts, but volumes are filled before.
func (p *pod) followedSync(c *trackedCopy) bool {
	mounts := slices.ContainsFunc(p.uses, func(use kube.SecretUse) bool { return use.Secret == c.Name && use.Mounted })
	return p.reloaded || !mounts && !p.started.Before(c.Synced.Add(startMargin))
}

// oldPod is a pod that may hold the old value of one change.
type oldPod struct {
	*pod
	// copies are those that it may have the old value from.
	copies []*trackedCopy
}

// oldPods returns those of the readers of each copy that may hold the old value.
//
// Without an overlap nothing is at stake but a restart, and the first sync may not
// have been seen. A pod then counts only if it is as old as the change, give or take
// the usual time of a sync, so that a late look restarts nothing in vain.
func oldPods(owner string, change *Change, copies []*trackedCopy, readers map[secretName][]*pod) []*oldPod {
	var all []*oldPod
	found := map[*pod]*oldPod{}
	for _, c := range copies {
		for _, p := range readers[nameOf(c.Copy)] {
			tooYoung := change.made() && !change.Overlap && p.created.After(change.At.Add(usualSyncTime))
			if tooYoung || p.created.Before(change.WrongFrom) || !p.reads(c) || !p.mayHold(owner, change, c) {
				continue
			}
			if found[p] == nil {
				found[p] = &oldPod{pod: p}
				all = append(all, found[p])
			}
			found[p].copies = append(found[p].copies, c)
		}
	}
	return all
}

// unsynced returns a copy that the pod reads and that lacks the new value, or nil.
func (p *oldPod) unsynced() *trackedCopy {
	for _, c := range p.copies {
		if !c.synced() {
			return c
		}
	}
	return nil
}

// cached returns a copy that the pod reads and that its node may have kept, or nil.
func (p *oldPod) cached() *trackedCopy {
	if i := slices.IndexFunc(p.copies, func(c *trackedCopy) bool { return c.Cached }); i >= 0 {
		return p.copies[i]
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
