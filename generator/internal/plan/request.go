package plan

import (
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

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
	// FormerLogin is the target of a login that a Prune finds in the companion, and no longer in the spec.
	FormerLogin *specs.Target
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

// Fulfilled is true once this run's request has been committed.
func (in *Input) Fulfilled() bool { return in.Companion != nil && in.Companion.Committed(in.Run) }

// verb is the Request's, until that has been carried out.
func (in *Input) verb() Verb {
	if in.Fulfilled() {
		return Follow
	}
	return in.Request.Verb
}

func (in *Input) is(verbs ...Verb) bool { return slices.Contains(verbs, in.verb()) }

// drivesTarget is false for a command that is about something else.
func (in *Input) drivesTarget() bool { return in.is(Apply, Rotate, RotateAll, Set, Rollback) }

// CommandOf returns all that the life of a change knows of the request. It is the last of the facts, since it depends on the others.
func CommandOf(in *Input) change.Command {
	r := in.Request
	c := change.Command{
		FinishesPending: in.drivesTarget(), Unattended: in.is(Apply), Deploying: r.SkipScheduled, KeepsOld: in.is(Verify, Abandon, Prune),
		Verify: in.is(Verify), Repair: r.Repair, Revoke: in.is(Revoke), Force: r.Force, Recovering: r.Recovering, Supplies: in.is(Set, Rollback),
	}
	// Repeating a `rotate` that failed finishes it, and starts no other.
	if p := in.Pending(); p != nil && p.Cause == state.ByRotation && in.is(Rotate, RotateAll) {
		c.Rotates = in.first(func(k *Key) bool { return in.toRotate(k) && !in.isPending(k) }) == nil
	}
	return c
}
