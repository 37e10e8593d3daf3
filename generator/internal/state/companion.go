package state

import (
	"maps"
	"slices"
	"time"
)

// Companion is the authority on a Secret's kept values: current, pending and
// earlier. The Secret that consumers read follows it.
type Companion struct {
	Format int    `json:"version"`
	Secret string `json:"secret"`
	// Seq rises with each change that must be published. It starts at 1.
	Seq     int64   `json:"seq"`
	Current Version `json:"current"`
	// Keys describes each value of Current.
	Keys map[string]SavedRecord `json:"keys"`
	// History is oldest first.
	History []Version `json:"history,omitempty"`
	// Previous has each key's value before its last change, whatever History has dropped.
	Previous   Bundle     `json:"previous,omitzero"`
	Retired    Retired    `json:"retired,omitempty"`
	Undeclared Undeclared `json:"undeclared,omitzero"`
	// Rebuilt marks one that replaced a lost companion, so that Previous may have gaps.
	Rebuilt bool     `json:"rebuilt,omitempty"`
	Pending *Pending `json:"pending,omitempty"`
	Claim   *Claim   `json:"claim,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`
	// Overlap is nil unless old values are still valid. MayHaveOverlap is true if that is
	// not known, because this companion was made anew or comes from a backup.
	Overlap        *Overlap `json:"overlap,omitempty"`
	MayHaveOverlap bool     `json:"mayHaveOverlap,omitempty"`
	Renewal        *Renewal `json:"renewal,omitempty"`
	// Login is nil unless the Secret has, or once had, a `login`.
	Login *Login `json:"login,omitempty"`
	// LastNumber is the highest version number ever given out.
	LastNumber   int       `json:"lastNumber"`
	LastRotation time.Time `json:"lastRotation,omitzero"`
	// Schedule is the one last seen in the spec, and Clock the time it counts from.
	Schedule string    `json:"schedule,omitempty"`
	Clock    time.Time `json:"clock,omitzero"`
	Handled
	// Log has the latest changes, oldest first.
	Log []LogEntry `json:"log,omitempty"`
	// Operations are the ids of the latest commands, so that a retry acts once.
	Operations []string `json:"operations,omitempty"`
}

// Bundle is a set of values, which are stored beside the JSON and not in it.
type Bundle struct {
	Values Values `json:"-"`
	// Slots gives the data key that holds each value. Only the codec uses it.
	Slots map[string]string `json:"values,omitempty"`
}

// Version is every kept value of a Secret at one time.
type Version struct {
	Number  int       `json:"number"`
	Created time.Time `json:"created"`
	Cause   Cause     `json:"cause"`
	Why     string    `json:"why,omitempty"`
	// Actor is who asked for it, if that is known.
	Actor string `json:"actor,omitempty"`
	// Changed names the keys in which it differed from the version before.
	Changed []string `json:"changed,omitempty"`
	// InDoubt marks an abandoned version that the target may have taken. It is
	// not trimmed until the target has proved another.
	InDoubt bool `json:"inDoubt,omitempty"`
	// Pinned marks one with an admin's password that a rotation replaced without telling its service. It is never trimmed.
	Pinned bool `json:"pinned,omitempty"`
	// Proved marks the last version that the service is known to have. That is never trimmed.
	Proved *Proof `json:"proved,omitempty"`
	Bundle
}

// Cause is what made a version.
type Cause string

// The causes of a version.
const (
	ByCreation Cause = "created"
	ByAdoption Cause = "adopted"
	ByRotation Cause = "rotated"
	BySet      Cause = "set"
	ByRollback Cause = "rolled-back"
	ByEdit     Cause = "edited"
	ByRestore  Cause = "restored"
	// Displaced and Abandoned versions go straight to history.
	Displaced Cause = "displaced"
	Abandoned Cause = "abandoned"
	// ByRenewal is a new certificate for the same key. It is only that of a [Successor], and makes no version.
	ByRenewal Cause = "renewed"
	// Revoked is only in the log.
	Revoked Cause = "revoked"
)

// SavedRecord describes a current value.
type SavedRecord struct {
	KeyRecord
	// Since is the Seq that changed it. A Secret at a lower Seq does not have it
	// yet; in any other, a different value is a hand edit.
	Since int64 `json:"since,omitempty"`
	// AdminOf names a Secret whose target logs in with this value. It protects the value from a spec that lacks that target.
	AdminOf string `json:"adminOf,omitempty"`
	// AwaitsMove is the key's movedFrom for as long as nothing has been found under that name.
	AwaitsMove string `json:"awaitsMove,omitempty"`
	// ExistedAt is set for a value that a rollback brought back, which is older than its last change.
	ExistedAt time.Time `json:"existedAt,omitzero"`
	// InUse is set for an `account` key: 1 if it names the first of its accounts, and 2 if the second.
	InUse int `json:"inUse,omitempty"`
	// PreviousRevoked is the Seq at which the value before this one was revoked, if it has been.
	PreviousRevoked int64 `json:"previousRevoked,omitempty"`
	AccountTurn
}

// AccountTurn says for which account a target last read a key.
type AccountTurn struct {
	Account string `json:"account,omitempty"`
	// Turn rises each time that a key takes the account over. The service is
	// taken to have the value of the key with the highest, in whichever companion.
	Turn int64 `json:"turn,omitempty"`
}

// Change is a new version in the making. Its Values are only those that change.
type Change struct {
	Version
	// Handles is nil unless the change rotates the whole Secret.
	Handles    *Handled `json:"handles,omitempty"`
	Operations []string `json:"operations,omitempty"`
	// Overlap is nil unless the values that it replaces are to stay valid.
	Overlap *Overlap `json:"overlap,omitempty"`
	// Roots names the certificates of the root keys that change. The overlap keeps the old ones for the bundles.
	Roots []string `json:"-"`
	// Fingerprints is as in [Successor]. EditedAt is when the Secret got a hand edit.
	Fingerprints map[string]string `json:"-"`
	EditedAt     time.Time         `json:"-"`
}

// Pending is a change that waits for its target.
type Pending struct {
	Change
	// Forced is true if it may replace an irreplaceable value.
	Forced bool `json:"forced,omitempty"`
	// Undoing is true while a call that puts the current values back on the service may yet land.
	Undoing bool `json:"undoing,omitempty"`
	Retry
}

// Retry records the failed attempts to have a service do something.
type Retry struct {
	// Refusals counts those that cost the account a failed login.
	Refusals  int    `json:"refusals,omitempty"`
	LastError string `json:"lastError,omitempty"`
	// RetryAt is the time before which no unattended run tries again.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// Claim gives one run the right to talk to the target.
type Claim struct {
	Holder string    `json:"holder"`
	Until  time.Time `json:"until"`
}

// NewCompanion returns one with no values. published is the Seq in the Secret's
// record. Starting above it keeps a late write from a lost companion from
// putting the Secret ahead of this one.
func NewCompanion(secret string, published int64, cause Cause, now time.Time) *Companion {
	return &Companion{
		Secret:         secret,
		Seq:            published + 1,
		Current:        Version{Number: 1, Created: now, Cause: cause, Bundle: Bundle{Values: Values{}}},
		Keys:           map[string]SavedRecord{},
		LastNumber:     1,
		Rebuilt:        published > 0,
		MayHaveOverlap: published > 0,
	}
}

// Clone returns a copy that can be changed. Maps of values are shared: they are
// replaced, never written to.
func (c *Companion) Clone() *Companion {
	clone := *c
	clone.Keys = maps.Clone(c.Keys)
	clone.History = slices.Clone(c.History)
	clone.Operations = slices.Clone(c.Operations)
	if c.Pending != nil {
		pending := *c.Pending
		pending.Operations = slices.Clone(pending.Operations)
		clone.Pending = &pending
	}
	if c.Login != nil {
		clone.Login = new(*c.Login)
	}
	if c.Overlap != nil {
		if clone.Overlap = new(*c.Overlap); c.Overlap.Revocation != nil {
			clone.Overlap.Revocation = new(*c.Overlap.Revocation)
		}
		if c.Overlap.Next != nil {
			clone.Overlap.Next = new(*c.Overlap.Next)
		}
	}
	return &clone
}

// Earlier returns the version of that number in History, or nil.
func (c *Companion) Earlier(number int) *Version {
	for i := range c.History {
		if c.History[i].Number == number {
			return &c.History[i]
		}
	}
	return nil
}

// Newest returns the values of the newest version in History, which is never trimmed.
func (c *Companion) Newest() Values {
	if len(c.History) == 0 {
		return nil
	}
	return c.History[len(c.History)-1].Values
}

// Ahead reports whether key has changed since the Seq that a Secret published.
func (c *Companion) Ahead(key string, published int64) bool {
	return published > 0 && c.Keys[key].Since > published
}
