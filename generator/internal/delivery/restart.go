package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// restart is one workload's restart for one change.
type restart struct {
	report.Restart
	change *Change
	// pods are its old pods.
	pods []*oldPod
	// now is the API server's time.
	now time.Time
	// retry is true when it failed in a way that may pass.
	retry bool
}

// restartsByWorkload makes a restart for each change and each workload that asks for it, and returns those that can be made.
func (t *tracker) restartsByWorkload() map[report.Object][]*restart {
	all := map[report.Object][]*restart{}
	for _, p := range t.changes {
		for _, old := range p.pods {
			w := old.workload
			if old.onChange != kube.OnChangeRestart || old.terminating && !restartable(w.Kind) {
				continue
			}
			if p.restarts[w] == nil {
				r := &restart{Restart: report.Restart{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}, change: &p.Change, now: t.cluster.ServerTime()}
				if p.restarts[w] = r; restartable(w.Kind) {
					all[w] = append(all[w], r)
				} else {
					r.State, r.Why = report.RestartStalled, cannotRestart(w.Kind)+": replace its pods yourself"
				}
			}
			p.restarts[w].pods = append(p.restarts[w].pods, old)
		}
	}
	return all
}

// restart patches each workload once, for all the changes that are ready.
func (t *tracker) restart(ctx context.Context, dryRun bool) {
	if t.consumersError != nil {
		return // A consumer that could not be read may be one that has not synced.
	}
	all := t.restartsByWorkload()
	errs := make(chan error, len(all))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for name, restarts := range all {
		group.Go(func() error {
			errs <- t.restartWorkload(ctx, name, restarts, dryRun)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	for range all {
		t.restartErrors = append(t.restartErrors, <-errs)
	}
	for _, restarts := range all {
		for _, r := range restarts {
			if r.Began {
				r.record()
			}
		}
	}
}

// patchAttempts bounds the conflicts with a workload's controller, which often writes its status.
const patchAttempts = 5

func (t *tracker) restartWorkload(ctx context.Context, name report.Object, restarts []*restart, dryRun bool) error {
	err := t.tryRestart(ctx, name, restarts, dryRun)
	for attempt := 1; apierrors.IsConflict(err) && attempt < patchAttempts; attempt++ {
		err = t.tryRestart(ctx, name, restarts, dryRun)
	}
	if err == nil {
		return nil
	}
	for _, r := range restarts {
		r.State, r.Why, r.retry = report.RestartFailed, err.Error(), mayPass(err)
	}
	return fmt.Errorf("restarting %s: %w", name, err)
}

func (t *tracker) tryRestart(ctx context.Context, name report.Object, restarts []*restart, dryRun bool) error {
	w, err := t.cluster.Workload(ctx, name.Kind, name.Namespace, name.Name)
	if apierrors.IsNotFound(err) {
		for _, r := range restarts {
			r.State, r.Why = report.RestartStalled, "the cluster does not serve the kind "+name.Kind+": replace its pods yourself"
		}
		return nil
	} else if err != nil {
		return err
	}
	owner := t.scope.Spec.Owner
	var due []*restart
	for _, r := range restarts {
		if r.State, r.Why = r.decide(owner, w, restarts); r.State == report.RestartPlanned && r.change.made() {
			due = append(due, r)
		}
	}
	if dryRun || len(due) == 0 {
		return nil
	}
	if err := t.patch(ctx, w, due); err != nil {
		return err
	}
	for _, r := range due {
		r.State, r.Why = r.afterPatch(w)
		r.Began = true
	}
	return nil
}

// patch restarts a workload for those changes.
func (t *tracker) patch(ctx context.Context, w *kube.Workload, due []*restart) error {
	if w.Kind == kube.KindRollout {
		at := t.cluster.ServerTime()
		for _, r := range due {
			at = later(at, r.lastSync().Add(time.Second))
		}
		return t.cluster.RestartRollout(ctx, w, at)
	}
	next := stampOf(w)
	for _, r := range due {
		next.add(t.scope.Spec.Owner, r.change)
	}
	return t.cluster.AnnotatePods(ctx, w, stampAnnotation, next.String())
}

// lastSync is when the last of the copies that the old pods read got the new value.
func (r *restart) lastSync() time.Time {
	last := r.change.At
	for _, p := range r.pods {
		for _, c := range p.copies {
			last = later(last, c.Synced)
		}
	}
	return last
}

// clockSlack tells a Rollout's restart that has begun from one that a person has scheduled.
const clockSlack = time.Minute

// begun reports whether the workload has been restarted for the change.
func (r *restart) begun(owner string, w *kube.Workload) bool {
	if w.Kind != kube.KindRollout {
		return stampOf(w).covers(owner, r.change)
	}
	// Only an overlap keeps the time of the first sync. Without one it moves with every refresh.
	since := r.change.At
	if r.change.Overlap {
		since = r.lastSync()
	}
	return r.change.made() && w.Spec.RestartAt.After(since) && w.Spec.RestartAt.Before(later(r.now, since).Add(clockSlack))
}

// replaced reports whether the restart that was begun has made the pod.
func (r *restart) replaced(owner string, w *kube.Workload, p *oldPod) bool {
	if w.Kind == kube.KindRollout {
		return !p.created.Before(w.Spec.RestartAt)
	}
	return p.stamp.covers(owner, r.change)
}

func stampOf(w *kube.Workload) stamp {
	return parseStamp(w.Pod().Metadata.Annotations[stampAnnotation])
}

// decide says where the restart stands. Planned means that the workload is to be
// patched, and the empty state that there is nothing to do or to report. w is nil if
// the workload is gone. siblings are its restarts for every change, this one included.
func (r *restart) decide(owner string, w *kube.Workload, siblings []*restart) (report.RestartState, string) {
	// A Rollout that takes its template from another object is known only by its pods.
	if w == nil || w.Spec.WorkloadRef == nil && w.Pod().Metadata.Annotations[kube.OnChangeAnnotation] != kube.OnChangeRestart {
		return "", ""
	}
	begun := r.begun(owner, w)
	staying := slices.DeleteFunc(slices.Clone(r.pods), func(p *oldPod) bool { return p.terminating })
	switch unsynced := r.unsyncedAmong(siblings); {
	case len(staying) == 0 && !begun:
		return "", ""
	case !r.change.made():
		return report.RestartPlanned, ""
	case r.change.Lagging != "" && !begun:
		return report.RestartWaiting, fmt.Sprintf("Secret %s does not have the new value yet", r.change.Lagging)
	case unsynced != nil && unsynced.sync == nil:
		return report.RestartStalled, fmt.Sprintf("nothing brings the new value to Secret %s any more", unsynced.Name)
	case unsynced != nil:
		return report.RestartWaiting, unsynced.writer() + " has not synced"
	case begun && r.cached() == nil && slices.ContainsFunc(staying, func(p *oldPod) bool { return r.replaced(owner, w, p) }):
		if w.Kind == kube.KindRollout {
			return "", "" // Its new pods only seem old, because the copy has been refreshed again.
		}
		return report.RestartStalled, "it was restarted for this version, but the Secret has been written since: restart it yourself"
	case begun:
		return r.afterPatch(w)
	case r.recorded():
		return report.RestartStalled, "something has removed what restarted it: restart it yourself"
	case w.Metadata.Controller().Kind != "" && !r.change.Fresh && !r.change.Overlap:
		// An operator may undo the patch, and without an overlap nothing remembers that it was made.
		return report.RestartStalled, fmt.Sprintf("its %s may undo a restart, so only the run that makes a change tries one: restart it yourself", w.Metadata.Controller().Kind)
	}
	return report.RestartPlanned, ""
}

// unsyncedAmong returns a copy that the restart must wait for, or nil. A stamp also
// vouches for the earlier changes of its Secret, so their copies count too.
func (r *restart) unsyncedAmong(siblings []*restart) *trackedCopy {
	for _, other := range siblings {
		if other.change.Secret != r.change.Secret || !other.change.made() || other.change.Seq > r.change.Seq {
			continue
		}
		for _, p := range other.pods {
			if c := p.unsynced(); c != nil {
				return c
			}
		}
	}
	return nil
}

// cached returns a copy that a restart may not renew for the old pods, or nil.
func (r *restart) cached() *trackedCopy {
	for _, p := range r.pods {
		if c := p.cached(); c != nil {
			return c
		}
	}
	return nil
}

// afterPatch is the state of a workload that has been restarted, and still has old pods.
func (r *restart) afterPatch(w *kube.Workload) (report.RestartState, string) {
	if c := r.cached(); c != nil {
		return report.RestartStalled, c.whyCached()
	}
	if why := w.KeepsOldPods(); why != "" {
		return report.RestartStalled, why + ", so its old pods stay"
	}
	return report.RestartRolling, ""
}

// record notes the restart in a copy that led to it.
func (r *restart) record() {
	c := r.pods[0].copies[0]
	c.Restarted, c.recorded = append(slices.Clone(c.Restarted), r.Kind+"/"+r.Name), true
}

// recorded reports whether an earlier look has restarted the workload for this change.
func (r *restart) recorded() bool {
	return slices.ContainsFunc(r.change.Copies, func(c state.Copy) bool {
		return c.Namespace == r.Namespace && slices.Contains(c.Restarted, r.Kind+"/"+r.Name)
	})
}
