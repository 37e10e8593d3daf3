package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/specs"
)

// Move is where a key stands with its movedFrom.
type Move struct {
	// NeedsFetch is true if that has yet to be looked up. Afterwards, Former
	// describes the key's former names, as far as the first that has a value.
	NeedsFetch bool
	Former     []FormerKey
	// Disputed is true if the former name has another value than the one that the key already has.
	Disputed bool
	// AwaitedMove is true if the key got its value while nothing could be found under the former name.
	AwaitedMove bool
}

// FormerKey is a key that a movedFrom names.
type FormerKey struct {
	specs.Ref
	HasValue bool
	// Damage says why its Secret's state cannot be read.
	Damage string
	// Pending is true if it has a new value on its way, and Edited if it has a hand edit that is not saved.
	Pending, Edited bool
	Irreplaceable   bool
	// Overlapping is true if its Secret has an overlap.
	Overlapping bool
	// Outdated is true if the move was made before, and the Secret has since been lost.
	Outdated bool
	// Meant is the key that was probably meant, if this one has no value.
	Meant string
}

// findMoved looks up the keys' former names. It stops a key that has no value yet if neither its former value nor a new one can be trusted.
func findMoved(in *Input) step.Step {
	if keys := in.keys(func(k *Key) bool { return k.NeedsFetch }); keys != nil && in.is(Apply) {
		return step.Ask{For: step.FormerValues, Keys: keys}
	}
	for i := range in.Keys {
		k := &in.Keys[i]
		for _, former := range k.Former {
			if why := whyUnmovable(in, k, former); why != "" && !k.Published && !k.Saved {
				return step.Blocked(k.Name, fmt.Sprintf("cannot be moved from %s: %s", former.Ref, why))
			}
		}
	}
	return nil
}

func whyUnmovable(in *Input, k *Key, former FormerKey) string {
	switch {
	case former.Damage != "":
		return former.Damage
	case former.HasValue && former.Outdated:
		why := "this Secret is lost, and its value may have changed since the move; bring it back with `restore --from-consumers`, a backup or `set`"
		if !former.Irreplaceable {
			why += ", or give it up with `apply --allow-new " + in.Spec.Name + "`"
		}
		return why + "; if it has not changed, take it with: " + takeCommand(in, former.Ref, k)
	case former.Pending:
		return "it has a pending value; finish or abandon that first, under the old name"
	case former.Overlapping:
		return "it " + overlapFirst
	case former.Edited && in.Spec.Targets(k.Name):
		return "it was edited by hand, and the target may not have that value; `apply` under the old name first"
	case former.HasValue && former.Irreplaceable && !k.Spec.Irreplaceable && !k.Spec.Replaceable:
		return "it is irreplaceable; add `irreplaceable: true` to this key too"
	case former.Meant != "":
		return fmt.Sprintf("it does not exist (did you mean %q?); correct `movedFrom`, or take it out to get a new value", former.Meant)
	}
	return ""
}

// madeInPlaceOfMoved is true for an irreplaceable key that was made anew while
// the key that it is moved from was absent, and whose real value has turned up since.
func (k *Key) madeInPlaceOfMoved() bool {
	return k.Disputed && k.Irreplaceable && k.Origin == state.Generated && k.AwaitedMove
}
