package plan

import (
	"fmt"
	"slices"
)

// Embedded says that the key In contains the value of Key, as a hand-made URL does, and is not derived from it.
type Embedded struct {
	Key, In string
	// Old is true if it has the value that Key had before its last change.
	Old bool
}

// warning is for once a rotation is planned, and for as long as one has left a key behind. Otherwise it is empty.
func (e Embedded) warning(in *Input) string {
	rotates := func(name string) bool { return in.Spec.Key(name) != nil && in.Spec.Key(name).Rotate }
	switch {
	case e.Old && slices.Contains([]Verb{Apply, Rotate, RotateAll}, in.Request.Verb):
		return "contains the old value of " + e.Key + "; " + howToFollow(e.In, e.Key)
	case !e.Old && rotates(e.Key) && !rotates(e.In) && (ScheduleText(in.Spec) != "" || in.Spec.Target() != nil) && in.is(Apply):
		return WhyStranded(e.In, e.Key)
	}
	return ""
}

// WhyStranded is for a key, holder, that contains the value of another.
func WhyStranded(holder, of string) string {
	return "contains the value of " + of + ", and would not change with it; " + howToFollow(holder, of)
}

func howToFollow(holder, of string) string {
	return fmt.Sprintf("declare %s as a template that reads %s, or take it out of the Secret (`prune`, if it has left the spec)", holder, of)
}
