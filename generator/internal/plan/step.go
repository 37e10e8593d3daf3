package plan

import (
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

// Step is one thing to do. After it, the facts are gathered again.
type Step struct {
	Kind Kind
	Keys []string
	// Cause is that of the version which a Commit or a Stage makes.
	Cause state.Cause
	// Why is stored with that version. For other steps it describes the write.
	Why string
	// Whole marks a rotation of every rotating key, which answers whatever was due.
	Whole bool
	// Asked marks the step that carries out the Request.
	Asked bool
	// Forced marks staged values that may replace an irreplaceable one.
	Forced bool
	// Until is set on a step that ends the work for now: it is when there will be more to do.
	Until time.Time
	// KeepOld keeps the version that a Commit or a Stage replaces from ever being trimmed.
	KeepOld bool
	// Overlap is the overlap that a Commit, a Stage or a BeginOverlap begins, if any.
	Overlap *state.Overlap
	// SwitchAccount has a Stage make its change on the account that is not in use.
	SwitchAccount bool
	// Progress is what a NoteProgress stores, and Revocation what a MarkRevocation does.
	Progress   state.Progress
	Revocation *state.Revocation
	// Setback is what a Postpone or a PostponeRevocation stores.
	Setback Setback
	// Refusal is what a NoteRefusal or a NoteLockout stores.
	Refusal *state.Refusal
	// Entries are to be reported once the step has been taken.
	Entries []report.Entry
}

// Kind is the kind of a Step.
type Kind string

// Steps that write nothing to the cluster.
const (
	Finish   Kind = "finish"
	Block    Kind = "block"    // stop: a person must act
	Wait     Kind = "wait"     // another run has the claim
	Hold     Kind = "hold"     // stop: what is published is sound, but the rest has to wait
	Fetch    Kind = "fetch"    // look up the values that Keys were moved from
	Generate Kind = "generate" // make first values for Keys
	Look     Kind = "look"     // find the copies of Keys, and whether their pods can be seen
)

// Steps that call the target's service. What they find comes back in [Findings].
const (
	Deliver       Kind = "deliver"        // have it learn and prove what is pending
	PutBack       Kind = "put back"       // give it the published values again
	Login         Kind = "login"          // log in with the published values
	LoginAsAdmin  Kind = "login as admin" // find out whether the admin can
	Repair        Kind = "repair"         // have the admin set the published values, and log in
	CountSessions Kind = "count sessions" // count those of the old account
	RevokeOld     Kind = "revoke"         // end the old credential
)

// Steps that write the Secret.
const (
	Publish Kind = "publish"
	Delete  Kind = "delete"
)

// Steps that write the companion.
const (
	Save        Kind = "save"         // create it, or add the values of Keys and what the spec does not declare
	SetAside    Kind = "set aside"    // put the published values of Keys in history
	Commit      Kind = "commit"       // make new values of Keys current
	Stage       Kind = "stage"        // make them pending, and take the claim
	Claim       Kind = "claim"        // take or renew the claim
	Accept      Kind = "accept"       // commit what the target has proved
	Postpone    Kind = "postpone"     // note that the target has not
	NoteLockout Kind = "note lockout" // note that the published values are dead, before a PutBack
	NoteProof   Kind = "note proof"   // note that the published values log in
	NoteRefusal Kind = "note refusal" // note that they do not
	Release     Kind = "release"      // give up the claim

	BeginOverlap       Kind = "begin overlap"       // begin one with no change, since a lost companion may have had one
	NoteProgress       Kind = "note progress"       // note which copies have the new values
	IssueAnew          Kind = "issue anew"          // have a new root take over from the old one
	MarkRevocation     Kind = "mark revocation"     // note that the old ones are to be revoked, and take the claim
	PostponeRevocation Kind = "postpone revocation" // note that the service has not revoked them
	EndOverlap         Kind = "end overlap"         // note that they are revoked
	Renew              Kind = "renew"               // note that Keys are about to be made anew
	Discard            Kind = "discard"             // put what is pending in history
	Tidy               Kind = "tidy"                // trim history, and record what the spec now says of the keys and the schedule
)

func (k Kind) writesCompanion() bool {
	return slices.Contains([]Kind{
		Save, SetAside, Commit, Stage, Claim, Accept, Postpone, NoteLockout, NoteProof, NoteRefusal, Release, Discard, Tidy,
		Renew, BeginOverlap, IssueAnew, NoteProgress, MarkRevocation, PostponeRevocation, EndOverlap,
	}, k)
}

// Ends reports whether a step of this kind is the last for its Secret.
func (k Kind) Ends() bool { return k == Finish || k == Block || k == Hold }

// UsesService reports whether a step calls the service, or takes the claim in order to.
func (k Kind) UsesService() bool {
	return slices.Contains([]Kind{Stage, Claim, Deliver, PutBack, Login, LoginAsAdmin, Repair, CountSessions, MarkRevocation, RevokeOld}, k)
}

// Bookkeeping reports whether a write only notes how the work stands, which is no change to report.
func (k Kind) Bookkeeping() bool {
	return slices.Contains([]Kind{Claim, Postpone, NoteLockout, NoteProof, NoteRefusal, Release, NoteProgress, MarkRevocation, PostponeRevocation}, k)
}
