package restore

import (
	"fmt"
	"maps"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/observe"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Whatever a restore publishes, ESO writes over the copies. If a value has changed
// since the backup was made, a copy may be the last place that has the new one.

// outdated has the keys of a backup that must not be published, each with its row in the report.
type outdated map[specs.Ref]report.Entry

// review compares a backup with the cluster's Secrets, and with the copies of those that the cluster lacks.
type review struct {
	backups map[string]*store.Pair
	// overwrite passes over the copies that cannot be compared.
	overwrite bool
	found     outdated
	// stale has the backup's values that the cluster will not have after the restore.
	stale map[specs.Ref]state.Value
}

func findOutdated(backups []*store.Pair, listing *store.Listing, copies *Copies, overwrite bool) outdated {
	r := review{backups: map[string]*store.Pair{}, overwrite: overwrite, found: outdated{}, stale: map[specs.Ref]state.Value{}}
	for _, backup := range backups {
		r.backups[backup.Name] = backup
	}
	for _, backup := range backups {
		live := listing.Pair(backup.Name).Remembering(listing.Roster)
		// Only what the cluster has no value for can have its last copy with a consumer.
		lacked, has := state.Values{}, latestValues(live)
		for key, v := range latestValues(backup) {
			switch side := whichIsNewer(live, backup, key, has[key], v); {
			case backup.Key(key).Record.Origin.Reproducible() && has.Has(key) && !live.IsRetired(key, v):
			case side == theCluster && live.Companion == nil && live.Key(key).Latest().Empty():
				r.note(backup, key, report.Blocked, "has had a newer value than the backup's, which is now in its history; bring the newer one back with `restore --from-consumers` or `set`, or go back with `rollback`")
			case side == theCluster || side == theCopy || side == unrelated && !overwrite:
				r.stale[specs.Ref{Secret: backup.Name, Key: key}] = v
			case !has.Has(key):
				lacked[key] = v
			}
		}
		if len(lacked) > 0 {
			for _, c := range copies.of(backup.Name) {
				r.compare(backup, lacked, c)
			}
		}
	}
	for known := 0; len(r.stale) > known; {
		known = len(r.stale)
		for _, backup := range backups {
			r.followInputs(backup)
		}
	}
	return r.found
}

func (r review) note(backup *store.Pair, key string, action report.Action, why string) {
	if ref := (specs.Ref{Secret: backup.Name, Key: key}); r.found[ref].Action == "" {
		r.found[ref], r.stale[ref] = report.Entry{Key: key, Action: action, Why: why}, backup.Key(key).Latest()
	}
}

// followInputs leaves out a key that was derived from a stale value of another Secret.
func (r review) followInputs(backup *store.Pair) {
	for _, key := range backup.Published().Keys() {
		k := backup.Key(key)
		inputs := observe.Inputs(k.Record)
		if k.Record.Origin == state.Derived && backup.Record.Format < state.Format {
			// An older record does not name them.
			for ref, v := range r.stale {
				if ref.Secret != backup.Name && value.Embeds(k.Published, v) {
					inputs = append(inputs, ref)
				}
			}
		}
		if i := slices.IndexFunc(inputs, func(input specs.Ref) bool { return !r.stale[input].Empty() }); i >= 0 {
			r.note(backup, key, report.Waiting, fmt.Sprintf("was derived from a value of %s that is not restored; `apply` derives it anew", inputs[i]))
		}
	}
}

func (r review) compare(backup *store.Pair, lacked state.Values, c copied) {
	var read []string
	for _, key := range lacked.Keys() {
		if c.reads(key) && backup.Key(key).Record.Origin != state.Literal && !isStale(backup, key, state.Value{}, c.LastSync) {
			read = append(read, key)
		}
	}
	for _, key := range read {
		switch v := c.plain(key); {
		case v.Empty() || v.Equal(lacked[key]) || isStale(backup, key, v, c.LastSync):
		case backup.Key(key).Record.Origin == state.Derived:
			r.compareDerived(backup, key, v, place(c.Copy))
		default:
			r.note(backup, key, report.Blocked, fmt.Sprintf("has a newer value in its copy %s than in the backup; bring that back with `restore --from-consumers`", place(c.Copy)))
		}
	}
	if why := r.doubt(backup, lacked.Only(read), c); why != "" && !r.overwrite {
		for _, key := range read {
			r.note(backup, key, report.Blocked, fmt.Sprintf("its copy %s may be newer than the backup, since %s; `set` the right value, or add --overwrite if the backup has it", place(c.Copy), why))
		}
	}
}

// compareDerived looks for an input that the backup's value contains and the copy does not, as a URL
// does a password. A hash or a certificate may differ with no newer value behind it.
func (r review) compareDerived(backup *store.Pair, key string, copied state.Value, place string) {
	derived := backup.Key(key)
	sources := []string{backup.Name}
	for _, input := range observe.Inputs(derived.Record) {
		sources = append(sources, input.Secret)
	}
	if backup.Record.Format < state.Format {
		sources = slices.Sorted(maps.Keys(r.backups))
	}
	for _, name := range sources {
		source := r.backups[name]
		if source == nil {
			continue
		}
		for input, v := range latestValues(source) {
			if !source.Key(input).Record.Origin.Reproducible() && value.Embeds(derived.Published, v) && !value.Embeds(copied, v) {
				r.note(source, input, report.Blocked, fmt.Sprintf("has a newer value in %s, a copy of %s/%s, than in the backup; `restore --from-consumers` it, or take it from there and `set` it", place, backup.Name, key))
				r.note(backup, key, report.Waiting, fmt.Sprintf("is newer in its copy %s; `apply` publishes it once %s/%s is back", place, name, input))
			}
		}
	}
}

// doubt says why the copy cannot be shown to have nothing newer than those values, or is empty.
func (review) doubt(backup *store.Pair, values state.Values, c copied) string {
	switch {
	case len(values) == 0:
		return ""
	case c.err != nil:
		return fmt.Sprintf("it cannot be read (%v)", c.err)
	case c.Plain && c.Key == "" && len(c.values.Only(latestValues(backup).Keys())) < len(c.values):
		return "it has a key that the backup lacks"
	case c.Plain:
		return ""
	}
	searchable := false
	for _, v := range values {
		searchable = searchable || value.Embeds(v, v)
		for _, whole := range c.values {
			if value.Embeds(whole, v) {
				return ""
			}
		}
	}
	if !searchable {
		return ""
	}
	return "the backup's value is nowhere in it"
}

// withhold returns the backup without its Secret, and with no current value for the outdated keys, if it has any.
func (o outdated) withhold(backup, live *store.Pair) (rest *store.Pair, keys []string) {
	values := latestValues(backup)
	for _, key := range values.Keys() {
		// A value of its own that the cluster has is compared with the backup's in the usual way.
		has, derived := live.Key(key).Latest(), backup.Key(key).Record.Origin == state.Derived
		if o[specs.Ref{Secret: backup.Name, Key: key}].Action != "" && (has.Empty() || derived && !has.Equal(values[key])) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return backup, nil
	}
	rest = companionAlone(backup)
	withheld := slices.DeleteFunc(rest.Saved().Only(keys).Keys(), func(key string) bool { return backup.Key(key).Record.Origin == state.Derived })
	if len(withheld) == 0 {
		return rest, keys
	}
	// An account goes with its password.
	for name, held := range rest.Companion.Keys {
		if held.InUse != 0 && !slices.Contains(withheld, name) {
			withheld = append(withheld, name)
		}
	}
	rest.Companion.Withhold(withheld, state.Now())
	return rest, keys
}

// companionAlone makes one if the backup is from before every Secret had it.
func companionAlone(backup *store.Pair) *store.Pair {
	pair := store.NewPair(backup.Name, nil, backup.CompanionObject)
	if backup.CompanionObject != nil {
		return pair
	}
	pair.CompanionObject, pair.Companion = &kube.Secret{Labels: backup.Secret.Labels}, state.NewCompanion(backup.Name, 0, state.ByRestore, state.Now())
	for _, name := range backup.Published().Keys() {
		if k := backup.Key(name); !k.Record.Origin.Reproducible() && !k.Published.Empty() {
			pair.Companion.Add(name, k.Published, state.SavedRecord{KeyRecord: k.Record})
		}
	}
	return pair
}
