package restore

import (
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// Descent compares two backups, and sorts the Secrets that have a value in both. Those that are
// seeded anew got a generated value in place of a lost one. The others are only counted.
func Descent(earlier, later []*store.Pair) (seededAnew []string, continued int) {
	byName := make(map[string]*store.Pair, len(earlier))
	for _, pair := range earlier {
		byName[pair.Name] = pair
	}
	for _, now := range later {
		then := byName[now.Name]
		if then == nil || then.Damage != "" || now.Damage != "" {
			continue
		}
		generated := slices.DeleteFunc(latestValues(now).Keys(), func(key string) bool {
			return origin(now, key) != state.Generated || then.Key(key).Latest().Empty() || origin(then, key).Reproducible()
		})
		switch {
		case slices.ContainsFunc(generated, func(key string) bool { return startedAgain(then, now, key) }):
			seededAnew = append(seededAnew, now.Name)
		case len(generated) > 0:
			continued++
		}
	}
	return seededAnew, continued
}

func origin(pair *store.Pair, key string) state.Origin {
	k := pair.Key(key)
	if k.Published.Empty() {
		return k.SavedRecord.Origin
	}
	return k.Record.Origin
}

// startedAgain reports whether a key's later value was made with no knowledge of the earlier one.
// That the two have no value in common does not prove it, since rotations trim the history.
func startedAgain(then, now *store.Pair, key string) bool {
	known := everyValue(then, key)
	switch {
	case slices.ContainsFunc(everyValue(now, key), func(v state.Value) bool { return slices.ContainsFunc(known, v.Equal) }):
		return false
	case now.LostHistory():
		// The Secret outlived its companion, whose successor numbers the versions from 1 again.
		return false
	case then.Companion == nil && then.Key(key).Record.Changed.Equal(now.Key(key).Record.Changed):
		// It was edited by hand, and there was no companion to keep the value before.
		return false
	case now.Companion == nil:
		// A rotation would have left a companion.
		return true
	}
	// A companion gives out each version number once.
	first := slices.MinFunc(milestones(now), byTime)
	before := milestones(then)
	return slices.MaxFunc(before, byTime).at.Before(first.at) && slices.ContainsFunc(before, func(m milestone) bool { return m.version >= first.version })
}

// everyValue returns all that the Secret and its companion hold for a key.
func everyValue(pair *store.Pair, key string) []state.Value {
	k := pair.Key(key)
	values := []state.Value{k.Published, k.Saved, k.Previous}
	if pending := pair.Pending(); pending != nil {
		values = append(values, pending.Values[key])
	}
	if pair.Companion != nil {
		for _, version := range pair.Companion.History {
			values = append(values, version.Values[key])
		}
	}
	return slices.DeleteFunc(values, state.Value.Empty)
}

// milestone is a time at which a Secret is known to have had a version.
type milestone struct {
	at      time.Time
	version int
}

func byTime(a, b milestone) int { return a.at.Compare(b.at) }

// milestones is never empty. A Secret without a companion is at its first version.
func milestones(pair *store.Pair) []milestone {
	c := pair.Companion
	if c == nil {
		return []milestone{{pair.ChangedAt(), 1}}
	}
	all := []milestone{{c.Current.Created, c.Current.Number}}
	for _, version := range c.History {
		all = append(all, milestone{version.Created, version.Number})
	}
	for _, entry := range c.Log {
		all = append(all, milestone{entry.Time, entry.Version})
	}
	return all
}

// LastChange is when the newest value in a backup was written, or zero if none is dated.
func LastChange(backup []*store.Pair) time.Time {
	var last time.Time
	for _, pair := range backup {
		if changed := pair.ChangedAt(); changed.After(last) {
			last = changed
		}
	}
	return last
}
