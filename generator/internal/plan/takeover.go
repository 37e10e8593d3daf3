package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/specs"
)

// Editing a target in the spec contacts no service. So a rename, or the revert of
// one, could publish a password that the service has never seen. To prevent that,
// each account belongs to one key at a time, and another key takes it over only
// with the same value, with one that the target has proved, or on the user's word.

// PreviousOwner is the key that has the account which another is about to take over.
type PreviousOwner struct {
	specs.Ref
	// Published is true if `get` gives its value, and Pending if it has another on its way.
	Published, Pending bool
	// SameValue is true if both keys have the same value.
	SameValue bool
	// Supplied is true if the user has just given the new key's value to `set`.
	Supplied bool
	// TurnLost is true if the new key's companion was deleted, so that it may have had the account all along.
	TurnLost bool
}

// Contested is true if the key may not take its account until the target has proved its value.
func (k *Key) Contested() bool {
	r := k.PreviousOwner
	return r != nil && (r.Pending || !r.SameValue) && !r.Supplied && !r.TurnLost
}

// blockTakeover lets through any change to the contested key, since the target must prove that.
func blockTakeover(in *Input) step.Step {
	k := in.first((*Key).Contested)
	if k == nil || in.Request.Verb == Abandon || in.wouldReplace(k) || k.Edited() || in.isPending(k) {
		return nil
	}
	why := fmt.Sprintf("the service last had the value of %s, which is not this key's; ", k.PreviousOwner.Ref)
	const set = "`set` this key to what the service has"
	switch {
	case k.missing() && k.Spec.MovedFrom != nil:
		why = "has not been moved yet; run `apply` first"
	case k.PreviousOwner.Pending:
		why = fmt.Sprintf("the service may have the pending value of %s; put its target back and finish that first, or %s", k.PreviousOwner.Ref, set)
	case !k.Published && !k.Saved:
		why += fmt.Sprintf("add `movedFrom: %s`, or %s", k.PreviousOwner.Ref, set)
	case k.PreviousOwner.Published:
		why += set + ", as in: " + takeCommand(in, k.PreviousOwner.Ref, k)
	default:
		why += set + " (declaring that key again, with no target, brings its value back)"
	}
	return step.Blocked(k.Name, why)
}
