// Package loop_test tests `secretseed run` on a real API server.
package loop_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	oneSecret       = `[{name: app, data: [{key: password}]}]`
	twoSecrets      = `[{name: app, data: [{key: password}]}, {name: added, data: [{key: token}]}]`
	scheduledSecret = `[{name: app, rotation: {every: 90d}, data: [{key: password}]}]`

	successes = `secretseed_passes_total{result="success"}`
	failures  = `secretseed_passes_total{result="failure"}`

	// quietTime is well past the debounce and the first retry, so a needless pass would show.
	quietTime = 3 * time.Second
)

// loop is a running `secretseed run`.
type loop struct {
	*harness.Loop
	t *testing.T
}

func runCommand(f *harness.Fixture, spec string, flags ...string) *harness.Command {
	return f.Command(append([]string{"run", "-f", spec, "--verbose"}, flags...)...)
}

// launch returns once the loop serves its metrics.
func launch(t *testing.T, command *harness.Command) *loop {
	t.Helper()
	return &loop{command.StartLoop(), t}
}

// start returns once the loop has finished its first pass.
func start(t *testing.T, command *harness.Command) *loop {
	t.Helper()
	l := launch(t, command)
	l.AwaitReadiness(http.StatusOK)
	return l
}

func (l *loop) awaitSecret(f *harness.Fixture, name string) {
	l.t.Helper()
	l.AwaitThat("the Secret "+name, func() bool { return f.Exists(name) })
}

func (l *loop) passes() int {
	l.t.Helper()
	metrics := l.Metrics()
	return int(metrics[successes] + metrics[failures])
}

// awaitIdle returns once the loops make no request but a watch for quietTime.
func (l *loop) awaitIdle(f *harness.Fixture) {
	l.t.Helper()
	l.Await(func() error {
		if requests := beyondWatch(f.Audit(func() { time.Sleep(quietTime) })); len(requests) > 0 {
			return fmt.Errorf("still making requests: %v", requests)
		}
		return nil
	})
}

func beyondWatch(requests harness.Requests) harness.Requests {
	return requests.Where(func(r harness.Request) bool { return r.Verb != "watch" })
}
