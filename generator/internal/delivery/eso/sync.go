package eso

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/report"
)

// timeline holds the facts that decide whether a consumer has caught up. Times
// are whole seconds on the API server's clock, except for syncStarted.
//
// A refresh is asked for only once the second of the change is over, and the
// annotation holds the time of asking. So one request covers every change up to
// that second, however many there were, and a later run can see that it was made.
type timeline struct {
	now time.Time
	// changed is the last change to a source that it reads; zero if there is none.
	changed time.Time
	// storeChanged is when the status of one of its stores last changed.
	storeChanged time.Time
	asked        time.Time
	// answered is true when a good sync has seen the annotation that asked.
	answered bool
	// syncStarted is the start of the last good sync, on the operator's clock.
	syncStarted time.Time
	// statusWritten is zero if the server keeps no record of it.
	statusWritten time.Time
	// Healthy is true when the last sync wrote the copy.
	Healthy bool
	frozen  bool
	created time.Time
	// writesOnce is true if it reports good syncs that leave its first value in place, and there has been a second.
	writesOnce bool
	// held says why it must not be prompted now, if it must not.
	held string
}

// clockSlack is how far the API servers of one cluster may disagree.
const clockSlack = time.Minute

// askedAfter reports whether a refresh was asked for after the event.
// It ignores a time in the future, which would hold back every refresh until then.
func (t timeline) askedAfter(event time.Time) bool {
	return t.asked.After(event) && t.asked.Before(later(t.now, event).Add(clockSlack))
}

// CaughtUp reports whether a good sync read the sources after they changed. There
// are two proofs. One is a sync time later than the change; the server's record of
// the status must be later too, in case the operator's clock is ahead. The other is
// an answered request, which works even if the operator's clock is behind.
func (t timeline) CaughtUp() bool {
	if t.writesOnce && !t.created.After(t.changed) {
		return false
	}
	byClocks := t.syncStarted.After(t.changed) && cmp.Or(t.statusWritten, t.syncStarted).After(t.changed)
	return t.Healthy && (byClocks || t.answered && t.askedAfter(t.changed))
}

// due returns the time after which a refresh is of use: the last change to a source
// or, for a failing consumer, to a store, which may have been mended.
func (t timeline) due() time.Time {
	if t.Healthy {
		return t.changed
	}
	return later(t.changed, t.storeChanged)
}

// owed reports whether to ask for a refresh. Asking once is enough: the operator
// acts on an annotation whenever it next can. A consumer that has failed since
// the change is not asked, because it would only fail again.
func (t timeline) owed() bool {
	switch {
	case t.changed.IsZero() || t.held != "" || t.askedAfter(t.due()):
		return false
	case t.Healthy:
		return !t.frozen && !t.CaughtUp()
	}
	return !t.statusWritten.After(t.due())
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// LiveConsumer is an ExternalSecret or a PushSecret of a cluster that reads our namespace.
type LiveConsumer struct {
	*Consumer
	timeline
	Parent string
	// version is its resourceVersion.
	version  string
	Ready    api.Condition
	Readings []Reading
	// Cause is the first thing known to keep it from syncing.
	Cause *problem
}

// assess works out how far an ExternalSecret has caught up. It returns nil for one
// that reads none of our stores, or is being deleted.
func (inv *Inventory) assess(e *api.ExternalSecret) *LiveConsumer {
	c := inv.Stores.ExternalSecret(e)
	if c == nil || !e.Metadata.DeletionTimestamp.IsZero() {
		return nil
	}
	l := &LiveConsumer{Consumer: c, Parent: e.Parent(), Readings: inv.Catalog().Readings(c)}
	inv.readStatus(l, &e.Metadata, &e.Status, e.Healthy())
	if !l.CaughtUp() {
		l.Cause = cmp.Or(l.loss(), inv.cause(l))
	}
	return l
}

// readStatus fills in a consumer's timeline.
func (inv *Inventory) readStatus(l *LiveConsumer, meta *kube.Meta, status *api.Status, healthy bool) {
	l.Ready, l.version = status.Conditions.Ready(), meta.ResourceVersion
	l.timeline = timeline{
		now:           inv.Operator.ServerTime(),
		created:       meta.CreationTimestamp,
		writesOnce:    (l.pushesOnce || l.Spec.Copy.Immutable) && slices.ContainsFunc(l.Readings, Reading.everChanged),
		asked:         askedAt(meta.Annotations),
		syncStarted:   status.RefreshTime,
		statusWritten: meta.StatusWritten(),
		Healthy:       healthy,
		frozen:        l.FrozenBy() != "",
		held:          l.heldBy(status.RefreshTime, inv.Operator.ServerTime()),
	}
	if !l.asked.IsZero() {
		synced, known := status.SyncedAsItIs(meta)
		l.answered = synced || !known && !l.statusWritten.Before(l.asked)
	}
	for _, r := range l.Readings {
		l.changed = later(l.changed, inv.changedAt(r.Secret.source))
		if store := inv.Stores.Known[r.Store]; store != nil {
			l.storeChanged = later(l.storeChanged, store.Metadata.StatusWritten())
		}
	}
}

// loss is the cause for a consumer that is not prompted because it reads a lost key.
func (l *LiveConsumer) loss() *problem {
	i := slices.IndexFunc(l.Readings, Reading.lost)
	if i < 0 {
		return nil
	}
	name := l.Readings[i].Secret.Name
	message := name + " has lost a key, and a refresh could overwrite its last copy: restore it first"
	return &problem{Reason: report.ReasonNotCreated, Secret: name, Message: message}
}

func askedAt(annotations map[string]string) time.Time {
	at, _ := time.Parse(time.RFC3339, annotations[api.RefreshAnnotation]) // Anything else asks for nothing.
	return at
}

// cause looks for what keeps a consumer from syncing. A missing external
// key is reported before a fault, since it hides whether the rest would work.
func (inv *Inventory) cause(l *LiveConsumer) *problem {
	var first *problem
	for i := range l.References {
		_, p := inv.Catalog().Resolve(&l.References[i])
		switch {
		case p == nil:
		case p.Reason == report.ReasonWaiting:
			return p
		case !l.Healthy || inv.certain(p):
			first = cmp.Or(first, p)
		}
	}
	for _, r := range l.Readings {
		// A template may need any key of a Secret that is taken whole.
		if waiting := r.Secret.Waiting; !l.Healthy && r.takes(waiting) && len(l.Spec.Copy.Template.Data) > 0 {
			return r.Secret.lacks(waiting[0])
		}
		first = cmp.Or(first, inv.Stores.unusable(r.Store))
		if store := inv.Stores.Known[r.Store]; store != nil && Namespaces(nil).Admits(store, l.Object.Namespace) == No {
			first = cmp.Or(first, ShutOut(store, l.Object.Namespace))
		}
	}
	return first
}

// certain reports whether p comes from a Secret that was read, not from the spec alone.
func (inv *Inventory) certain(p *problem) bool {
	s := inv.Catalog().Secrets[p.Secret]
	return s != nil && s.source != nil
}

// State sums up the consumer, and explains any state but synced.
func (l *LiveConsumer) State() (report.ConsumerState, string) {
	switch {
	case l.CaughtUp():
		return report.ConsumerSynced, ""
	case l.frozen && (l.Healthy || strings.Contains(l.Ready.Message, "target is immutable")):
		return report.ConsumerFrozen, "it may hold an old value: " + l.FrozenBy()
	case l.Cause != nil && l.Cause.Reason == report.ReasonWaiting:
		return report.ConsumerWaiting, l.Cause.Message
	case l.Cause != nil:
		return report.ConsumerFailing, l.Cause.Message
	case l.askedAfter(l.due()) && (l.Healthy || l.now.Sub(l.asked) < retryGrace && l.statusWritten.Before(l.asked)):
		return report.ConsumerRefreshing, "it has not synced since it was asked to at " + stamp(l.asked)
	case l.Healthy && l.held != "":
		return report.ConsumerHeld, l.held
	case l.Healthy:
		return report.ConsumerStale, fmt.Sprintf("it last synced at %s, and its source changed at %s", stamp(l.syncStarted), stamp(l.changed))
	}
	return report.ConsumerFailing, l.Ready.String()
}

// retryGrace is how long a failing consumer counts as refreshing after it was asked.
// A repeated failure does not change its status, so there is no answer to wait for.
const retryGrace = 10 * time.Second

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
