// Package report is what a run tells its caller, and the shape of `-o json`.
// Nothing in it holds a secret value. Later releases may add fields and
// constants, and change the wording of sentences.
package report

import "time"

// Pass is the result of one command over the Secrets of a namespace.
type Pass struct {
	Namespace string `json:"namespace"`
	Owner     string `json:"owner,omitempty"`
	// DryRun is true when nothing was written: entries say what would happen.
	DryRun  bool     `json:"dryRun"`
	Secrets []Secret `json:"secrets"`
	// Warnings concern the whole pass, and fail nothing.
	Warnings []string `json:"warnings,omitempty"`
	// Unmanaged counts the namespace's Secrets that no spec covers. Only status sets it.
	Unmanaged int `json:"unmanaged,omitempty"`
	// Exposed is what a rotation of everything has left valid.
	Exposed []Exposure `json:"exposed,omitempty"`
}

// Secret is what a pass found and did for one Secret.
type Secret struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// State is how the pass left the Secret; in a dry run, how it found it.
	State State `json:"state"`
	// Entries is empty when there was nothing to do or say.
	Entries []Entry `json:"entries,omitempty"`
	// Changed is when the newest of its values was written.
	Changed      time.Time `json:"changed,omitzero"`
	LastRotation time.Time `json:"lastRotation,omitzero"`
	NextRotation time.Time `json:"nextRotation,omitzero"`
	// OverdueAt is set where a window moves it off NextRotation: it is the end of the first window after the due time.
	OverdueAt time.Time `json:"overdueAt,omitzero"`
	// Overdue is true if a scheduled rotation should have been made over an hour ago.
	Overdue bool `json:"overdue,omitempty"`
	// Expires is when the first of its certificates does. Expiring and TooOld are true if they are for any key.
	Expires  time.Time `json:"expires,omitzero"`
	Expiring bool      `json:"expiring,omitempty"`
	TooOld   bool      `json:"tooOld,omitempty"`
	// Keys has each key that has a value, if that was asked for.
	Keys []KeyStatus `json:"keys,omitempty"`
	// LastVerified is when its published values last logged in on its target.
	LastVerified time.Time     `json:"lastVerified,omitzero"`
	Pending      *PendingValue `json:"pending,omitempty"`
	Overlap      *Overlap      `json:"overlap,omitempty"`
	// Login is nil unless the spec gives it one.
	Login *Login `json:"login,omitempty"`
	// Restarts are the workloads that ask to be restarted, and have pods from before a change.
	Restarts  []Restart  `json:"restarts,omitempty"`
	Consumers []Consumer `json:"consumers,omitempty"`
	// Readers are the namespaces that the spec lets read it.
	Readers []Reader `json:"readers,omitempty"`
	// Workloads read the Secret itself, in its own namespace. Only status sets them.
	Workloads []Workload `json:"workloads,omitempty"`
}

// Login is the database that a Secret gives access to.
type Login struct {
	Server   string `json:"server"`
	Database string `json:"database"`
	Access   string `json:"access"`
	// Account is the one in use. It is empty until the Secret exists.
	Account string `json:"account,omitempty"`
}

// Reader is a namespace that may read a Secret, through a store of its own.
type Reader struct {
	Namespace string `json:"namespace"`
	Store     string `json:"store"`
	// Copy names the Secret that it gets, if any.
	Copy string `json:"copy,omitempty"`
}

// Entry is one thing done to, or noticed about, a key or a whole Secret.
type Entry struct {
	// Key is empty for the whole Secret.
	Key    string `json:"key,omitempty"`
	Action Action `json:"action"`
	// Why is a sentence for people.
	Why string `json:"why"`
}

// PendingValue describes a value that is saved but that its target has not yet proved.
type PendingValue struct {
	Keys      []string  `json:"keys"`
	Since     time.Time `json:"since"`
	LastError string    `json:"lastError,omitempty"`
	// RetryAt is the time before which no unattended run tries again.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// State sums up a Secret.
type State string

// The states of a Secret.
const (
	StateReady       State = "ready"       // matches the spec
	StateWaiting     State = "waiting"     // lacks only what another system issues
	StateUnverified  State = "unverified"  // has not logged in on its target yet, or did not at the last try
	StateMissing     State = "missing"     // does not exist yet
	StateOutdated    State = "outdated"    // apply has work to do
	StateDue         State = "due"         // a rotation is due
	StatePending     State = "pending"     // its target has not taken a new value yet
	StateOverlapping State = "overlapping" // its old values are still valid
	StateUndeclared  State = "undeclared"  // has left the spec
	StatePruned      State = "pruned"      // was removed by this pass
	StateBlocked     State = "blocked"     // needs a person
	StateRefused     State = "refused"     // its target does not take the published value
	StateFailed      State = "failed"      // a request failed; another run may succeed
)

// Action is the one vocabulary of outcomes.
type Action string

// Actions that change the cluster or a service.
const (
	Created    Action = "created"
	Adopted    Action = "adopted"
	Moved      Action = "moved"
	Restored   Action = "restored"
	Updated    Action = "updated"
	Rotated    Action = "rotated"
	Set        Action = "set"
	RolledBack Action = "rolled-back"
	Saved      Action = "saved"
	Abandoned  Action = "abandoned"
	Pruned     Action = "pruned"
	Repaired   Action = "repaired"
	Revoked    Action = "revoked"
	Restarted  Action = "restarted"
)

// Actions that only tell.
const (
	Kept       Action = "kept"
	Waiting    Action = "waiting"
	Undeclared Action = "undeclared"
	Blocked    Action = "blocked"
	Failed     Action = "failed"
	Verified   Action = "verified"
	Refused    Action = "refused"
)

// Writes reports whether the action changes something in the cluster or a service.
func (a Action) Writes() bool {
	return a != Kept && a != Waiting && a != Undeclared && a != Verified && !a.fails()
}

func (a Action) fails() bool { return a == Blocked || a == Failed || a == Refused }

// Changes reports whether the pass wrote anything, or would.
func (p *Pass) Changes() bool { return p.has(Action.Writes) }

// Failed reports whether anything failed, is blocked or is refused.
func (p *Pass) Failed() bool { return p.has(Action.fails) }

func (p *Pass) has(match func(Action) bool) bool {
	for i := range p.Secrets {
		for _, e := range p.Secrets[i].Entries {
			if match(e.Action) {
				return true
			}
		}
	}
	return false
}
