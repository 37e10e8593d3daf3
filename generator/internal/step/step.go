// Package step has the things that a run can do next with one Secret. Packages plan and change
// choose a step, and package reconcile takes it. After each, the facts are gathered again.
package step

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Step is one thing to do. Every type must say what its effects are, so that
// none can skip another run's claim, --allow-exec or --adopt-only.
//
//sumtype:decl
type Step interface {
	Effects() Effects
	// String names the step and its keys, for a log.
	String() string
	isStep()
}

// Effects is the safety class of a step.
type Effects struct {
	// WritesCompanion waits for another run's claim.
	WritesCompanion bool
	// UsesService is true if it calls the target, or takes the claim in order to. That takes --allow-exec for a program.
	UsesService bool
	// ChangesValues is true if it leads to a new value, or to the end of an old one. --adopt-only forbids that.
	ChangesValues bool
}

// Stop ends the work on a Secret.
type Stop struct {
	Reason  Reason
	Entries []report.Entry
	// Until is when there will be more to do, if that is known.
	Until time.Time
}

// Reason is why the work on a Secret stops.
type Reason string

// The reasons.
const (
	Finish Reason = "finish" // nothing is left to do
	Block  Reason = "block"  // a person must act, and no other Secret may derive from this one
	Hold   Reason = "hold"   // what is published is sound, but the rest has to wait
	Wait   Reason = "wait"   // another run has the claim
)

// Blocked stops at one key, or at the whole Secret if key is empty.
func Blocked(key, why string) Stop {
	return Stop{Reason: Block, Entries: []report.Entry{{Key: key, Action: report.Blocked, Why: why}}}
}

// Held is a Hold with one row in the report.
func Held(action report.Action, why string) Stop {
	return Stop{Reason: Hold, Entries: []report.Entry{{Action: action, Why: why}}}
}

// Ask gets something that the next decision needs. It writes nothing.
type Ask struct {
	For  Need
	Keys []string
}

// Need is what an Ask is for.
type Need string

// The needs.
const (
	FormerValues Need = "fetch"    // the values that Keys were moved from
	FirstValues  Need = "generate" // new values for Keys, which have none
	Consumers    Need = "look"     // the copies of Keys, and whether their pods can be seen
)

// Call is a call to the Secret's target.
type Call string

// The calls. The first seven change the service, and are made only under the claim.
const (
	Send          Call = "send"           // have it learn and prove what is pending
	PutBack       Call = "put back"       // give it the published values again
	Repair        Call = "repair"         // have the admin set the published values, and log in
	Revoke        Call = "revoke"         // end the old credential
	Withdraw      Call = "withdraw"       // end the pending credential, if it has been set
	Provision     Call = "provision"      // make what a `login` lacks on its server
	LockAccounts  Call = "lock accounts"  // keep those of a pruned `login` from logging in
	Survey        Call = "survey"         // find out what the server has of a `login`
	Login         Call = "login"          // log in with the published values
	LoginAsAdmin  Call = "login as admin" // find out whether the admin can
	CountSessions Call = "count sessions" // count those of the old account
)

// Report is what a write adds to the report, once it has been made.
type Report struct {
	Entries []report.Entry
	// Why describes the write, in case nothing else is said of the Secret.
	Why string
}

// Save puts values in the companion, which it creates if need be: those of Keys, and all that the spec does not declare.
type Save struct {
	Keys []string
	// Aside puts the published values of Keys in the history instead, since they are about to be overwritten.
	Aside bool
	// Reject also has the current values take their place.
	Reject bool
	Report
}

// Change gives Keys new values in the companion. Its Why is stored with them.
type Change struct {
	Keys  []string
	Cause state.Cause
	// Staged makes the values pending and takes the claim, because the target must learn them before they are current.
	Staged bool
	// Overlap is nil unless the old values are to stay valid. SwitchAccount makes the change on the account that is not in use.
	Overlap       *state.Overlap
	SwitchAccount bool
	// Whole marks a rotation of every rotating key, which answers whatever was due. Asked marks the change that the command asked for.
	Whole, Asked bool
	// Forced lets it replace an irreplaceable value. KeepOld keeps the version that it replaces from ever being trimmed.
	Forced, KeepOld bool
	Report
}

// Edit is any other write of the companion. It brings in no value.
type Edit struct {
	// Name says what it does, in a word or two.
	Name   string
	Weight Weight
	Apply  func(*state.Companion)
	// Resumes is the pending change that this run takes over, if any.
	Resumes *Change
	// Log, if not nil, is added to the companion's log with the time and the actor. Alarm is posted as a warning Event.
	Log   *state.LogEntry
	Alarm Alarm
	Report
}

// Alarm is a warning Event. The zero value is none.
type Alarm struct{ Reason, Message string }

// Weight says how much an Edit matters.
type Weight int

// The weights. Only the first two are reported as a change.
const (
	Decisive Weight = iota // makes a value current, or ends an old one
	Harmless               // brings the companion up to date
	Claiming               // takes the claim, in order to call the target
	Note                   // records how the work stands
	Excuse                 // records a failure, which is reported even if this cannot be stored
)

// Publish writes the Secret, with all its keys at once, or deletes it.
type Publish struct {
	Delete bool
	Report
}

// Effects has none.
func (Stop) Effects() Effects { return Effects{} }

// Effects has none.
func (Ask) Effects() Effects { return Effects{} }

// Effects takes any call for a change, unless it is known only to ask.
func (c Call) Effects() Effects {
	return Effects{UsesService: true, ChangesValues: c != Survey && c != Login && c != LoginAsAdmin && c != CountSessions}
}

// Effects is only a write.
func (Save) Effects() Effects { return Effects{WritesCompanion: true} }

// Effects does not count a hand edit as a change, unless a service is to learn it.
func (c Change) Effects() Effects {
	return Effects{WritesCompanion: true, UsesService: c.Staged, ChangesValues: c.Staged || c.Cause != state.ByEdit}
}

// Effects follows from its weight.
func (e Edit) Effects() Effects {
	return Effects{WritesCompanion: true, UsesService: e.Weight == Claiming, ChangesValues: e.Weight == Decisive || e.Weight == Claiming}
}

// Effects has none, since the Secret only follows its companion and the spec.
func (Publish) Effects() Effects { return Effects{} }

func (Stop) isStep()    {}
func (Ask) isStep()     {}
func (Call) isStep()    {}
func (Save) isStep()    {}
func (Change) isStep()  {}
func (Edit) isStep()    {}
func (Publish) isStep() {}

// Entries gives each of the keys the same row.
func Entries(keys []string, action report.Action, why string) []report.Entry {
	var all []report.Entry
	for _, key := range keys {
		all = append(all, report.Entry{Key: key, Action: action, Why: why})
	}
	return all
}
