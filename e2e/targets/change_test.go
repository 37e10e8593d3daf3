package targets

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

func TestEveryWayOfChangingAPasswordReachesTheService(t *testing.T) {
	t.Parallel()
	forEach(t, allKinds, func(t *testing.T, s *scene) {
		t.Helper()
		s.Do("rotate", "app").Says("rotated")
		password := s.wantReplaced(s.first)

		s.Do("rollback", "app", "--to", "1").Says("rolled-back")
		wantEqual(t, s.wantReplaced(password), s.first)

		const supplied, edited = `supplied: it's "quoted" \ & #1`, "edited-by-hand-in-the-Secret"
		s.set(supplied).Expect(0)
		wantEqual(t, s.wantReplaced(s.first), supplied)

		s.editByHand(edited)
		s.Do("apply")
		wantEqual(t, s.wantReplaced(supplied), edited)

		s.rotation = "generation: 1"
		s.Do("apply")
		password = s.wantReplaced(edited)

		s.Edit("app", func(secret *corev1.Secret) { secret.Annotations[harness.RotateAnnotation] = "now" })
		s.Do("apply")
		password = s.wantReplaced(password)

		s.rotation = "every: 1d"
		s.Do("apply")
		wantEqual(t, s.wantSettled(), password)
		s.SetClock("app", time.Now().Add(-25*time.Hour))
		s.Do("apply").Says("due since")
		s.wantReplaced(password)
	})
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestNeitherSeedingNorADryRunContactsTheService(t *testing.T) {
	t.Parallel()
	forEach(t, plainKinds, func(t *testing.T, s *scene) {
		t.Helper()
		s.target = s.service.target(func(r request) { t.Errorf("the service got %s", r.name) })
		s.Delete("app")
		s.Delete(harness.CompanionName("app"))
		s.Do("apply").Says("created")
		s.Do("plan", "--exit-code")
		s.Do("rotate", "app", "--dry-run")
		s.rotation = "generation: 1"
		s.Try("plan", "--exit-code").Expect(3)
		s.Try("status")
	})
}

func TestAProvedPasswordLeavesTheServiceAlone(t *testing.T) {
	t.Parallel()
	forEach(t, plainKinds, func(t *testing.T, s *scene) {
		t.Helper()
		var requests atomic.Int32
		s.target = s.service.target(func(request) { requests.Add(1) })
		s.Do("apply")
		wantEqual(t, requests.Swap(0) > 0, true)
		s.ExpectNoWrites(func() { s.Do("apply") })
		wantEqual(t, requests.Load(), 0)
		wantEqual(t, s.wantSettled(), s.first)
	})
}

func TestRunsAtTheSameMomentRotateOnce(t *testing.T) {
	t.Parallel()
	forEach(t, plainKinds, func(t *testing.T, s *scene) {
		t.Helper()
		s.rotation = "generation: 1"
		var runs []*harness.Running
		for range 5 {
			runs = append(runs, s.WithSpec("apply").Start())
		}
		for _, run := range runs {
			run.Wait().Expect(0)
		}
		s.wantReplaced(s.first)
		wantEqual(t, len(s.companion().History), 1)
	})
}

// The service stands in for Grafana and Gitea with the requests that their API documents give.
func TestTheRecipesRotateAnAdminPassword(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"grafana", "gitea"} {
		t.Run(name, func(t *testing.T) {
			f, w := harness.NewSite(t), newWeb(t, webOptions{})
			recipe := harness.ReadFile(t, "../../specs/examples/recipes/"+name+".yaml")
			origin := regexp.MustCompile(`https?://[^/\s]+`)
			secret := name + ".admin"
			f.Apply(origin.ReplaceAllString(recipe, w.listen(nil).URL))
			first := f.Value(secret, "password")
			w.reset(first, "no token")

			f.Do("rotate", secret)
			if !w.accepts(f.Value(secret, "password")) || w.accepts(first) {
				t.Error("the service does not have the new password")
			}
			// The recipe for Grafana, which locks accounts, promises this.
			changes, refusals := w.counts()
			wantEqual(t, [2]int{changes, refusals}, [2]int{1, 1})
		})
	}
}

func TestThePostgresRecipeRotatesTheAdminAndTheRoleInOneRun(t *testing.T) {
	t.Parallel()
	f, r := harness.NewSite(t), newRole(t, role{})
	recipe := harness.ReadFile(t, "../../specs/examples/recipes/postgres-rotation.yaml")
	text := strings.NewReplacer(
		"{host: db.app.svc,", fmt.Sprintf("{host: %s, port: %d, %s,", postgres.Host, database.Port, trusting(database.CA)),
		"host: db.app.svc", fmt.Sprintf("host: %s\n          port: %d\n          %s", postgres.Host, database.Port, trusting(database.CA)),
		"database: app", "database: postgres", "user: app", "user: "+r.name, "user: postgres", "user: "+r.admin,
	).Replace(recipe)
	if strings.Contains(text, "host: db") || strings.Count(text, "host: "+postgres.Host) != strings.Count(text, "host:") {
		t.Fatalf("the recipe still names its own server:\n%s", text)
	}
	f.Apply(text)
	first, firstAdmin := f.Value("postgres.app", "password"), f.Value("postgres.admin", "password")
	r.reset(first, firstAdmin)

	f.Do("rotate", "--all")
	admin := &role{t: t, name: r.admin}
	if r.accepts(first) || admin.accepts(firstAdmin) ||
		!r.accepts(f.Value("postgres.app", "password")) || !admin.accepts(f.Value("postgres.admin", "password")) {
		t.Error("the server does not have both new passwords")
	}
}
