package loop_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestTheLoopRidesOutAnAPIServerRestart(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t, harness.Options{})
	f := cluster.Fixture(t)
	l := start(t, runCommand(f, f.Spec(scheduledSecret), "--timeout", "5s"))
	before := f.Value("app", "password")

	cluster.StopAPIServer()
	l.AwaitReadiness(http.StatusServiceUnavailable)
	if status, _ := l.Get("/healthz"); status != http.StatusOK {
		t.Errorf("/healthz answers %d", status)
	}
	harness.Must(t, cluster.StartAPIServer(t.Context()))
	l.AwaitReadiness(http.StatusOK)

	f.Delete("app")
	l.awaitSecret(f, "app")
	if f.Value("app", "password") != before {
		t.Error("the value changed")
	}
	l.awaitIdle(f)
}

func TestAnExpiredWatchIsMadeGoodByAPass(t *testing.T) {
	t.Parallel()
	// Only a restart makes the real server forget changes soon enough for a test.
	cluster := harness.NewCluster(t, harness.Options{})
	f := cluster.Fixture(t)
	var first atomic.Bool
	resume := make(chan struct{})
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.Verb == "watch" && first.CompareAndSwap(false, true) {
			<-resume
		}
	})
	l := start(t, runCommand(f, f.Spec(oneSecret)).Via(proxy))
	func() {
		defer close(resume)
		l.AwaitThat("a watch", first.Load)
		f.Delete("app")
		harness.Must(t, cluster.Restart(t.Context()))
	}()
	l.awaitSecret(f, "app")
	l.AwaitLog("the watch has expired")
	l.awaitIdle(f)
}

func TestFailuresBackOffAndEndWhenTheirCauseDoes(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.User = f.NewUser()
	began := time.Now()
	l := launch(t, runCommand(f, f.Spec(oneSecret)))
	l.AwaitThat("three failures", func() bool { return l.Metrics()[failures] >= 3 })
	if took := time.Since(began); took < 3*time.Second {
		t.Errorf("three passes within %s, want pauses of 1 s and 2 s", took)
	}
	l.AwaitLog("RBAC")
	l.AwaitReadiness(http.StatusServiceUnavailable)

	f.Grant(harness.DefaultRules()...)
	l.AwaitReadiness(http.StatusOK)
	l.awaitSecret(f, "app")
}

func TestOneSecretsFailedRequestIsTriedAgain(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	var mended atomic.Bool
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.Verb == "create" && x.Name == "added" && !mended.Load() {
			x.Respond(http.StatusInternalServerError)
		}
	})
	l := start(t, runCommand(f, f.Spec(twoSecrets)).Via(proxy))
	l.AwaitMetric(`secretseed_secrets{state="failed"}`, 1)
	mended.Store(true)
	l.AwaitMetric(`secretseed_secrets{state="ready"}`, 2)
}

func TestWithoutTheRightToWatchTheLoopPolls(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.User = f.NewUser(harness.Rule("", "secrets", "get", "list", "create", "update"))
	l := start(t, runCommand(f, f.Spec(oneSecret)))
	l.AwaitLog(`grants this account \"watch\"`)
	f.Delete("app")
	l.awaitSecret(f, "app")
}

func TestReplicasWithDifferentSpecsFightSlowlyAndThenSettle(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	const spec = `[{name: app, data: [{key: user, value: %s}]}]`
	a := start(t, runCommand(f, f.WriteFile("a/spec.yaml", fmt.Sprintf(spec, "old"))))
	began := time.Now()
	b := start(t, runCommand(f, f.WriteFile("b/spec.yaml", fmt.Sprintf(spec, "new"))))
	a.AwaitThat("the first burst to be spent", func() bool { return a.passes() > 12 })
	time.Sleep(2 * quietTime)
	// After the first pass, changes may start 10 at once and then one in 5 s. A slow fight saves some of those for later.
	if passes := a.passes(); passes > 12+int(time.Since(began)/(5*time.Second)) {
		t.Errorf("%d passes in %s", passes, time.Since(began))
	}

	f.WriteFile("a/spec.yaml", fmt.Sprintf(spec, "new"))
	a.AwaitLog("the spec has changed")
	b.AwaitThat("the new value", func() bool { return f.Value("app", "user") == "new" })
	b.awaitIdle(f)
}

// stalledOnOneWrite lets every request through but the creation of "added".
func stalledOnOneWrite(f *harness.Fixture) (*harness.Proxy, *atomic.Bool) {
	stalled := new(atomic.Bool)
	return f.Proxy(func(x *harness.Exchange) {
		if x.Verb == "create" && x.Name == "added" {
			stalled.Store(true)
			x.Stall()
		}
	}), stalled
}

func TestASignalDuringAPassEndsTheLoopWith0AndApplyWith1(t *testing.T) {
	t.Parallel()
	for command, status := range map[string]int{"run": 0, "apply": 1} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			proxy, stalled := stalledOnOneWrite(f)
			spec := f.Spec(twoSecrets)
			l := f.Command(command, "-f", spec, "--timeout", "0").Via(proxy).Start()
			l.AwaitThat("a stalled write", stalled.Load)
			l.AwaitLog("msg=working")
			l.Signal(syscall.SIGTERM)
			result := l.Wait().Expect(status)
			if interrupted := strings.Contains(result.Stderr, "error: interrupted"); interrupted != (status == 1) {
				t.Errorf("got %s", result)
			}
			f.OK("apply", "-f", spec)
		})
	}
}

func TestTheTimeoutEndsApplyAndOnlyOnePassOfTheLoop(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	proxy, _ := stalledOnOneWrite(f)
	spec := f.Spec(twoSecrets)
	f.Command("apply", "-f", spec, "--timeout", "2s").Via(proxy).Run().Expect(1).Says("--timeout")
	l := launch(t, runCommand(f, spec, "--timeout", "1s").Via(proxy))
	l.AwaitThat("a second pass", func() bool { return l.Metrics()[failures] >= 2 })
}
