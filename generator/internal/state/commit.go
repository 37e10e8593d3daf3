package state

import (
	"cmp"
	"slices"
	"time"
)

// rememberedOperations is how many other commands may land between a command's
// commit and its next read before it would act twice.
const rememberedOperations = 16

// Add keeps the first value of a key. That makes no new version.
func (c *Companion) Add(key string, v Value, held SavedRecord) {
	c.Current.Values = c.Current.Values.With(Values{key: v})
	c.Keys[key] = held
	if c.Retired.Has(c.Secret, key, v) {
		c.LearnRetired(nil)
	}
}

// Reissue keeps a new certificate, which takes the place of the published one. That makes no
// new version either: a version has the last certificate that its private key had.
func (c *Companion) Reissue(key string, v, published Value, held SavedRecord) {
	old := c.Current.Values[key]
	c.Add(key, v, held)
	c.Previous.Values = c.Previous.Values.With(Values{key: old})
	c.retire(Values{key: old})
	c.retire(Values{key: published})
}

// Stage saves a change that its target must learn first.
func (c *Companion) Stage(change Change, now time.Time) {
	c.stamp(&change.Version, now)
	c.Pending = &Pending{Change: change}
}

// CommitPending commits the change that the target has proved.
func (c *Companion) CommitPending(roots []string, now time.Time) {
	change := c.Pending.Change
	change.Roots = roots
	c.Pending, c.Claim = nil, nil
	for i := range c.History {
		c.History[i].InDoubt = false
	}
	c.Commit(change, now)
}

// Commit makes a change current, or announces one that must reach the bundles first. Either answers whatever asked for it.
func (c *Companion) Commit(change Change, now time.Time) {
	if change.Overlap != nil && change.Overlap.Wait == ForNext {
		c.announce(change, now)
	} else {
		c.overtake(change.Values)
		c.makeCurrent(change, now)
	}
	if change.Handles != nil {
		c.LastRotation = now
		c.handle(*change.Handles, now)
	}
	c.remember(change.Operations...)
}

// advance raises Seq to the Unix time, or by one if it is there already. A count would start again from an old backup, and
// repeat the number in a workload's stamp, whose pods would then not be restarted.
func (c *Companion) advance(now time.Time) { c.Seq = max(c.Seq+1, now.Unix()) }

// makeCurrent moves what was current to History.
func (c *Companion) makeCurrent(change Change, now time.Time) {
	// The Secret has a hand edit already. Marking its keys as unpublished would overwrite a second one.
	published := func(key string) bool {
		return change.Cause == ByEdit && (change.Overlap == nil || key != change.Overlap.AccountKey)
	}
	if change.Cause == ByEdit {
		c.Renew(change.Values.Keys(), now)
	} else {
		c.advance(now)
	}
	if change.Overlap != nil {
		overlap := *change.Overlap
		overlap.Changed = change.Values.Keys()
		overlap.Old.Values, overlap.Number = c.Current.Values.Only(slices.Concat(overlap.Changed, change.Roots)), c.Current.Number
		c.BeginOverlap(overlap, now)
	}
	var existedAt time.Time
	if earlier := c.Earlier(change.Number); earlier != nil {
		existedAt = earlier.Created
	}
	for key, v := range change.Values {
		if old := c.Current.Values[key]; !old.Empty() && !old.Equal(v) {
			c.Previous.Values = c.Previous.Values.With(Values{key: old})
		}
		held := c.Keys[key]
		held.Origin, held.Changed, held.PreviousRevoked = change.Cause.origin(), now.Truncate(time.Second), 0
		held.ExistedAt = existedAt
		if !published(key) {
			held.Since = c.Seq
		}
		c.Keys[key] = held
	}
	next := change.Version
	c.stamp(&next, now)
	next.Values = c.Current.Values.With(change.Values)
	c.Note(LogEntry{Time: now, Actor: next.Actor, Cause: next.Cause, Version: next.Number, Keys: next.Changed})
	next.Created = cmp.Or(existedAt, now)
	c.passProofOn(&next)
	c.History = slices.DeleteFunc(c.History, func(v Version) bool { return v.Number == next.Number })
	replaced := c.Current.Values.Only(next.Changed)
	c.History, c.Current = append(c.History, c.Current), next
	c.retire(replaced)
}

// Abandon moves the pending change to History. Whatever asked for it counts as
// answered, or the next run would stage another at once.
func (c *Companion) Abandon(operation string, now time.Time) {
	change := c.Pending.Change
	c.Pending, c.Claim = nil, nil
	if c.Earlier(change.Number) == nil {
		abandoned := change.Version
		abandoned.Cause, abandoned.Why = Abandoned, "its target never proved it"
		abandoned.Values = c.Current.Values.With(change.Values)
		c.History = append(c.History, abandoned)
	}
	c.Earlier(change.Number).InDoubt = true
	if proof := c.Current.Proved; proof != nil {
		// The service may have taken it, so a proof is owed at once.
		c.Current.Proved = &Proof{Account: proof.Account, Keys: proof.Keys}
	}
	if change.Cause == ByEdit {
		// The Secret holds the abandoned values, so the current ones must be published again.
		c.Republish(change.Values.Keys(), now)
	}
	if change.Handles != nil {
		c.handle(*change.Handles, now)
	}
	for _, asker := range change.Operations {
		c.remember(abandonedPrefix + asker)
	}
	c.remember(operation)
}

const abandonedPrefix = "abandoned:"

// Committed reports whether a command's change has been committed.
func (c *Companion) Committed(operation string) bool { return slices.Contains(c.Operations, operation) }

// WasAbandoned reports whether another run has given a command's change up.
func (c *Companion) WasAbandoned(operation string) bool {
	return c.Committed(abandonedPrefix + operation)
}

// Republish makes the current values of keys replace whatever the Secret holds.
func (c *Companion) Republish(keys []string, now time.Time) {
	c.advance(now)
	for _, key := range keys {
		if held, ok := c.Keys[key]; ok {
			held.Since = c.Seq
			c.Keys[key] = held
		}
	}
}

// SetAside saves values that are not to become current as the newest version in History.
func (c *Companion) SetAside(values Values, why string, now time.Time) {
	aside := Version{Cause: Displaced, Why: why, Bundle: Bundle{Values: values}}
	c.stamp(&aside, now)
	aside.Values = c.Current.Values.With(values)
	c.History = append(c.History, aside)
}

// Reject saves a hand edit that cannot become current, and has the current values published again.
func (c *Companion) Reject(values Values, why string, editedAt, now time.Time) {
	c.SetAside(values, why, now)
	c.History[len(c.History)-1].Cause = Abandoned
	c.Republish(values.Keys(), now)
	c.Renewal = &Renewal{Seq: c.Seq, Keys: values.Keys(), At: now, WrongFrom: editedAt}
}

// stamp completes a version whose Values are still only those that change.
func (c *Companion) stamp(v *Version, now time.Time) {
	if v.Number == 0 {
		c.LastNumber++
		v.Number = c.LastNumber
	}
	v.Created, v.Changed = now, v.Values.Keys()
}

func (c *Companion) handle(h Handled, now time.Time) {
	c.Answer(h)
	if c.Schedule != "" {
		c.Clock = now
	}
}

func (c *Companion) remember(operations ...string) {
	c.Operations = append(c.Operations, operations...)
	c.Operations = c.Operations[max(0, len(c.Operations)-rememberedOperations):]
}

func (c Cause) origin() Origin {
	switch c {
	case ByRotation:
		return Generated
	case BySet:
		return Supplied
	case ByEdit:
		return Edited
	default:
		return Restored
	}
}

// Surplus is how many versions Trim would drop.
func (c *Companion) Surplus(keep int) int {
	if c.oldestSpare(keep) < 0 {
		return 0
	}
	trimmed := c.Clone()
	trimmed.Trim(keep)
	return len(c.History) - len(trimmed.History)
}

// Trim drops all but the newest keep versions of History, and those that must stay.
func (c *Companion) Trim(keep int) {
	for c.dropOldest(keep) {
	}
}

func (c *Companion) dropOldest(keep int) bool {
	i := c.oldestSpare(keep)
	if i >= 0 {
		c.History = slices.Delete(c.History, i, i+1)
	}
	return i >= 0
}

// oldestSpare does not count versions in doubt towards keep: the target that
// refused them may have gone back to a version before them.
func (c *Companion) oldestSpare(keep int) int {
	spare, counted := -1, 0
	for i, v := range slices.Backward(c.History) {
		if v.InDoubt {
			continue
		}
		if counted++; counted > max(keep, 1) && !c.mustStay(i) {
			spare = i
		}
	}
	return spare
}

// mustStay reports whether History[i] is still valid, the last that the service is known to have, or a last copy.
func (c *Companion) mustStay(i int) bool {
	v := c.History[i]
	return c.Overlap != nil && c.Overlap.Number == v.Number || v.Proved != nil || v.Pinned || c.lastCopy(i)
}

// lastCopy reports whether History[i] has an irreplaceable value that no later version has.
func (c *Companion) lastCopy(i int) bool {
	for key, v := range c.History[i].Values {
		same := func(later Version) bool { return later.Values[key].Equal(v) }
		if c.Keys[key].Irreplaceable && !same(c.Current) && !slices.ContainsFunc(c.History[i+1:], same) {
			return true
		}
	}
	return false
}
