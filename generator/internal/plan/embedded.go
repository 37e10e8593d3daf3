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

func (e Embedded) remedy() string {
	return fmt.Sprintf("declare %s as a template that reads %s, or take it out of the Secret", e.In, e.Key)
}

// embeddedNotice warns once a rotation is planned, and for as long as one has left a key behind.
func embeddedNotice(in *Input, n *Notices) {
	if !slices.Contains([]Verb{Apply, Rotate, RotateAll}, in.Request.Verb) {
		return
	}
	rotates := func(name string) bool { return in.Spec.Key(name) != nil && in.Spec.Key(name).Rotate }
	for _, e := range in.Embedded {
		switch {
		case e.Old:
			n.Warnings = append(n.Warnings, fmt.Sprintf("%s/%s: contains the old value of %s; %s", in.Spec.Name, e.In, e.Key, e.remedy()))
		case rotates(e.Key) && !rotates(e.In) && (ScheduleText(in.Spec) != "" || in.Spec.Target() != nil) && in.is(Apply):
			n.Warnings = append(n.Warnings, in.Spec.Name+"/"+e.In+": "+e.whyStranded())
		}
	}
}

func (e Embedded) whyStranded() string {
	return fmt.Sprintf("contains the value of %s, and would not change with it; %s", e.Key, e.remedy())
}
