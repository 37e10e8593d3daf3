package plan

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// leaveToOwner keeps away from another owner's Secret that this spec only reads.
func leaveToOwner(in *Input) step.Step {
	theirs := func(owner string) bool { return owner != "" && owner != in.Owner }
	if !WhollyExternal(in.Spec) || in.is(Set, Rollback) || !theirs(in.Secret.Owner) && !theirs(in.Upkeep.Owner) {
		return nil
	}
	return finish(in)
}

// WhollyExternal is true for a Secret all of whose declared keys another system issues.
func WhollyExternal(secret *specs.Secret) bool {
	return len(secret.Keys) > 0 && !slices.ContainsFunc(secret.Keys, func(k *specs.Key) bool { return k.Type != specs.TypeExternal })
}

func blockObstacle(in *Input) step.Step {
	if why := WhyUnwritable(in, in.Spec.Type); why != "" {
		return step.Blocked("", why)
	}
	return nil
}

// WhyUnwritable says why the input's owner may not write the Secret as one of secretType, or is empty.
func WhyUnwritable(in *Input, secretType string) string {
	s, c, owner := in.Secret, in.Companion, in.Owner
	switch {
	case s.Owner != "" && s.Owner != owner:
		return fmt.Sprintf("belongs to owner %q, not %q; take it out of this spec, or change its %s label", s.Owner, owner, state.OwnerLabel)
	case s.Controller != "" && !s.LeftAlone:
		return fmt.Sprintf("is controlled by %s; declare its keys as `type: external`, or remove that ownerReference", s.Controller)
	case in.Damage != "":
		return in.Damage
	case in.Upkeep.Owner != "" && in.Upkeep.Owner != owner:
		return fmt.Sprintf("its companion %s belongs to owner %q, not %q; take it out of this spec, or change the companion's %s label",
			state.CompanionName(c.Secret), in.Upkeep.Owner, owner, state.OwnerLabel)
	case in.Exists && secretType != "" && s.Type != secretType:
		return fmt.Sprintf("has type %s, not %s, and Kubernetes cannot change a type; correct `type`, or leave it out", s.Type, secretType)
	case c != nil && s.Seq > c.Seq:
		return fmt.Sprintf("is newer than its companion %s, which may come from an older backup; "+
			"delete the companion to keep the Secret's values, or the Secret to go back to the companion's", state.CompanionName(c.Secret))
	}
	return ""
}

// PendingFirst is why a Secret with a pending value is neither pruned nor overwritten.
const PendingFirst = "has a pending value; let `apply` finish it, or give it up with `rotate --abandon`"

// overlapFirst is why a Secret with a valid old value is neither pruned nor moved.
const overlapFirst = "has an old value that is still valid, and would be forgotten; let `apply` or `revoke` end it first, with the Secret declared as it was"

// blockRequest stops a command that cannot be carried out as it was given.
func blockRequest(in *Input) step.Step {
	retired := in.first(func(k *Key) bool { return k.SuppliedRetired && !k.isAccount() })
	unborn := in.first(func(k *Key) bool { return k.missing() && in.toRotate(k) })
	switch {
	case in.Companion != nil && in.Companion.WasAbandoned(in.Run):
		return step.Blocked("", "someone ran `rotate --abandon` while this change was pending")
	case in.is(Set) && retired != nil && !in.Request.Force && !in.Request.Recovering:
		return step.Blocked(retired.Name, "has had this value before, and it was retired, perhaps after a leak; go back with `rollback`, or add --force")
	case in.is(Rotate) && unborn != nil:
		return step.Blocked(unborn.Name, "has no value to rotate yet; run `apply` first")
	case in.is(Rotate) && in.first(in.toRotate) == nil && heldBackRows(in) == nil:
		return step.Blocked("", "has no key that rotates by default; name a random key to rotate it")
	case in.is(Prune):
		return blockPrune(in)
	}
	return nil
}

func blockPrune(in *Input) step.Step {
	switch missing := in.first((*Key).missing); {
	case in.Pending() != nil:
		return step.Blocked("", PendingFirst)
	case in.Overlap() != nil:
		return step.Blocked("", overlapFirst)
	case missing != nil && in.Secret.Emptied:
		return step.Blocked(missing.Name, "is missing, so pruning would leave the Secret empty; run `apply` first")
	case len(in.Request.Objections) == 0:
		return nil
	}
	stop := step.Stop{Reason: step.Block}
	for _, objection := range in.Request.Objections {
		stop.Entries = append(stop.Entries, report.Entry{Action: report.Blocked, Why: objection + "; add --force to go ahead"})
	}
	return stop
}

func (in *Input) wouldReplace(k *Key) bool {
	switch in.verb() {
	case Rotate, RotateAll:
		return in.toRotate(k) && k.hasValue()
	case Set, Rollback:
		return k.Requested
	case Prune:
		return k.Spec == nil && k.Changes
	default:
		return false
	}
}

// blockUnusableUnlessReplaced lets through a command that may mend the cause.
func blockUnusableUnlessReplaced(in *Input) step.Step {
	mends := in.is(Abandon) || in.is(Rotate, RotateAll, Set, Rollback) && in.first(in.wouldReplace) != nil
	if mends && in.first(func(k *Key) bool { return k.Ahead }) == nil {
		return nil
	}
	return blockUnusable(in)
}

func blockUnusable(in *Input) step.Step {
	if k := in.first(func(k *Key) bool { return k.Unusable != "" }); k != nil {
		return step.Blocked(k.Name, k.Unusable)
	}
	return nil
}
