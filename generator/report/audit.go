package report

import (
	"slices"
	"time"
)

// KeyStatus is the age of one key's value.
type KeyStatus struct {
	Name string `json:"name"`
	// Type is the key's type in the spec.
	Type string `json:"type"`
	// Changed is when the value was made. With AtLeast it is only known to have existed by then.
	Changed time.Time `json:"changed,omitzero"`
	AtLeast bool      `json:"atLeast,omitempty"`
	// MaxAgeSeconds is the spec's maxAge, and TooOld true once the value is older.
	MaxAgeSeconds int64 `json:"maxAgeSeconds,omitempty"`
	TooOld        bool  `json:"tooOld,omitempty"`
	// Expires is set if it holds a certificate. Expiring is true if that ends soon, and no pass will renew it.
	Expires  time.Time `json:"expires,omitzero"`
	Expiring bool      `json:"expiring,omitempty"`
	// LastVerified is when it last logged in on the Secret's target.
	LastVerified time.Time `json:"lastVerified,omitzero"`
}

// Exposure is a value that `rotate --all` has left as it was, so that whoever knew it still does.
type Exposure struct {
	Secret string `json:"secret"`
	// Key is empty for an old credential that is still valid.
	Key string `json:"key,omitempty"`
	// Why says why it stays, and how to end it.
	Why string `json:"why"`
}

// NeedsAttention reports whether anything is overdue, too old, expiring, refused, unverified or stuck.
func (p *Pass) NeedsAttention() bool {
	return slices.ContainsFunc(p.Secrets, func(s Secret) bool {
		return s.Overdue || s.TooOld || s.Expiring || s.State == StateRefused || s.State == StateUnverified || s.Overlap != nil && s.Overlap.Stuck
	})
}
