package plan

import (
	"maps"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// Search is how a pass's search for traces went.
type Search struct {
	// Denied and Failed say why it is incomplete: a lack of rights, or trouble that may pass.
	Denied, Failed string
	// Emptied is true if a Secret that once had a companion is known to have lost it.
	Emptied bool
}

// LosesAll reports whether all that is missing counts as lost, because the roster went along with other
// Secrets. That was no single deletion, and a key of which nothing else is left may have existed too.
func (s Search) LosesAll(roster *state.Roster) bool {
	return roster == nil && s.Emptied || roster != nil && roster.Restored
}

// Standing returns what the roster is to say of the Secret. It is [state.NeverSeen] if that stays as it is.
func Standing(in *Input) state.Standing {
	switch {
	case in.first(func(k *Key) bool { return in.lost(k) && k.Trace != "" }) != nil:
		return state.Lost
	case in.Exists && in.first(func(k *Key) bool { return k.kept() && !k.external() && !k.hasValue() }) == nil:
		return state.Seen
	}
	return state.NeverSeen
}

// RosterUpdate is what a pass has found that the roster does not say yet.
type RosterUpdate struct {
	// Before is the roster as the pass found it, and Search how its search went. Each is nil if there was none.
	Before    *state.Roster
	Search    *Search
	Standings map[string]state.Standing
	Retired   map[string]state.Retired
}

// Decide says whether the roster is to be written, and what the user should then know.
func (u RosterUpdate) Decide(passFailed func() bool) (write bool, warning string) {
	switch news := len(u.Standings)+len(u.Retired) > 0; {
	case u.Before != nil:
		return news || u.Before.Restored, ""
	case u.Search == nil:
		return news, ""
	case u.Search.Failed != "":
		// A first roster would hide from the next search that the namespace has been emptied.
		return false, ""
	case news && u.Search.Denied != "":
		return true, "this is taken for a first install, since copies and pods could not all be looked at: " + u.Search.Denied
	default:
		// An empty one is only there to spare the next pass its search.
		return news || !passFailed(), ""
	}
}

// Apply returns the updated roster. It keeps a loss or a restore that another run has recorded since Before.
func (u RosterUpdate) Apply(r *state.Roster) *state.Roster {
	maps.DeleteFunc(u.Standings, func(name string, _ state.Standing) bool {
		return r.Of(name) == state.Lost && u.Before.Of(name) != state.Lost
	})
	r = r.With(u.Standings)
	for name, list := range u.Retired {
		r.Remember(name, list)
	}
	r.Restored = r.Restored && (u.Before == nil || !u.Before.Restored)
	return r
}
