package mishaps

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// scheduled rotates every 30 days. top goes at the spec's top level, and rotation under `rotation`.
func scheduled(top, rotation string) string {
	return fmt.Sprintf("%s\nsecrets: [{name: app, data: [{key: password}], rotation: {every: 30d, %s}}]", top, rotation)
}

func (s *site) rotates(spec string, args ...string) bool {
	s.t.Helper()
	before := s.password("app")
	s.run(spec, args...).Expect(0)
	return s.password("app") != before
}

func TestAClockThatWasAheadDoesNotStopRotation(t *testing.T) {
	t.Parallel()
	const spec = "[{name: app, rotation: {every: 2s}, data: [{key: password}]}]"
	s := newSite(t)
	s.run(spec, "apply").Expect(0)
	s.SetStored("app", "clock", time.Now().Add(365*day))
	if next := s.report(0, spec, "status").Secret("app").NextRotation; time.Until(next) > time.Hour {
		t.Errorf("status expects the next rotation at %s", next)
	}
	s.run(spec, "apply").Expect(0).Says("wrong clock")
	time.Sleep(2 * time.Second)
	harness.Equal(t, "rotated", s.rotates(spec, "apply"), true)
}

// window is open for two hours from opens.
func window(opens time.Time) string {
	return fmt.Sprintf(`window: {from: "%s", to: "%s"}`, opens.Format("15:04"), opens.Add(2*time.Hour).Format("15:04"))
}

func TestAWindowOrAPauseHoldsOnlyTheSchedule(t *testing.T) {
	t.Parallel()
	now := time.Now().UTC().Truncate(time.Minute)
	opens, pause := now.Add(3*time.Hour), now.Add(5*day)
	pauseUntil := func(t time.Time) string { return "pauseUntil: " + t.Format(time.RFC3339) }
	for name, c := range map[string]struct {
		top, rotation, says string
		start               time.Time
	}{
		"window":     {"", window(opens), "`window` holds it", opens},
		"pauseUntil": {pauseUntil(pause), "keep: 3", "`pauseUntil` holds it", pause},
		"both":       {pauseUntil(pause), window(opens), "`pauseUntil` holds it", opens.Add(5 * day)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, held := newSite(t), scheduled(c.top, c.rotation)
			s.run(held, "apply").Expect(0)
			s.makeDue("app")
			s.ExpectNoWrites(func() { s.run(held, "apply").Expect(0).Says(c.says) })
			s.run(held, "plan", "--exit-code").Expect(0)
			s.run(held, "status").Expect(0).Says(c.says, c.start.Format("2006-01-02 15:04 MST"))
			if next := s.report(0, held, "status").Secret("app").NextRotation; !next.Equal(c.start) {
				t.Errorf("status expects the rotation at %s, want %s", next, c.start)
			}

			// The clock has kept running, so the rotation starts as soon as it may.
			harness.Equal(t, "rotated when free", s.rotates(scheduled(pauseUntil(now.Add(-time.Hour)), window(now.Add(-time.Hour))), "apply"), true)

			harness.Equal(t, "rotated by the command", s.rotates(held, "rotate", "app"), true)
			s.Edit("app", func(secret *corev1.Secret) { secret.Annotations[harness.RotateAnnotation] = "now" })
			harness.Equal(t, "rotated by the annotation", s.rotates(held, "apply"), true)
			harness.Equal(t, "rotated by the generation", s.rotates(scheduled(c.top, c.rotation+", generation: 1"), "apply"), true)
		})
	}
}

func TestAHeldRotationIsOverdueOnceItsFirstWindowHasClosed(t *testing.T) {
	t.Parallel()
	opens := time.Now().UTC().Truncate(time.Minute).Add(3 * time.Hour)
	s, spec := newSite(t), scheduled("", window(opens))
	s.run(spec, "apply").Expect(0)
	for late, want := range map[time.Duration]time.Time{time.Hour: opens.Add(2 * time.Hour), day: opens.Add(2*time.Hour - day)} {
		s.SetStored("app", "clock", time.Now().Add(-30*day-late))
		status := harness.JSON[struct {
			Secrets []struct {
				OverdueAt time.Time `json:"overdueAt"`
			} `json:"secrets"`
		}](s.run(spec, "status", "-o", "json"))
		if got := status.Secrets[0].OverdueAt; !got.Equal(want) {
			t.Errorf("%s late, it is overdue at %s, want %s", late, got, want)
		}
	}
}

func TestAChangeThatHasBegunIsFinishedOutsideTheWindow(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	s.makeDue("app")
	w.change(func(w *webState) { w.down = true })
	s.run(w.spec(), "apply").Expect(1)
	w.change(func(w *webState) { w.down = false })
	harness.Equal(t, "rotated", s.rotates(w.spec(window(time.Now().UTC().Add(3*time.Hour))), "apply"), true)
}

func TestTheLoopRotatesWhenThePauseEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run(scheduled("", ""), "apply").Expect(0)
	s.makeDue("app")
	original, end := s.password("app"), time.Now().Add(4*time.Second).Truncate(time.Second)
	loop := s.command(scheduled("pauseUntil: "+end.Format(time.RFC3339), ""), "run", "--listen", "127.0.0.1:0").Start()
	harness.Eventually(t, func() error {
		if s.password("app") == original {
			return fmt.Errorf("nothing was rotated: %s%s", loop.Stdout(), loop.Stderr())
		}
		return nil
	})
	if at := s.report(0, scheduled("", ""), "status").Secret("app").LastRotation; at.Before(end) {
		t.Errorf("it was rotated at %s, before %s", at, end)
	}
}
