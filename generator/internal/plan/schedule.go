package plan

import (
	"time"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// ClockAhead reports whether a schedule's stored clock is one that must start again. It is
// also held against the server's time of the write, since our own clock may be the wrong one.
func ClockAhead(clock, now, written time.Time) bool {
	return state.InFuture(clock, now) && state.InFuture(clock, written)
}

// ScheduleText is empty unless a key rotates on a schedule. Until one does, no clock runs.
func ScheduleText(secret *specs.Secret) string {
	if secret.Rotation == nil || secret.Rotation.Schedule == nil || !secret.Rotates() {
		return ""
	}
	return secret.Rotation.Schedule.String()
}

// Clock returns the time that the spec's schedule counts from, given the stored
// schedule and its clock. An edited schedule keeps the clock, unless the edit
// would itself make a rotation due.
func Clock(secret *specs.Secret, stored string, clock, now time.Time) time.Time {
	switch text := ScheduleText(secret); {
	case text == "":
		return time.Time{}
	case clock.IsZero(), text != stored && !secret.Rotation.Schedule.Next(clock).After(now):
		return now
	}
	return clock
}

// Slot is a Secret's next scheduled rotation. The zero value is none.
type Slot struct {
	// Due is when the schedule asks for it, and Start when a window and pauseUntil let it begin.
	Due, Start time.Time
	// Held is true if they do not let it begin now.
	Held bool
	// Overdue is the end of its first window. Without a window it is the first Start.
	Overdue time.Time
}

// NextSlot returns the slot that follows clock, as it stands at now.
func NextSlot(secret *specs.Secret, pauseUntil, clock, now time.Time) Slot {
	if clock.IsZero() || ScheduleText(secret) == "" {
		return Slot{}
	}
	slot := Slot{Due: secret.Rotation.Schedule.Next(clock)}
	if slot.Due.IsZero() {
		return slot
	}
	slot.Start, slot.Overdue = opening(secret.Rotation.Window, pauseUntil, slot.Due)
	next, _ := opening(secret.Rotation.Window, pauseUntil, now)
	if slot.Held = next.After(now); slot.Held && next.After(slot.Start) {
		slot.Start = next
	}
	return slot
}

// opening returns the first time from t on at which a scheduled rotation may start, and when that chance ends.
func opening(window *specs.Window, pauseUntil, t time.Time) (start, end time.Time) {
	if pauseUntil.After(t) {
		t = pauseUntil
	}
	if window == nil {
		return t, t
	}
	opens, closes := window.Next(t)
	if opens.After(t) {
		t = opens
	}
	return t, closes
}

func (s Slot) isDue(at time.Time) bool { return !s.Due.IsZero() && !s.Due.After(at) }

func (in *Input) slot() Slot {
	if in.Companion == nil {
		return Slot{}
	}
	return NextSlot(in.Spec, in.PauseUntil, in.Companion.Clock, in.Now)
}

// whyHeld describes a rotation that is due and may not start yet.
func whyHeld(in *Input, slot Slot) string {
	by := "its `window`"
	if in.PauseUntil.After(in.Now) {
		by = "`pauseUntil`"
	}
	return "a rotation has been due since " + state.Stamp(slot.Due) + "; " + by + " holds it until " + state.Stamp(slot.Start)
}
