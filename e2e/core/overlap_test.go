package core_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

const overlappingRuns, contestedSecrets = 8, 5

// applyAtOnce holds back every run's writes until each has read the cluster and
// decided, so that they collide however the machine schedules them.
func applyAtOnce(t *testing.T, f *harness.Site) {
	t.Helper()
	var undecided sync.WaitGroup
	undecided.Add(overlappingRuns)
	runs := make([]*harness.Running, overlappingRuns)
	for i := range runs {
		decided := sync.OnceFunc(undecided.Done)
		defer decided()
		proxy := f.Proxy(func(x *harness.Exchange) {
			if x.IsWrite() {
				decided()
				undecided.Wait()
			}
		})
		runs[i] = f.WithSpec("apply").Via(proxy).Start()
		go func() {
			<-runs[i].Done()
			decided()
		}()
	}
	for _, run := range runs {
		run.Wait().Expect(0)
	}
}

func contested(fields string) string {
	var text strings.Builder
	for i := range contestedSecrets {
		fmt.Fprintf(&text, "- {name: app-%d, %s data: [{key: password}, {key: token}, {key: url, template: 'u:{{ .password }}'}]}\n", i, fields)
	}
	return text.String()
}

// eachHad checks how many passwords each contested Secret has had, and that the
// companions, if any, were told of no others.
func eachHad(t *testing.T, f *harness.Site, states history, want int) {
	t.Helper()
	for i := range contestedSecrets {
		name := fmt.Sprintf("app-%d", i)
		harness.Equal(t, "passwords of "+name, len(states.distinct(name, "password")), want)
		harness.Equal(t, "tokens of "+name, len(states.distinct(name, "token")), want)
		if f.Exists(harness.CompanionName(name)) {
			harness.Equal(t, "versions of "+name, len(versions(f, name)), want)
		}
	}
}

func TestSimultaneousRunsCreateOnce(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{"plain": "", "with a rotation": "rotation: {every: 90d},"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.Declare(contested(fields))
			var requests harness.Requests
			states := watch(t, f, func() { requests = f.Audit(func() { applyAtOnce(t, f) }) })

			eachHad(t, f, states, 1)
			creates := requests.On("secrets").Where(func(r harness.Request) bool { return r.Verb == "create" })
			harness.Equal(t, "creates that succeeded", len(creates.Succeeded()), len(f.List()))
			if lost := len(creates) - len(creates.Succeeded()); lost < overlappingRuns-1 {
				t.Errorf("the runs did not collide: %v", creates)
			}
			f.ExpectSettled()
		})
	}
}

// Each of these seeds the contested Secrets, and makes exactly one rotation due.
var rotationTriggers = map[string]func(*harness.Site){
	"a cron slot": func(f *harness.Site) {
		slot := time.Now().UTC().Add(-time.Hour)
		f.Apply(contested(slot.Format(`rotation: {schedule: "4 15 2 1 *"},`)))
		for i := range contestedSecrets {
			f.SetClock(fmt.Sprintf("app-%d", i), slot.Add(-time.Hour))
		}
	},
	"a raised generation": func(f *harness.Site) {
		f.Apply(contested("rotation: {generation: 1},"))
		f.Declare(contested("rotation: {generation: 2},"))
	},
	"the annotation": func(f *harness.Site) {
		f.Apply(contested("rotation: {every: 90d},"))
		for i := range contestedSecrets {
			f.RequestRotation(fmt.Sprintf("app-%d", i), "now")
		}
	},
}

func TestSimultaneousRunsRotateOnce(t *testing.T) {
	t.Parallel()
	for name, trigger := range rotationTriggers {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			trigger(f)
			states := watch(t, f, func() { applyAtOnce(t, f) })
			eachHad(t, f, states, 2)
			harness.Equal(t, "Events", len(events(t, f)), contestedSecrets)
			f.ExpectSettled()
		})
	}
}

func TestSimultaneousRunsRotateOnceInEachInterval(t *testing.T) {
	f := setUp(t)
	const interval = 10 * time.Second
	f.Apply(contested(fmt.Sprintf("rotation: {every: %s, keep: 50},", interval)))
	for range 2 {
		time.Sleep(interval + time.Second)
		before, start := len(versions(f, "app-0")), time.Now()
		applyAtOnce(t, f)
		// Runs that outlast an interval may rightly rotate again.
		slots := 1 + int((time.Since(start)+time.Second)/interval)
		if rotations := len(versions(f, "app-0")) - before; rotations < 1 || rotations > slots {
			t.Errorf("%d rotations in %d slots", rotations, slots)
		}
	}
}
