package delivery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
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
	// restartErrors are those of reading and patching workloads.
	restartErrors []error
}

// progress is what is known of one change.
type progress struct {
	Change
	copies []*trackedCopy
	// pushers names the PushSecrets that send a changed key.
	pushers  []string
	pods     []*oldPod
	restarts map[report.Object]*restart
}

func newTracker(client *Client, scope eso.Scope, changes []Change) *tracker {
	t := &tracker{Client: client, scope: scope}
	for _, change := range changes {
		p := &progress{Change: change, restarts: map[report.Object]*restart{}}
		p.track(scope.Namespace, nil)
		t.changes = append(t.changes, p)
	}
	return t
}

// track updates the copies, and keeps what it has learned for the next time.
func (p *progress) track(namespace string, d *eso.Deliveries) {
	p.copies = trackCopies(&p.Change, namespace, d.Of(p.Keys, p.At), func(c state.Copy) time.Time { return d.Rewritten(c, p.At) })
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
// That is how most installations run, and one small request finds it out.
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
	deliveries, err := eso.ReadDeliveries(ctx, t.operators, t.scope, recorded)
	if errors.Is(err, api.ErrNotInstalled) {
		err = nil
	}
	if t.consumersError = err; err != nil {
		return
	}
	pushers := func(map[string][]string) []string { return nil }
	if t.wantsHolders() {
		pushers, t.pushError = deliveries.Pushers(ctx)
	}
	for _, p := range t.changes {
		p.track(t.scope.Namespace, deliveries)
		p.pushers = pushers(p.Keys)
	}
}

// readPods finds the old pods of each change, in the namespaces that have its copies.
func (t *tracker) readPods(ctx context.Context) {
	tracked, namespaces := map[secretName]bool{}, map[string]bool{}
	for _, p := range t.changes {
		for _, c := range p.copies {
			tracked[nameOf(c.Copy)], namespaces[c.Namespace] = true, true
		}
	}
	readers := map[secretName][]*pod{}
	t.podErrors = map[string]error{}
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for namespace := range namespaces {
		group.Go(func() error {
			found, err := t.readersIn(ctx, namespace, tracked)
			mutex.Lock()
			defer mutex.Unlock()
			if maps.Copy(readers, found); err != nil {
				t.podErrors[namespace] = err
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in podErrors.
	for _, p := range t.changes {
		p.pods = oldPods(t.scope.Spec.Owner, &p.Change, p.copies, readers)
	}
}

// readersIn returns, by Secret, the pods of a namespace that read a tracked one.
func (t *tracker) readersIn(ctx context.Context, namespace string, tracked map[secretName]bool) (map[secretName][]*pod, error) {
	// A list that starts again shows its pods twice.
	pods := map[string]*pod{}
	err := t.cluster.EachPod(ctx, namespace, func(listed *kube.Pod) {
		uses := slices.DeleteFunc(listed.Spec.Uses(), func(use kube.SecretUse) bool { return !tracked[secretName{namespace, use.Secret}] })
		if len(uses) > 0 {
			pods[listed.Metadata.Name] = newPod(listed, slices.Clone(uses))
		}
	})
	readers := map[secretName][]*pod{}
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		for _, use := range pods[name].uses {
			secret := secretName{namespace, use.Secret}
			if known := readers[secret]; len(known) == 0 || known[len(known)-1] != pods[name] {
				readers[secret] = append(known, pods[name])
			}
		}
	}
	return readers, err
}

// failure joins the errors that are not for a lack of rights, of which it names one for each kind of request.
func (t *tracker) failure(waitErr error) error {
	var errs []error
	for _, kind := range [][]error{{t.consumersError}, {t.pushError}, slices.Collect(maps.Values(t.podErrors)), t.restartErrors} {
		if i := slices.IndexFunc(kind, mayPass); i >= 0 {
			errs = append(errs, kind[i])
		}
	}
	return errors.Join(append(errs, waitErr)...)
}

// mayPass reports whether err is one that another attempt might not meet.
func mayPass(err error) bool { return err != nil && !kube.Denied(err) }
