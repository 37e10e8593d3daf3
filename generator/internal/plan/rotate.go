package plan

import (
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// toRotate is true for the keys that the request names, or else for those that rotate by default.
func (in *Input) toRotate(k *Key) bool {
	if namesKeys(in) {
		return slices.Contains(in.Request.Keys, k.Name)
	}
	if k.Spec == nil || !k.Spec.Rotate || k.heldBack() || in.Request.Verb != Rotate && unmanagedAdmin(in, k) {
		return false
	}
	// A key that did not rotate beside a target does not start to because the spec has lost that.
	return k.Spec.SaysRotate || in.first(func(other *Key) bool { return other.TargetDropped }) == nil
}

func namesKeys(in *Input) bool { return in.Request.Verb == Rotate && len(in.Request.Keys) > 0 }

// rotation goes ahead without the keys that are held back, and reports those.
func (in *Input) rotation(why string) step.Step {
	keys, held := in.keys(func(k *Key) bool { return in.toRotate(k) && k.Saved }), heldBackRows(in)
	if k := in.first(func(k *Key) bool { return k.Spec != nil && k.Spec.Rotate && unmanagedAdmin(in, k) }); k != nil && in.is(Apply) {
		held = append(held, in.Objection(k.Name, k.whyAdminIsKept())...)
	}
	switch {
	case keys == nil && held == nil:
		return nil
	case keys == nil:
		return step.Stop{Reason: step.Hold, Entries: held}
	case in.Request.NoCreate:
		return step.Blocked("", "has a rotation to make ("+why+"), and --no-create forbids a new value; drop the flag once the cluster is restored")
	}
	if k := in.first(func(k *Key) bool { return in.toRotate(k) && k.Spec.RandomInTLS }); k != nil {
		return step.Stop{Reason: step.Hold, Entries: step.Entries([]string{k.Name}, report.Blocked, randomInTLS)}
	}
	left := in.first(func(k *Key) bool {
		return k.Spec != nil && k.Spec.Rotate && !k.heldBack() && !in.toRotate(k) && !in.is(Apply)
	})
	// No service learns such an admin's new password, so the one before the first rotation may be all that works.
	admin := in.first(func(k *Key) bool { return in.toRotate(k) && unmanagedAdmin(in, k) && !k.Rotated })
	return in.begin(step.Change{Keys: keys, Cause: state.ByRotation, Whole: left == nil, Asked: !in.is(Apply), KeepOld: admin != nil, Report: step.Report{Why: why, Entries: held}})
}

// rotateDue makes one rotation, however many reasons and missed slots there are.
func rotateDue(in *Input) step.Step {
	if !in.is(Apply) || in.Companion == nil || !in.Exists {
		return nil
	}
	if generation := Generation(in.Spec); generation > in.Handled.Generation {
		return in.rotation(fmt.Sprintf("generation raised to %d", generation))
	}
	if annotated(in) {
		return in.rotation("asked for with the " + state.RotateAnnotation + " annotation")
	}
	if slot := in.slot(); slot.isDue(in.Start) && !slot.Held && !in.Request.SkipScheduled {
		return in.rotation("due since " + state.Stamp(slot.Due))
	}
	return nil
}

func annotated(in *Input) bool {
	return in.Secret.Request != "" && in.Secret.Request != in.Handled.Request
}

// Generation is the Secret's, or 0.
func Generation(secret *specs.Secret) int64 {
	if secret.Rotation == nil {
		return 0
	}
	return secret.Rotation.Generation
}

// Keep is the number of earlier versions to keep.
func Keep(secret *specs.Secret) int {
	if secret.Rotation == nil {
		return specs.DefaultKeep
	}
	return secret.Rotation.Keep
}

// Names returns the names of those Secrets.
func Names(secrets []*specs.Secret) []string {
	names := make([]string, len(secrets))
	for i, secret := range secrets {
		names[i] = secret.Name
	}
	return names
}
