package plan

import (
	"testing"

	"github.com/secretseed/secretseed/generator/internal/state"
)

func rosterOf(standing state.Standing) *state.Roster {
	return (*state.Roster)(nil).With(map[string]state.Standing{"db": standing})
}

func TestTheRosterIsWrittenOnlyWhenThatHidesNoLoss(t *testing.T) {
	seen := map[string]state.Standing{"db": state.Seen}
	for name, c := range map[string]struct {
		update               RosterUpdate
		failed, write, warns bool
	}{
		"nothing new":                     {update: RosterUpdate{Before: rosterOf(state.Seen)}},
		"a retired value":                 {update: RosterUpdate{Before: rosterOf(state.Seen), Retired: map[string]state.Retired{"db": {"x"}}}, write: true},
		"the first pass after a restore":  {update: RosterUpdate{Before: &state.Roster{Restored: true}}, write: true},
		"news, though the search failed":  {update: RosterUpdate{Before: &state.Roster{}, Search: &Search{Failed: "503"}, Standings: seen}, write: true},
		"none yet, and nothing to record": {},
		"none yet, after an upgrade":      {update: RosterUpdate{Standings: seen}, write: true},
		"a first install":                 {update: RosterUpdate{Search: &Search{}, Standings: seen}, failed: true, write: true},
		"that, after a failed search":     {update: RosterUpdate{Search: &Search{Failed: "503"}, Standings: seen}},
		"that, with no right to search":   {update: RosterUpdate{Search: &Search{Denied: "403"}, Standings: seen}, write: true, warns: true},
		"only keys that wait":             {update: RosterUpdate{Search: &Search{}}, write: true},
		"that, in a pass that failed":     {update: RosterUpdate{Search: &Search{}}, failed: true},
	} {
		if write, warning := c.update.Decide(func() bool { return c.failed }); write != c.write || (warning != "") != c.warns {
			t.Errorf("%s: got %v and %q", name, write, warning)
		}
	}
}

func TestAnUpdateOfTheRosterKeepsWhatAnotherRunHasJustRecorded(t *testing.T) {
	restored := &state.Roster{Restored: true}
	for name, c := range map[string]struct {
		before, now *state.Roster
		want        state.Standing
		restored    bool
	}{
		"a first roster":               {nil, nil, state.Seen, false},
		"a loss that this pass mended": {rosterOf(state.Lost), rosterOf(state.Lost), state.Seen, false},
		"a loss since":                 {nil, rosterOf(state.Lost), state.Lost, false},
		"a restore that this pass saw": {restored, restored, state.Seen, false},
		"a restore since":              {&state.Roster{}, restored, state.Seen, true},
	} {
		got := RosterUpdate{Before: c.before, Standings: map[string]state.Standing{"db": state.Seen}}.Apply(c.now)
		if got.Of("db") != c.want || got.Restored != c.restored {
			t.Errorf("%s: got the standing %v, and Restored is %v", name, got.Of("db"), got.Restored)
		}
	}
}

func TestAllThatIsMissingIsLostOnlyIfTheRosterWentToo(t *testing.T) {
	for name, c := range map[string]struct {
		roster        *state.Roster
		emptied, want bool
	}{
		"a first install":             {nil, false, false},
		"an emptied namespace":        {nil, true, true},
		"one deletion":                {rosterOf(state.Seen), true, false},
		"a restore into an empty one": {&state.Roster{Restored: true}, false, true},
	} {
		if got := (Search{Emptied: c.emptied}).LosesAll(c.roster); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
