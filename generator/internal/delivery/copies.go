package delivery

import (
	"maps"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// trackedCopy is the record of a Secret from which pods may have taken the old value.
type trackedCopy struct {
	state.Copy
	// sync is nil if no consumer fills the copy from the changed keys any more.
	sync *eso.Sync
	// recorded is true if it is to be stored with the change.
	recorded bool
}

func (c *trackedCopy) synced() bool { return !c.Synced.IsZero() }

// filled reports whether a consumer fills the copy from the changed keys, and may go on doing so.
func (c *trackedCopy) filled() bool { return c.sync != nil && !c.sync.Withdrawn }

// owed reports whether a consumer has yet to bring the new value.
func (c *trackedCopy) owed() bool { return c.filled() && !c.synced() }

// syncsSoon reports whether the copy is owed the value, and nothing is known to keep its consumer from syncing.
func (c *trackedCopy) syncsSoon() bool {
	return c.owed() && (c.sync.State == report.ConsumerRefreshing || c.sync.State == report.ConsumerStale)
}

// affects reports whether the change affects a key of the copy. An empty key stands for all.
func (c *trackedCopy) affects(key string) bool {
	return key == "" || len(c.Keys) == 0 || slices.Contains(c.Keys, key)
}

// trackCopies brings the recorded copies of a change up to date with what the consumers
// say now. It adds our own Secrets, in the namespace, which pods there can read directly.
// rewritten says when a copy that has lost its consumer was filled from something else.
func trackCopies(change *Change, namespace string, seen []Copy, rewritten func(state.Copy) time.Time) []*trackedCopy {
	var copies []*trackedCopy
	byName := map[secretName][]*trackedCopy{}
	add := func(c *trackedCopy) {
		copies, byName[nameOf(c.Copy)] = append(copies, c), append(byName[nameOf(c.Copy)], c)
	}
	for _, c := range change.Copies {
		add(&trackedCopy{Copy: c, recorded: true})
	}
	for _, now := range byConsumer(seen) {
		known := byName[nameOf(now.Copy)]
		if at := slices.IndexFunc(known, func(c *trackedCopy) bool { return c.Consumer == now.Consumer }); at >= 0 {
			known[at].update(change, now)
		} else {
			add(now.start(change, len(known) > 0))
		}
	}
	for _, c := range copies {
		// While another consumer still owes this Secret the value, nothing has rewritten it.
		if change.made() && c.sync == nil && !c.synced() && !slices.ContainsFunc(byName[nameOf(c.Copy)], (*trackedCopy).owed) {
			c.Synced = rewritten(c.Copy)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(change.Keys)) {
		own := state.Copy{Namespace: namespace, Name: name, Keys: slices.Sorted(slices.Values(change.Keys[name]))}
		if change.made() {
			own.Synced = change.At.Truncate(time.Second)
		}
		known := byName[nameOf(own)]
		switch at := slices.IndexFunc(known, func(c *trackedCopy) bool { return c.Consumer == "" }); {
		case at >= 0 && len(own.Keys) > 0:
			known[at].Synced = later(known[at].Synced, own.Synced)
			known[at].addKeys(own.Keys)
		case len(own.Keys) > 0:
			// It is recorded, since the Secret or a key that pods have read may leave the spec.
			add(&trackedCopy{Copy: own, recorded: change.Overlap})
		}
	}
	return copies
}

// byConsumer makes one record of the copies that each consumer writes.
func byConsumer(seen []Copy) []*trackedCopy {
	var all []*trackedCopy
	for i, c := range seen {
		var keys []string
		if c.KeyInCopy != "" {
			keys = []string{c.KeyInCopy}
		}
		if i > 0 && seen[i-1].Sync == c.Sync {
			all[len(all)-1].addKeys(keys)
			continue
		}
		record := state.Copy{Consumer: c.Consumer.Name, Namespace: c.Namespace, Name: c.Name, Keys: keys, Synced: c.Sync.At, Cached: c.Sync.Immutable}
		all = append(all, &trackedCopy{Copy: record, sync: c.Sync, recorded: true})
	}
	return all
}

// addKeys widens what the change affects. No keys stand for all.
func (c *trackedCopy) addKeys(keys []string) {
	if len(c.Keys) == 0 || len(keys) == 0 {
		c.Keys = nil
	} else {
		c.Keys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Keys, keys))))
	}
}

// start is for a copy that is seen for the first time. shared says that its Secret is tracked already, for another consumer.
func (c *trackedCopy) start(change *Change, shared bool) *trackedCopy {
	switch {
	case !change.made():
		c.Synced = time.Time{}
	case c.sync.CreatedLater && !shared:
		// It never copied the old value, so the pods of a new application do not hold it,
		// even if they were made before its first sync. Until that sync, decide nothing.
		if c.Cached, c.recorded = false, c.synced(); c.recorded {
			c.Synced = change.At.Truncate(time.Second)
		}
	}
	return c
}

// update keeps the first sync that was seen, since the consumer's own time moves with every refresh.
func (c *trackedCopy) update(change *Change, now *trackedCopy) {
	c.sync = now.sync
	if c.synced() {
		return
	}
	// The consumer may have been edited, and pods may have read the keys of either spec.
	c.addKeys(now.Keys)
	c.Cached = c.Cached || now.Cached
	if change.made() {
		c.Synced = now.Synced
	}
}

// writer names what fills the copy.
func (c *trackedCopy) writer() string {
	if isMirrorTool(c.Consumer) {
		return c.Consumer
	}
	return eso.KindConsumer + " " + c.Consumer
}

// deliveredAt returns when the last copy got the new value, or zero while one is owed it.
func deliveredAt(change *Change, copies []*trackedCopy) time.Time {
	if !change.made() || slices.ContainsFunc(copies, (*trackedCopy).owed) {
		return time.Time{}
	}
	last := change.At
	for _, c := range copies {
		if c.Synced.After(last) {
			last = c.Synced
		}
	}
	return last
}

// secretName names a Secret of any namespace.
type secretName struct{ namespace, name string }

func nameOf(c state.Copy) secretName { return secretName{c.Namespace, c.Name} }
