// Package plan decides the next step for one Secret. It sees only facts, and has
// no I/O, clock or randomness, so a dry run and a real one cannot disagree.
//
// The companion decides, and the Secret that consumers read follows. The reasons
// for the order of the rules are in docs/architecture.md.
package plan

import (
	"slices"
	"time"

	"github.com/secretseed/secretseed/specs"
)

// Input is everything that a decision rests on.
type Input struct {
	Owner string
	// PauseUntil is the spec's.
	PauseUntil time.Time
	// Spec has no keys for a Secret that has left the spec.
	Spec *specs.Secret
	// Forbidden is true if its target runs a program, and this run may not.
	Forbidden bool
	Request   Request
	Facts
	Findings Findings
	// Start is when the pass began. Schedules are judged by it, so that a pass
	// rotates a Secret once however short its interval. Claims are judged by Now.
	Start, Now time.Time
}

// Request is what a command wants for one Secret.
type Request struct {
	Verb Verb
	// Keys are those that the command names.
	Keys []string
	// Version is the one to roll back to.
	Version int
	// Objections say why a prune would harm consumers.
	Objections                     []string
	Force, SkipScheduled, NoCreate bool
	// AdoptOnly blocks whatever would create, change or remove a value.
	AdoptOnly bool
	// AllowNew makes new values even though there are traces of earlier ones.
	AllowNew bool
	// Recovering makes a Set fill in only the keys that have no value, from their copies.
	Recovering bool
	// CopiedAt is when those copies were last synced. Unissued names the external keys that a copy of the whole Secret lacks.
	CopiedAt time.Time
	Unissued []string
	// Repair lets a Verify have the admin set the published values.
	Repair bool
}

// Verb is the kind of a Request. Only Apply makes first values or rotates unasked.
type Verb int

// The verbs.
const (
	Apply Verb = iota
	// Follow brings a Secret up to date after a command has changed one of its sources.
	Follow
	Rotate
	RotateAll
	Set
	Rollback
	Abandon
	Prune
	Verify
	Revoke
)

// The rules come in stages. They are tried in order, and the first that applies gives the step.
var (
	// Answer what this run's last step ran into.
	answering = []rule{blockHeldUp, blockTooLarge, blockSnag, failIfMetadataIsUndone, answerDelivery, answerLogin}
	// Save what the Secret has, if it is ours, whatever may stop the rest.
	adopting = []rule{leaveToOwner, blockObstacle, blockUnlessAdopting, saveFound}
	// Stop at what is not safe to change.
	guarding = []rule{blockAbandoned, blockRetired, blockAccounts, blockIrreplaceable, blockDroppedTarget, blockPrune, blockEmptyRotation, blockUnusableUnlessReplaced}
	// Find or make a value for each key that has none.
	seeding = []rule{fetchMoved, blockUnmovable, blockLost, blockRandomInTLS, makeFirstValues, blockTakeover}
	// Put every value in the companion before it can be replaced.
	saving = []rule{saveUnsaved, discardPending, saveDisplaced, setAsideOvertaken}
	// Bring the Secret level with its companion and the spec.
	publishing = []rule{catchUp, keepHandEdit, noteRenewal, publish}
	// Finish a change that has begun, and then make the one that was asked for.
	changing = []rule{finishRevocation, deliverPending, stageHandEdit, assumeOverlap, carryOutRequest}
	// With nothing else to do, trim the history, end an overlap, rotate what is due, and ask whether the published values still log in.
	maintaining = []rule{blockUnusable, tidy, advanceOverlap, rotateDue, proveDue, repair, verifyAdmin}

	rules = slices.Concat(answering, adopting, guarding, seeding, saving, publishing, changing, maintaining)
)

const needsAllowExec = "its target runs a program, which takes --allow-exec (the chart's `allowExec`)"

// rule returns nil if it does not apply.
type rule func(*Input) *Step

// Next returns the step to take.
func Next(in *Input) Step {
	for _, rule := range rules {
		if step := rule(in); step != nil {
			return ifAllowed(in, step)
		}
	}
	return *finish(in)
}

// ifAllowed returns the step, or what stands in its way whichever rule chose it.
func ifAllowed(in *Input, step *Step) Step {
	switch {
	case in.Request.AdoptOnly && changesValues(in, step):
		return hold("has a value to change or to drop from its history, " + adoptOnly)
	case step.Kind.UsesService() && in.Forbidden:
		return hold(needsAllowExec)
	case step.Kind.writesCompanion() && in.claimedByAnother():
		return waitForClaim(in)
	}
	return *step
}

// verb is the Request's, until that has been carried out.
func (in *Input) verb() Verb {
	if in.Companion != nil && in.Companion.Fulfilled {
		return Follow
	}
	return in.Request.Verb
}

func (in *Input) is(verbs ...Verb) bool { return slices.Contains(verbs, in.verb()) }

// behind is true while the Secret has yet to publish a commit.
func (in *Input) behind() bool {
	return in.Companion != nil && in.Secret.Seq > 0 && in.Secret.Seq < in.Companion.Seq
}
