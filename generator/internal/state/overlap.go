package state

import (
	"cmp"
	"slices"
	"time"
)

// Overlap is the time after a change in which the old values are still valid.
// A companion has at most one, since a service has no third place for a password.
type Overlap struct {
	// Old has the values that were replaced, and Number is their version. Both are
	// empty if the overlap was begun because a lost companion may have had one.
	Old    Bundle `json:"old,omitzero"`
	Number int    `json:"number,omitempty"`
	// Changed names the keys whose readers may hold an old value.
	Changed []string `json:"changed,omitempty"`
	// Seq is that of the commit which began it.
	Seq   int64     `json:"seq,omitempty"`
	Began time.Time `json:"began,omitzero"`
	// FirstPublished is set once the wait has had to start again. The limits on its length go on counting from then.
	FirstPublished time.Time `json:"firstPublished,omitzero"`
	// MinLength and MaxLength are the spec's overlap and maxOverlap when it began.
	MinLength Duration `json:"minLength"`
	MaxLength Duration `json:"maxLength,omitempty"`
	// OnService is true if the target has a credential to revoke. AccountKey is
	// empty if that is a second password of the same account.
	OnService  bool   `json:"onService,omitempty"`
	AccountKey string `json:"accountKey,omitempty"`
	// Where names the account that has both passwords, or the server that has both accounts.
	// The revocation must go to no other.
	Where string `json:"where,omitempty"`
	// Wait is set if the change replaces a certificate that bundles have. Old then has that too.
	Wait Wait `json:"wait,omitempty"`
	// Next takes the place of Old during [ForNext].
	Next *Successor `json:"next,omitempty"`
	// Expires is when the pinned certificate that is being replaced does. Nothing is gained by waiting longer.
	Expires time.Time `json:"expires,omitzero"`
	Progress
	// Revocation is nil until the old values have been found to be free.
	Revocation *Revocation `json:"revocation,omitempty"`
}

// Wait is the phase of the replacement of a certificate that bundles have. They have both the old and the new one throughout.
type Wait string

// A root CA takes the first two waits, and its leaves are issued anew between
// them. A pinned certificate takes the last two, and is published between them.
const (
	ForBundles Wait = "bundles" // until no pod has a bundle without the new root, the old one still issues
	ForLeaves  Wait = "leaves"  // until no pod has a leaf of the old root
	ForNext    Wait = "next"    // until no pod has a bundle without the next certificate, the change is not committed
	ForServers Wait = "servers" // until no pod has the old certificate
)

// Renewal is the last change to the Secret that no key's Since tells of: a new certificate or
// token, an edited literal, a hand edit, or a value that was put right.
type Renewal struct {
	Seq  int64     `json:"seq"`
	Keys []string  `json:"keys"`
	At   time.Time `json:"at"`
	// WrongFrom is set if a wrong value was put right. Only pods that started after that time can have it.
	WrongFrom time.Time `json:"wrongFrom,omitzero"`
}

// Renew gives a renewal a Seq of its own, by which the pods that read it are restarted.
func (c *Companion) Renew(keys []string, now time.Time) {
	c.advance(now)
	c.Renewal = &Renewal{Seq: c.Seq, Keys: keys, At: now}
}

// IssueAnew ends the first of two waits, and begins the second. operation is the id of the command, which has then acted.
func (c *Companion) IssueAnew(operation string, now time.Time) {
	next := *c.Overlap
	if next.Copies, c.Overlap = nil, nil; next.Wait == ForNext {
		c.succeed(next, now)
	} else {
		next.Wait = ForLeaves
		c.BeginWait(next, now)
	}
	if operation != "" {
		c.remember(operation)
	}
}

// Progress is how far a change has got on its way to the pods.
type Progress struct {
	// Published is when the last Secret that derives from the changed keys was written.
	Published time.Time `json:"published,omitzero"`
	Copies    []Copy    `json:"copies,omitempty"`
	// Delivered is when the last copy got the new values.
	Delivered time.Time `json:"delivered,omitzero"`
	// Stuck is true once an Event has said that the overlap is.
	Stuck bool `json:"stuck,omitempty"`
}

// Equal reports whether the two say the same.
func (p Progress) Equal(other Progress) bool {
	return p.Published.Equal(other.Published) && p.Delivered.Equal(other.Delivered) && p.Stuck == other.Stuck &&
		slices.EqualFunc(p.Copies, other.Copies, Copy.Equal)
}

// Revocation is the decision to end an overlap. It is stored before the service is
// called, and must then be carried out before anything else is changed.
type Revocation struct {
	Why string `json:"why"`
	// EndSessions also closes the old account's open sessions.
	EndSessions bool `json:"endSessions,omitempty"`
	Retry
}

// BeginOverlap starts an overlap at the companion's present Seq. It takes the place of
// the one before, if any, whose copies may still have pods and so are looked at again.
func (c *Companion) BeginOverlap(o Overlap, now time.Time) {
	o.Seq, o.Began, o.FirstPublished = c.Seq, now, time.Time{}
	if c.Overlap != nil {
		o.Copies = slices.Concat(o.Copies, slices.DeleteFunc(slices.Clone(c.Overlap.Copies), func(old Copy) bool {
			return slices.ContainsFunc(o.Copies, func(known Copy) bool {
				return known.Namespace == old.Namespace && known.Name == old.Name && known.Consumer == old.Consumer
			})
		}))
	}
	o.Progress = Progress{Copies: unsynced(o.Copies)}
	c.Overlap, c.MayHaveOverlap = &o, false
}

// BeginWait starts an overlap that no commit goes with. It gets a Seq of its own, so that pods are restarted for it.
func (c *Companion) BeginWait(o Overlap, now time.Time) {
	c.advance(now)
	c.BeginOverlap(o, now)
}

// WaitAgain counts the overlap's holders anew, because pods may have been given the old values again.
func (c *Companion) WaitAgain(now time.Time) {
	c.advance(now)
	c.restartOverlap(now)
}

// Correct notes that those keys have had wrong values since wrongFrom. If they are the overlap's, those may be its old ones.
func (c *Companion) Correct(keys []string, wrongFrom, now time.Time) {
	c.Renew(keys, now)
	if c.Renewal.WrongFrom = wrongFrom; slices.ContainsFunc(keys, c.Overlap.Awaits) {
		c.restartOverlap(now)
	}
}

func (c *Companion) restartOverlap(now time.Time) {
	before := *c.Overlap
	c.BeginOverlap(before, now)
	c.Overlap.FirstPublished, c.Overlap.Stuck = before.Start(), before.Stuck
}

// Awaits reports whether the overlap, which may be nil, still waits for the holders of a key's old value.
func (o *Overlap) Awaits(key string) bool {
	return o != nil && o.Revocation == nil && slices.Contains(o.Changed, key)
}

// Start is the time from which the overlap's length is counted.
func (o *Overlap) Start() time.Time { return cmp.Or(o.FirstPublished, o.Published, o.Began) }

func unsynced(copies []Copy) []Copy {
	copies = slices.Clone(copies)
	for i := range copies {
		copies[i].Synced, copies[i].Restarted = time.Time{}, nil
	}
	return copies
}

// EndOverlap notes that the old values are revoked. If a `previous` key or a trust
// bundle has one of them, that is a change to publish.
func (c *Companion) EndOverlap(publish bool, now time.Time) {
	if publish || c.Overlap.Wait != "" {
		c.advance(now)
	}
	for _, key := range c.Overlap.Changed {
		if held, ok := c.Keys[key]; ok {
			held.PreviousRevoked = c.Seq
			c.Keys[key] = held
		}
	}
	c.Overlap, c.Claim = nil, nil
}
