package state

import (
	"slices"
	"time"
)

// Absorb takes in what other knows of the same Secret, when a backup's companion
// replaces the cluster's. Keys that only other has stay current. Its versions
// join History as the newer ones, under their own numbers where those are free.
func (c *Companion) Absorb(other *Companion) {
	c.Seq = max(c.Seq, other.Seq)
	c.Answer(other.Handled)
	c.remember(other.Operations...)
	c.takeKeys(other)
	c.mergeLog(other)
	c.LearnRetired(other.Retired)
	c.History = append(c.History, c.lacked(other)...)
}

// Recover gives a rebuilt companion what a backup of the lost one has, as older history. newer names
// the keys whose values are known to have replaced the backup's. It reports whether there was anything.
func (c *Companion) Recover(lost *Companion, newer []string) bool {
	count := func() int { return len(c.Keys) + len(c.Previous.Values) + len(c.Retired) + len(c.History) }
	before, replaced := count(), lost.Current.Values.Only(newer)
	c.takeKeys(lost)
	c.mergeLog(lost)
	c.Previous.Values = lost.Previous.Values.With(replaced).With(c.Previous.Values)
	c.LearnRetired(lost.Retired)
	c.retire(replaced)
	if c.Undeclared.IsZero() {
		c.Undeclared = lost.Undeclared
	}
	c.History, c.Rebuilt = append(c.lacked(lost), c.History...), lost.Rebuilt
	return count() > before
}

// Withhold leaves those keys of a backup's companion with no current value, because a copy has newer ones.
// What they had goes to History.
func (c *Companion) Withhold(keys []string, now time.Time) {
	replaced := c.Current.Values.Only(keys)
	next := Version{Cause: ByRestore, Why: "a copy has newer values than the backup"}
	c.stamp(&next, now)
	next.Values = c.Current.Values.With(nil)
	for _, key := range keys {
		delete(next.Values, key)
		delete(c.Keys, key)
	}
	c.History, c.Current = append(c.History, c.Current), next
	c.Previous.Values = c.Previous.Values.With(replaced)
	// The overlap was that of an earlier change, and the newer one may have its own.
	c.Overlap = nil
	c.retire(replaced)
}

// Holding returns the newest version in History that has those values, or nil.
func (c *Companion) Holding(values Values) *Version {
	for i, v := range slices.Backward(c.History) {
		if v.Values.Holds(values) {
			return &c.History[i]
		}
	}
	return nil
}

func (c *Companion) takeKeys(other *Companion) {
	if !c.Login.IsMade() && other.Login.IsMade() {
		c.Login = new(*other.Login)
	}
	for key, held := range other.Keys {
		own, ok := c.Keys[key]
		if !ok && c.Retired.Has(c.Secret, key, other.Current.Values[key]) {
			continue
		}
		if !ok {
			held.Since = min(held.Since, c.Seq)
			c.Add(key, other.Current.Values[key], held)
			continue
		}
		own.Irreplaceable = own.Irreplaceable || held.Irreplaceable
		if held.Turn > own.Turn {
			own.AccountTurn = held.AccountTurn
		}
		c.Keys[key] = own
	}
}

// lacked returns the versions of other whose values c does not have, numbered so that it can take them.
func (c *Companion) lacked(other *Companion) []Version {
	c.LastNumber = max(c.LastNumber, other.LastNumber)
	versions := slices.DeleteFunc(append(slices.Clone(other.History), other.Current), func(v Version) bool { return c.Current.Values.Holds(v.Values) || c.Holding(v.Values) != nil })
	for i := range versions {
		if c.numberTaken(versions[i].Number) {
			c.LastNumber++
			versions[i].Number = c.LastNumber
		}
	}
	return versions
}

// ResetAfterRestore readies a companion from a backup: no run holds its claim, nothing is
// known of what its service has now, and its schedule counts from now.
func (c *Companion) ResetAfterRestore(now time.Time) {
	c.Claim, c.Refusal, c.Current.Proved = nil, nil, nil
	if c.MayHaveOverlap = c.Overlap == nil; !c.MayHaveOverlap {
		// Pods may have been given the old values again since, so they are looked at afresh.
		overlap := *c.Overlap
		overlap.Revocation = nil
		c.BeginWait(overlap, now)
	}
	if c.Schedule != "" {
		c.Clock = now
	}
}

func (c *Companion) numberTaken(number int) bool {
	return c.Current.Number == number || c.Earlier(number) != nil || c.Pending != nil && c.Pending.Number == number
}

// Replace makes v the current value of key, and keeps the one it had, if any, in History.
func (c *Companion) Replace(key string, v Value, record KeyRecord, now time.Time) {
	if c.Current.Values.Has(key) {
		c.Commit(Change{Version: Version{Cause: ByEdit, Why: "edited by hand", Bundle: Bundle{Values: Values{key: v}}}}, now)
		return
	}
	c.Add(key, v, SavedRecord{KeyRecord: record})
}

// Displace keeps the values that a restore overwrites as the newest version in
// History. Those of the irreplaceable keys are never trimmed.
func (c *Companion) Displace(values Values, irreplaceable []string, now time.Time) {
	for _, key := range irreplaceable {
		if held, ok := c.Keys[key]; ok {
			held.Irreplaceable = true
			c.Keys[key] = held
		}
	}
	if !c.Newest().Holds(values) {
		c.SetAside(values, "overwritten by `restore`", now)
	}
}
