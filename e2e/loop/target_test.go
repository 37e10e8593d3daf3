package loop_test

import (
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/web"
)

// Each try at a target writes a claim, which the other replica sees as a change.
func TestReplicasBackOffFromATargetThatIsDownAndFinishWhenItIsUp(t *testing.T) {
	t.Parallel()
	service := web.Start(t)
	service.SetDown(true)
	f := harness.New(t)
	spec := f.Spec(`[{name: app, data: [{key: password}], rotation: {target: ` + service.Target("app") + `}}]`)
	a, b := start(t, runCommand(f, spec)), start(t, runCommand(f, spec))
	first := f.Value("app", "password")

	f.RequestRotation("app", "now")
	a.AwaitMetric(`secretseed_secrets{state="pending"}`, 1)
	b.AwaitMetric(`secretseed_secrets{state="pending"}`, 1)
	a.AwaitThat("several tries", func() bool { return a.passes() >= 5 })
	if woken := strings.Count(a.Stderr()+b.Stderr(), "a Secret has changed"); woken > 4 {
		t.Errorf("the replicas were woken %d times for one request", woken)
	}

	service.SetPassword("app", first)
	service.SetDown(false)
	a.AwaitThat("the rotation", func() bool { return f.Value("app", "password") != first })
	a.AwaitMetric(`secretseed_secrets{state="ready"}`, 1)
	b.AwaitMetric(`secretseed_secrets{state="ready"}`, 1)
	if !service.Accepts("app", f.Value("app", "password")) {
		t.Error("the service has another password than the Secret")
	}
}
