package loop_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestADeletedSecretIsPutBack(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	l := start(t, runCommand(f, f.Spec(scheduledSecret)))
	before := f.Value("app", "password")
	for range 2 {
		f.Delete("app")
		l.awaitSecret(f, "app")
		if f.Value("app", "password") != before {
			t.Fatal("it came back with another value")
		}
	}
	f.Delete(harness.CompanionName("app"))
	l.awaitSecret(f, harness.CompanionName("app"))

	_, metrics := l.Get("/metrics")
	if strings.Contains(l.Stdout()+l.Stderr()+metrics, before) {
		t.Error("the value is in the output or the metrics")
	}
}

func TestADeletionDuringAPassIsNotMissed(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.OK("apply", "-f", f.Spec(oneSecret))
	listed, resume := make(chan struct{}, 1), make(chan struct{})
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.Verb == "create" && x.Name == "added" {
			listed <- struct{}{}
			<-resume
		}
	})
	l := launch(t, runCommand(f, f.Spec(twoSecrets)).Via(proxy))
	l.AwaitThat("the pass to reach its write", func() bool { return len(listed) > 0 })
	func() {
		defer close(resume)
		f.Delete("app")
	}()
	l.awaitSecret(f, "app")
}

func TestAnIdleLoopMakesNoRequestBeyondItsWatch(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	l := start(t, runCommand(f, f.Spec(`
- {name: app, rotation: {every: 90d}, data: [{key: password}]}
- {name: half, data: [{key: id}, {key: issued, type: external}]}`)))
	requests := f.Audit(func() {
		f.Create(harness.NewSecret("unrelated", map[string]string{"a": "b"}))
		f.Delete("unrelated")
		f.WriteFile("unrelated.yaml", "beside the spec")
		time.Sleep(4 * quietTime) // past a poll of the spec's files
	})
	if len(requests) > 1 || len(beyondWatch(requests)) > 0 {
		t.Errorf("requests: %v", requests)
	}
	if passes := l.passes(); passes != 1 {
		t.Errorf("%d passes, want 1: its own writes or another Secret woke it", passes)
	}
}

func TestTheWatchAsksForMetadataOnly(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	accepts := make(chan string, 100)
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.Verb == "watch" {
			accepts <- x.HTTP.Header.Get("Accept")
		}
	})
	l := start(t, runCommand(f, f.Spec(oneSecret)).Via(proxy))
	l.AwaitThat("a watch", func() bool { return len(accepts) > 0 })
	if accept := <-accepts; !strings.HasPrefix(accept, "application/json;as=PartialObjectMetadata;") {
		t.Errorf("Accept: %s", accept)
	}
}

func TestABurstOfChangesMakesFewPasses(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	l := start(t, runCommand(f, f.Spec(oneSecret)))
	const edits = 100
	for i := range edits {
		f.Edit("app", func(s *corev1.Secret) { s.Annotations["example.com/n"] = fmt.Sprint(i) })
	}
	l.awaitIdle(f)
	if passes := l.passes(); passes < 2 || passes > edits/4 {
		t.Errorf("%d passes for %d edits", passes, edits)
	}
}

func TestTheLoopWakesForEachRotationAndNotForItsOwnWrites(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	l := start(t, runCommand(f, f.Spec(`[{name: app, rotation: {every: 2s}, data: [{key: password}]}]`), "-o", "json"))
	first := f.Value("app", "password")
	l.AwaitThat("three rotations", func() bool { return l.rotations() >= 3 })
	if f.Value("app", "password") == first {
		t.Error("the value is the first one still")
	}
	if strings.Contains(l.Stderr(), "a Secret has changed") {
		t.Error("its own writes woke it")
	}
	metrics := l.Metrics()
	last, next := metrics[`secretseed_last_rotation_timestamp_seconds{secret="app"}`], metrics[`secretseed_next_rotation_timestamp_seconds{secret="app"}`]
	if last == 0 || next <= last || next > last+2 {
		t.Errorf("last rotation at %f, next at %f", last, next)
	}
}

// rotations counts the reports of a rotation of app, in the JSON lines printed so far.
func (l *loop) rotations() (n int) {
	l.t.Helper()
	for line := range strings.Lines(l.Stdout()) {
		var pass harness.Pass
		if !strings.HasSuffix(line, "\n") {
			break
		}
		harness.Must(l.t, json.Unmarshal([]byte(line), &pass))
		if pass.Secret("app").Has("rotated") {
			n++
		}
	}
	return n
}

func TestTwoReplicasRotateOnceAndFallQuiet(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	spec := f.Spec(scheduledSecret)
	a, b := launch(t, runCommand(f, spec)), launch(t, runCommand(f, spec))
	a.AwaitReadiness(http.StatusOK)
	b.AwaitReadiness(http.StatusOK)
	a.awaitIdle(f)

	first := f.Value("app", "password")
	f.RequestRotation("app", "now")
	a.AwaitThat("a rotation", func() bool { return f.Value("app", "password") != first })
	b.awaitIdle(f)
	history := f.History("app")
	if len(history.Versions) != 2 {
		t.Errorf("versions %v, want the first and one rotation", history.Versions)
	}

	a.Kill()
	f.Delete("app")
	b.awaitSecret(f, "app")
}

func TestABlockedSecretShowsInTheMetricsAndNotInTheProbes(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	foreign := harness.NewSecret("added", map[string]string{"token": "theirs"})
	foreign.Labels = map[string]string{harness.OwnerLabel: "another"}
	f.Create(foreign)
	l := start(t, runCommand(f, f.Spec(twoSecrets)))
	if status, _ := l.Get("/healthz"); status != http.StatusOK {
		t.Errorf("/healthz answers %d", status)
	}
	l.AwaitMetric(`secretseed_secrets{state="blocked"}`, 1)
	l.AwaitMetric(`secretseed_secrets{state="ready"}`, 1)
	l.awaitIdle(f)
	l.AwaitMetric(failures, 1)
	l.AwaitMetric("secretseed_last_success_timestamp_seconds", 0)

	f.Delete("added")
	l.AwaitMetric(`secretseed_secrets{state="ready"}`, 2)
	l.AwaitMetric(successes, 1)
	if at := l.Metrics()["secretseed_last_success_timestamp_seconds"]; time.Since(time.Unix(int64(at), 0)).Abs() > harness.Patience {
		t.Errorf("last success at %f", at)
	}
}

func TestSIGTERMStopsAnIdleLoopWithStatus0(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	l := start(t, runCommand(f, f.Spec(oneSecret)))
	l.Signal(syscall.SIGTERM)
	if result := l.Wait().Expect(0).Says("1 created"); strings.Contains(result.Stderr, "ERROR") {
		t.Error("it logged an error")
	}
}
