package restore

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/store"
)

// life is the story of a Secret with one password. Each of its methods is a day later, and returns a changed copy.
type life struct {
	day       int
	password  state.Value
	record    state.KeyRecord
	companion *state.Companion
}

func (l life) now() time.Time { return time.Date(2026, 1, l.day, 0, 0, 0, 0, time.UTC) }

func (l life) edited() life {
	l.day++
	l.password = state.NewValue(fmt.Appendf(nil, "password of day %d", l.day))
	return l
}

// madeBare makes a new value with no companion, as the earlier releases did.
func (l life) madeBare() life {
	l = l.edited()
	l.record, l.companion = state.KeyRecord{Origin: state.Generated, Changed: l.now()}, nil
	return l
}

// saved starts a companion. published is above 0 if that replaces a lost one.
func (l life) saved(published int64) life {
	l.day++
	l.companion = state.NewCompanion("app", published, state.ByCreation, l.now())
	l.companion.Add("password", l.password, state.SavedRecord{KeyRecord: l.record})
	return l
}

func (l life) made() life { return l.madeBare().saved(0) }

func (l life) changed(cause state.Cause, times int) life {
	l.companion = l.companion.Clone()
	for range times {
		l = l.edited()
		version := state.Version{Cause: cause, Bundle: state.Bundle{Values: state.Values{"password": l.password}}}
		l.companion.Commit(state.Change{Version: version}, l.now())
		l.companion.Trim(1)
	}
	l.record = l.companion.Keys["password"].KeyRecord
	return l
}

func (l life) rotated(times int) life { return l.changed(state.ByRotation, times) }

func (l life) backup() []*store.Pair {
	return []*store.Pair{{
		Name:      "app",
		Secret:    &kube.Secret{Name: "app", Values: state.Values{"password": l.password}},
		Record:    &state.Record{Keys: map[string]state.KeyRecord{"password": l.record}},
		Companion: l.companion, CompanionObject: &kube.Secret{},
	}}
}

func TestDescentTellsALostValueFromAChangedOne(t *testing.T) {
	first, bare := life{}.made(), life{}.madeBare()
	old := first.rotated(5)
	for name, c := range map[string]struct {
		then, now life
		anew      bool
	}{
		"unchanged":                               {first, first, false},
		"rotated":                                 {first, first.rotated(1), false},
		"rotated until the history is trimmed":    {first, first.rotated(5), false},
		"rotated until the log is trimmed":        {old, old.rotated(80), false},
		"given its first companion, then rotated": {bare, bare.saved(0).rotated(5), false},
		"edited by hand with no companion":        {bare, bare.edited(), false},
		"its companion was lost, then rotated":    {old, old.saved(6).rotated(5), false},
		"lost, and supplied by a person":          {old, old.made().changed(state.BySet, 1), false},
		"the values from before were put back":    {old.made(), old, false},

		"made anew":                             {first, first.made(), true},
		"made anew with no companion":           {bare, bare.madeBare(), true},
		"made anew, and then given a companion": {bare, bare.made(), true},
		"made anew, and rotated":                {first, first.made().rotated(1), true},
		"made anew, and rotated many times":     {old, old.made().rotated(20), true},
	} {
		t.Run(name, func(t *testing.T) {
			if anew, _ := Descent(c.then.backup(), c.now.backup()); slices.Contains(anew, "app") != c.anew {
				t.Errorf("seeded anew: %q, want %t", anew, c.anew)
			}
		})
	}
}
