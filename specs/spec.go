// Package specs reads and checks the spec: the list of Secrets that a cluster needs.
//
// A Spec comes from [Load], which fills in every default and resolves every
// reference. Treat it as read-only.
package specs

import (
	"fmt"
	"time"
)

// What a spec means when it names no namespace or owner.
const (
	DefaultNamespace = "global-secrets"
	DefaultOwner     = "default"
)

// Spec is every document of a spec, merged and checked.
type Spec struct {
	Namespace string
	Owner     string
	// PauseUntil is zero unless the spec holds back scheduled rotations until then.
	PauseUntil time.Time
	// Secrets are as declared, except that each comes after its Sources.
	Secrets []*Secret
	// Warnings are the problems that leave the spec usable.
	Warnings []Problem

	byName  map[string]*Secret
	servers map[string]*Server
	// movedFrom has the Secrets whose keys are moved from each name.
	movedFrom map[string][]*Secret
}

// Secret returns the declared Secret of that name, or nil.
func (s *Spec) Secret(name string) *Secret { return s.byName[name] }

// Secret is one Kubernetes Secret.
type Secret struct {
	Name        string
	Description string
	// Type is the Kubernetes Secret type. Empty keeps the existing one.
	Type        string
	Labels      map[string]string
	Annotations map[string]string
	// Export is false for a Secret that the shared store must not serve. Withheld then
	// says why, as the rest of a sentence that starts with the Secret's name.
	Export, SaysExport bool
	Withheld           string
	// Readers are the namespaces that may read it through a store of their own.
	Readers []Reader
	// Rotation is nil for a Secret that is rotated only on request.
	Rotation *Rotation
	// Keys are as declared, except that each comes after its Inputs.
	Keys []*Key
	// Sources names the other Secrets that its derived keys and its target read, and the one that owns its login's database.
	Sources  []string
	Position Position
}

// Key returns the declared key of that name, or nil.
func (s *Secret) Key(name string) *Key {
	for _, k := range s.Keys {
		if k.Name == name {
			return k
		}
	}
	return nil
}

// Key is one value of a Secret. Fields that do not belong to its Type are zero.
type Key struct {
	Name string
	Type KeyType

	// Length counts a password's characters, or random bytes, without the Prefix.
	Length int
	Prefix string
	// Symbols is the set that a password takes at least one of; empty for none.
	Symbols string
	// Alphabet, if not empty, replaces the whole password policy.
	Alphabet string
	Encoding string
	Padding  bool

	// Algorithm is a private key's or a hash's.
	Algorithm string
	Size      int
	// Format is empty for a public key that takes its private key's own family.
	Format string
	Cost   int
	// Salt is nil for a hash that takes a random one. See [Login.Salt].
	Salt []byte
	// DefaultSize is true if the spec left Length or Size to its default.
	DefaultSize bool

	// Certificate, Keystore and JWT are nil for a key of any other type.
	Certificate *Certificate
	Keystore    *Keystore
	JWT         *JWT

	// Value is a literal's text.
	Value string
	// Hint says who supplies an external value, and how.
	Hint     string
	Template *Template
	// Accounts are the two names that an account key takes in turn.
	Accounts []string
	// Inputs are the keys that a derived key reads: its `from`, or its template's references.
	// A certificate also reads its issuer and the issuer's key. A trust bundle reads
	// only the root that its `from` leads to.
	Inputs []Ref

	// Rotate is true for a random key that rotates with its Secret. It is false
	// under `rotate: false` and for an irreplaceable key.
	Rotate, SaysRotate bool
	Irreplaceable      bool
	// Replaceable is true if the spec says `irreplaceable: false`, which lifts a
	// stored mark. Leaving the field out does not.
	Replaceable bool
	// AdminOf names the Secrets whose targets log in with this random or external
	// key, directly or through derived keys, in order to change another value.
	AdminOf []string
	// MovedFrom is nil unless the key was renamed.
	MovedFrom *Ref
	// MaxAge is the age past which a random or external value is reported. It is 0 for none.
	MaxAge time.Duration
	// RandomInTLS is true for the tls.crt or tls.key of a kubernetes.io/tls Secret
	// whose generated value would not be a certificate, or a private key.
	RandomInTLS bool

	Position Position
}

// Ref names a key. Secret is always set, even where the spec left it out.
type Ref struct {
	Secret string
	Key    string
}

func (r Ref) String() string { return r.Secret + "/" + r.Key }

// Rotation says when a Secret's random keys are replaced.
type Rotation struct {
	// Schedule is nil unless the spec has `schedule` or `every`.
	Schedule *Schedule
	// Window is nil if a scheduled rotation may start at any time.
	Window     *Window
	Generation int64
	// Keep is the number of earlier versions kept.
	Keep int
	// Target is nil unless a service must learn each new value.
	Target *Target
	// NoTarget is true if the spec says `target: none`: no service needs telling
	// any more. Leaving the field out does not say that.
	NoTarget bool
	// VerifyEvery is how often the target is asked whether the published value
	// still logs in. It is 0 for never.
	VerifyEvery time.Duration
	// Overlap is the least time for which the old and the new value both work. It is 0 for none.
	Overlap time.Duration
	// OverlapByDefault is true if the spec does not name it, and NoOverlap if it says `overlap: none`.
	OverlapByDefault, NoOverlap bool
	// MaxOverlap is the time after which the old value is revoked, whoever holds it. It is 0 for no limit.
	MaxOverlap time.Duration
}

// DefaultKeep is the number of earlier versions kept where the spec names none.
const DefaultKeep = 3

// defaultVerifyEvery is how often a target is asked where the spec does not say.
const defaultVerifyEvery = 24 * time.Hour

// Position is a place in a spec's file. Line and Column count from 1, and are 0 if unknown.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}
