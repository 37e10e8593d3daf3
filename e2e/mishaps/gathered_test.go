package mishaps

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// chartRecipe returns the recipe postgres-chart.yaml for a role and its admin.
func chartRecipe(r *role) string {
	r.t.Helper()
	server := fmt.Sprintf("host: %s%%[1]sport: %d%%[1]sca: %q", postgres.Host, database.Port, database.CA)
	return strings.NewReplacer(
		"host: db.wiki.svc,", fmt.Sprintf(server, ", ")+",", "host: db.wiki.svc", fmt.Sprintf(server, "\n          "),
		"database: wiki", "database: postgres", "user: wiki", "user: "+r.name, "user: postgres", "user: "+r.admin.name,
	).Replace(harness.ReadFile(r.t, "../../specs/examples/recipes/postgres-chart.yaml"))
}

func TestTheChartRecipeKeepsBothGatheredPasswordsWorking(t *testing.T) {
	t.Parallel()
	r, s := newRoleWithAdmin(t), newSite(t)
	spec := chartRecipe(r)
	s.run(spec, "apply").Expect(0)
	first := s.Values("wiki.postgresql")
	r.admin.setPassword(first["postgres-password"])
	r.setPassword(first["password"])
	app := s.startApplication("wiki.db")
	server := s.Deploy("database", "wiki.postgresql")
	server.StartPod("database")
	pods := s.Admin.CoreV1().Pods(s.Namespace)
	pod, err := pods.Get(t.Context(), "database", metav1.GetOptions{})
	harness.Must(t, err)
	pod.Annotations["secretseed.dev/on-change"] = "ignore"
	_, err = pods.Update(t.Context(), pod, metav1.UpdateOptions{})
	harness.Must(t, err)
	harness.NextSecond()

	s.makeDue("wiki.db")
	s.SetStored("wiki.superuser", "clock", time.Now().Add(-181*day))
	wantNoWarning(t, s.report(0, spec, "apply"))
	for key, account := range map[string]*role{"postgres-password": r.admin, "password": r} {
		account.wantLogin(s.Value("wiki.postgresql", key))
		harness.Equal(t, "the first "+key+" logs in", login{account.name, first[key]}.works(t), false)
	}
	harness.Equal(t, "the application's restarts", app.Restarts(), 1)
	harness.Equal(t, "the database's restarts", server.Restarts(), 0)
	s.run(spec, "plan", "--exit-code").Expect(0)
}

func TestTheChartRecipeTakesOverTheSecretOfARunningDatabase(t *testing.T) {
	t.Parallel()
	r, s := newRoleWithAdmin(t), newSite(t)
	spec, values := chartRecipe(r), map[string]string{"postgres-password": "the-superusers-from-the-chart", "password": "the-applications-from-the-chart"}
	s.Create(harness.NewSecret("wiki.postgresql", values))
	r.admin.setPassword(values["postgres-password"])
	r.setPassword(values["password"])

	for _, move := range [][2]string{{"postgres-password", "wiki.superuser"}, {"password", "wiki.db"}} {
		s.command(spec, "set", move[1], "password").Input(s.OK("get", "wiki.postgresql", move[0]).Stdout).Run().Expect(0)
	}
	s.run(spec, "apply").Expect(0)
	harness.Equal(t, "the chart's Secret", s.Values("wiki.postgresql"), values)
	s.run(spec, "verify").Expect(0)
}
