// Package plan decides the next step for one Secret: which values should exist, and which change is
// asked for or due. Package change then takes that change through its life.
//
// It sees only facts, and has no I/O, clock or randomness, so a dry run and a real one cannot disagree. The
// companion decides, and the Secret follows. The reasons for the order of the rules are in docs/architecture.md.
package plan

import (
	"github.com/secretseed/secretseed/generator/internal/step"
	"github.com/secretseed/secretseed/generator/report"
)

// rule returns nil if it does not apply.
type rule func(*Input) step.Step

// The rules are tried in order, and the first that applies gives the step.
var rules = []rule{
	// Stop at what this run's last step ran into.
	stopAtFinding,
	// Save what the Secret has, if it is ours, whatever may stop the rest.
	leaveToOwner, blockObstacle, blockUnlessAdopting, saveFound,
	// Stop at what is not safe to change.
	blockRequest, keepLoginInPlace, blockAccounts, blockProtected, blockUnusableUnlessReplaced,
	// Find or make a value for each key that has none.
	findMoved, blockLost, lookForAccounts, makeFirstValues, blockTakeover,
	// Put every value in the companion before it can be replaced.
	saveUnsaved, abandon, saveDisplaced, setAsideOvertaken,
	// Bring the Secret level with its companion and the spec.
	lockPrunedLogin, noteRevival, catchUp, keepHandEdit, noteRenewal, publish,
	// Finish a change that has begun, and then begin the one that is asked for.
	continueChange, stageHandEdit, carryOutRequest,
	// With nothing else to do, trim the history, renew what bundles have, end an overlap, create accounts, rotate what is due, and ask whether the published values log in.
	blockUnusable, tidy, renewPinned, advanceChange, provision, rotateDue, prove,
}

// Next returns the step to take.
func Next(in *Input) step.Step {
	for _, rule := range rules {
		if next := rule(in); next != nil {
			return ifAllowed(in, next)
		}
	}
	return finish(in)
}

// ifAllowed returns the step, or what stands in its way whichever rule chose it.
func ifAllowed(in *Input, next step.Step) step.Step {
	switch effects := next.Effects(); {
	case effects.ChangesValues && in.Request.AdoptOnly:
		return step.Held(report.Blocked, "has a value to change or to drop from its history, "+adoptOnly)
	case effects.UsesService && in.Forbidden:
		return step.Held(report.Blocked, "its target runs a program, which takes --allow-exec (the chart's `allowExec`)")
	case effects.WritesCompanion && in.ClaimedByAnother():
		return in.WaitForClaim()
	}
	if stop, ok := next.(step.Stop); ok && stop.Reason == step.Finish {
		return finish(in)
	}
	return next
}

func (in *Input) isPending(k *Key) bool {
	return in.Pending() != nil && in.Pending().Values.Has(k.Name)
}

// behind is true while the Secret has yet to publish a commit.
func (in *Input) behind() bool {
	return in.Companion != nil && in.Secret.Seq > 0 && in.Secret.Seq < in.Companion.Seq
}
