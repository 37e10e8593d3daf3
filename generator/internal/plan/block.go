package plan

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

func block(key, why string) *Step {
	return &Step{Kind: Block, Entries: []report.Entry{{Key: key, Action: report.Blocked, Why: why}}}
}

// hold is block for a Secret whose published values are sound, so that others may still derive from them.
func hold(why string) Step {
	return Step{Kind: Hold, Entries: []report.Entry{{Action: report.Blocked, Why: why}}}
}

// leaveToOwner keeps away from another owner's Secret that this spec only reads.
func leaveToOwner(in *Input) *Step {
	theirs := func(owner string) bool { return owner != "" && owner != in.Owner }
	if !WhollyExternal(in.Spec) || in.is(Set, Rollback) || !theirs(in.Secret.Owner) && (in.Companion == nil || !theirs(in.Companion.Owner)) {
		return nil
	}
	return finish(in)
}

// WhollyExternal is true for a Secret all of whose declared keys another system issues.
func WhollyExternal(secret *specs.Secret) bool {
	return len(secret.Keys) > 0 && !slices.ContainsFunc(secret.Keys, func(k *specs.Key) bool { return k.Type != specs.TypeExternal })
}

func blockObstacle(in *Input) *Step {
	if why := whyUnwritable(in.Owner, in.Spec.Type, &in.Facts); why != "" {
		return block("", why)
	}
	return nil
}

// whyUnwritable says why this owner may not write the Secret as one of secretType, or is empty.
func whyUnwritable(owner, secretType string, f *Facts) string {
	s, c := f.Secret, f.Companion
	switch {
	case s.Owner != "" && s.Owner != owner:
		return fmt.Sprintf("belongs to owner %q, not %q; take it out of this spec, or change its %s label", s.Owner, owner, state.OwnerLabel)
	case s.Controller != "" && !s.LeftAlone:
		return fmt.Sprintf("is controlled by %s; declare its keys as `type: external`, or remove that ownerReference", s.Controller)
	case f.Damage != "":
		return f.Damage
	case c != nil && c.Owner != "" && c.Owner != owner:
		return fmt.Sprintf("its companion %s belongs to owner %q, not %q; take it out of this spec, or change the companion's %s label",
			c.Name, c.Owner, owner, state.OwnerLabel)
	case s.Exists && secretType != "" && s.Type != secretType:
		return fmt.Sprintf("has type %s, not %s, and Kubernetes cannot change a type; correct `type`, or leave it out", s.Type, secretType)
	case c != nil && s.Seq > c.Seq:
		return fmt.Sprintf("is newer than its companion %s, which may come from an older backup; "+
			"delete the companion to keep the Secret's values, or the Secret to go back to the companion's", c.Name)
	}
	return ""
}

func blockAbandoned(in *Input) *Step {
	if in.Companion == nil || !in.Companion.Abandoned {
		return nil
	}
	return block("", "someone ran `rotate --abandon` while this change was pending")
}

func blockIrreplaceable(in *Input) *Step {
	if k := in.first(func(k *Key) bool {
		return k.Irreplaceable && k.Spec != nil && !k.kept() && (k.endangered() || k.stillHasOwnValue())
	}); k != nil {
		return block(k.Name, "holds an irreplaceable value, which the spec would overwrite; give the new key another name")
	}
	if k := in.first(func(k *Key) bool { return k.Irreplaceable && in.wouldReplace(k) }); k != nil && !in.Request.Force {
		return block(k.Name, "is irreplaceable: data encrypted with it cannot be read with another value; add --force to go ahead")
	}
	return nil
}

// pendingFirst is why a Secret with a pending value is neither pruned nor overwritten.
const pendingFirst = "has a pending value; let `apply` finish it, or retire it with `rotate --abandon`"

// overlapFirst is why a Secret with a valid old value is neither pruned nor moved.
const overlapFirst = "has an old value that is still valid, and would be forgotten; let `apply` or `revoke` end it first, with the Secret declared as it was"

func blockPrune(in *Input) *Step {
	if !in.is(Prune) {
		return nil
	}
	if in.Companion != nil && in.Companion.Pending != nil {
		return block("", pendingFirst)
	}
	if in.overlap() != nil {
		return block("", overlapFirst)
	}
	if k := in.first((*Key).missing); k != nil && in.Secret.Emptied {
		return block(k.Name, "is missing, so pruning would leave the Secret empty; run `apply` first")
	}
	if len(in.Request.Objections) == 0 {
		return nil
	}
	step := &Step{Kind: Block}
	for _, objection := range in.Request.Objections {
		step.Entries = append(step.Entries, report.Entry{Action: report.Blocked, Why: objection + "; add --force to go ahead"})
	}
	return step
}

func blockEmptyRotation(in *Input) *Step {
	if !in.is(Rotate) {
		return nil
	}
	if k := in.first(func(k *Key) bool { return in.toRotate(k) && k.missing() }); k != nil {
		return block(k.Name, "has no value to rotate yet; run `apply` first")
	}
	if in.first(in.toRotate) == nil && keysHeldBack(in) == nil {
		return block("", "has no key that rotates by default; name a random key to rotate it")
	}
	return nil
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
func blockUnusableUnlessReplaced(in *Input) *Step {
	mends := in.is(Abandon) || in.is(Rotate, RotateAll, Set, Rollback) && in.first(in.wouldReplace) != nil
	if mends && in.first(func(k *Key) bool { return k.Ahead }) == nil {
		return nil
	}
	return blockUnusable(in)
}

func blockUnusable(in *Input) *Step {
	if k := in.first(func(k *Key) bool { return k.Unusable != "" }); k != nil {
		return block(k.Name, k.Unusable)
	}
	return nil
}
