package manual_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/overlap/traffic"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// application is the page's Deployment. The cluster has no kubelet, so its pod
// is an object there, and a client in this process that keeps logging in.
type application struct {
	*harness.Fixture
	*harness.Deployment
	t      *testing.T
	server *postgres.Server
}

func TestRotatingAHandMadePasswordUnderARunningApplication(t *testing.T) {
	t.Parallel()
	server, err := postgres.Start(t.Context())
	harness.Must(t, err)
	t.Cleanup(server.Stop)
	harness.Must(t, server.Exec(t.Context(), "CREATE ROLE orders LOGIN PASSWORD 'made-by-hand'"))
	harness.Must(t, server.Exec(t.Context(), "CREATE DATABASE orders OWNER orders"))
	f := harness.Shared(t).FixtureIn(t, "orders")
	app := application{f, f.Deploy("orders", "db"), t, server}
	app.Create(harness.NewSecret("db", map[string]string{"username": "orders", "password": "made-by-hand"}))

	r := newReader(t, app.Cluster)
	harness.Must(t, os.WriteFile(filepath.Join(r.dir, "admin-password.txt"), []byte(server.SuperPassword+"\n"), 0o600))
	r.adapt = strings.NewReplacer("host: db.orders.svc", fmt.Sprintf("host: %s, port: %d, ca: %q", postgres.Host, server.Port, server.CA))
	oldURL := app.url()
	stopOld, stopNew := app.startPod("orders-1"), func() {}
	r.events = map[string]func(){"the rollout ends": func() {
		stopNew = app.startPod("orders-2")
		stopOld()
		harness.Eventually(t, func() error { // A session takes a moment to leave the server's list.
			return server.Exec(t.Context(), "DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'orders'); END $$")
		})
	}}
	r.follow(databasePage)
	stopNew()
	harness.Must(t, traffic.CheckRefused(t.Context(), oldURL))
	harness.Must(t, traffic.Query(t.Context(), strings.Replace(app.Value("invoices.db", "uri"), "verify-full", "require", 1), "CREATE TABLE invoices ()"))
}

func (a application) url() string {
	values := a.Values("db")
	return fmt.Sprintf("postgres://%s:%s@%s:%d/orders?sslmode=disable", values["username"], values["password"], postgres.Host, a.server.Port)
}

// startPod starts a pod, and a client that logs in as the pod would. The
// function that it returns ends the pod, and fails the test if any of its logins failed.
func (a application) startPod(name string) (stop func()) {
	a.t.Helper()
	a.StartPod(name)
	client := traffic.Start(a.url())
	a.t.Cleanup(func() { client.Stop() })
	harness.Eventually(a.t, func() error {
		if tally := client.Tally(); tally.Logins+tally.Failures == 0 {
			return errors.New("the pod has not tried to log in")
		}
		return nil
	})
	return func() {
		if tally := client.Stop(); tally.Failures > 0 {
			a.t.Errorf("%d logins of %s failed: %s", tally.Failures, name, tally.FirstFailure)
		}
		a.EndPod(name)
	}
}
