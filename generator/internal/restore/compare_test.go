package restore

import (
	"reflect"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// copied starts again from a consumer's copy, which was synced with the password that source has.
func (l life) copied(source life) life {
	l.day++
	l.password, l.record = source.password, state.KeyRecord{Origin: state.Restored, Changed: source.now()}
	l.companion = state.NewCompanion("app", 0, state.ByRestore, l.now())
	l.companion.Add("password", l.password, state.SavedRecord{KeyRecord: l.record})
	l.companion.Note(state.LogEntry{Cause: state.ByRestore, Time: l.now()})
	return l
}

func TestWhichSideOfARestoreIsNewer(t *testing.T) {
	first := life{}.made()
	later := first.rotated(1)
	for name, c := range map[string]struct {
		backup, live life
		want         newer
	}{
		"unchanged":                           {first, first, same},
		"rotated since":                       {first, later, theCluster},
		"rotated until the history is gone":   {first, first.rotated(10), theCluster},
		"made anew":                           {first, first.made(), unrelated},
		"recovered from a copy that is newer": {first, later.copied(later), theCopy},
		"recovered from a copy that is older": {later, later.copied(first), theBackup},
	} {
		live, backup := c.live.backup()[0], c.backup.backup()[0]
		if got := whichIsNewer(live, backup, "password", c.live.password, c.backup.password); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestWhatARestoreTakes(t *testing.T) {
	first, password := life{}.made(), []string{"password"}
	later, anew := first.rotated(1), first.made()
	for name, c := range map[string]struct {
		backup, live life
		mishap       func(live *store.Pair)
		overwrite    bool
		want         decision
	}{
		"nothing, from the same values": {backup: first, live: first},
		"a deleted Secret":              {backup: first, live: first, mishap: func(p *store.Pair) { p.Secret, p.Record = nil, nil }, want: decision{missing: password}},
		"a deleted companion":           {backup: first, live: first, mishap: func(p *store.Pair) { p.Companion = nil }, want: decision{takeCompanion: true}},
		"no retired value":              {backup: first, live: later, overwrite: true, want: decision{retired: password}},
		"no unrelated value unasked":    {backup: first, live: anew, want: decision{refused: password}},
		"one with --overwrite":          {backup: first, live: anew, overwrite: true, want: decision{overwrite: password}},
		"a value newer than a copy's":   {backup: later, live: later.copied(first), want: decision{overwrite: password}},
		"only history beside a newer copy": {
			backup: first, live: later.copied(later), overwrite: true, mishap: func(p *store.Pair) { p.Companion.Rebuilt = true },
			want: decision{kept: password, recoverHistory: true},
		},
		"nothing over a pending value": {
			backup: first, live: first.made(), overwrite: true, mishap: func(p *store.Pair) { p.Companion.Pending = &state.Pending{} },
			want: decision{blocked: plan.PendingFirst},
		},
		"nothing over damage": {backup: first, live: anew, overwrite: true, mishap: func(p *store.Pair) { p.Damage = "unreadable" }, want: decision{blocked: "unreadable"}},
	} {
		live := c.live.backup()[0]
		if c.mishap != nil {
			c.mishap(live)
		}
		if got := decide(live, c.backup.backup()[0], c.overwrite); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
