package restore

import (
	"testing"

	"github.com/secretseed/secretseed/generator/internal/plan"
	"github.com/secretseed/secretseed/generator/internal/state"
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
		want         plan.Newer
	}{
		"unchanged":                           {first, first, plan.Same},
		"rotated since":                       {first, later, plan.TheCluster},
		"rotated until the history is gone":   {first, first.rotated(10), plan.TheCluster},
		"made anew":                           {first, first.made(), plan.Unrelated},
		"recovered from a copy that is newer": {first, later.copied(later), plan.TheCopy},
		"recovered from a copy that is older": {later, later.copied(first), plan.TheBackup},
	} {
		f := compare(c.live.backup()[0], c.backup.backup()[0])
		if len(f.Keys) != 1 || f.Keys[0].Newer != c.want {
			t.Errorf("%s: got %+v, want %d", name, f.Keys, c.want)
		}
	}
}
