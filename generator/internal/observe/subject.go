package observe

import (
	"cmp"
	"slices"
	"time"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
	"github.com/secretseed/secretseed/generator/internal/value"
	"github.com/secretseed/secretseed/specs"
)

// Scope is what all the observations of one pass share.
type Scope struct {
	// Run names the pass in a claim, and its request in a companion. Start is when it began.
	Run    string
	Start  time.Time
	Maker  *value.Maker
	ArgoCD ArgoCD
	// Undeclared names the owner's Secrets that have left the spec.
	Undeclared []string
	Accounts   Accounts
	// Former has the Secrets that a movedFrom names, as the owner's list has them.
	Former map[string]*store.Pair
	// Roster is the owner's, and is nil if there is none. Traces is nil unless the pass has had to search.
	Roster *state.Roster
	Traces *Traces
	// Holders searches the owner's Secrets for a value that is about to change.
	Holders *Holders

	spec *specs.Spec
	// readAsPrevious names the Secrets that a `previous` key reads.
	readAsPrevious map[string]bool
}

// NewScope returns the scope of a pass over spec, for the caller to fill in.
func NewScope(spec *specs.Spec) *Scope {
	s := &Scope{spec: spec, readAsPrevious: map[string]bool{}}
	for _, secret := range spec.Secrets {
		for _, key := range secret.Keys {
			if key.Type == specs.TypePrevious {
				s.readAsPrevious[key.Inputs[0].Secret] = true
			}
		}
	}
	return s
}

func (s *Scope) declared(ref specs.Ref) *specs.Key { return declaredKey(s.spec, ref) }

// declaredKey returns nil for a key that the spec does not have.
func declaredKey(spec *specs.Spec, ref specs.Ref) *specs.Key {
	if secret := spec.Secret(ref.Secret); secret != nil {
		return secret.Key(ref.Key)
	}
	return nil
}

// Subject is one Secret of the spec, with all that a run has read or made for it.
type Subject struct {
	Spec    *specs.Secret
	Request plan.Request
	// Account names the account that its target changes, and Server where that is. Both are empty with no target.
	Account, Server string
	// Forbidden is true if its target runs a program, and this run may not.
	Forbidden bool
	// Supplied has the values given to a `set`.
	Supplied state.Values
	// Generated has first values that this run has made, and that are stored nowhere yet.
	Generated state.Values
	// Sources has the other Secrets that it reads, by name.
	Sources map[string]*store.Pair
	// Fetched has, for each key whose movedFrom has been looked up, a Pair for each of its [Scope.FormerNames].
	Fetched map[string][]*store.Pair

	scope *Scope
	// hashes keeps each slow hash from one observation to the next.
	hashes map[string]cachedHash
	// made names the keys to which this run has given a first value.
	made map[string]bool
}

// Subject starts the work on one Secret.
func (s *Scope) Subject(secret *specs.Secret, request plan.Request) *Subject {
	return &Subject{
		Spec: secret, Request: request, scope: s,
		Sources: make(map[string]*store.Pair, len(secret.Sources)), Fetched: map[string][]*store.Pair{}, hashes: map[string]cachedHash{}, made: map[string]bool{},
	}
}

// UndeclaredKeys names the keys that the spec once declared for secret, which may be nil, and that pair still has.
func UndeclaredKeys(pair *store.Pair, secret *specs.Secret) (keys []string) {
	for key := range pair.Published() {
		if (secret == nil || secret.Key(key) == nil) && pair.Key(key).Recorded && pair.Published().Has(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Target is the service that the work may call, or nil.
func (s *Subject) Target() *specs.Target { return cmp.Or(s.Request.FormerLogin, s.Spec.Target()) }
