package state

import (
	"maps"
	"time"
)

// Successor is a change to a pinned certificate, with whatever else it changes. Clients refuse such a certificate
// until their bundles have it, so the change waits in the overlap, and the Secret goes on publishing the current values.
type Successor struct {
	Version
	// Fingerprints has that of each certificate, for its [KeyRecord].
	Fingerprints map[string]string `json:"fingerprints,omitempty"`
}

// announce begins the wait for bundles. During that wait it takes new certificates for the same change, and begins it again.
func (c *Companion) announce(change Change, now time.Time) {
	o, next := *change.Overlap, Successor{change.Version, maps.Clone(change.Fingerprints)}
	if live := c.Overlap; live != nil && live.Next != nil {
		next.Version, next.Values = live.Next.Version, live.Next.Values.With(change.Values)
		maps.Copy(next.Fingerprints, live.Next.Fingerprints)
		maps.Copy(next.Fingerprints, change.Fingerprints)
	}
	if change.Cause == ByEdit {
		c.Reject(change.Values, "edited by hand, and put back until the bundles have its certificate", change.EditedAt, now)
		next.Cause = BySet
	}
	o.Next, o.Changed = &next, next.Values.Keys()
	c.BeginWait(o, now)
}

// succeed makes the successor current, and begins the wait for the pods that have the old certificate.
func (c *Companion) succeed(o Overlap, now time.Time) {
	next := o.Next
	if o.Wait, o.Next = ForServers, nil; next.Cause == ByRenewal {
		o.Old.Values = c.Current.Values.Only(o.Changed)
		c.Republish(o.Changed, now)
		for key, v := range next.Values {
			c.Reissue(key, v, Value{}, c.Keys[key])
		}
		c.BeginOverlap(o, now)
	} else {
		c.Commit(Change{Version: next.Version, Overlap: &o}, now)
	}
	for key, fingerprint := range next.Fingerprints {
		if held, ok := c.Keys[key]; ok {
			held.Origin, held.Changed, held.Fingerprint = Derived, now.Truncate(time.Second), fingerprint
			c.Keys[key] = held
		}
	}
}

// overtake takes keys that have just got newer values out of a change that still waits.
func (c *Companion) overtake(newer Values) {
	if c.Overlap != nil && c.Overlap.Next != nil {
		waiting := &c.Overlap.Next.Values
		*waiting = waiting.With(nil)
		maps.DeleteFunc(*waiting, func(key string, _ Value) bool { return newer.Has(key) })
	}
}
