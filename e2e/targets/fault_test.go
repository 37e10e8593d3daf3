package targets

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/secretseed/secretseed/e2e/harness"
)

// way is a way of changing the password.
type way struct {
	name string
	// prepare returns the command line that makes the change, and the password that it must bring, if that is known.
	prepare func(*scene) (args []string, want string)
	// stored is true if the wish outlives the run, so that the next `apply` must carry it out.
	stored bool
}

const chosen = "a-password-chosen-by-a-person"

var (
	byGeneration = way{"generation", func(s *scene) ([]string, string) {
		s.rotation = "generation: 1"
		return []string{"apply"}, ""
	}, true}
	byEdit = way{"hand edit", func(s *scene) ([]string, string) {
		s.editByHand(chosen)
		return []string{"apply"}, chosen
	}, true}
	byRotate   = way{"rotate", func(*scene) ([]string, string) { return []string{"rotate", "app"}, "" }, false}
	bySet      = way{"set", func(*scene) ([]string, string) { return []string{"set", "app", "password"}, chosen }, false}
	byRollback = way{"rollback", func(s *scene) ([]string, string) {
		s.Do("rotate", "app")
		return []string{"rollback", "app", "--to", "1"}, s.first
	}, false}
)

// fault happens to a run while one of its requests is held.
type fault struct {
	name  string
	cause func(*heldRun)
}

// A kill before a request leaves what a kill after the one before it leaves.
var (
	killed = fault{"killed", func(h *heldRun) {
		h.Kill()
		h.request.forward()
	}}
	replyLost = fault{"reply lost", func(h *heldRun) {
		h.request.forward()
		h.request.cut()
	}}
	requestLost = fault{"request lost", func(h *heldRun) { h.request.cut() }}
)

// heldRun is a change that has stopped at one of its requests.
type heldRun struct {
	*harness.Running
	*scene
	request request
	// release lets the request and the run go on.
	release func()

	way       way
	old, want string
	versions  int
}

// hold starts a change, and returns when it reaches its request number n.
func hold(t *testing.T, k kind, w way, n int) *heldRun {
	t.Helper()
	s := newScene(t, k.new(t))
	args, want := w.prepare(s)
	c, reached, released := s.companion(), make(chan request, 1), make(chan struct{})
	var count atomic.Int64
	command := s.hooked(func(r request) {
		if count.Add(1) == int64(n) {
			reached <- r
			<-released
		}
	}, args...)
	h := &heldRun{scene: s, way: w, old: c.current, want: want, versions: len(c.History), release: sync.OnceFunc(func() { close(released) })}
	t.Cleanup(h.release)
	h.Running = command.Input(chosen).Start()
	select {
	case h.request = <-reached:
	case <-h.Done():
		t.Fatalf("the run ended before its request %d", n)
	}
	return h
}

// suffer causes a fault, and waits for the run to end.
func (h *heldRun) suffer(f fault) {
	f.cause(h)
	h.release()
	h.Wait()
}

// wantChangedAtMostOnce checks the state after a clean run.
func (h *heldRun) wantChangedAtMostOnce() {
	h.t.Helper()
	password := h.wantSettled()
	mustChange := h.way.stored || h.State().ExitCode() == 0
	if password != h.old || mustChange {
		h.wantReplaced(h.old)
		if h.want != "" && password != h.want {
			h.t.Error("the password is not the one asked for")
		}
	}
	if len(h.companion().History) > h.versions+1 {
		h.t.Error("the password changed more than once")
	}
}

// trace names the requests of a change that meets no fault.
func trace(t *testing.T, k kind, w way) []string {
	t.Helper()
	s := newScene(t, k.new(t))
	args, _ := w.prepare(s)
	var mu sync.Mutex
	var names []string
	s.hooked(func(r request) {
		mu.Lock()
		defer mu.Unlock()
		names = append(names, r.name)
	}, args...).Input(chosen).Run().Expect(0)
	mu.Lock()
	defer mu.Unlock()
	if !slices.Contains(names, "update companion") || !slices.Contains(names, "update app") ||
		!slices.Contains(names, "COMMIT") && !slices.Contains(names, "PUT") {
		t.Fatalf("the hook misses a part of the protocol: %q", names)
	}
	return names
}

// sideBySide runs more subtests at once than t.Parallel would, for those that mostly wait.
type sideBySide struct{ group errgroup.Group }

func (s *sideBySide) run(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	s.group.Go(func() error {
		t.Run(name, test)
		return nil
	})
}

func (s *sideBySide) wait() { _ = s.group.Wait() }

// atEveryRequest runs test once for each request of a change, with the run held there.
func atEveryRequest(t *testing.T, k kind, w way, name string, test func(*heldRun)) {
	t.Helper()
	t.Run(k.name+"/"+w.name+"/"+name, func(t *testing.T) {
		t.Parallel()
		var cases sideBySide
		cases.group.SetLimit(6)
		defer cases.wait()
		for i, at := range trace(t, k, w) {
			cases.run(t, fmt.Sprintf("%02d %s", i+1, at), func(t *testing.T) { test(hold(t, k, w, i+1)) })
		}
	})
}

func TestAFaultAtAnyRequestLosesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind
		way
	}{
		{plainRole, byGeneration}, {plainRole, bySet}, {plainManaged, byRotate},
		{plainWeb, byGeneration}, {plainWeb, byRollback}, {plainWeb, byEdit},
	} {
		for _, f := range []fault{killed, replyLost, requestLost} {
			atEveryRequest(t, c.kind, c.way, f.name, func(h *heldRun) {
				h.suffer(f)
				h.wantNothingLost()
				h.expireClaim()
				h.Expire("app", "retryAt")
				h.Do("apply")
				h.wantChangedAtMostOnce()
			})
		}
	}
}

func TestAFaultAtAnyRequestLosesNothingWhileAnotherRunOverlaps(t *testing.T) {
	t.Parallel()
	for _, k := range []kind{plainManaged, plainWeb} {
		for _, f := range []fault{killed, replyLost} {
			atEveryRequest(t, k, byGeneration, f.name, func(h *heldRun) {
				second := h.startOverlapping()
				h.suffer(f)
				h.expireClaim()
				second.Wait()
				h.wantNothingLost()
				h.Expire("app", "retryAt")
				h.Do("apply")
				h.wantChangedAtMostOnce()
			})
		}
	}
}

// startOverlapping starts an `apply`, and returns once it has ended or has looked at the companion twice.
func (h *heldRun) startOverlapping() *harness.Running {
	looked := make(chan struct{})
	var looks atomic.Int32
	second := h.hooked(func(r request) {
		if r.name == "get companion" && looks.Add(1) == 2 {
			close(looked)
		}
	}, "apply").Start()
	select {
	case <-looked:
	case <-second.Done():
	}
	return second
}

// The stalled run's claim expires, another finishes its work, and a third
// rotates again. Then the stalled request arrives.
func TestARunThatStallsAtAnyRequestCannotUndoLaterOnes(t *testing.T) {
	t.Parallel()
	for _, k := range []kind{plainManaged, plainWeb} {
		atEveryRequest(t, k, byGeneration, "stalled", func(h *heldRun) {
			for _, args := range [][]string{{"apply"}, {"rotate", "app"}} {
				h.expireClaim()
				h.Try(args[0], args[1:]...) // It fails if the stalled run holds PostgreSQL's lock for too long.
				h.wantNothingLost()
			}
			h.suffer(fault{cause: func(h *heldRun) { h.request.forward() }})
			h.wantNothingLost()
			h.expireClaim()
			h.Expire("app", "retryAt")
			h.Do("apply")
			h.wantReplaced(h.old)
		})
	}
}

// No claim is aged here, so this takes a minute.
func TestTheNextRunWaitsOutTheClaimOfAKilledOne(t *testing.T) {
	t.Parallel()
	var cases sideBySide
	defer cases.wait()
	for at, k := range map[string]kind{"ALTER": plainRole, "COMMIT": plainManaged, "PUT": plainWeb} {
		cases.run(t, k.name+" at "+at, func(t *testing.T) {
			n, started := slices.Index(trace(t, k, byGeneration), at)+1, time.Now()
			h := hold(t, k, byGeneration, n)
			h.suffer(killed)
			h.wantNothingLost()
			pending := h.wantPending()
			h.target = h.service.target(func(r request) {
				if early := time.Minute - time.Since(started); early > time.Second {
					t.Errorf("the service got %s while the claim had %s left", r.name, early)
				}
			})
			h.Do("apply")
			wantEqual(t, h.wantReplaced(h.old), pending)
		})
	}
}
