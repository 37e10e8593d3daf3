package state

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func companionWith(pairs ...string) *Companion {
	c := NewCompanion("db", 0, ByCreation, noon)
	for key, v := range texts(pairs...) {
		c.Add(key, v, SavedRecord{KeyRecord: KeyRecord{Irreplaceable: key == "master"}})
	}
	return c
}

func change(cause Cause, pairs ...string) Change {
	return Change{Version: Version{Cause: cause, Bundle: Bundle{Values: texts(pairs...)}}}
}

func rotate(c *Companion, pairs ...string) { c.Commit(change(ByRotation, pairs...), noon) }

func numbers(c *Companion) string {
	var all []string
	for _, v := range c.History {
		all = append(all, fmt.Sprint(v.Number))
	}
	return strings.Join(all, " ")
}

func TestOnlyTheKeysOfACommitAreAheadOfTheSecret(t *testing.T) {
	c := companionWith("a", "a1", "b", "b1")
	rotate(c, "a", "a2")
	if !c.Ahead("a", 1) || c.Ahead("b", 1) || c.Ahead("a", c.Seq) || c.Ahead("a", 0) {
		t.Errorf("keys: %+v", c.Keys)
	}
	c.Commit(change(ByEdit, "b", "b2"), noon)
	if c.Seq != noon.Unix()+1 || c.Renewal.Seq != c.Seq || c.Ahead("b", 1) || c.Previous.Values["b"].Reveal() != "b1" {
		t.Errorf("after a hand edit: seq %d, keys %+v", c.Seq, c.Keys)
	}
}

func TestAVersionKeepsItsNumberThroughARollback(t *testing.T) {
	c := companionWith("a", "a1")
	rotate(c, "a", "a2")
	back := change(ByRollback, "a", "a1")
	back.Number = 1
	c.Commit(back, noon)
	rotate(c, "a", "a3")
	if c.Current.Number != 3 || numbers(c) != "2 1" {
		t.Errorf("current %d, history %s", c.Current.Number, numbers(c))
	}
}

func TestTrimKeepsWhatMayBeTheOnlyCopy(t *testing.T) {
	abandon := func(c *Companion) {
		c.Stage(change(ByRotation, "a", "doubtful"), noon)
		c.Abandon("op", noon)
	}
	for name, test := range map[string]struct {
		second func(*Companion)
		want   string
	}{
		"nothing special":        {func(c *Companion) { rotate(c, "a", "a2") }, "3"},
		"an irreplaceable value": {func(c *Companion) { rotate(c, "master", "m2") }, "1 3"},
		"an abandoned value":     {abandon, "2 3"},
		"one since disproved":    {func(c *Companion) { abandon(c); c.Stage(change(BySet, "a", "a2"), noon); c.CommitPending(nil, noon) }, "4"},
	} {
		c := companionWith("a", "a1", "master", "m1")
		test.second(c)
		rotate(c, "a", "a3")
		rotate(c, "a", "a4")
		if c.Trim(1); numbers(c) != test.want || c.Surplus(1) > 0 {
			t.Errorf("%s: history is %s, want %s", name, numbers(c), test.want)
		}
	}
}

func TestAbandonedVersionsPushNoOtherOutOfHistory(t *testing.T) {
	c := companionWith("a", "a1")
	rotate(c, "a", "a2")
	for _, v := range []string{"a3", "a4"} {
		c.Stage(change(ByRotation, "a", v), noon)
		c.Abandon("op", noon)
	}
	if c.Trim(1); numbers(c) != "1 3 4" {
		t.Errorf("history is %s", numbers(c))
	}
}

func TestAbandoningAnswersWhatAskedForTheRotation(t *testing.T) {
	c := companionWith("a", "a1")
	c.Schedule, c.Clock = "every 1d", noon
	pending := change(ByRotation, "a", "a2")
	pending.Handles = &Handled{Generation: 2, Request: "r"}
	c.Stage(pending, noon)
	later := noon.Add(time.Hour)
	c.Abandon("op", later)
	if c.Handled != *pending.Handles || !c.Clock.Equal(later) || !c.LastRotation.IsZero() || c.Current.Number != 1 {
		t.Errorf("got %+v", c)
	}
}
