package observe

import (
	"maps"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
)

func observeCompanion(o *Observation) {
	c, f, s := o.Pair.Companion, &o.Facts.Upkeep, o.subject
	if c == nil || o.Pair.CompanionObject == nil {
		return
	}
	f.ClockAhead = plan.ClockAhead(c.Clock, o.Now, o.Pair.CompanionObject.ChangedAt)
	if len(s.Spec.Keys) > 0 {
		f.Surplus = c.Surplus(plan.Keep(s.Spec))
	}
	f.Stale = c.Format < state.Format || len(staleKeyRecords(o)) > 0 || c.Handled != o.Facts.Handled || s.Spec.SaysNoTarget() && c.KnowsService() ||
		s.Spec.Provision() != nil && (c.Login == nil || *c.Login != *o.Facts.Service.Login)
}

// Companion returns a copy of the companion, or a new one, for a step to change
// and write. What it says of the keys and the schedule is up to date with the spec.
func (o *Observation) Companion() *state.Companion {
	var c *state.Companion
	switch pair := o.Pair; {
	case pair.Companion != nil:
		c = pair.Companion.Clone()
		maps.Copy(c.Keys, staleKeyRecords(o))
		if o.Facts.Upkeep.ClockAhead {
			c.Clock = o.Now
		}
	default:
		c = newCompanion(o)
		resumeReplacement(o, c)
	}
	c.SetUndeclared(o.undeclared, o.Pair.Published())
	if o.subject.Spec.SaysNoTarget() {
		c.ForgetService()
	}
	spec := o.subject.Spec
	c.MayHaveOverlap = c.MayHaveOverlap && change.MayHideOverlap(spec)
	c.Handled = o.Facts.Handled
	if spec.Provision() != nil {
		c.Login = o.LoginRecord()
	}
	c.Schedule, c.Clock = plan.ScheduleText(o.subject.Spec), plan.Clock(o.subject.Spec, c.Schedule, c.Clock, o.Now)
	return c
}

func newCompanion(o *Observation) *state.Companion {
	pair, cause := o.Pair, state.ByCreation
	if pair.Secret != nil && pair.Record == nil {
		cause = state.ByAdoption
	}
	c := state.NewCompanion(pair.Name, pair.Seq(), cause, o.Now)
	c.Retired = pair.Retired()
	// A value that takes the place of a lost one had a companion once.
	if slices.ContainsFunc(o.Facts.Keys, func(k plan.Key) bool { return k.Trace != "" && k.Origin != state.Moved }) && !o.subject.Request.AllowNew || o.subject.Request.Recovering {
		c.Rebuilt, c.MayHaveOverlap = true, true
	}
	return c
}

// SaveInto adds those keys to a companion. It returns an entry for its log, whose
// keys are those that this run has made or been given, and not only found.
func (o *Observation) SaveInto(c *state.Companion, keys []string) state.LogEntry {
	first := state.LogEntry{Time: o.Now, Cause: state.ByCreation, Version: c.Current.Number}
	for _, name := range keys {
		k := o.Facts.Key(name)
		if stored := o.Pair.Key(name); k.Reissued && !stored.Ahead && !stored.SavedRecord.Origin.Reproducible() {
			c.SetAside(state.Values{name: stored.Saved}, "came from elsewhere, and the spec gave it another certificate", o.Now)
		}
		if v, held := toSave(o, name); k.Reissued {
			c.Reissue(name, v, o.Pair.Published()[name], held)
		} else {
			c.Add(name, v, held)
		}
		if k.Made {
			first.Keys = append(first.Keys, name)
		}
	}
	switch {
	case o.subject.Request.Recovering:
		first.Cause = state.ByRestore
	case first.Keys != nil && o.subject.Supplied.Has(first.Keys[0]):
		first.Cause = state.BySet
	}
	return first
}

// toSave returns what the companion is to keep of a key: the published value if it
// has none yet, or else the one that is about to be published.
func toSave(o *Observation, name string) (state.Value, state.SavedRecord) {
	stored, desired := o.Pair.Key(name), o.Desired.Values[name]
	v, held := stored.Published, state.SavedRecord{KeyRecord: o.record.Keys[name]}
	switch {
	case v.Empty() || !stored.Saved.Empty():
		v = desired
	case !v.Equal(desired):
		held.KeyRecord = stored.Record
	}
	k := o.Facts.Key(name)
	held.AwaitsMove = awaitedMove(k, held)
	return v, withAccount(o, k, held)
}

// withAccount gives a key its account, unless the target must prove its value
// first. `target: none` takes the account away.
func withAccount(o *Observation, k *plan.Key, held state.SavedRecord) state.SavedRecord {
	if turn, ok := o.accounts[k.Name]; ok && !k.Contested() {
		held.AccountTurn = turn
	}
	if k.Spec != nil && len(k.Spec.AdminOf) > 0 {
		held.AdminOf = k.Spec.AdminOf[0]
	}
	if o.subject.Spec.SaysNoTarget() {
		held.AccountTurn, held.AdminOf = state.AccountTurn{}, ""
	}
	// A key that has left the spec goes on saying that the second account is in use.
	if k.Spec != nil || held.InUse == 1 && o.Pair.Companion.Overlap == nil {
		held.InUse = k.InUse
	}
	return held
}

// awaitedMove returns the key's movedFrom if nothing has ever been found there.
func awaitedMove(k *plan.Key, held state.SavedRecord) string {
	if k.Spec == nil || k.Spec.MovedFrom == nil || held.MovedFrom == k.Spec.MovedFrom.String() || !k.AwaitedMove && !k.GeneratedNow {
		return ""
	}
	return k.Spec.MovedFrom.String()
}

// staleKeyRecords returns a corrected record for each key whose stored one no longer matches the spec.
func staleKeyRecords(o *Observation) map[string]state.SavedRecord {
	var corrected map[string]state.SavedRecord
	for i := range o.Facts.Keys {
		k := &o.Facts.Keys[i]
		if !k.Saved {
			continue
		}
		old := o.Pair.Companion.Keys[k.Name]
		held := withAccount(o, k, old)
		if k.Spec != nil && k.Spec.Type.Random() {
			held.Irreplaceable, held.MovedFrom = k.Irreplaceable, o.record.Keys[k.Name].MovedFrom
			held.AwaitsMove = awaitedMove(k, held)
		}
		if plan.Certificate(k.Spec) && o.Pair.Saved()[k.Name].Equal(o.Desired.Values[k.Name]) {
			held.Origin, held.Fingerprint = k.Origin, o.record.Keys[k.Name].Fingerprint
		}
		if held != old {
			if corrected == nil {
				corrected = map[string]state.SavedRecord{}
			}
			corrected[k.Name] = held
		}
	}
	return corrected
}
