package store

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
)

// Pair is a Secret and its companion as they both stood at one moment. It is
// never changed: a write returns a new Pair.
type Pair struct {
	Name string
	// Secret and CompanionObject are nil if they do not exist.
	Secret, CompanionObject *kube.Secret
	// Record and Companion are the state that those two hold. Each is nil if it
	// does not exist or cannot be read.
	Record    *state.Record
	Companion *state.Companion
	// Damage says which of them cannot be read, and what to do about it.
	Damage string

	// remembered is the roster's list of retired values.
	remembered state.Retired
}

// NewPair reads the state in a Secret and its companion, either of which may be nil.
func NewPair(name string, secret, companion *kube.Secret) *Pair {
	p := &Pair{Name: name, CompanionObject: companion}
	if companion != nil {
		var err error
		if p.Companion, err = state.ParseCompanion(companion.Name, companion.Values, companion.Annotations[state.IndexAnnotation]); err != nil {
			p.Damage = damage("its companion "+companion.Name, err, "keep a copy, since it may hold values; then delete it, and `restore` a backup or let `apply` start again from the Secret's values")
		}
	}
	return p.withSecret(secret)
}

func (p *Pair) withSecret(secret *kube.Secret) *Pair {
	next := *p
	next.Secret, next.Record = secret, nil
	if text := next.Annotation(state.RecordAnnotation); text != "" {
		var err error
		if next.Record, err = state.ParseRecord(text); err != nil {
			next.Damage = damage("its "+state.RecordAnnotation+" annotation", err, "remove it to have the Secret adopted as it is")
		}
	}
	return &next
}

// WithCompanion returns the pair as it would be with that companion.
func (p *Pair) WithCompanion(companion *state.Companion) *Pair {
	next := *p
	next.Companion = companion
	return &next
}

func damage(what string, err error, remedy string) string {
	if errors.Is(err, state.ErrNewer) {
		return fmt.Sprintf("%s was %v; upgrade secretseed", what, err)
	}
	return fmt.Sprintf("%s is damaged: %v; %s", what, err, remedy)
}

// Absent is true if neither the Secret nor its companion exists.
func (p *Pair) Absent() bool { return p.Secret == nil && p.CompanionObject == nil }

// Annotation returns one of the Secret's annotations.
func (p *Pair) Annotation(name string) string {
	if p.Secret == nil {
		return ""
	}
	return p.Secret.Annotations[name]
}

// Owner is the owner label of the companion, or else of the Secret.
func (p *Pair) Owner() string {
	if object := cmp.Or(p.CompanionObject, p.Secret); object != nil {
		return object.Labels[state.OwnerLabel]
	}
	return ""
}

// Published returns the values that consumers see.
func (p *Pair) Published() state.Values {
	if p.Secret == nil {
		return nil
	}
	return p.Secret.Values
}

// Saved returns the companion's current values.
func (p *Pair) Saved() state.Values {
	if p.Companion == nil {
		return nil
	}
	return p.Companion.Current.Values
}

// Remembering returns the pair with the roster's list of retired values, if it has lost its own with its companion.
func (p *Pair) Remembering(roster *state.Roster) *Pair {
	if p.Companion != nil || roster.Retired(p.Name) == nil {
		return p
	}
	next := *p
	next.remembered = roster.Retired(p.Name)
	return &next
}

// Retired is the companion's list of retired values, or what is remembered of it.
func (p *Pair) Retired() state.Retired {
	if p.Companion != nil {
		return p.Companion.Retired
	}
	return p.remembered
}

// IsRetired reports whether the key has had that value, and has got another since.
func (p *Pair) IsRetired(key string, v state.Value) bool { return p.Retired().Has(p.Name, key, v) }

// Pending returns the change that waits for the target, or nil.
func (p *Pair) Pending() *state.Pending {
	if p.Companion == nil {
		return nil
	}
	return p.Companion.Pending
}

// Seq is the companion's seq as the Secret last published it, or 0 if that is unknown.
func (p *Pair) Seq() int64 {
	if p.Record == nil {
		return 0
	}
	return p.Record.Seq
}

// LostHistory is true if the Secret once had a companion that has since been deleted.
func (p *Pair) LostHistory() bool {
	if p.Companion == nil {
		return p.Seq() > 0
	}
	return p.Companion.Rebuilt
}

// ChangedAt is when the newest of the Secret's values was written.
func (p *Pair) ChangedAt() time.Time {
	var latest time.Time
	if p.Record != nil {
		for _, key := range p.Record.Keys {
			if key.Changed.After(latest) {
				latest = key.Changed
			}
		}
	}
	if latest.IsZero() && p.Secret != nil {
		return p.Secret.ChangedAt
	}
	return latest
}
