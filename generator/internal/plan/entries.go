package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

func (in *Input) entries(describe func(*Key) (report.Action, string)) []report.Entry {
	var all []report.Entry
	for i := range in.Keys {
		if action, why := describe(&in.Keys[i]); action != "" {
			all = append(all, report.Entry{Key: in.Keys[i].Name, Action: action, Why: why})
		}
	}
	return all
}

// published says what a write of the Secret does.
func published(in *Input) []report.Entry {
	all := in.entries(in.describeChange)
	all = append(all, step.Entries(in.Secret.Returning, report.Restored, "is not in the spec, and was deleted with the Secret")...)
	if in.Secret.NothingToRotate {
		all = append(all, report.Entry{Action: report.Kept, Why: "a rotation was asked for, but none of its keys rotates unless `rotate` names it"})
	}
	if all == nil && in.Secret.Relabelled {
		return []report.Entry{{Action: report.Updated, Why: "its labels or annotations were out of date"}}
	}
	return all
}

func (in *Input) describeChange(k *Key) (report.Action, string) {
	switch {
	case !k.Changes && k.Published && !k.Recorded && !k.Made:
		return report.Adopted, "exists; its value is kept"
	case !k.Changes && k.MarkLifted:
		return report.Updated, "is no longer irreplaceable, so it can be replaced without --force"
	case !k.Changes:
		return "", ""
	case k.Spec == nil && in.is(Prune) && slices.Contains(in.Request.Keys, k.Name):
		return report.Pruned, "has left the spec; its companion keeps the value"
	case k.Spec != nil && !k.kept():
		return describeFollower(in, k)
	case k.Reverted:
		return report.Restored, "no longer follows the spec, so it has the value that it had before"
	case k.Revived && k.Saved:
		return report.Restored, "had a value that was retired, as from an old manifest; the current one is back, and `rollback` is the way to an earlier one"
	case k.Ahead && k.InNewest && in.Companion.History[len(in.Companion.History)-1].Cause == state.Abandoned:
		return report.Restored, backToCurrent(in)
	case k.Ahead && k.isAccount() && in.Companion.Current.Cause == state.ByEdit:
		return report.Updated, "names the account that was given the edited password"
	case k.Ahead:
		return ActionOf(in.Companion.Current.Cause), aheadWhy(in)
	case k.deletedFromSecret() && k.random():
		return report.Restored, "was deleted; its companion had the same value, and `rotate` is the way to a new one"
	case k.deletedFromSecret() || k.Origin == state.Adopted:
		return report.Restored, "was deleted; its companion had the same value"
	case k.Origin == state.Moved && k.Spec.MovedFrom != nil:
		return report.Moved, "has the value of " + k.Spec.MovedFrom.String()
	case k.Origin == state.Restored && !k.Published:
		return report.Restored, "was lost; taken from a consumer's copy"
	case k.isAccount() && k.Origin != state.Supplied:
		return report.Created, "names the account in use"
	case k.Origin == state.Supplied:
		return report.Set, "supplied with `set`"
	case k.Spec.MovedFrom != nil && !in.Request.AllowNew:
		return report.Created, "missing, and so is " + k.Spec.MovedFrom.String()
	case k.Recorded:
		return report.Created, "was lost, and this is a new value"
	}
	return report.Created, "missing"
}

func describeFollower(in *Input, k *Key) (report.Action, string) {
	switch {
	case Certificate(k.Spec) && !k.Published && k.Recorded && in.first((*Key).deletedFromSecret) == nil:
		return report.Restored, "was deleted; its companion had it"
	case !k.Published && k.Spec.Type != specs.TypeHash && in.first((*Key).deletedFromSecret) != nil:
		return report.Restored, "was deleted; it follows from the spec and the other keys"
	case !k.Published:
		return report.Created, "missing"
	case k.expires():
		return report.Updated, "was issued anew"
	case len(k.Spec.Inputs) == 0:
		return report.Updated, "follows the spec"
	}
	inputs := make([]string, len(k.Spec.Inputs))
	for i, ref := range k.Spec.Inputs {
		inputs[i] = strings.TrimPrefix(ref.String(), in.Spec.Name+"/")
	}
	return report.Updated, "follows " + strings.Join(inputs, ", ")
}

// ActionOf is how publishing a version with that cause is reported.
func ActionOf(cause state.Cause) report.Action {
	switch cause {
	case state.ByRotation:
		return report.Rotated
	case state.BySet:
		return report.Set
	case state.ByRollback:
		return report.RolledBack
	default:
		return report.Restored
	}
}

func aheadWhy(in *Input) string {
	c := in.Companion.Current
	if in.Request.Verb == Abandon || ActionOf(c.Cause) == report.Restored {
		return backToCurrent(in)
	}
	return c.Why
}

func backToCurrent(in *Input) string {
	return fmt.Sprintf("back to version %d, its companion's current one", in.Companion.Current.Number)
}

// finish ends the work on a Secret, with what is still worth saying about it.
func finish(in *Input) step.Stop {
	stop := step.Stop{Reason: step.Finish, Entries: slices.Concat(in.entries(in.describeRest), change.Entries(&in.Input))}
	stop.Until = state.FirstAfter(time.Time{}, renewalWake(in), change.Wake(&in.Input))
	// A rotation that is due waits for the overlap, whose end wakes the loop.
	if slot := in.slot(); !in.Request.SkipScheduled && in.Overlap() == nil {
		stop.Until = state.FirstAfter(time.Time{}, stop.Until, slot.Start)
		if in.is(Apply) && slot.Held && slot.isDue(in.Start) {
			stop.Entries = append(stop.Entries, report.Entry{Action: report.Kept, Why: whyHeld(in, slot)})
		}
	}
	if in.is(Apply) && in.Overlap() != nil && (annotated(in) || Generation(in.Spec) > in.Handled.Generation) {
		stop.Entries = append(stop.Entries, report.Entry{Action: report.Waiting, Why: "a rotation was asked for, and starts when this overlap has ended"})
	}
	return stop
}

func (in *Input) describeRest(k *Key) (report.Action, string) {
	switch {
	case k.Spec == nil:
		return report.Undeclared, "has left the spec; it stays until `prune` removes it"
	case in.Request.Recovering && in.lost(k) && !k.isAccount():
		return report.Blocked, "is lost, and no consumer has a plain copy of it; `set` it, or `restore` a backup"
	case in.lost(k):
		action, why := in.describeLost(k)
		if !in.Request.Recovering {
			action = report.Waiting
		}
		return action, why
	case in.Request.Recovering && k.missing() && (k.Irreplaceable || in.Spec.Targets(k.Name) || k.AdminOf != ""):
		return report.Blocked, "is missing, and no consumer has a copy; if it ever had a value, `set` that before the next `apply` makes a new one"
	case !k.Published:
		return report.Waiting, waitingWhy(in, k)
	case k.Lacks != "":
		return report.Waiting, "needs " + k.Lacks + ", and keeps the value it had until then"
	case k.madeInPlaceOfMoved():
		return report.Blocked, fmt.Sprintf("was made anew while %s was missing, and that is back with another value; take out `movedFrom` to keep the new one, or give up what was encrypted with that and %s", k.Spec.MovedFrom, takeMovedCommand(in, k, "--force"))
	case k.Disputed:
		return report.Kept, fmt.Sprintf("exists, so it has not taken the other value of %s; take out `movedFrom`, or %s", k.Spec.MovedFrom, takeMovedCommand(in, k))
	case in.is(Apply) && describeAge(in, k) != "":
		return report.Kept, describeAge(in, k)
	case k.Misfit != "" && k.Irreplaceable:
		return report.Kept, k.Misfit + "; it is irreplaceable, and whatever was encrypted with it could not be read with another value, so make the spec match it"
	case k.Misfit != "":
		return report.Kept, k.Misfit + "; to replace it: secretseed rotate -f SPEC " + keyArguments(in.Spec.Name, k.Name)
	case !rotatesByDefault(in) || k.heldBack():
	case in.Request.Verb == RotateAll && k.Spec.Rotate && unmanagedAdmin(in, k):
		return report.Kept, k.whyAdminIsKept()
	case k.Irreplaceable:
		return report.Kept, "is irreplaceable, so it is rotated only by name"
	case k.random() && !k.Spec.Rotate && !k.Spec.SaysRotate:
		return report.Kept, "is not one that the target reads, so no service would learn a new value; if none needs to, give it `rotate: true`"
	case k.random() && !k.Spec.Rotate:
		return report.Kept, "has `rotate: false`, so it is rotated only by name"
	}
	return "", ""
}

// rotatesByDefault is true for a `rotate` that names no key.
func rotatesByDefault(in *Input) bool {
	return in.Request.Verb == RotateAll || in.Request.Verb == Rotate && len(in.Request.Keys) == 0
}

func waitingWhy(in *Input, k *Key) string {
	switch external := k.Spec.Type == specs.TypeExternal; {
	case k.Lacks != "":
		return "needs " + k.Lacks
	case !in.Exists && (k.Saved || !k.kept()) && LostKeys(in) != nil:
		return "is published once the lost keys are back"
	case external && !k.Saved && k.Spec.Hint != "":
		return k.Spec.Hint
	case external && !k.Saved:
		return "supply it with: secretseed set -f SPEC " + keyArguments(in.Spec.Name, k.Name)
	case in.Secret.Needs != "" && !in.Secret.LeftAlone && (external || in.first((*Key).missing) == nil):
		return fmt.Sprintf("a Secret of type %s cannot exist without %s", in.Spec.Type, in.Secret.Needs)
	case in.Secret.LeftAlone:
		return fmt.Sprintf("was deleted, and %s is left to write it again; to put back its companion's copy: secretseed rollback -f SPEC %s --to %d", in.Secret.Writer, in.Spec.Name, in.Companion.Current.Number)
	}
	return "is missing; `apply` makes it"
}
