package change

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// Want is a change that is asked for, or due.
type Want struct {
	step.Change
	// Version is the one that a rollback goes back to.
	Version int
	// NamesAccount is true if the new values say which account is in use, and OtherAccount if that is not the present one.
	NamesAccount, OtherAccount bool
	// LeftBehind has a row for each key that would keep the old value.
	LeftBehind []report.Entry
}

// Begin returns the first step of a change. It commits the new values, or stages them if the target must
// learn any. With an overlap the old ones stay valid, and no other change begins until they are revoked.
func Begin(in *Input, w Want) step.Step {
	c := w.Change
	c.Staged = slices.ContainsFunc(c.Keys, in.Spec.Targets)
	// A hand edit is out already, and a password that is refused has no user to protect.
	if c.Cause == state.ByEdit || c.Cause == state.BySet && c.Staged && in.Service.Refusal != nil && !w.OtherAccount {
		return c
	}
	switch live := in.overlap(); {
	case live == nil || c.Cause == state.ByRollback && w.Version == live.Number:
	case in.Command.Unattended:
		return nil
	default:
		return step.Held(report.Blocked, fmt.Sprintf("cannot change while its old value is still valid; let `apply` finish the overlap, or end it with: secretseed revoke -f SPEC %s", in.Spec.Name))
	}
	if c.Overlap = newOverlap(in, c.Staged); c.Overlap == nil || len(c.Keys) == 0 {
		c.Overlap = nil
		return c
	}
	c.Overlap.Wait = firstWait(in, c.Keys)
	switch {
	case w.LeftBehind != nil:
		return step.Stop{Reason: step.Hold, Entries: w.LeftBehind}
	case c.Overlap.AccountKey == "" || w.OtherAccount:
	case !w.NamesAccount:
		c.SwitchAccount = true
	case in.Command.Force:
		c.Overlap = nil
		return c
	default:
		return step.Blocked("", "would change the password of the account in use, and logins would fail until the pods have restarted; add --force to go ahead")
	}
	return afterLooking(in, c)
}

// newOverlap returns the overlap that a change would begin, or nil. Taking `overlap`
// out of the spec does not keep a rollback during one from having its own.
func newOverlap(in *Input, onService bool) *state.Overlap {
	least, most := overlapTimes(in)
	if least == 0 {
		return nil
	}
	o := &state.Overlap{MinLength: state.Duration(least), MaxLength: state.Duration(most), OnService: onService}
	if onService {
		o.AccountKey, o.Where = in.Spec.Target().AccountKey, in.Service.Where
	}
	return o
}

// firstWait returns the wait that a change to those keys starts with, which is none unless it replaces a root.
func firstWait(in *Input, keys []string) state.Wait {
	switch {
	case in.Spec.Roots(keys) == nil:
		return ""
	case in.overlap() != nil && in.overlap().Wait == state.ForBundles:
		// This is a rollback to the root that still issues. Any other may not have reached every bundle.
		return state.ForLeaves
	}
	return state.ForBundles
}

// afterLooking starts no overlap that could never end.
func afterLooking(in *Input, c step.Change) step.Step {
	switch outlook := in.Findings.Outlook; {
	case outlook == nil && c.SwitchAccount:
		return step.Ask{For: step.Consumers, Keys: append(slices.Clone(c.Keys), c.Overlap.AccountKey)}
	case outlook == nil:
		return step.Ask{For: step.Consumers, Keys: c.Keys}
	case outlook.Denied && c.Overlap.MaxLength == 0 && in.overlap() == nil:
		return step.Held(report.Blocked, "is not changed, because this run may not list pods, and so could never tell when the old value is free; set the chart's `workloads.enabled`, or give it a `maxOverlap`")
	default:
		c.Overlap.Copies = outlook.Copies
		return c
	}
}

// assumeOverlap is for a companion that was made anew or restored. The one before
// it may have had an overlap, so there may be a valid credential that pods still use.
func assumeOverlap(in *Input) step.Step {
	o := newOverlap(in, in.Spec.Target() != nil)
	if o == nil || in.Unpublished || !in.Command.Drives && !in.Command.Revoke {
		return nil
	}
	for _, key := range in.Spec.Keys {
		if in.Companion.Current.Values.Has(key.Name) && (key.Rotate || in.Spec.Targets(key.Name)) {
			o.Changed = append(o.Changed, key.Name)
		}
	}
	why := "its companion was lost or restored, so an older value is taken to be valid until no pod can hold it"
	return step.Edit{Name: "begin overlap", Weight: step.Harmless, Report: step.Report{Why: why}, Apply: func(c *state.Companion) { c.BeginOverlap(*o, in.Now) }}
}
