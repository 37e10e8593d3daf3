package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// TooLarge is for a companion that does not fit.
var TooLarge = report.Entry{Why: state.ErrTooLarge.Error() +
	", since a value and the one that replaces it must fit together; to give up the old one, make a backup, put the new value in the Secret by hand, and delete the companion"}

// HeldUpBy is for a Secret whose source cannot be read. damage is empty if the source's own report says what is wrong.
func HeldUpBy(source, damage string) *report.Entry {
	if damage != "" {
		return &report.Entry{Why: fmt.Sprintf("is held up by %s: %s", source, damage)}
	}
	return &report.Entry{Why: fmt.Sprintf("is held up by %s, which it reads", source)}
}

func stopAtFinding(in *Input) step.Step {
	switch o := in.Findings.Obstacle; {
	case o != nil:
		return step.Blocked(o.Key, o.Why)
	case in.Findings.Altered && in.Secret.Outdated && in.first(func(k *Key) bool { return k.Changes }) == nil:
		// Another write would only be undone again.
		return step.Held(report.Failed, "the labels and annotations that are written to it do not stay; exempt it from the admission policy or webhook that undoes them")
	}
	return nil
}
