package change

import (
	"fmt"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// Want is a change that is asked for, or due.
type Want struct {
	step.Change
	// Version is the one that a rollback goes back to.
	Version int
	// NamesAccount is true if the new values say which account is in use, and OtherAccount if that is not the present one.
	NamesAccount, OtherAccount bool
	// Expires is as in [state.Overlap].
	Expires time.Time
}

// Begin returns the first step of a change, whatever its cause. It commits the new values, or stages them if the
// target must learn any. With an overlap the old ones stay valid, and no other change begins until they are revoked.
func Begin(in *Input, w Want) step.Step {
	c := w.Change
	c.Staged = slices.ContainsFunc(c.Keys, in.Spec.Targets)
	supplied := c.Staged && (c.Cause == state.BySet || c.Cause == state.ByEdit) && !w.OtherAccount
	if supplied && in.Service.Refusal != nil {
		// A password that is refused has no user to protect.
		return c
	}
	if supplied && in.Service.Login != nil && !in.Service.Login.IsMade() && nextLoginStep(in) != nil {
		// The value may be the one that an account which is to be adopted really has.
		return nextLoginStep(in)
	}
	next, objections := guard(in, w, c)
	switch {
	case objections == nil:
		return next
	case supplied && nextLoginStep(in) != nil:
		// The person may have changed the service first, and then the published password is refused.
		return nextLoginStep(in)
	case c.Cause == state.ByEdit && (!c.Staged || in.lastLogin().Error == ""):
		return reject(in, c.Keys, objections)
	}
	return step.Stop{Reason: step.Hold, Entries: objections}
}

// guard returns the next step towards the change, which is nil if that has only to wait, or else what stands in its way.
func guard(in *Input, w Want, c step.Change) (step.Step, []report.Entry) {
	if keepsOld(in, c) {
		switch live := in.Overlap(); {
		case live == nil && in.Companion.Pending == nil || live != nil && c.Cause == state.ByRollback && w.Version == live.Number:
		case live != nil && live.Wait == state.ForNext && c.Cause == state.ByRenewal:
		case in.Command.Unattended && c.Cause != state.ByEdit:
			return nil, nil
		default:
			return nil, in.Objection("", "cannot change while its old value is still valid; let `apply` finish the overlap, or end it with: secretseed revoke -f SPEC "+in.Spec.Name)
		}
		c.Overlap = newOverlap(in, c.Staged)
	}
	if c.Overlap != nil {
		if c.Overlap.Wait = firstWait(in, c.Keys); c.Overlap.Wait == state.ForNext {
			c.Overlap.Expires = w.Expires
			c.Entries = append(c.Entries, step.Entries(in.Spec.Pinned(c.Keys), report.Saved, "has a successor, which goes to the bundles first")...)
		}
		switch {
		case c.Overlap.AccountKey == "" || w.OtherAccount:
		case !w.NamesAccount && !in.Companion.Current.Values.Has(c.Overlap.AccountKey):
			return nil, in.Objection(c.Overlap.AccountKey, "is lost, and either account may be in use; `restore` it, or `set` it to the one that the password belongs to")
		case !w.NamesAccount:
			c.SwitchAccount = true
		case in.Command.Force:
			c.Overlap = nil
		default:
			return nil, in.Objection("", "would change the password of the account in use, and logins would fail until the pods have restarted; add --force to go ahead")
		}
	}
	var stranded []report.Entry
	if !in.Command.Force {
		for _, row := range in.Stranded(c.Keys) {
			stranded = append(stranded, in.Objection(row.Key, row.Why)...)
		}
	}
	if stranded != nil {
		return nil, stranded
	}
	return afterLooking(in, c)
}

// keepsOld is false for a key that merely shares a Secret with a password or a root, unless the spec itself says `overlap`.
func keepsOld(in *Input, c step.Change) bool {
	written := in.Spec.Overlaps() && !in.Spec.Rotation.OverlapByDefault
	return len(c.Keys) > 0 && (c.Staged || FirstWait(in.Spec, c.Keys) != "" || written || in.HasPreviousReader && in.Overlap() != nil)
}

// afterLooking starts no overlap that could never end, and without one ends no value that a pod holds.
func afterLooking(in *Input, c step.Change) (step.Step, []report.Entry) {
	endsAtOnce := c.Staged && in.endsUnasked(c.Overlap)
	outlook, careful := in.Findings.Outlook, !in.Command.Force && in.Overlap() == nil
	switch {
	case c.Overlap == nil && !endsAtOnce:
		return c, nil
	case c.Overlap != nil && c.Overlap.Wait == state.ForServers:
		// This rollback takes over the copies of the overlap that it ends.
		return c, nil
	case outlook == nil && c.SwitchAccount:
		return step.Ask{For: step.Consumers, Keys: append(slices.Clone(c.Keys), c.Overlap.AccountKey)}, nil
	case outlook == nil:
		return step.Ask{For: step.Consumers, Keys: c.Keys}, nil
	case endsAtOnce && whoWouldFail(outlook) != "":
		return nil, in.Objection("", "is not changed, "+onlyOneValid(outlook)+"give it two accounts with a key of `type: account`"+orNoOverlap)
	case c.Overlap == nil:
		return c, nil
	case careful && c.Cause != state.ByEdit && outlook.Denied && c.Overlap.MaxLength == 0 && !in.reached(c.Overlap.Expires):
		return nil, in.Objection("", "is not changed, because this run may not list pods, and so could never tell when the old value is free; grant that right (the chart's `workloads.enabled`)")
	}
	c.Overlap.Copies = outlook.Copies
	return c, nil
}

// endsUnasked is true if a change to the service, with that overlap or none, would end the old password at once, and nobody has accepted that.
func (in *Input) endsUnasked(o *state.Overlap) bool {
	return o == nil && !in.Spec.SaysNoOverlap() && !in.Command.Force
}

const orNoOverlap = ", or write `overlap: none` under `rotation` to accept failures until the pods have restarted (after a leak: --force)"

func onlyOneValid(o *Outlook) string {
	return "because only one value can be valid at a time, and " + whoWouldFail(o) + "; "
}

func whoWouldFail(o *Outlook) string {
	switch {
	case len(o.Pods) > 1:
		return fmt.Sprintf("%s and %d more hold this one", o.Pods[0], len(o.Pods)-1)
	case len(o.Pods) == 1:
		return fmt.Sprintf("%s holds this one", o.Pods[0])
	case len(o.Frozen) > 0:
		return fmt.Sprintf("%s would keep this one (%s)", o.Frozen[0], o.Frozen[0].Why)
	case o.Denied:
		return "this run may not list the pods that hold this one (the chart's `workloads.enabled`)"
	case o.Unfinished:
		return "the pods that hold this one could not be listed this time"
	}
	return ""
}

// Objection is the row for a change that may not go ahead. It fails no deploy: what is published works, and the sync has nothing to do with it.
func (in *Input) Objection(key, why string) []report.Entry {
	if in.Command.Deploying {
		return []report.Entry{{Key: key, Action: report.Waiting, Why: why}}
	}
	return []report.Entry{{Key: key, Action: report.Blocked, Why: why}}
}

// reject undoes a hand edit that may not go ahead. Left in the Secret, it would fail every pod that starts.
func reject(in *Input, keys []string, objections []report.Entry) step.Step {
	why := "edited by hand, which could not go ahead"
	saved := step.Entries(keys, report.Saved, why+"; the edit is in history, and `set` is the way to try again")
	return step.Save{Aside: true, Reject: true, Keys: slices.Concat(keys, in.Spec.Roots(keys)), Report: step.Report{Why: why, Entries: append(saved, objections...)}}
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

// FirstWait returns the wait that a change to those keys starts with, which is none unless it replaces a certificate that bundles have.
func FirstWait(secret *specs.Secret, keys []string) state.Wait {
	switch {
	case secret.Roots(keys) != nil:
		return state.ForBundles
	case secret.Pinned(keys) != nil:
		return state.ForNext
	}
	return ""
}

// firstWait skips that for a rollback to what every bundle still has and, for a root, to what still issues.
func firstWait(in *Input, keys []string) state.Wait {
	switch wait, live := FirstWait(in.Spec, keys), in.Overlap(); {
	case live != nil && wait == state.ForBundles && live.Wait == state.ForBundles:
		return state.ForLeaves
	case live != nil && wait == state.ForNext && live.Wait == state.ForServers:
		return state.ForServers
	default:
		return wait
	}
}

// MayHideOverlap is false if only a certificate overlaps. An old one is valid only for as long as the bundles show it.
func MayHideOverlap(secret *specs.Secret) bool {
	return secret.Overlaps() && (secret.Target() != nil || !secret.Rotation.OverlapByDefault)
}

// assumeOverlap is for a companion that was made anew or restored. The one before
// it may have had an overlap, so there may be a valid credential that pods still use.
func assumeOverlap(in *Input) step.Step {
	o := newOverlap(in, in.Spec.Target() != nil)
	if !MayHideOverlap(in.Spec) || !in.Exists || !in.Command.FinishesPending && !in.Command.Revoke {
		return nil
	}
	for _, key := range in.Spec.Keys {
		if in.Companion.Current.Values.Has(key.Name) && (key.Rotate || in.Spec.Targets(key.Name)) {
			o.Changed = append(o.Changed, key.Name)
		}
	}
	why := "its companion was lost or restored, so an older value is taken to be valid until no pod can hold it"
	return step.Edit{Name: "begin overlap", Weight: step.Harmless, Report: step.Report{Why: why}, Apply: func(c *state.Companion) { c.BeginWait(*o, in.Now) }}
}
