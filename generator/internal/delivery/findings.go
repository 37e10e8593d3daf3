package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// byForce is the way out for a holder that no sync or restart releases.
const byForce = "use revoke --force or maxOverlap"

func (t *tracker) findings() []Finding {
	findings := make([]Finding, len(t.changes))
	for i, p := range t.changes {
		findings[i] = t.finding(p)
	}
	return findings
}

func (t *tracker) finding(p *progress) Finding {
	f := Finding{Copies: append(p.recordedCopies(), mirrorRecords(p.mirrored)...), Pods: p.podNames(), Frozen: p.frozen(t.scope.Namespace), Restarts: p.reportRestarts(), Unfinished: p.unfinished(), awaited: p.awaited()}
	if t.consumersError == nil {
		f.Delivered = deliveredAt(&p.Change, p.copies)
	}
	unread := func(resource, namespace string, err error) {
		if err != nil {
			f.Unfinished = f.Unfinished || mayPass(err)
			f.Holders = append(f.Holders, listHolder(resource, namespace, err))
		}
	}
	unread("consumers", "", t.consumersError)
	unread("pushsecrets", t.scope.Namespace, t.pushError)
	for _, namespace := range p.namespaces(t.scope.Namespace) {
		unread("pods", namespace, t.podErrors[namespace])
		f.Denied = f.Denied || kube.Denied(t.podErrors[namespace])
	}
	f.Unfinished = f.Unfinished || len(p.mirrored) > 0 && slices.ContainsFunc(t.mirrors.errors(), mayPass)
	if p.Overlap {
		f.Holders = slices.Concat(f.Holders, t.mirrors.unseen(t.scope.Namespace, p.mirrored), p.holders(t.scope.Namespace))
	} else {
		f.Holders = nil
	}
	return f
}

// namespaces names, in order, our own and those that have a copy.
func (p *progress) namespaces(own string) []string {
	names := []string{own}
	for _, c := range p.copies {
		names = append(names, c.Namespace)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *progress) reportRestarts() []report.Restart {
	var all []report.Restart
	for _, r := range p.restarts {
		if r.State != "" {
			all = append(all, r.Restart)
		}
	}
	slices.SortFunc(all, func(a, b report.Restart) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return all
}

// unfinished reports whether a sync is still wanted that may come by itself, or a restart is to be tried again.
func (p *progress) unfinished() bool {
	for _, r := range p.restarts {
		if r.retry {
			return true
		}
	}
	return slices.ContainsFunc(p.wantedCopies(), func(c *trackedCopy) bool { return c.sync.State != report.ConsumerFrozen })
}

// wantedCopies returns the copies that are owed the new value, as far as an overlap or a restart depends on them.
func (p *progress) wantedCopies() []*trackedCopy {
	if !p.made() {
		return nil
	}
	restarting := map[secretName]bool{}
	for _, old := range p.pods {
		for _, c := range old.copies {
			restarting[nameOf(c.Copy)] = restarting[nameOf(c.Copy)] || old.asksForRestart()
		}
	}
	return slices.DeleteFunc(slices.Clone(p.copies), func(c *trackedCopy) bool { return !c.owed() || !p.Overlap && !restarting[nameOf(c.Copy)] })
}

func listHolder(resource, namespace string, err error) report.Holder {
	release := "the next pass tries again"
	switch {
	case kube.Denied(err) && resource == "pods":
		release = "grant the right to list them (the chart's workloads.enabled)"
	case kube.Denied(err):
		release = "grant the right to list them (the chart's consumers.enabled)"
	}
	return report.Holder{Kind: report.KindList, Namespace: namespace, Name: resource, Why: fmt.Sprintf("it could not be read, so any of them may hold the old value: %s (%v)", release, err)}
}

// holders returns the consumers, PushSecrets and pods that may have the old value.
func (p *progress) holders(namespace string) []report.Holder {
	var all []report.Holder
	for _, c := range p.copies {
		if why := c.whyItHolds(p.made()); why != "" {
			all = append(all, c.holder(why))
		}
	}
	for _, push := range p.pushes {
		why := "it sends the value to another store, whose readers cannot be seen: once they have the new one, " + byForce
		if push.Frozen != "" {
			why = "it leaves the old value in another store: " + push.Frozen
		}
		all = append(all, report.Holder{Kind: eso.KindPush, Namespace: namespace, Name: push.Name, Why: why})
	}
	for _, old := range p.pods {
		if p.made() {
			all = append(all, report.Holder{Kind: kindPod, Namespace: old.namespace, Name: old.name, Why: old.whyItHolds(p.restarts[old.workload])})
		}
	}
	return all
}

func (p *progress) podNames() []report.Object {
	var names []report.Object
	for _, old := range p.pods {
		names = append(names, report.Object{Kind: kindPod, Namespace: old.namespace, Name: old.name})
	}
	return names
}

// frozen returns the consumers that are set up never to take the new value.
func (p *progress) frozen(namespace string) []report.Holder {
	var all []report.Holder
	for _, c := range p.copies {
		if c.owed() && c.sync.Frozen != "" {
			all = append(all, c.holder(c.sync.Frozen+"; "+c.sync.Renewal))
		}
	}
	for _, push := range p.pushes {
		if push.Frozen != "" {
			all = append(all, report.Holder{Kind: eso.KindPush, Namespace: namespace, Name: push.Name, Why: push.Frozen})
		}
	}
	return all
}

// holder names the copy's consumer or, for a mirror, the copy itself.
func (c *trackedCopy) holder(why string) report.Holder {
	if isMirrorTool(c.Consumer) {
		return report.Holder{Kind: report.KindSecret, Namespace: c.Namespace, Name: c.Name, Why: why}
	}
	return report.Holder{Kind: eso.KindConsumer, Namespace: c.Namespace, Name: c.Consumer, Why: why}
}

func (c *trackedCopy) whyCached() string {
	return fmt.Sprintf("Secret %s was immutable, so a node gives its old value to new pods too while any pod there uses it: "+
		"give the copy another name, or stop all those pods and run apply before you start them again", c.Name)
}

// whyItHolds is empty unless the copy's consumer is a holder.
func (c *trackedCopy) whyItHolds(made bool) string {
	switch d := c.sync; {
	case !c.filled():
		return ""
	case d.OtherKind != "":
		return fmt.Sprintf("it writes a %s, whose readers cannot be seen: once they have the new value, %s", d.OtherKind, byForce)
	case c.synced() || !made:
		return ""
	case d.State == report.ConsumerFrozen:
		return d.Why + "; to release it, " + d.Renewal
	case d.State == report.ConsumerFailing || d.State == report.ConsumerWaiting:
		return "its last sync failed, and ESO keeps trying: " + d.Why
	default:
		return "its next sync releases it: " + d.Why
	}
}

// whyItHolds explains an old pod. r is its workload's restart, or nil.
func (p *oldPod) whyItHolds(r *restart) string {
	unsynced := p.unsynced()
	switch {
	case p.terminating:
		return "it is terminating, and holds the old value until it has ended"
	case unsynced != nil && !unsynced.filled():
		return fmt.Sprintf("it reads Secret %s, to which %s no longer brings the value: put that back, or remove the pod", unsynced.Name, unsynced.writer())
	case unsynced != nil:
		return fmt.Sprintf("it reads Secret %s, which does not have the new value yet, and needs a restart after that", unsynced.Name)
	case p.cached() != nil:
		return p.cached().whyCached()
	}
	c := p.copies[0]
	return fmt.Sprintf("it may have started before Secret %s changed at %s: %s", c.Name, c.Synced.UTC().Format(time.RFC3339), p.release(r))
}

// release says what would end a pod whose copies have all synced.
func (p *oldPod) release(r *restart) string {
	workload := p.workload.Kind + " " + p.workload.Name
	switch {
	case r != nil && r.State == report.RestartRolling:
		return workload + " is being restarted"
	case r != nil && r.State == report.RestartPlanned:
		return "the next apply restarts " + workload
	case r != nil && r.Why != "":
		return workload + " does not replace it: " + r.Why
	case p.onChange != "" && p.onChange != kube.OnChangeRestart:
		return fmt.Sprintf("its %s must be %s or %s", kube.OnChangeAnnotation, kube.OnChangeRestart, kube.OnChangeIgnore)
	case restartable(p.workload.Kind):
		return fmt.Sprintf("restart %s, or give its pods %s: %s", workload, kube.OnChangeAnnotation, kube.OnChangeRestart)
	case p.workload.Kind == "Job":
		return "wait for " + workload + " to end"
	case p.workload.Kind != kindPod:
		return "have " + workload + " replace it, or delete the pod"
	}
	return "delete the pod"
}
