package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/sleep"
	"github.com/secretseed/secretseed/generator/report"
)

const (
	// syncPoll is the pause between looks at consumers that have just been prompted.
	syncPoll = 250 * time.Millisecond
	// podPoll is the pause between looks at pods.
	podPoll = time.Second
	// requestPause spaces Await's requests once there are too many for one podPoll.
	requestPause = 100 * time.Millisecond
	// maxAwaitedCopies bounds the consumers that Await watches for one change.
	maxAwaitedCopies = 5
)

// poll calls look after each pause, until done or the end of ctx. A look that takes long lengthens the next pause.
func poll(ctx context.Context, pause time.Duration, done func() bool, look func()) {
	for next := pause; !done() && sleep.For(ctx, next); {
		start := time.Now()
		look()
		next = max(pause, time.Since(start))
	}
}

// expectsSync reports whether a fresh change wants a copy that should sync in a moment.
func (t *tracker) expectsSync() bool {
	return slices.ContainsFunc(t.changes, func(p *progress) bool {
		return p.Fresh && slices.ContainsFunc(p.wantedCopies(), (*trackedCopy).syncsSoon)
	})
}

// awaitCopies reads the consumers until no sync is expected, or the limit has passed.
func (t *tracker) awaitCopies(ctx context.Context, limit time.Duration) {
	// The limit ends a pause, but not a request: that would leave the consumers unread.
	pausing, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	poll(pausing, syncPoll, func() bool { return !t.expectsSync() }, func() { t.readConsumers(ctx) })
}

// awaitRestarts reads the pods until the restarts that were begun have left no old one.
func (t *tracker) awaitRestarts(ctx context.Context) error {
	poll(ctx, podPoll, func() bool { return len(t.rolling()) == 0 }, func() {
		t.readPods(ctx)
		t.markDone()
	})
	if left := t.rolling(); len(left) > 0 {
		return fmt.Errorf("old pods were left when the wait ended, in %s: %w", strings.Join(left, ", "), context.Cause(ctx))
	}
	// A pod that the caller restarts next must not share its second with a sync, or it would be in doubt.
	for _, p := range t.changes {
		if delivered := deliveredAt(&p.Change, p.copies); p.Fresh && p.Overlap && !delivered.IsZero() {
			_ = t.cluster.AwaitSecondAfter(ctx, earlier(delivered, t.cluster.ServerTime())) // If ctx has ended, nothing follows.
		}
	}
	return t.failedRestarts()
}

// rolling names the workloads whose restart was begun, and is expected to end.
func (t *tracker) rolling() []string {
	return t.restartNames(func(r *restart) bool { return r.Began && r.State == report.RestartRolling })
}

func (t *tracker) failedRestarts() error {
	if failed := t.restartNames(func(r *restart) bool { return r.State == report.RestartFailed && r.change.Fresh }); len(failed) > 0 {
		return errors.New("could not restart " + strings.Join(failed, ", "))
	}
	return nil
}

func (t *tracker) restartNames(match func(*restart) bool) []string {
	var names []string
	for _, p := range t.changes {
		for _, r := range p.restarts {
			if match(r) {
				names = append(names, r.String())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// markDone ends the restarts whose workloads are known to have no old pod.
func (t *tracker) markDone() {
	for _, p := range t.changes {
		unfinished := map[report.Object]bool{}
		for _, old := range p.pods {
			unfinished[old.workload] = true
		}
		for name, r := range p.restarts {
			if r.State == report.RestartRolling && !unfinished[name] && t.podErrors[name.Namespace] == nil {
				r.State = report.RestartDone
			}
		}
	}
}

// awaited is a pod or a consumer as it was last seen.
type awaited struct {
	report.Object
	// identity is a pod's UID, or a consumer's resourceVersion.
	identity string
}

// awaited picks the objects to watch. Every holder must go before anything can be
// revoked, so one pod is enough: when that has gone, the next look picks another.
func (p *progress) awaited() []awaited {
	var all []awaited
	// A mirror is not watched. It leaves the change unfinished, so the loop comes back to it.
	copies := slices.DeleteFunc(p.wantedCopies(), func(c *trackedCopy) bool { return isMirrorTool(c.Consumer) })
	// Consumers that are frozen or failing must not take the places of those that are about to sync.
	if slices.ContainsFunc(copies, (*trackedCopy).syncsSoon) {
		copies = slices.DeleteFunc(copies, func(c *trackedCopy) bool { return !c.syncsSoon() })
	}
	for _, c := range copies[:min(len(copies), maxAwaitedCopies)] {
		all = append(all, awaited{report.Object{Kind: eso.KindConsumer, Namespace: c.Namespace, Name: c.Consumer}, c.sync.Version})
	}
	if p.Overlap && p.made() && len(p.pods) > 0 {
		first := p.pods[0]
		all = append(all, awaited{report.Object{Kind: kindPod, Namespace: first.namespace, Name: first.name}, first.uid})
	}
	return all
}

// await returns nil when a holder of one of the findings may have gone, or a copy may
// have synced. It asks about a few named objects each second, and a request that fails
// counts as no news. If nothing changes, it returns the cause of the end of ctx.
func (c *Client) await(ctx context.Context, findings []Finding) error {
	objects := map[awaited]bool{}
	for i := range findings {
		for _, object := range findings[i].awaited {
			objects[object] = true
		}
	}
	if len(objects) == 0 {
		<-ctx.Done()
		return context.Cause(ctx)
	}
	pause := max(podPoll/time.Duration(len(objects)), requestPause)
	versions := &eso.Versions{Finder: c.operators}
	for {
		for object := range objects {
			if !sleep.For(ctx, pause) {
				return context.Cause(ctx)
			}
			if c.changed(ctx, versions, object) {
				return nil
			}
		}
	}
}

func (c *Client) changed(ctx context.Context, versions *eso.Versions, object awaited) bool {
	if object.Kind == eso.KindConsumer {
		version, err := versions.Of(ctx, object.Namespace, object.Name)
		return err == nil && version != object.identity
	}
	p, err := c.cluster.Pod(ctx, object.Namespace, object.Name)
	return err == nil && (p == nil || p.Metadata.UID != object.identity || p.Ended() ||
		p.Metadata.Annotations[kube.OnChangeAnnotation] == kube.OnChangeIgnore)
}
