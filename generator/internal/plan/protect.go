package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// A protection outlives its line in the spec. A reverted or cut-off file has no
// `irreplaceable: true` and no `target`, and looks just like one that never had
// them. So what is stored stands until the spec says the opposite in so many words.

// heldBack is true for a key that a stored protection keeps from changing, though the spec would let it.
func (k *Key) heldBack() bool { return k.Spec != nil && (k.MarkDropped || k.TargetDropped) }

func (k *Key) whyHeldBack() string {
	if k.TargetDropped {
		return "is not changed, because a service has this value and the spec has lost its `target`; put that back, or write `target: none` under `rotation` if the service no longer needs telling"
	}
	return "is not rotated, because it was marked irreplaceable and the spec has lost that line; put `irreplaceable: true` back, or write `irreplaceable: false` if it may be replaced"
}

func (k *Key) heldBackRow() []report.Entry {
	return []report.Entry{{Key: k.Name, Action: report.Blocked, Why: k.whyHeldBack()}}
}

// heldBackRows has a row for each key that a rotation which names none would change, if it were not held back.
func heldBackRows(in *Input) []report.Entry {
	var rows []report.Entry
	for i := range in.Keys {
		if k := &in.Keys[i]; k.heldBack() && k.Spec.Rotate && !namesKeys(in) {
			rows = append(rows, k.heldBackRow()...)
		}
	}
	return rows
}

// blockProtected stops a command, or a spec, from replacing an irreplaceable value, or from changing a password behind its service's back.
func blockProtected(in *Input) step.Step {
	for i := range in.Keys {
		k := &in.Keys[i]
		displaced := k.Spec != nil && !k.kept() && k.endangered()
		switch {
		case k.Irreplaceable && (displaced || k.stillHasOwnValue()):
			return step.Blocked(k.Name, "holds an irreplaceable value, which the spec would overwrite; give the new key another name")
		case k.Irreplaceable && in.wouldReplace(k) && !in.Request.Force:
			return step.Blocked(k.Name, "is irreplaceable: data encrypted with it cannot be read with another value; add --force to go ahead")
		case k.TargetDropped && (displaced || in.wouldReplace(k) && !in.is(Prune)):
			// Pruning changes no password: the companion keeps it.
			return step.Stop{Reason: step.Block, Entries: k.heldBackRow()}
		}
	}
	return nil
}

// unmanagedAdmin is true for the password of another target's admin, which no service would learn if it changed.
func unmanagedAdmin(in *Input, k *Key) bool {
	return k.AdminOf != "" && !in.Spec.Targets(k.Name) && !in.Spec.SaysNoTarget()
}

func (k *Key) whyAdminIsKept() string {
	return fmt.Sprintf("is the admin's password for %s, and no target would tell the service; give it one, or rotate it by name (if nothing needs telling, write `target: none`)", k.AdminOf)
}
