//go:build system

package conformance

import (
	"context"
	"fmt"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/relay"
)

func TestClientsLogInThroughPgBouncerAcrossRotations(t *testing.T) {
	t.Parallel()
	p := startPostgresService(t)
	r := newRecipe(t, "services/pgbouncer.yaml", "db.app.svc", relay.Host, "port: 5432", fmt.Sprint("port: ", p.Port), "database: app", "database: postgres")
	r.supplyCA("app.rotator", p.CA)
	harness.Must(t, p.Exec(t.Context(), r.sql("ROTATOR_PASSWORD", r.Value("app.rotator", "password"), "APP_VERIFIER", r.Value("app.db", "verifier"))))
	users := func() string { return r.Value("app.pgbouncer", "userlist.txt") }
	bouncer := p.StartBouncer(t, users())
	reach := func(values map[string]string) error {
		// PgBouncer keeps a client waiting while the server refuses its own login.
		ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
		defer cancel()
		return bouncer.Reach(ctx, values["username"], values["password"])
	}
	for range 3 {
		old := r.Values("app.db")
		harness.Must(t, reach(old))
		r.ok("rotate", "app.db")
		harness.Must(t, reach(old))
		bouncer.Reload(t, users())
		harness.Must(t, reach(old))
		harness.Must(t, reach(r.Values("app.db")))
		r.ok("revoke", "app.db", "--force")
		bouncer.Reload(t, users())
		if reach(old) == nil {
			t.Fatal("the old password still logs in")
		}
	}
	harness.Must(t, reach(r.Values("app.db")))
}
