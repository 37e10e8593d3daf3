package plan

import (
	"fmt"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Findings are the facts that a run has learnt by trying something, and that
// are stored nowhere. They are dropped whenever the Secret is read again.
type Findings struct {
	// HeldUp is nil unless a Secret that this one reads is in trouble.
	HeldUp *HeldUp
	// TooLarge is true if the last write of the companion would not have fitted.
	TooLarge bool
	// Snag is nil unless the last Commit or Stage was tried out and could not have been published.
	Snag *Snag
	// Altered is true if the last write was of the Secret, and the cluster stored something else than was sent.
	Altered bool
	// Delivery is what the last Deliver found, until its values are committed.
	Delivery *Delivery
	// Login is what the last Login or Repair found of the current values.
	Login *Attempt
	// Admin is what the last LoginAsAdmin found.
	Admin *Attempt

	// Outlook is what the last Look found.
	Outlook *Outlook
	// Consumers is how far the overlap's change has got. The pass looks at that once
	// every Secret is published, and then takes this Secret's steps again.
	Consumers *Consumers
	Sessions  *Sessions
	// Revocation is how the last RevokeOld went.
	Revocation *Attempt
}

// Stored brings the findings up to date after a step of that kind has written the companion.
func (f *Findings) Stored(kind Kind) {
	f.Altered = false
	switch kind {
	case Postpone:
		f.Delivery.Noted = true
	case NoteProof, NoteRefusal, Release:
		f.Login.Noted = true
	case PostponeRevocation:
		f.Revocation.Noted = true
	case Accept, Commit, IssueAnew, EndOverlap:
		// What was found was about the values before.
		*f = Findings{}
	default:
	}
}

// HeldUp is a source that cannot be read.
type HeldUp struct {
	Source string
	// Damage is empty if the source's own report says what is wrong.
	Damage string
}

// Snag is a key that could not follow a change. Either Unusable says why, or it
// reads the changed key Input, and Lacks another of its inputs.
type Snag struct {
	Key, Unusable, Input, Lacks string
}

func blockHeldUp(in *Input) *Step {
	switch held := in.Findings.HeldUp; {
	case held == nil:
		return nil
	case held.Damage != "":
		return block("", fmt.Sprintf("is held up by %s: %s", held.Source, held.Damage))
	default:
		return block("", fmt.Sprintf("is held up by %s, which it reads", held.Source))
	}
}

// TooLarge is why a Secret whose companion does not fit is blocked.
var TooLarge = state.ErrTooLarge.Error() + ", since a value and the one that replaces it must fit together; to give up the old one, make a backup, put the new value in the Secret by hand, and delete the companion"

func blockTooLarge(in *Input) *Step {
	if !in.Findings.TooLarge {
		return nil
	}
	return block("", TooLarge)
}

func blockSnag(in *Input) *Step {
	switch snag := in.Findings.Snag; {
	case snag == nil:
		return nil
	case snag.Unusable != "":
		return block(snag.Key, snag.Unusable)
	default:
		return block(snag.Key, fmt.Sprintf("cannot follow a change to %s until %s has a value; supply that first", snag.Input, snag.Lacks))
	}
}

// failIfMetadataIsUndone stops a write that would only be undone again.
func failIfMetadataIsUndone(in *Input) *Step {
	if !in.Findings.Altered || !in.Secret.Outdated || in.first(func(k *Key) bool { return k.Changes }) != nil {
		return nil
	}
	why := "the labels and annotations that are written to it do not stay; exempt it from the admission policy or webhook that undoes them"
	return &Step{Kind: Hold, Entries: []report.Entry{{Action: report.Failed, Why: why}}}
}
