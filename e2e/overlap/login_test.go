//go:build node

package overlap

import (
	"fmt"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/node"
	"github.com/secretseed/secretseed/e2e/overlap/traffic"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// emptyServer is a PostgreSQL that starts as its official image does: with only a superuser, whose password is in a Secret.
type emptyServer struct {
	podService
	t      *testing.T
	server *postgres.Server
}

func (e emptyServer) expose(n *node.Node) string {
	n.Expose(e.t, e.server.Port)
	return "$(uri)"
}

// setUp is called once the chart's Job has ended.
func (e emptyServer) setUp(_ credential, adminPassword string) {
	e.t.Helper()
	harness.Must(e.t, e.server.Restart(e.t.Context()))
	harness.Must(e.t, e.server.SetPassword(e.t.Context(), "postgres", adminPassword))
}

func (e emptyServer) url(c credential) string {
	return fmt.Sprintf("postgres://%s:%s@%s:%d/shop?sslmode=disable", c.user, c.password, postgres.Host, e.server.Port)
}

func (e emptyServer) accepts(c credential) bool {
	return traffic.CheckRefused(e.t.Context(), e.url(c)) != nil
}

// Each of the application's pods keeps altering and dropping the tables that the ones before it made, as the other account.
func TestOneInstallGivesAnApplicationADatabaseThatRotatesWithNoFailedLogin(t *testing.T) {
	t.Parallel()
	server, err := postgres.Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	server.Crash()
	database := emptyServer{t: t, server: server}
	s := newSite(t, database)
	s.SpecText = func() string {
		return fmt.Sprintf(`servers:
  - name: main
    postgres: {host: %s, port: %d, sslmode: disable, admin: {user: postgres, passwordFrom: admin/password}}
secrets:
  - {name: admin, data: [{key: password}]}
  - name: app
    login: {server: main, database: shop}
    readers: [{namespace: %s, as: web}]
    rotation: {every: 30d, overlap: 1s}
`, node.Address, server.Port, s.apps)
	}
	s.install()
	harness.Equal(t, "the state after the Job", s.status().State, "waiting")

	s.node.Kubectl(t, "create", "job", "next", "--from=cronjob/secretseed", "--namespace="+s.Namespace)
	s.node.Kubectl(t, "wait", "job/next", "--for=condition=complete", "--timeout=3m", "--namespace="+s.Namespace)
	s.deploy(application{name: "web", replicas: 2, onChange: "restart", url: s.url})
	harness.Must(t, traffic.Query(t.Context(), database.url(s.published()), "CREATE TABLE orders (id int)"))

	m := &marathon{killer: newKiller(s), operator: "run"}
	for turn := 0; turn < harness.Amount(2, 10) || m.kills == 0 && turn < 20; turn++ {
		m.awaitRevocation(m.rotate())
		harness.Must(t, traffic.Query(t.Context(), database.url(s.published()), fmt.Sprintf("ALTER TABLE orders ADD COLUMN turn_%d int", turn)))
	}
	m.stop()
	wantNoFailure(t, m.finish("web"))
	if t.Logf("secretseed was killed %d times", m.kills); m.kills == 0 {
		t.Error("no run was killed")
	}
}
