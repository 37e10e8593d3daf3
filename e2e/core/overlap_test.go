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
func applyAtOnce(t *testing.T, f *harness.Fixture, spec string) {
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
		runs[i] = f.Command("apply", "-f", spec).Via(proxy).Start()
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
func eachHad(t *testing.T, f *harness.Fixture, states history, want int) {
	t.Helper()
	for i := range contestedSecrets {
		name := fmt.Sprintf("app-%d", i)
		equal(t, "passwords of "+name, len(states.distinct(name, "password")), want)
		equal(t, "tokens of "+name, len(states.distinct(name, "token")), want)
		if f.Exists(harness.CompanionName(name)) {
			equal(t, "versions of "+name, len(versions(f, name)), want)
		}
	}
}

func TestSimultaneousRunsCreateOnce(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{"plain": "", "with a rotation": "rotation: {every: 90d},"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			spec := f.Spec(contested(fields))
			var requests harness.Requests
			states := watch(t, f, func() { requests = f.Audit(func() { applyAtOnce(t, f, spec) }) })

			eachHad(t, f, states, 1)
			creates := requests.On("secrets").Where(func(r harness.Request) bool { return r.Verb == "create" })
			equal(t, "creates that succeeded", len(creates.Succeeded()), len(f.List()))
			if lost := len(creates) - len(creates.Succeeded()); lost < overlappingRuns-1 {
				t.Errorf("the runs did not collide: %v", creates)
			}
			isSettled(t, f, spec)
		})
	}
}

// Each of these seeds the contested Secrets, makes exactly one rotation due, and returns the spec.
var rotationTriggers = map[string]func(*testing.T, *harness.Fixture) string{
	"a cron slot": func(t *testing.T, f *harness.Fixture) string {
		for {
			slot := time.Now().UTC().Add(70 * time.Second)
			spec := f.Spec(contested(slot.Format(`rotation: {schedule: "4 15 2 1 *"},`)))
			pass := apply(t, f, spec, "--skip-scheduled")
			// On a slow machine the minute can come first, and the next is in a year.
			if time.Now().Before(slot.Truncate(time.Minute)) {
				awaitSlot(t, pass.Secret("app-0"))
				return spec
			}
		}
	},
	"a raised generation": func(t *testing.T, f *harness.Fixture) string {
		seed(t, f, contested("rotation: {generation: 1},"))
		return f.Spec(contested("rotation: {generation: 2},"))
	},
	"the annotation": func(t *testing.T, f *harness.Fixture) string {
		spec := seed(t, f, contested("rotation: {every: 90d},"))
		for i := range contestedSecrets {
			annotate(f, fmt.Sprintf("app-%d", i), harness.RotateAnnotation, "now")
		}
		return spec
	},
}

func TestSimultaneousRunsRotateOnce(t *testing.T) {
	t.Parallel()
	for name, trigger := range rotationTriggers {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			spec := trigger(t, f)
			states := watch(t, f, func() { applyAtOnce(t, f, spec) })
			eachHad(t, f, states, 2)
			equal(t, "Events", len(events(t, f)), contestedSecrets)
			isSettled(t, f, spec)
		})
	}
}

func TestSimultaneousRunsRotateOnceInEachInterval(t *testing.T) {
	f := setUp(t)
	const interval = 10 * time.Second
	spec := f.Spec(contested(fmt.Sprintf("rotation: {every: %s, keep: 50},", interval)))
	f.OK("apply", "-f", spec)
	for range 2 {
		time.Sleep(interval + time.Second)
		before, start := len(versions(f, "app-0")), time.Now()
		applyAtOnce(t, f, spec)
		// Runs that outlast an interval may rightly rotate again.
		slots := 1 + int((time.Since(start)+time.Second)/interval)
		if rotations := len(versions(f, "app-0")) - before; rotations < 1 || rotations > slots {
			t.Errorf("%d rotations in %d slots", rotations, slots)
		}
	}
}
