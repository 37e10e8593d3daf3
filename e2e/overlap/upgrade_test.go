package overlap

import (
	"fmt"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/overlap/orders"
	"github.com/secretseed/secretseed/e2e/overlap/traffic"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/released"
)

func (s *scene) runReleased(args ...string) harness.Result {
	s.t.Helper()
	path, err := released.First.Binary()
	harness.Must(s.t, err)
	command := s.command(args...)
	command.Path = path
	return s.start(command).Wait()
}

// releasedScene is a Secret with one role, which the released binary has made and rotated.
func releasedScene(t *testing.T, userKey string) (*scene, *roles) {
	t.Helper()
	r := newRoles(t)
	s := emptyScene(t, harness.New(t), r)
	s.Grant(listPods)
	r.alone, s.rotation, s.userKey = true, "generation: 0", userKey
	s.runReleased("apply").Expect(0)
	r.setUp(credential{r.a, s.published().password}, s.Value("admin", "password"))
	s.runReleased("rotate", "app").Expect(0)
	return s, r
}

func TestAddingAccountsChangesNoValueAndBlocksTheReleasedBinary(t *testing.T) {
	t.Parallel()
	s, r := releasedScene(t, "")
	first := s.published()
	r.alone, s.rotation, s.userKey = false, "overlap: 1h", accountKey(r.b, r.a)
	s.ok("apply")
	s.wantPublished(first)
	old, next := s.rotate()

	r.alone, s.rotation, s.userKey = true, "generation: 1", ""
	before := s.Secret(harness.CompanionName("app")).ResourceVersion
	s.runReleased("apply").Expect(1).Says("blocked", "newer")
	s.runReleased("rotate", "app").Expect(1).Says("blocked", "newer")
	if s.Secret(harness.CompanionName("app")).ResourceVersion != before {
		t.Error("the released binary wrote the companion")
	}
	r.alone, s.rotation = false, "overlap: 1h"
	s.wantOverlap(old, next)
}

// The Secret has no key that names its role, so only the companion knows whose password it holds.
func TestAccountsInTheWrongOrderNeverPublishARoleWithAnothersPassword(t *testing.T) {
	t.Parallel()
	s, r := releasedScene(t, "{key: host, value: db}")
	r.alone, s.rotation, s.userKey = false, "overlap: 1h", accountKey(r.b, r.a)
	s.run("apply")
	if published := s.published(); published.user != "" && !r.accepts(published) {
		s.fatalf("the role %s was published with the password of %s", published.user, r.a)
	}
}

func TestTheRecipeTakesOneRoleToTwoWhileTheDatabaseServes(t *testing.T) {
	t.Parallel()
	f, ctx := harness.New(t), t.Context()
	f.Grant(listPods)
	database, err := orders.Start(ctx, f.Cluster, f.Namespace)
	harness.Must(t, err)
	t.Cleanup(database.Server.Stop)
	spec := f.Spec(database.Spec)

	// This is the database as the recipe finds it.
	f.OK("apply", "-f", f.Spec(`[{name: orders.db, data: [{key: password}]}]`))
	harness.Must(t, database.SetFirstPassword(ctx))
	url := fmt.Sprintf("postgres://orders:%s@%s:%d/orders?sslmode=disable", f.Value("orders.db", "password"), postgres.Host, database.Server.Port)
	harness.Must(t, traffic.Query(ctx, url, "CREATE TABLE made_0 (id serial)"))
	client := traffic.Start(url)
	defer func() { client.Stop() }()

	f.OK("apply", "-f", spec)
	if f.Value("orders.db", "url") != url {
		t.Fatal("the recipe changed the credential")
	}
	harness.Must(t, database.AddSecondRole(ctx))

	for turn, role := range []string{"orders_b", "orders", "orders_b"} {
		f.OK("rotate", "-f", spec, "orders.db")
		oldURL, oldClient := url, client
		if url = f.Value("orders.db", "url"); f.Value("orders.db", "username") != role {
			t.Fatalf("it is not the turn of %s", role)
		}
		client = traffic.Start(url)
		harness.Must(t, traffic.Query(ctx, url, fmt.Sprintf("CREATE TABLE made_%d (id serial)", turn+1)))
		for i, as := range []string{oldURL, url} {
			harness.Must(t, traffic.Query(ctx, as, fmt.Sprintf(`INSERT INTO made_%[1]d DEFAULT VALUES; ALTER TABLE made_%[1]d ADD old_%[3]d int;
				INSERT INTO made_%[2]d DEFAULT VALUES; ALTER TABLE made_%[2]d ADD new_%[3]d int`, turn, turn+1, i)))
		}
		wantNoFailure(t, oldClient.Stop())
		f.OK("revoke", "-f", spec, "orders.db", "--force").Says("revoked")
		harness.Must(t, traffic.CheckRefused(ctx, oldURL))
	}
	wantNoFailure(t, client.Stop())
}

func wantNoFailure(t *testing.T, tally traffic.Tally) {
	t.Helper()
	if tally.Failures > 0 || tally.Logins == 0 {
		t.Errorf("%d logins worked and %d failed; the first failure: %s", tally.Logins, tally.Failures, tally.FirstFailure)
	}
}
