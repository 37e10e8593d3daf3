package plan

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// randomInTLS is why neither a first value nor a later one is made for such a key.
const randomInTLS = "would be random text, which no TLS server can use; give it `type: privateKey`, `certificate` or `external`"

func makeFirstValues(in *Input) step.Step {
	if !in.is(Apply) {
		return nil
	}
	if k := in.first(func(k *Key) bool { return k.Disputed && !k.Published }); k != nil {
		return step.Blocked(k.Name, "its companion has one value and "+k.Spec.MovedFrom.String()+" another; take out `movedFrom` to keep the first, or "+takeMovedCommand(in, k))
	}
	keys := in.keys((*Key).missing)
	if keys == nil {
		return nil
	}
	if k := in.first(func(k *Key) bool { return k.missing() && k.Spec.RandomInTLS }); k != nil {
		return step.Blocked(k.Name, randomInTLS)
	}
	if in.Request.NoCreate {
		return step.Stop{Reason: step.Block, Entries: step.Entries(keys, report.Blocked, "is missing, and --no-create forbids a new value; `restore` it, or drop the flag")}
	}
	return step.Ask{For: step.FirstValues, Keys: keys}
}

// saveFound gives the companion the Secret's values at first sight. Helm or Argo CD may be about to prune it.
func saveFound(in *Input) step.Step {
	keys := in.keys(func(k *Key) bool { return k.Published && !k.Saved && (k.kept() || Certificate(k.Spec)) })
	if !in.Exists || keys == nil && in.Companion != nil {
		return nil
	}
	return step.Save{Keys: keys, Report: step.Report{Why: savedWhy}}
}

const savedWhy = "its values are now in its companion too"

// saveUnsaved puts a value in the companion before it is published or replaced.
func saveUnsaved(in *Input) step.Step {
	keys := in.keys(func(k *Key) bool {
		return k.Reissued || !k.Saved && (k.Made || Certificate(k.Spec) && k.Changes || k.endangered() || k.stillHasOwnValue())
	})
	if keys == nil && (!in.Upkeep.LacksUndeclared || in.ClaimedByAnother()) {
		return nil
	}
	displaced := in.keys(func(k *Key) bool { return !k.Saved && k.endangered() && k.Spec != nil })
	why := "the spec now gives it another value; the old one is kept in its companion"
	return step.Save{Keys: keys, Report: step.Report{Why: savedWhy, Entries: step.Entries(displaced, report.Saved, why)}}
}

// saveDisplaced covers a key that is about to be pruned, or to follow the spec,
// and whose companion holds some other value for it.
func saveDisplaced(in *Input) step.Step {
	keys := in.keys(func(k *Key) bool {
		return k.endangered() && k.Differs && !k.Ahead && !k.editedAndDropped() && !k.Reverted
	})
	if keys == nil {
		return nil
	}
	return step.Change{Keys: keys, Cause: state.ByEdit, Report: step.Report{Why: "saved before the spec displaced it"}}
}

// setAsideOvertaken saves a hand edit that is not to become current. Only the newest
// version counts as a copy: any other may be trimmed before long.
func setAsideOvertaken(in *Input) step.Step {
	overwritten := func(k *Key) bool {
		return k.endangered() && k.Differs && (k.Ahead || k.editedAndDropped() || k.Reverted)
	}
	unsaved := in.keys(func(k *Key) bool { return overwritten(k) && !k.InNewest })
	if unsaved == nil {
		return nil
	}
	why := "edited by hand while a newer version was on its way"
	switch k := in.Key(unsaved[0]); {
	case k.Reverted:
		return step.Save{Aside: true, Keys: in.keys(overwritten), Report: step.Report{Why: "what the spec gave it, until it got its own value back"}}
	case !k.Ahead:
		why = "edited by hand, and pruned before its target had it"
	}
	return step.Save{Aside: true, Keys: in.keys(overwritten), Report: step.Report{Why: why, Entries: step.Entries(unsaved, report.Saved, why+"; the edit is in history")}}
}

// keepHandEdit commits the edits that no target needs to learn.
func keepHandEdit(in *Input) step.Step {
	if in.Companion == nil || in.ClaimedByAnother() {
		return nil
	}
	keys := in.keys(func(k *Key) bool {
		return k.Edited() && !in.Spec.Targets(k.Name) && !k.TargetDropped && !in.isPending(k)
	})
	if keys == nil {
		return nil
	}
	// Those of which two values can be valid at once begin an overlap, as they would with `set`.
	overlaps := func(k *Key) bool {
		return slices.Contains(keys, k.Name) && !k.Was.Reproducible() && (change.FirstWait(in.Spec, []string{k.Name}) != "" || k.random() && in.HasPreviousReader)
	}
	guarded := in.keys(overlaps)
	if !in.Spec.Overlaps() || in.Secret.LeftAlone {
		guarded = nil
	}
	if guarded != nil {
		keys = guarded
	}
	commit := step.Change{Keys: keys, Cause: state.ByEdit}
	for _, name := range keys {
		outcome := "; the edit is kept, and the value before it is in history"
		if commit.Why = "edited by hand"; in.Secret.LeftAlone {
			commit.Why, outcome = "changed by "+in.Secret.Writer, "; the value before it is in history"
		} else if in.Key(name).Was.Reproducible() {
			commit.Why, outcome = "is no longer derived", "; it keeps the value it has, and the one from before it was derived is in history"
		}
		commit.Entries = append(commit.Entries, report.Entry{Key: name, Action: report.Saved, Why: commit.Why + outcome})
	}
	if guarded != nil {
		return in.begin(commit)
	}
	return commit
}

// catchUp publishes a commit before a later one can push its predecessor down the history.
func catchUp(in *Input) step.Step {
	if !in.behind() {
		return nil
	}
	return publish(in)
}

func publish(in *Input) step.Step {
	s := in.Secret
	switch {
	case !in.Exists && (s.Emptied || s.Needs != "" || !supplies(in) && in.first((*Key).missing) != nil && in.first((*Key).deletedFromSecret) == nil):
		return nil
	case !in.Exists && LostKeys(in) != nil:
		// ESO would take the lost keys out of a copy of the whole Secret.
		return nil
	case !s.Outdated:
		return nil
	case in.Companion == nil:
		return step.Save{Report: step.Report{Why: savedWhy}}
	case s.Emptied && len(in.Spec.Keys) == 0:
		return step.Publish{Delete: true, Report: step.Report{Entries: published(in)}}
	case s.Needs != "" && in.is(Prune):
		return step.Blocked(s.Needs, "cannot be removed: a Secret of type "+s.Type+" must have it")
	}
	return step.Publish{Report: step.Report{Why: "its state annotation was out of date", Entries: published(in)}}
}

// supplies is true for a `set` that has a value. That creates the Secret even if other keys are still missing.
func supplies(in *Input) bool { return in.is(Set) && len(in.Request.Keys) > 0 }

// tidy trims the history. Like any write, it also records what the spec now says of the keys and the schedule.
func tidy(in *Input) step.Step {
	c, upkeep := in.Companion, in.Upkeep
	edit := step.Edit{Name: "tidy", Weight: step.Harmless, Apply: func(c *state.Companion) { c.Trim(Keep(in.Spec)) }}
	switch {
	case c == nil || c.Pending != nil || in.ClaimedByAnother():
		return nil
	case upkeep.Surplus > 0 && in.Request.Verb == Apply:
		why := fmt.Sprintf("its history drops the oldest versions, %d of them, as `keep` is %d", upkeep.Surplus, Keep(in.Spec))
		edit.Weight, edit.Entries = step.Decisive, []report.Entry{{Action: report.Updated, Why: why}}
	case c.Schedule != ScheduleText(in.Spec) && len(in.Spec.Keys) > 0:
		edit.Why = "its schedule has changed; no value has"
	case upkeep.ClockAhead:
		edit.Why = "its schedule counted from " + state.Stamp(c.Clock) + ", which a run with a wrong clock stored; it now counts from today"
	case upkeep.Surplus > 0 || upkeep.Stale || upkeep.Owner == "":
		edit.Why = "its companion now matches the spec; no value has changed"
	default:
		return nil
	}
	return edit
}
