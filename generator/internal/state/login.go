package state

import "time"

// Login is what secretseed has made, or is about to make, on a server for a Secret's `login`.
type Login struct {
	// Mark is on each of its accounts. It is random, and tells them from those of another cluster with the same spec.
	Mark string `json:"mark"`
	// Server is the server's name in the spec. It and the next four are fixed once the login is made.
	Server   string `json:"server"`
	Address  string `json:"address"`
	Database string `json:"database"`
	User     string `json:"user"`
	Adopted  bool   `json:"adopted,omitempty"`

	// Made is when the accounts were first all in place, or when the database was last made anew. It is zero until then.
	Made time.Time `json:"made,omitzero"`
	// Granted describes the rights that the accounts have. It is empty while that is in doubt.
	Granted string `json:"granted,omitempty"`
	// Owns is true if the spec last made it the database's owner.
	Owns bool `json:"owns,omitempty"`
	// Pruned is true from before `prune` locks the accounts until they have been unlocked.
	Pruned bool `json:"pruned,omitempty"`
	// Ended is true once `prune` has done all that it will about the accounts, until the login is declared again.
	Ended bool `json:"ended,omitempty"`
	// Retry is of the attempts to make it. Blocked is true if the last one met something that only a person can mend.
	Retry
	Blocked bool `json:"blocked,omitempty"`
}

// IsMade is false for a login, which may be nil, that has never been in place on its server.
func (l *Login) IsMade() bool { return l != nil && !l.Made.IsZero() }

// MarkPrefix starts every mark. 16 hex digits follow it.
const MarkPrefix = "secretseed_"

// NewMark returns the mark for a Secret's login, from the random id of a run.
func NewMark(run, secret string) string { return MarkPrefix + digest(run+" "+secret) }
