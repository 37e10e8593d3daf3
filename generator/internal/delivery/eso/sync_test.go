package eso

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func second(n int64) time.Time { return time.Unix(1_700_000_000+n, 0) }

func TestARefreshIsOwedUntilItIsAskedForOrProved(t *testing.T) {
	changed := second(10)
	for _, c := range []struct {
		name           string
		timeline       timeline
		caughtUp, owed bool
	}{
		{"synced before the change", timeline{Healthy: true, syncStarted: second(9), statusWritten: second(9)}, false, true},
		{"synced in the second of the change", timeline{Healthy: true, syncStarted: second(10), statusWritten: second(11)}, false, true},
		{"synced after it", timeline{Healthy: true, syncStarted: second(11), statusWritten: second(11)}, true, false},
		{"synced after it, with no managed fields", timeline{Healthy: true, syncStarted: second(11)}, true, false},
		{"synced before it by a clock that is ahead", timeline{Healthy: true, syncStarted: second(90), statusWritten: second(9)}, false, true},
		{"asked, and not yet answered", timeline{Healthy: true, syncStarted: second(9), asked: second(11)}, false, false},
		{"answered by a clock that is behind", timeline{Healthy: true, syncStarted: second(1), asked: second(11), answered: true}, true, false},
		{"answered in the second of a later change", timeline{Healthy: true, syncStarted: second(10), asked: second(10), answered: true}, false, true},
		{"annotated with a time far ahead", timeline{Healthy: true, syncStarted: second(9), asked: second(9999), answered: true}, false, true},
		{"frozen", timeline{Healthy: true, frozen: true, syncStarted: second(9)}, false, false},
		{"frozen once it has synced, which it never has", timeline{frozen: true, statusWritten: second(9)}, false, true},
		{"backing off since before the change", timeline{statusWritten: second(9)}, false, true},
		{"failing still, though asked", timeline{statusWritten: second(9), asked: second(11)}, false, false},
		{"failed after the change", timeline{statusWritten: second(11)}, false, false},
		{"failed before its store was Ready", timeline{statusWritten: second(11), asked: second(11), storeChanged: second(15)}, false, true},
	} {
		c.timeline.changed, c.timeline.now = changed, second(20)
		if caughtUp, owed := c.timeline.CaughtUp(), c.timeline.owed(); caughtUp != c.caughtUp || owed != c.owed {
			t.Errorf("%s: caught up %v and owed %v, want %v and %v", c.name, caughtUp, owed, c.caughtUp, c.owed)
		}
	}
}

func TestNothingIsOwedForASourceThatDoesNotExist(t *testing.T) {
	if (timeline{now: second(20), storeChanged: second(15)}).owed() {
		t.Error("a refresh is owed")
	}
}

// model is a source, a consumer and an operator whose clock is wrong.
type model struct {
	timeline
	clock        time.Time
	skew         time.Duration
	source, held int
	asks         int
}

func (m *model) change() {
	m.source++
	m.changed = m.clock.Truncate(time.Second)
}

func (m *model) sync() {
	m.held, m.answered = m.source, true
	m.syncStarted, m.statusWritten = m.clock.Add(m.skew).Truncate(time.Second), m.clock.Truncate(time.Second)
}

func (m *model) pass() {
	if m.now = m.clock.Truncate(time.Second); m.owed() {
		m.clock = later(m.clock, m.due().Add(time.Second))
		m.asked, m.answered = m.clock.Truncate(time.Second), false
		m.asks++
	}
}

func TestNoOrderOfEventsOrSkewLosesAChangeOrRepeatsARequest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{clock: second(0), skew: time.Duration(rapid.IntRange(-5000, 5000).Draw(t, "skew")) * time.Millisecond}
		m.Healthy = true
		m.change()
		t.Repeat(map[string]func(*rapid.T){
			"change": func(*rapid.T) { m.change() },
			"sync":   func(*rapid.T) { m.sync() },
			"pass":   func(*rapid.T) { m.pass() },
			"tick": func(t *rapid.T) {
				m.clock = m.clock.Add(time.Duration(rapid.IntRange(1, 1500).Draw(t, "ms")) * time.Millisecond)
			},
			"": func(t *rapid.T) {
				if m.CaughtUp() && m.held != m.source {
					t.Fatal("it counts as caught up with an old value")
				}
			},
		})
		if m.pass(); !m.asked.IsZero() && !m.answered {
			m.sync()
		}
		if m.held != m.source || !m.CaughtUp() || m.owed() || m.asks > m.source {
			t.Fatalf("not settled: %+v", m)
		}
	})
}
