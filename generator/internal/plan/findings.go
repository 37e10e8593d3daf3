package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// Findings are the facts that a run has learnt by trying something, and that
// are stored nowhere. They are dropped whenever the Secret is read again.
type Findings struct {
	change.Findings
	// Obstacle is nil unless something keeps the last step from being taken, or any step at all.
	Obstacle *Obstacle
	// Altered is true if the last write was of the Secret, and the cluster stored something else than was sent.
	Altered bool
}

// Obstacle says why a key, or with no Key the whole Secret, is blocked.
type Obstacle struct{ Key, Why string }

// TooLarge is for a companion that does not fit.
var TooLarge = Obstacle{Why: state.ErrTooLarge.Error() +
	", since a value and the one that replaces it must fit together; to give up the old one, make a backup, put the new value in the Secret by hand, and delete the companion"}

// HeldUpBy is for a Secret whose source cannot be read. damage is empty if the source's own report says what is wrong.
func HeldUpBy(source, damage string) *Obstacle {
	if damage != "" {
		return &Obstacle{Why: fmt.Sprintf("is held up by %s: %s", source, damage)}
	}
	return &Obstacle{Why: fmt.Sprintf("is held up by %s, which it reads", source)}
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
