package delivery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// parallelRequests is small, because each may hold a page of pods in memory.
const parallelRequests = 4

// tracker is one call of Advance: the changes, and what has been read of the cluster.
type tracker struct {
	*Client
	scope   eso.Scope
	changes []*progress

	// These are the errors of the last lists. podErrors is by namespace.
	consumersError, pushError error
	podErrors                 map[string]error
	mirrors                   mirrorSearch
	// restartErrors are those of reading and patching workloads.
	restartErrors []error
}

// progress is what is known of one change.
type progress struct {
	Change
	copies []*trackedCopy
	// pushes are the PushSecrets that send a changed key.
	pushes []eso.Push
	// mirrored are the changed Secrets that another tool may mirror.
	mirrored []mirroredSecret
	pods     []*oldPod
	restarts map[report.Object]*restart
}

func newTracker(client *Client, scope eso.Scope, changes []Change) *tracker {
	t := &tracker{Client: client, scope: scope}
	sources := make(map[string]*Source, len(scope.Sources))
	for i := range scope.Sources {
		sources[scope.Sources[i].Name] = &scope.Sources[i]
	}
	for _, change := range changes {
		p := &progress{Change: change, restarts: map[report.Object]*restart{}}
		p.mirrored, p.Copies = findMirrored(&change, sources)
		p.track(scope.Namespace, nil, nil)
		t.changes = append(t.changes, p)
	}
	return t
}

// track updates the copies, and keeps what it has learned for the next time.
func (p *progress) track(namespace string, consumers *eso.Snapshot, mirrors []Copy) {
	rewritten := func(c state.Copy) time.Time { return consumers.Rewritten(c, p.At) }
	p.copies = trackCopies(&p.Change, namespace, append(consumers.Copies(p.Keys, p.At), mirrors...), rewritten)
	p.Copies = p.recordedCopies()
}

func (p *progress) recordedCopies() []state.Copy {
	var copies []state.Copy
	for _, c := range p.copies {
		if c.recorded {
			copies = append(copies, c.Copy)
		}
	}
	return copies
}

func (t *tracker) wantsHolders() bool {
	return slices.ContainsFunc(t.changes, func(p *progress) bool { return p.Overlap })
}

// worthLooking is false when only restarts are wanted, and pods may not be listed.
// One small request finds that out.
func (t *tracker) worthLooking(ctx context.Context) bool {
	if len(t.changes) == 0 || t.wantsHolders() {
		return len(t.changes) > 0
	}
	_, err := t.cluster.Pod(ctx, t.scope.Namespace, "secretseed")
	if kube.Denied(err) {
		t.podErrors, t.consumersError = map[string]error{t.scope.Namespace: err}, err
	}
	return !kube.Denied(err)
}

// readConsumers updates the copies of each change. After an error they stay as they were.
func (t *tracker) readConsumers(ctx context.Context) {
	var recorded []state.Copy
	for _, p := range t.changes {
		recorded = append(recorded, p.Copies...)
	}
	consumers, err := eso.TakeSnapshot(ctx, t.operators, t.scope, recorded)
	if errors.Is(err, eso.ErrNotInstalled) {
		err = nil
	}
	if t.consumersError = err; err != nil {
		return
	}
	if t.wantsHolders() {
		t.pushError = consumers.ReadPushSecrets(ctx)
	}
	t.readMirrors(ctx)
	for _, p := range t.changes {
		p.track(t.scope.Namespace, consumers, t.mirrors.copies(p))
		p.pushes = consumers.Pushes(p.Keys)
	}
}

// readPods finds the old pods of each change, in the namespaces that have its copies.
func (t *tracker) readPods(ctx context.Context) {
	tracked := map[secretName]bool{}
	for _, p := range t.changes {
		for _, c := range p.copies {
			tracked[nameOf(c.Copy)] = true
		}
	}
	var readers map[secretName][]*pod
	readers, t.podErrors = readersOf(ctx, t.cluster, tracked)
	for _, p := range t.changes {
		t.noteEmptiedCaches(p, readers)
		p.pods = oldPods(t.scope.Spec.Owner, &p.Change, p.copies, readers)
	}
}

// noteEmptiedCaches finds the immutable copies that no pod names. A kubelet forgets a Secret
// when its last pod that names it has ended, so every later pod gets the new value.
func (t *tracker) noteEmptiedCaches(p *progress, readers map[secretName][]*pod) {
	for _, c := range p.copies {
		if c.Cached && c.synced() && len(readers[nameOf(c.Copy)]) == 0 && t.podErrors[c.Namespace] == nil {
			c.Cached = false
		}
	}
	p.Copies = p.recordedCopies()
}

// failure joins the errors that are not for a lack of rights, of which it names one for each kind of request.
func (t *tracker) failure(waitErr error) error {
	var errs []error
	for _, kind := range [][]error{{t.consumersError}, {t.pushError}, t.mirrors.errors(), slices.Collect(maps.Values(t.podErrors)), t.restartErrors} {
		if i := slices.IndexFunc(kind, mayPass); i >= 0 {
			errs = append(errs, kind[i])
		}
	}
	return errors.Join(append(errs, waitErr)...)
}

// mayPass reports whether err is one that another attempt might not meet.
func mayPass(err error) bool { return err != nil && !kube.Denied(err) }
