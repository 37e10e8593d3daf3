package mishaps

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

const byHand = "changed-by-hand-on-the-server-01"

func TestAPasswordChangedByHandIsReportedByTheNextProof(t *testing.T) {
	t.Parallel()
	r := newRole(t)
	s := siteFor(r)
	r.setPassword(byHand)
	s.SetStored("app", "proved.at", time.Now().Add(-day-time.Minute))
	wantState(t, s.report(1, r.spec(), "apply"), "app", "refused")
	wantState(t, s.report(1, r.spec(), "status"), "app", "refused")
	s.run(r.spec(), "apply").Expect(1).Says("`set` it to what the service has")
	wantWarning(t, s.report(0, r.spec(), "apply", "--skip-scheduled"), "has not logged in")

	s.command(r.spec(), "set", "app", "password").Input(byHand).Run().Expect(0)
	pass := s.report(0, r.spec(), "apply")
	wantState(t, pass, "app", "ready")
	wantNoWarning(t, pass)
}

func TestVerifyEverySaysWhenAProofIsDue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		field  string
		proved time.Duration
		args   []string
		logins int
	}{
		"within a day":         {"", -23 * time.Hour, []string{"apply"}, 0},
		"after a day":          {"", -25 * time.Hour, []string{"apply"}, 1},
		"after its interval":   {"verifyEvery: 1h", -2 * time.Hour, []string{"apply"}, 1},
		"within its interval":  {"verifyEvery: 7d", -2 * day, []string{"apply"}, 0},
		"never":                {"verifyEvery: never", -400 * day, []string{"apply"}, 0},
		"proved in the future": {"", 365 * day, []string{"apply"}, 1},
		"skipped":              {"", -2 * day, []string{"apply", "--skip-scheduled"}, 0},
		"plan":                 {"", -2 * day, []string{"plan", "--exit-code"}, 0},
		"status":               {"", -2 * day, []string{"status"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, w := siteWithWeb(t)
			s.SetStored("app", "proved.at", time.Now().Add(c.proved))
			run := func() { s.run(w.spec(c.field), c.args...).Expect(0) }
			harness.Equal(t, "logins", w.loginsDuring(run), c.logins)
			harness.Equal(t, "logins of the next run", w.loginsDuring(func() { s.ExpectNoWrites(run) }), 0)
		})
	}
}

func TestProofsBackOffAfterARefusal(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	w.setPassword(byHand)
	s.SetStored("app", "proved.at", time.Now().Add(-2*day))
	refused := func() { s.run(w.spec(), "apply").Expect(1).Says("refused") }
	harness.Equal(t, "logins", w.loginsDuring(refused), 1)
	s.SetStored("app", "refusal.retryAt", time.Now().Add(30*time.Minute))
	harness.Equal(t, "logins while backing off", w.loginsDuring(func() { s.ExpectNoWrites(refused) }), 0)
	s.SetStored("app", "refusal.retryAt", time.Now().Add(-time.Second))
	harness.Equal(t, "logins after the pause", w.loginsDuring(refused), 1)
	harness.Equal(t, "logins in the next pause", w.loginsDuring(refused), 0)

	w.setPassword(s.password("app"))
	s.run(w.spec(), "verify").Expect(0) // A person need not wait.
	wantState(t, s.report(0, w.spec(), "status"), "app", "ready")
}

func TestBootstrapGoesThroughWithTheServiceDown(t *testing.T) {
	t.Parallel()
	s, w := newSite(t), newWeb(t)
	w.change(func(w *webState) { w.down = true })
	s.run(w.spec(), "apply").Expect(0)
	s.ExpectNoWrites(func() { wantWarning(t, s.report(0, w.spec(), "apply"), "could not find out") })

	w.setPassword(s.password("app"))
	w.change(func(w *webState) { w.down = false })
	wantNoWarning(t, s.report(0, w.spec(), "apply", "--skip-scheduled"))
	harness.Equal(t, "logins", w.state().logins, 1)
}

func TestAnAccountThatHasNeverWorkedFailsOnlyAfterADay(t *testing.T) {
	t.Parallel()
	r, s := newRole(t), newSite(t)
	s.run(r.spec(), "apply").Expect(0)
	wantWarning(t, s.report(0, r.spec(), "apply"), "has not logged in")
	s.run(r.spec(), "status").Expect(0)

	s.SetStored("app", "refusal.since", time.Now().Add(-25*time.Hour))
	wantState(t, s.report(1, r.spec(), "apply"), "app", "refused")
	s.run(r.spec(), "apply", "--skip-scheduled").Expect(0)

	r.setPassword(s.password("app"))
	s.SetStored("app", "refusal.retryAt", time.Now().Add(-time.Second))
	wantNoWarning(t, s.report(0, r.spec(), "apply"))
}

func TestARestoredPasswordThatIsRefusedFailsAllButADeploy(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	restore := s.backUp(w.spec())
	s.LoseEverything()
	w.setPassword("")
	s.OK(restore...)
	s.run(w.spec(), "apply").Expect(1).Says("refused", "has not logged in")
	s.run(w.spec(), "status", "--exit-code").Expect(3).Says("refused")
	// A sync must get through to the service, which may be what is still empty.
	wantWarning(t, s.report(0, w.spec(), "apply", "--skip-scheduled"), "has not logged in")
}

func TestVerifyExitsWithWhatItFound(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	spec := rootSecret + w.spec()
	s.run(spec, "verify").Expect(0).Says("verified")
	s.run(spec, "verify", "root").Expect(2).Says("no target")
	s.run(spec, "verify", "absent").Expect(2)

	w.change(func(w *webState) { w.down = true })
	s.run(spec, "verify", "app").Expect(1).Says("cannot be verified")
	w.change(func(w *webState) { w.down, w.password = false, byHand })
	s.run(spec, "verify", "app").Expect(3).Says("--repair")
	harness.Equal(t, "changes", w.state().changes, 0)

	// What the service said before is no answer now.
	w.change(func(w *webState) { w.down = true })
	s.run(spec, "verify", "app").Expect(1).Says("cannot be verified")
}

func TestNoProofRunsWhileAValueIsPending(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	w.change(func(w *webState) { w.changesLeft = 0 })
	s.run(w.spec(), "rotate", "app").Expect(1)
	w.change(func(w *webState) { w.changesLeft = -1 })
	harness.Equal(t, "logins", w.loginsDuring(func() { s.run(w.spec(), "verify", "--repair").Expect(1).Says("pending") }), 0)
	harness.Equal(t, "changes", w.state().changes, 0)
}

func TestRepairHasTheAdminSetThePublishedPassword(t *testing.T) {
	t.Parallel()
	r := newRoleWithAdmin(t)
	s := siteFor(r)
	original := s.password("app")
	harness.Equal(t, "a sound password is repaired", s.report(0, r.spec(), "verify", "--repair").Secret("app").Has("repaired"), false)

	r.setPassword(byHand)
	r.admin.setPassword(byHand)
	s.run(r.spec(), "verify", "--repair").Expect(3).Says("could not be repaired")
	r.admin.setPassword(s.password("root"))
	s.run(r.spec(), "verify", "--repair").Expect(0).Says("repaired")
	harness.Equal(t, "the password", s.password("app"), original)
	r.wantLogin(original)
	s.ExpectNoWrites(func() { wantNoWarning(t, s.report(0, r.spec(), "apply")) })
}

func TestRepairHoldsTheClaimWhileItChangesTheRole(t *testing.T) {
	t.Parallel()
	r := newRoleWithAdmin(t)
	s := siteFor(r)
	r.setPassword(byHand)
	claimed := func() bool {
		companion, err := s.Secrets().Get(t.Context(), harness.CompanionName("app"), metav1.GetOptions{})
		return err == nil && strings.Contains(string(companion.Data["index.json"]), `"claim"`)
	}
	watched := r.via(func(x *postgres.Exchange) {
		if x.Name == "ALTER" && !claimed() {
			t.Error("the role was changed without the claim")
		}
	})
	s.run(watched.spec(), "verify", "--repair").Expect(0).Says("repaired")
	harness.Equal(t, "claimed afterwards", claimed(), false)
}

func TestRepairNeedsAnAdmin(t *testing.T) {
	t.Parallel()
	r := newRole(t)
	s := siteFor(r)
	r.setPassword(byHand)
	s.run(r.spec(), "verify", "--repair").Expect(3).Says("needs an admin")
	r.wantLogin(byHand)
}

func TestAbandoningAValueThatTheServiceTookIsFoundOut(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	w.change(func(w *webState) { w.changesLeft = 0 })
	s.run(w.spec(), "rotate", "app").Expect(1)
	w.setPassword(s.OK("get", "app", "password", "--pending").Stdout)
	s.run(w.spec(), "rotate", "app", "--abandon").Expect(0)
	wantState(t, s.report(1, w.spec(), "apply"), "app", "refused")
}

// overtake starts a command, and runs meanwhile between its reads and its first write.
func (s *site) overtake(command *harness.Command, meanwhile func()) harness.Result {
	s.t.Helper()
	held, release := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(held)
		select {
		case <-release:
		case <-s.t.Context().Done():
		}
	})
	running := command.Via(s.Proxy(func(x *harness.Exchange) {
		if x.IsWrite() {
			hold()
		}
	})).Start()
	select {
	case <-held:
	case <-running.Done():
		s.t.Fatalf("it wrote nothing: %s", running.Wait())
	}
	meanwhile()
	close(release)
	return running.Wait()
}

func TestARenameThatOverlapsARotationUnderTheOldNameIsFoundOut(t *testing.T) {
	t.Parallel()
	for name, renameIsSlow := range map[string]bool{"the rename is slow": true, "the rotation is slow": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRole(t)
			s := siteFor(r)
			renamed := "[{name: new, rotation: {every: 30d, target: " + r.target() + "}, data: [{key: password, movedFrom: app/password}]}]"
			s.makeDue("app")
			slow, quick := s.command(r.spec(), "apply"), s.command(renamed, "apply", "--skip-scheduled")
			if renameIsSlow {
				slow, quick = quick, slow
			}
			s.overtake(slow, func() { quick.Run().Expect(0) }).Expect(0)

			wantState(t, s.report(1, renamed, "apply"), "new", "refused")
			s.command(renamed, "set", "new", "password").Input(s.password("app")).Run().Expect(0)
			s.run(renamed, "apply").Expect(0)
			r.wantLogin(s.password("new"))
		})
	}
}

func TestTheLoopFindsARefusalAndCountsIt(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	loop := s.command(w.spec("verifyEvery: 2s"), "run", "--listen", "127.0.0.1:0", "--verbose").Start()
	await := func(series string) {
		t.Helper()
		harness.Eventually(t, func() error {
			address := regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(loop.Stderr())
			if address == nil || !strings.Contains(scrape(t, address[1]), series) {
				return fmt.Errorf("no %s after:\n%s%s", series, loop.Stdout(), loop.Stderr())
			}
			return nil
		})
	}
	await(`secretseed_secrets{state="ready"} 1`)
	w.setPassword(byHand)
	await(`secretseed_secrets{state="refused"} 1`)
}

func scrape(t *testing.T, address string) string {
	t.Helper()
	response, err := http.Get("http://" + address + "/metrics")
	harness.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	return string(text)
}
