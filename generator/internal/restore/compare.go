package restore

import (
	"cmp"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// publishTime is more than passes between a commit and the write of its Secret. A copy that synced meanwhile has the old value.
const publishTime = 2 * time.Second

// compare reduces the cluster's Secret and the backup's to facts.
func compare(live, backup *store.Pair) *plan.RestoreFacts {
	f := &plan.RestoreFacts{
		Live: observe.Stored(live), Owner: cmp.Or(backup.Owner(), live.Owner()), BackupDamage: backup.Damage,
		LacksCompanion: backup.Companion != nil && live.Companion == nil,
		LacksHistory:   backup.Companion != nil && live.Companion != nil && live.LostHistory() && live.Companion.Clone().Recover(backup.Companion, nil),
	}
	if backup.Secret != nil {
		f.Type = backup.Secret.Type
	}
	have, want := latestValues(live), latestValues(backup)
	for _, name := range want.Keys() {
		if want.Has(name) {
			newer := whichIsNewer(live, backup, name, have[name], want[name])
			f.Keys = append(f.Keys, plan.RestoreKey{Name: name, Live: side(live, name), Backup: side(backup, name), Newer: newer})
		}
	}
	// A companion can be put back beside a controller's Secret, which the restore has no need to write.
	f.Live.Secret.LeftAlone = !slices.ContainsFunc(f.Keys, func(k plan.RestoreKey) bool { return k.Newer != plan.Same || !k.Live.Published })
	return f
}

func whichIsNewer(live, backup *store.Pair, name string, have, want state.Value) plan.Newer {
	here := live.Key(name).SavedRecord
	copied := here.Origin == state.Restored && live.Companion.WasRestored() && here.Since == 0
	switch {
	case have.Equal(want):
		return plan.Same
	case copied && !isStale(backup, name, have, here.Changed):
		return plan.TheCopy
	case live.IsRetired(name, want) && backup.Key(name).SavedRecord.InUse == 0:
		// An account's name comes back at every other rotation, so it says nothing of age.
		return plan.TheCluster
	case have.Empty():
		return plan.Same
	case copied:
		return plan.TheBackup
	}
	return plan.Unrelated
}

// isStale reports whether a value that a copy had at that time is older than the backup's.
// A retired one that was copied later is not: someone has rolled back to it.
func isStale(backup *store.Pair, name string, copied state.Value, at time.Time) bool {
	k := backup.Key(name)
	changed := cmp.Or(k.SavedRecord.Changed, k.Record.Changed)
	return at.Before(changed) || backup.IsRetired(name, copied) && at.Before(changed.Add(publishTime))
}

func side(pair *store.Pair, name string) plan.RestoreSide {
	k := pair.Key(name)
	// A value that history lacks is a hand edit, which `apply` saves before it publishes the commit.
	unpublished := k.Ahead && k.Differs() && k.Published.Equal(pair.Companion.Newest()[name])
	return plan.RestoreSide{Published: !k.Published.Empty(), Unpublished: unpublished, Origin: k.Record.Origin}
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
