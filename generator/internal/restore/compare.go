package restore

import (
	"cmp"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// publishTime is more than passes between a commit and the write of its Secret. A copy that synced meanwhile has the old value.
const publishTime = 2 * time.Second

// newer says which of two values of a key took the place of the other.
type newer int

const (
	same       newer = iota // the cluster has no other value
	unrelated               // neither side knows the other's
	theCluster              // the cluster has retired the backup's value
	theCopy                 // the cluster's was read from a copy that is newer than the backup
	theBackup               // the cluster's was read from a copy that is older than the backup
)

// comparison sorts the keys for which a backup has a value.
type comparison struct {
	missing, differing []string
	// own has those of the differing keys that do not follow from the spec, by the side that is newer.
	own map[newer][]string
	// level is true if the cluster's Secret has every one of the backup's values.
	level bool
}

func compare(live, backup *store.Pair) comparison {
	c := comparison{own: map[newer][]string{}, level: true}
	have, want := latestValues(live), latestValues(backup)
	for _, name := range want.Keys() {
		if !want.Has(name) {
			continue
		}
		here, there, side := live.Key(name), backup.Key(name), whichIsNewer(live, backup, name, have[name], want[name])
		published, backedUp := !here.Published.Empty(), !there.Published.Empty()
		// A certificate is derived, but one that has been replaced must not take the place of its successor.
		follows, own := here.Record.Origin.Reproducible(), !there.Record.Origin.Reproducible() || published && side == theCluster && !here.Saved.Empty()
		c.level = c.level && side == same && published
		switch {
		case !backedUp && follows:
		case side != same && (published || own):
			if c.differing = append(c.differing, name); own {
				c.own[side] = append(c.own[side], name)
			}
		case backedUp && (!published || !follows && cutShort(live, name)):
			c.missing = append(c.missing, name)
		}
	}
	return c
}

func whichIsNewer(live, backup *store.Pair, name string, have, want state.Value) newer {
	here := live.Key(name).SavedRecord
	copied := here.Origin == state.Restored && live.Companion.WasRestored() && here.Since == 0
	switch {
	case have.Equal(want):
		return same
	case copied && !isStale(backup, name, have, here.Changed):
		return theCopy
	case live.IsRetired(name, want) && backup.Key(name).SavedRecord.InUse == 0:
		// An account's name comes back at every other rotation, so it says nothing of age.
		return theCluster
	case have.Empty():
		return same
	case copied:
		return theBackup
	}
	return unrelated
}

// isStale reports whether a value that a copy had at that time is older than the backup's.
// A retired one that was copied later is not: someone has rolled back to it.
func isStale(backup *store.Pair, name string, copied state.Value, at time.Time) bool {
	k := backup.Key(name)
	changed := cmp.Or(k.SavedRecord.Changed, k.Record.Changed)
	return at.Before(changed) || backup.IsRetired(name, copied) && at.Before(changed.Add(publishTime))
}

// cutShort is true if the Secret still has the value from before the companion's last commit, as a restore leaves it that ends
// between its two writes. A value that history lacks is a hand edit instead, which `apply` saves before it publishes the commit.
func cutShort(pair *store.Pair, name string) bool {
	k := pair.Key(name)
	return k.Ahead && k.Differs() && k.Published.Equal(pair.Companion.Newest()[name])
}

// latestValues has a value for each key of the Secret, and for each that only its companion holds.
func latestValues(pair *store.Pair) state.Values {
	values := pair.Saved().With(pair.Published())
	for name := range values {
		if k := pair.Key(name); !k.Record.Origin.Reproducible() {
			values[name] = k.Latest()
		}
	}
	return values
}
