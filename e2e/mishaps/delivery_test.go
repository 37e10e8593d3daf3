package mishaps

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

func TestAnAdminChangesNothingThatTheRoleCouldNotProve(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ obstacle, remedy string }{
		"no right to connect": {"REVOKE CONNECT ON DATABASE $role FROM PUBLIC", "GRANT CONNECT ON DATABASE $role TO PUBLIC"},
		"no free connection":  {"ALTER ROLE $role CONNECTION LIMIT 0", "ALTER ROLE $role CONNECTION LIMIT -1"},
		"no right to log in":  {"ALTER ROLE $role NOLOGIN", "ALTER ROLE $role LOGIN"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRoleWithAdmin(t)
			r.execute("CREATE DATABASE $role")
			r.database = r.name
			s := siteFor(r)
			original := s.password("app")
			r.execute(c.obstacle)
			s.run(r.spec(), "rotate", "app").Expect(1).Says("nothing was changed")
			r.execute(c.remedy)
			harness.Equal(t, "the password", s.password("app"), original)
			r.wantLogin(original)

			s.run(r.spec(), "apply").Expect(0).Says("rotated")
			r.wantLogin(s.password("app"))
		})
	}
}

func TestTheOldPasswordIsPutBackIfTheNewOneCannotBeProved(t *testing.T) {
	t.Parallel()
	r := newRoleWithAdmin(t)
	s := siteFor(r)
	original := s.password("app")
	// The application's pool takes the last connection just after the change.
	var once sync.Once
	crowded := r.via(func(x *postgres.Exchange) {
		if x.Name == "COMMIT" {
			x.Forward()
			once.Do(func() {
				if err := database.Exec(t.Context(), "ALTER ROLE "+r.name+" CONNECTION LIMIT 0"); err != nil {
					t.Error(err)
				}
			})
		}
	})
	s.run(crowded.spec(), "rotate", "app").Expect(1).Says("the published password was put back")
	r.execute("ALTER ROLE $role CONNECTION LIMIT -1")
	harness.Equal(t, "the password", s.password("app"), original)
	r.wantLogin(original)
	wantState(t, harness.JSON[harness.Pass](s.run(crowded.spec(), "status", "-o", "json")), "app", "pending")

	s.run(crowded.spec(), "rotate", "app").Expect(0)
	r.wantLogin(s.password("app"))
}

func TestEveryReportSaysSoIfTheOldPasswordCannotBePutBack(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	w.change(func(w *webState) { w.only, w.changesLeft = w.password, 1 })
	s.run(w.spec(), "rotate", "app").Expect(1).Says("putting the published password back failed")
	for _, command := range [][]string{{"status"}, {"plan"}, {"apply"}, {"apply", "--skip-scheduled"}} {
		s.run(w.spec(), command...).Expect(1).Says("the published password has not logged in")
	}

	w.change(func(w *webState) { w.only = "" })
	s.run(w.spec(), "rotate", "app").Expect(0)
	harness.Equal(t, "the password", s.password("app"), w.state().password)
	wantState(t, s.report(0, w.spec(), "status"), "app", "ready")
}

func TestAProofWaitsForAServiceThatLags(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	w.change(func(w *webState) { w.lag = 2 })
	s.run(w.spec(), "rotate", "app").Expect(0)
	harness.Equal(t, "the password", s.password("app"), w.state().password)
	harness.Equal(t, "changes", w.state().changes, 1)
}

// siteWithTwoKeys has a target that is sent a password and a token, and logs in with the password alone.
func siteWithTwoKeys(t *testing.T) (s *site, w *web, spec string) {
	t.Helper()
	s, w = newSite(t), newWeb(t)
	spec = "[{name: app, data: [{key: password}, {key: token}], rotation: {target: " + w.targetSending("{{ .password }} {{ .token }}") + "}}]"
	s.run(spec, "apply").Expect(0)
	w.change(func(w *webState) { w.password, w.token = s.password("app"), s.Value("app", "token") })
	return s, w, spec
}

func TestAKeyThatIsSentButNotVerifiedRotatesAlone(t *testing.T) {
	t.Parallel()
	s, w, spec := siteWithTwoKeys(t)
	before := w.state()
	s.run(spec, "rotate", "app", "token").Expect(0)
	harness.Equal(t, "the token was rotated", w.state().token != before.token, true)
	harness.Equal(t, "the token", s.Value("app", "token"), w.state().token)
	harness.Equal(t, "the service's password", w.state().password, before.password)
}

func TestTheServiceIsNotChangedIfAPolicyDeniesTheSecret(t *testing.T) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		r := newRole(t)
		s := siteFor(r)
		s.denyUpdates("app")
		s.run(r.spec(), "rotate", "app").Expect(1).Says("nothing was changed", denial)
		s.run(r.spec(), "apply").Expect(1)
		r.wantLogin(s.password("app"))
	})
	t.Run("a key that is not verified", func(t *testing.T) {
		t.Parallel()
		s, w, spec := siteWithTwoKeys(t)
		s.denyUpdates("app")
		s.run(spec, "rotate", "app", "token").Expect(1).Says(denial)
		harness.Equal(t, "changes", w.state().changes, 0)
	})
}

func TestManyRolesThatFallDueTogetherLeaveConnectionsFree(t *testing.T) {
	t.Parallel()
	const count = 48
	s, small := newSite(t), newName()
	execute(t, "CREATE DATABASE $name CONNECTION LIMIT 15", "$name", small)
	roles := make([]*role, count)
	for i := range roles {
		roles[i] = newRole(t)
		roles[i].database = small
	}
	// Slow statements keep each session open for long enough to meet the others.
	port := database.Proxy(t, func(x *postgres.Exchange) {
		if x.Name == "ALTER" {
			time.Sleep(300 * time.Millisecond)
		}
	})
	spec := func(generation string) string {
		var text strings.Builder
		for i, r := range roles {
			r.port = port
			text.WriteString(withTarget(fmt.Sprint("app", i), r.target(), "generation: "+generation))
		}
		return text.String()
	}
	s.run(spec("0"), "apply").Expect(0)
	for i, r := range roles {
		r.setPassword(s.password(fmt.Sprint("app", i)))
	}
	pass := s.report(0, spec("1"), "apply")
	for i, r := range roles {
		name := fmt.Sprint("app", i)
		harness.Equal(t, name+" was rotated", pass.Secret(name).Has("rotated"), true)
		r.wantLogin(s.password(name))
	}
}
