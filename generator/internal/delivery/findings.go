package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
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
	f := Finding{Copies: p.recordedCopies(), Restarts: p.reportRestarts(), Unfinished: p.unfinished(), awaited: p.awaited()}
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
	if p.Overlap {
		f.Holders = append(f.Holders, p.holders(t.scope.Namespace)...)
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
	return slices.ContainsFunc(p.wantedCopies(), func(c *trackedCopy) bool { return c.delivery.State != report.ConsumerFrozen })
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
			all = append(all, report.Holder{Kind: api.KindExternalSecret, Namespace: c.Namespace, Name: c.Consumer, Why: why})
		}
	}
	for _, name := range p.pushers {
		why := "it sends the value to another store, whose readers cannot be seen: once they have the new one, " + byForce
		all = append(all, report.Holder{Kind: api.KindPushSecret, Namespace: namespace, Name: name, Why: why})
	}
	for _, old := range p.pods {
		if p.made() {
			all = append(all, report.Holder{Kind: "Pod", Namespace: old.namespace, Name: old.name, Why: old.whyItHolds(p.restarts[old.workload])})
		}
	}
	return all
}

// whyItHolds is empty unless the copy's consumer is a holder.
func (c *trackedCopy) whyItHolds(made bool) string {
	switch d := c.delivery; {
	case d == nil:
		return ""
	case d.OtherKind != "":
		return fmt.Sprintf("it writes a %s, whose readers cannot be seen: once they have the new value, %s", d.OtherKind, byForce)
	case c.synced() || !made:
		return ""
	case d.State == report.ConsumerFrozen:
		return d.Why + "; to release it, " + d.Renewal
	case d.State == report.ConsumerFailing || d.State == report.ConsumerWaiting:
		return "it cannot sync until this is mended: " + d.Why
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
	case unsynced != nil && unsynced.delivery == nil:
		return fmt.Sprintf("it reads Secret %s, to which ExternalSecret %s no longer brings the value: put that back, or remove the pod", unsynced.Name, unsynced.Consumer)
	case unsynced != nil:
		return fmt.Sprintf("it reads Secret %s, which does not have the new value yet, and needs a restart after that", unsynced.Name)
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
	}
	return "delete the pod"
}
