package plan

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/change"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// Input is everything that a decision rests on: what is asked, and what is true of one Secret and its companion at one moment.
type Input struct {
	// Input has the Secret's spec, which has no keys if the Secret has left it, and its companion. No rule reads a value in that.
	change.Input
	// Owner and PauseUntil are the spec's.
	Owner      string
	PauseUntil time.Time
	Request    Request

	Secret Secret
	Upkeep Upkeep
	// Keys are the declared keys in the spec's order, then those it once declared.
	Keys []Key
	// Embedded has the random values that other keys contain without following them.
	Embedded []Embedded
	// Damage says why the stored state cannot be read. No other fact is then reliable.
	Damage string
	// Handled lists the rotation requests already carried out. Adopting a Secret does not set off one that it already has.
	Handled state.Handled
}

// Key returns the facts about the key of that name, or nil.
func (in *Input) Key(name string) *Key {
	return in.first(func(k *Key) bool { return k.Name == name })
}

// keys names the keys that match.
func (in *Input) keys(match func(*Key) bool) []string {
	var names []string
	for i := range in.Keys {
		if match(&in.Keys[i]) {
			names = append(names, in.Keys[i].Name)
		}
	}
	return names
}

// first returns the first key that matches, or nil.
func (in *Input) first(match func(*Key) bool) *Key {
	for i := range in.Keys {
		if match(&in.Keys[i]) {
			return &in.Keys[i]
		}
	}
	return nil
}

// Secret is the Secret that consumers read.
type Secret struct {
	Owner      string
	Controller string
	Type       string
	Seq        int64
	// WrittenAt is when anyone last wrote to its data.
	WrittenAt time.Time
	// Request is the state.RequestID of its rotate annotation.
	Request string
	// NothingToRotate is true if a rotation has been asked for, and no key rotates.
	NothingToRotate bool
	// Writer names the controller that writes it, or did. LeftAlone is true if it is therefore only saved, and never written.
	Writer    string
	LeftAlone bool
	// DeletedWith names an object that it has an ownerReference to.
	DeletedWith string

	// The rest compares it with what publishing would make of it.

	Outdated   bool
	Relabelled bool
	// Emptied is true if it would have no key at all.
	Emptied bool
	// Returning names the undeclared keys that come back with it, if it was deleted.
	Returning []string
	// Needs names a key that its type requires and that it would not have.
	Needs string
}

// Upkeep compares the companion with what the spec would make of it. It is zero if there is no companion.
type Upkeep struct {
	// Owner is the companion's owner label.
	Owner string
	// ClockAhead is true if its schedule counts from a time in the future.
	ClockAhead bool
	// Surplus is how many versions its history has too many.
	Surplus int
	// Stale is true if what it says of the keys, or of answered requests, no longer matches the spec.
	Stale bool
	// LacksUndeclared is true if it does not have all that the Secret has besides the declared keys.
	LacksUndeclared bool
}

// Key is one key, in all the places where it may have a value.
type Key struct {
	Name string
	// Spec is nil for a key that has left the spec.
	Spec *specs.Key
	Places
	Move
	Account
	Age
	Past

	// Changes is true if publishing would add, replace or remove its value.
	Changes bool
	// Was is the published value's origin, and Origin that of the value to publish.
	Was, Origin state.Origin
	// Reverted is true if it was a literal or derived key, and gets its own earlier value back.
	Reverted bool
	// Named is true if a set or a rollback gives it a value, and Requested if that is another than it has.
	Named, Requested bool
	// SuppliedRetired is true if the value given to a set is one that it has had before.
	SuppliedRetired bool
	// FollowsSource is true for a derived key that reads a key of another Secret, which has changed since it did.
	FollowsSource bool
	// Reissued is true for a certificate that is not the one in the companion.
	Reissued bool
	// Superseded is true for a pinned certificate that needs a successor, or another than the one that is on its way.
	Superseded bool
	// AdminOf names the Secrets whose targets log in with it, by the spec or by its companion.
	AdminOf string

	Irreplaceable bool
	// MarkDropped is true if it is irreplaceable only by its stored mark, and
	// MarkLifted if the spec has just said `irreplaceable: false`.
	MarkDropped, MarkLifted bool

	// Lacks names the absent key without which it cannot be derived.
	Lacks string
	// Unusable says why it cannot be derived from the values that are there.
	Unusable string
	// Misfit says how its value departs from its spec.
	Misfit string
}

// Places says where a key has a value, and how those values compare.
type Places struct {
	Published    bool // the Secret has a value
	Recorded     bool // the Secret's state knows the key
	Saved        bool // the companion has a current value
	First        bool // that is a first value, which the Secret has never had
	Revived      bool // the Secret has a retired value, which counts as none
	Made         bool // this run has a first value in hand
	GeneratedNow bool // this run has generated its first value, stored yet or not

	Differs  bool // the published value is not the companion's current one
	Ahead    bool // the companion's value is newer than the Secret's state
	InNewest bool // the published value is in the newest version of history
}

// Kept reports whether a key's value is its own, and does not follow from the spec.
func Kept(key *specs.Key) bool {
	return key != nil && (key.Type.Random() || key.Type == specs.TypeExternal || key.Type == specs.TypeAccount)
}

// Certificate reports whether a key is one. That is derived, and saved all the same: others may
// trust that very certificate, and its subject may have parts that the spec does not.
func Certificate(key *specs.Key) bool { return key != nil && key.Certificate != nil }

func (k *Key) external() bool { return k.Spec != nil && k.Spec.Type == specs.TypeExternal }

func (k *Key) kept() bool { return Kept(k.Spec) }

func (k *Key) random() bool { return k.Spec != nil && k.Spec.Type.Random() }

func (k *Key) hasValue() bool { return k.Published || k.Saved || k.Made }

func (k *Key) missing() bool { return k.random() && !k.hasValue() }

func (k *Key) deletedFromSecret() bool { return k.kept() && !k.Published && k.Saved && !k.First }

// Edited is true if a person has given it another value in the Secret, which the companion does not have yet.
func (k *Key) Edited() bool { return k.kept() && k.Differs && !k.Ahead && !k.Reverted }

// editedAndDropped is true for a hand edit that no target will learn now, since the key has left the spec.
func (k *Key) editedAndDropped() bool { return k.Spec == nil && k.WasTargeted && k.Differs }

// stillHasOwnValue is true for a derived key that still has a value of its own.
func (k *Key) stillHasOwnValue() bool {
	return k.Spec != nil && !k.kept() && k.Published && !k.Origin.Reproducible()
}

// endangered is true if publishing would destroy a value that the spec cannot give again.
func (k *Key) endangered() bool {
	return k.Published && k.Changes && (k.Spec == nil || k.kept() || !k.Was.Reproducible())
}
