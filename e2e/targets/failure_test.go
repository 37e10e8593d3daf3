package targets

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// failsAlone applies a rotation that must fail, together with a new Secret that must not. It returns the pending password.
func (s *scene) failsAlone(says string) string {
	s.t.Helper()
	s.rotation, s.more = "generation: 1", "{name: other, data: [{key: password}]}"
	s.Try("apply").Expect(1).Says(says)
	s.Value("other", "password")
	return s.wantPending()
}

// recovers checks that a later run publishes the value that was kept, and not another.
func (s *scene) recovers(pending string) {
	s.t.Helper()
	s.target = s.service.target(nil)
	s.expireClaim()
	s.Expire("app", "retryAt")
	s.Do("apply")
	wantEqual(s.t, s.wantReplaced(s.first), pending)
}

func TestAServiceThatIsDownHoldsUpOnlyItsOwnSecret(t *testing.T) {
	t.Parallel()
	t.Run("stopped", func(t *testing.T) {
		w := newWeb(t, webOptions{})
		s := newScene(t, w)
		port, err := harness.FreePort()
		harness.Must(t, err)
		s.target = w.targetAt(fmt.Sprint("http://127.0.0.1:", port), "")
		s.recovers(s.failsAlone("nothing listens"))
	})
	forEach(t, plainKinds, func(_ *testing.T, s *scene) {
		s.target = s.service.target(func(r request) { r.cut() })
		s.recovers(s.failsAlone("the connection broke"))
	})
}

func TestASlowServiceHoldsUpOnlyItsOwnSecret(t *testing.T) {
	t.Parallel()
	var cases sideBySide
	defer cases.wait()
	for _, slow := range []struct {
		kind
		at string
	}{{plainRole, "startup"}, {plainRole, "ALTER"}, {plainManaged, "COMMIT"}, {plainWeb, "GET"}, {plainWeb, "PUT"}} {
		cases.run(t, slow.name+" at "+slow.at, func(t *testing.T) {
			s, wake := newScene(t, slow.new(t)), make(chan struct{})
			s.target = s.service.target(func(r request) {
				if r.name == slow.at {
					select {
					case <-wake:
					case <-t.Context().Done():
					}
				}
			})
			pending := s.failsAlone("no answer in time")
			close(wake) // The request arrives after all.
			s.wantNothingLost()
			s.recovers(pending)
		})
	}
}

func TestAServiceThatRejectsTheChangeKeepsItsPassword(t *testing.T) {
	t.Parallel()
	for status, says := range map[int]string{
		http.StatusBadRequest:        "status 400",
		http.StatusTemporaryRedirect: "redirects are not followed",
		http.StatusBadGateway:        "status 502",
		// It says yes and does nothing: only logging in proves a change.
		http.StatusOK: "refused",
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			w := newWeb(t, webOptions{})
			s := newScene(t, w)
			w.locked(func() { w.status = status })
			pending := s.failsAlone(says)
			w.locked(func() { w.status = 0 })
			s.recovers(pending)
		})
	}
}

func TestARefusalBacksOff(t *testing.T) {
	t.Parallel()
	forEach(t, []kind{plainRole, plainWeb}, func(t *testing.T, s *scene) {
		t.Helper()
		var requests atomic.Int32
		s.target = s.service.target(func(request) { requests.Add(1) })
		s.resetService("changed-by-someone-else")
		pending := s.failsAlone("refused")
		first, before := s.pendingStatus(), requests.Load()

		for range 3 {
			s.Try("apply").Expect(1).Says("refused")
		}
		wantEqual(t, requests.Load(), before)

		s.Expire("app", "retryAt")
		s.Try("apply").Expect(1)
		if second := s.pendingStatus(); requests.Load() == before || second.RetryAt.Sub(first.RetryAt) < time.Minute {
			t.Errorf("want another try and a longer pause, but it ends at %s after %s", second.RetryAt, first.RetryAt)
		}

		s.resetService(s.first)
		s.Do("rotate", "app") // A person need not wait.
		wantEqual(t, s.wantReplaced(s.first), pending)
	})
}

type pendingStatus struct {
	Keys      []string  `json:"keys"`
	Since     time.Time `json:"since"`
	LastError string    `json:"lastError"`
	RetryAt   time.Time `json:"retryAt"`
}

func (s *scene) pendingStatus() pendingStatus {
	s.t.Helper()
	result := s.Try("status", "-o", "json")
	status := harness.JSON[struct {
		Secrets []struct {
			State   string         `json:"state"`
			Pending *pendingStatus `json:"pending"`
		} `json:"secrets"`
	}](result)
	for _, secret := range status.Secrets {
		if secret.Pending != nil && secret.State == "pending" {
			return *secret.Pending
		}
	}
	s.t.Fatalf("nothing is pending in: %s", result)
	return pendingStatus{}
}

func TestAPendingValueCanBeSeenAndAbandoned(t *testing.T) {
	t.Parallel()
	s := newScene(t, newWeb(t, webOptions{}))
	s.Run("get", "app", "password", "--pending").Expect(1)
	s.resetService("changed-by-someone-else")
	started := time.Now().Truncate(time.Second)
	pending := s.failsAlone("refused")

	wantEqual(t, s.OK("get", "app", "password", "--pending").Stdout, pending)
	wantEqual(t, s.OK("get", "app", "password").Stdout, s.first)
	if status := s.pendingStatus(); status.Since.Before(started) || status.Since.After(time.Now()) || status.LastError == "" {
		t.Errorf("status shows %+v", status)
	}
	s.Try("status").Says("pending", "refused")

	s.Do("rotate", "app", "--abandon").Says("abandoned")
	s.Do("apply")
	wantEqual(t, s.companion().pending, "")
	wantEqual(t, s.published(), s.first)
	s.OK("history", "app").Says("abandoned")

	// Had the service taken it after all, the abandoned value would not be lost.
	s.resetService(pending)
	s.Do("rollback", "app", "--to", "2")
	wantEqual(t, s.wantSettled(), pending)
}

func TestSetCatchesUpWithAPasswordThatSomeoneElseChanged(t *testing.T) {
	t.Parallel()
	forEach(t, []kind{plainRole, plainWeb}, func(t *testing.T, s *scene) {
		t.Helper()
		const theirs = "changed-by-someone-else"
		s.resetService(theirs)
		s.failsAlone("refused")
		s.Do("rotate", "app", "--abandon")
		s.set(theirs).Expect(0)
		wantEqual(t, s.wantSettled(), theirs)
	})
}

func TestAServiceThatAcceptsAnyPasswordIsDetected(t *testing.T) {
	t.Parallel()
	forEach(t, []kind{
		{"postgres", func(t *testing.T) service { return newRole(t, role{group: postgres.Trusted}) }},
		{"http", func(t *testing.T) service { return newWeb(t, webOptions{open: true}) }},
	}, func(t *testing.T, s *scene) {
		t.Helper()
		s.failsAlone("accepts any")
		wantEqual(t, s.Try("rotate", "app", "-o", "json").Expect(1).Pass().Secret("app").Has("blocked"), true)
		s.wantPending()
	})
}
