package state

import (
	"slices"
	"time"
)

// Proof says that a version's values logged in.
type Proof struct {
	Account string `json:"account"`
	// Keys are those that the target read.
	Keys []string  `json:"keys"`
	At   time.Time `json:"at,omitzero"`
	// Others is a fingerprint of the other keys that have had the account. It
	// changes when one of them does, which may have changed the password.
	Others string `json:"others,omitempty"`
	// Failure says why a later login failed, other than by a refusal. Another is then owed at once.
	Failure string `json:"failure,omitempty"`
}

// Refusal says that the service does not take the current values.
type Refusal struct {
	Account string    `json:"account"`
	Since   time.Time `json:"since"`
	// These three are a [Retry], under the names with which a refusal is stored. Its logins were refused in a row.
	Refusals  int       `json:"count,omitempty"`
	RetryAt   time.Time `json:"retryAt,omitzero"`
	LastError string    `json:"error"`
	// Worked is true if the account is known to have logged in before.
	Worked bool `json:"worked,omitempty"`
}

// NewLockout says that a change of ours has replaced the current values on the service, and does not work itself.
func NewLockout(account string, now time.Time) *Refusal {
	why := "a change replaced it on the service, and could not be proved or undone"
	return &Refusal{Account: account, Since: now, Worked: true, LastError: why}
}

// IsLockout tells a refusal from NewLockout, which may be nil, from one that a login has found.
func (r *Refusal) IsLockout() bool { return r != nil && r.Refusals == 0 }

// Fingerprint stands for a description of keys. It must not be given a value.
func Fingerprint(description string) string { return digest(description) }

// Prove records that the current values log in, and so no earlier ones are the service's.
func (c *Companion) Prove(proof Proof) {
	c.ForgetService()
	c.Current.Proved = &proof
}

// ForgetService drops all that is known of what the service has.
func (c *Companion) ForgetService() {
	c.Current.Proved, c.Refusal = nil, nil
	for i := range c.History {
		c.History[i].Proved = nil
	}
}

// KnowsService reports whether there is anything for ForgetService to drop.
func (c *Companion) KnowsService() bool {
	return c.Current.Proved != nil || c.Refusal != nil || slices.ContainsFunc(c.History, func(v Version) bool { return v.Proved != nil })
}

// passProofOn moves the current version's proof to next, if that has the same values
// for the target. Otherwise the proof stays, and keeps that version from being trimmed.
func (c *Companion) passProofOn(next *Version) {
	if proof := c.Current.Proved; proof != nil && next.Values.Holds(c.Current.Values.Only(proof.Keys)) {
		next.Proved, c.Current.Proved = proof, nil
	}
}
