package delivery

import (
	"context"
	"fmt"
	"slices"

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
	// retry is true when it failed in a way that may pass.
	retry bool
}

// restartsByWorkload makes a restart for each change and each workload that asks for it.
func (t *tracker) restartsByWorkload() map[report.Object][]*restart {
	all := map[report.Object][]*restart{}
	for _, p := range t.changes {
		for _, old := range p.pods {
			if !old.asksForRestart() {
				continue
			}
			w := old.workload
			if p.restarts[w] == nil {
				p.restarts[w] = &restart{Restart: report.Restart{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}, change: &p.Change}
				all[w] = append(all[w], p.restarts[w])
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
	if err != nil {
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
	next := stampOf(w)
	for _, r := range due {
		next.add(owner, r.change)
	}
	if err := t.cluster.AnnotatePods(ctx, w, stampAnnotation, next.String()); err != nil {
		return err
	}
	for _, r := range due {
		r.State, r.Why = afterPatch(w)
		r.Began = true
	}
	return nil
}

func stampOf(w *kube.Workload) stamp {
	return parseStamp(w.Pod().Metadata.Annotations[stampAnnotation])
}

// decide says where the restart stands. Planned means that the workload is to be
// patched, and the empty state that there is nothing to do or to report. w is nil if
// the workload is gone. siblings are its restarts for every change, this one included.
func (r *restart) decide(owner string, w *kube.Workload, siblings []*restart) (report.RestartState, string) {
	if w == nil || w.Pod().Metadata.Annotations[kube.OnChangeAnnotation] != kube.OnChangeRestart {
		return "", ""
	}
	stamped := stampOf(w).covers(owner, r.change)
	staying := slices.DeleteFunc(slices.Clone(r.pods), func(p *oldPod) bool { return p.terminating })
	switch unsynced := r.unsyncedAmong(siblings); {
	case len(staying) == 0 && !stamped:
		return "", ""
	case !r.change.made():
		return report.RestartPlanned, ""
	case r.change.Lagging != "" && !stamped:
		return report.RestartWaiting, fmt.Sprintf("Secret %s does not have the new value yet", r.change.Lagging)
	case unsynced != nil && unsynced.delivery == nil:
		return report.RestartStalled, fmt.Sprintf("nothing brings the new value to Secret %s any more", unsynced.Name)
	case unsynced != nil:
		return report.RestartWaiting, fmt.Sprintf("ExternalSecret %s has not synced", unsynced.Consumer)
	case stamped && slices.ContainsFunc(staying, func(p *oldPod) bool { return p.stamp.covers(owner, r.change) }):
		return report.RestartStalled, "it was restarted for this version, but the Secret has been written since: restart it yourself"
	case stamped:
		return afterPatch(w)
	case r.recorded():
		return report.RestartStalled, "something has removed the annotation that restarted it: restart it yourself"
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

// afterPatch is the state of a workload that has the stamp, and still has old pods.
func afterPatch(w *kube.Workload) (report.RestartState, string) {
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
