package mishaps

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
)

// login is what a pod has in its environment.
type login struct{ user, password string }

func (l login) works(t *testing.T) bool {
	t.Helper()
	accepted, err := database.Accepts(t.Context(), l.user, l.password)
	harness.Must(t, err)
	return accepted
}

// startApplication gives a Secret a Deployment that asks for restarts, with the one pod "first".
func (s *site) startApplication(secret string) *harness.Deployment {
	s.t.Helper()
	s.Grant(harness.Rule("", "pods", "list"))
	app := s.Deploy("web", secret)
	app.StartPod("first")
	harness.NextSecond()
	return app
}

// twins is a site whose Secret "app" takes turns between two roles. Its spec does not say `overlap`.
type twins struct {
	*site
	first, second *role
	spec          string
}

func newTwins(t *testing.T) *twins {
	t.Helper()
	s := &twins{site: newSite(t), first: newRoleWithAdmin(t), second: newRole(t)}
	s.Grant(harness.Rule("", "pods", "list"))
	s.second.execute(fmt.Sprintf("GRANT %s TO $role; ALTER ROLE $role SET role = '%[1]s'", s.first.name))
	s.spec = rootSecret + fmt.Sprintf(`- name: app
  rotation: {target: %s}
  data: [{key: username, type: account, accounts: [%s, %s]}, {key: password}, {key: url, template: "{{ .username }}:{{ .password }}"}]
`, strings.Replace(s.first.target(), "user: "+s.first.name, "userKey: username", 1), s.first.name, s.second.name)
	s.run(s.spec, "apply").Expect(0)
	s.first.setPassword(s.password("app"))
	s.first.admin.setPassword(s.password("root"))
	s.run(s.spec, "verify").Expect(0)
	return s
}

func (s *twins) published() login {
	s.t.Helper()
	return login{s.Value("app", "username"), s.password("app")}
}

// revokeOnceThePodEnds checks that the old login outlives the pod "first", and no longer.
func (s *twins) revokeOnceThePodEnds(app *harness.Deployment, old login) {
	s.t.Helper()
	s.run(s.spec, "revoke", "app").Expect(1).Says("first")
	harness.Equal(s.t, "the running pod logs in", old.works(s.t), true)
	app.EndPod("first")
	s.run(s.spec, "revoke", "app").Expect(0)
	harness.Equal(s.t, "the revoked password logs in", old.works(s.t), false)
	harness.Equal(s.t, "the published password logs in", s.published().works(s.t), true)
}

func (s *site) editPassword(password string) {
	s.t.Helper()
	s.Edit("app", func(secret *corev1.Secret) { secret.Data["password"] = []byte(password) })
}

func TestAHandEditOverlapsAndRestartsThePods(t *testing.T) {
	t.Parallel()
	s := newTwins(t)
	old, app := s.published(), s.startApplication("app")
	s.editPassword(byHand)

	wantState(t, s.report(0, s.spec, "apply"), "app", "overlapping")
	harness.Equal(t, "the published login", s.published(), login{s.second.name, byHand})
	harness.Equal(t, "the URL", s.Value("app", "url"), s.second.name+":"+byHand)
	harness.Equal(t, "restarts", app.Restarts(), 1)
	s.revokeOnceThePodEnds(app, old)
}

func TestAHandEditThatCannotOverlapIsUndoneAndKept(t *testing.T) {
	t.Parallel()
	r := newRole(t)
	s := siteFor(r)
	old := s.password("app")
	s.startApplication("app")
	s.editPassword(byHand)

	s.run(r.spec(), "apply").Says("overlap: none")
	harness.Equal(t, "the password", s.password("app"), old)
	r.wantLogin(old)
	s.wantKept(byHand)
}

func TestARotationThatWouldLockOutAPodWaitsForConsent(t *testing.T) {
	t.Parallel()
	for name, consent := range map[string]func(*site, *role) harness.Result{
		"overlap none": func(s *site, r *role) harness.Result { return s.run(r.spec("overlap: none"), "apply") },
		"force":        func(s *site, r *role) harness.Result { return s.run(r.spec(), "rotate", "app", "--force") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRole(t)
			s := siteFor(r)
			old, app := login{r.name, s.password("app")}, s.startApplication("app")
			s.makeDue("app")
			s.run(r.spec(), "apply").Expect(1).Says("blocked", "two", "overlap: none", "--force")
			s.run(r.spec(), "rotate", "app").Expect(1).Says("overlap: none")
			s.RequestRotation("app", "now")
			s.run(r.spec()+unrelated, "apply", "--skip-scheduled").Expect(0)
			harness.Equal(t, "the other Secret is made", s.Exists("unrelated"), true)
			harness.Equal(t, "the password while blocked", s.password("app"), old.password)
			r.wantLogin(old.password)
			harness.Equal(t, "restarts while blocked", app.Restarts(), 0)

			consent(s, r).Expect(0)
			r.wantLogin(s.password("app"))
			harness.Equal(t, "the old password logs in", old.works(t), false)
			harness.Equal(t, "restarts", app.Restarts(), 1)
		})
	}
}

const rootAndLeaf = `
- {name: ca, data: [{key: tls.key, type: privateKey}, {key: tls.crt, type: certificate, from: tls.key, isCA: true}]}
- name: server
  data:
    - {key: tls.key, type: privateKey}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: ca/tls.crt, dnsNames: [server.example]}
    - {key: ca.crt, type: trustBundle, from: ca/tls.crt}
`

// trusts reports whether a client with one copy of the Secret "server" accepts a server with another.
func trusts(t *testing.T, client, server map[string]string) bool {
	t.Helper()
	pair, err := tls.X509KeyPair([]byte(server["tls.crt"]), []byte(server["tls.key"]))
	harness.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(client["ca.crt"]))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots})
	return err == nil
}

func TestRotatingEverythingReplacesARootInStepsAndEachRevokeSkipsOneWait(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Grant(harness.Rule("", "pods", "list"))
	s.run(rootAndLeaf, "apply").Expect(0)
	original := s.Values("server")
	before := original
	for i, step := range []struct {
		command []string
		state   string
		// trustedAtFirst is whether the original bundle accepts the new leaf, and trustsOriginal the reverse.
		trustedAtFirst, trustsOriginal bool
	}{
		{[]string{"rotate", "--all"}, "overlapping", true, true},
		{[]string{"revoke", "ca"}, "overlapping", false, true},
		{[]string{"revoke", "ca"}, "ready", false, false},
	} {
		s.run(rootAndLeaf, step.command...).Expect(0)
		wantState(t, s.report(0, rootAndLeaf, "apply"), "ca", step.state)
		now := s.Values("server")
		if !trusts(t, before, now) || !trusts(t, now, before) {
			t.Errorf("step %d: pods from before and after it do not trust each other", i)
		}
		harness.Equal(t, fmt.Sprint("the original bundle trusts the leaf of step ", i), trusts(t, original, now), step.trustedAtFirst)
		harness.Equal(t, fmt.Sprint("the original leaf is trusted after step ", i), trusts(t, now, original), step.trustsOriginal)
		before = now
	}
}

func TestAHandMadeURLBlocksARotationUntilItIsATemplate(t *testing.T) {
	t.Parallel()
	for holder, layout := range map[string]string{
		"app":  "- {name: app, data: [{key: password}, $url], rotation: {every: 30d, target: $target}}",
		"link": "- {name: app, data: [{key: password}], rotation: {every: 30d, target: $target}}\n- {name: link, data: [$url]}",
	} {
		t.Run(holder, func(t *testing.T) {
			t.Parallel()
			r := newRole(t)
			s := siteFor(r)
			s.Grant(harness.Rule("", "pods", "list"))
			spec := func(url string) string {
				return rootSecret + strings.NewReplacer("$url", url, "$target", r.target()).Replace(layout)
			}
			url := func(password string) string { return "postgres://" + r.name + ":" + password + "@db/app" }
			old, handMade := s.password("app"), spec("{key: url, type: external}")
			s.command(handMade, "set", holder, "url").Input(url(old)).Run().Expect(0)
			s.makeDue("app")

			s.run(handMade, "apply").Expect(1).Says("url", "would not change with it")
			s.run(handMade, "rotate", "app").Expect(1).Says("would not change with it")
			harness.Equal(t, "the password while blocked", s.password("app"), old)
			r.wantLogin(old)

			s.run(spec("{key: url, template: '"+url(`{{ key "app/password" }}`)+"'}"), "apply").Expect(0)
			harness.Equal(t, "the old password logs in", login{r.name, old}.works(t), false)
			harness.Equal(t, "the URL", s.Value(holder, "url"), url(s.password("app")))
			r.wantLogin(s.password("app"))
		})
	}
}

func TestAPodStillHoldsAKeyThatIsRenamedDuringTheOverlap(t *testing.T) {
	t.Parallel()
	s := newTwins(t)
	// The pod reads nothing but the derived key, which is alone in its Secret.
	s.spec += `- {name: link, data: [{key: address, template: '{{ key "app/url" }}'}]}`
	s.run(s.spec, "apply").Expect(0)
	old, app := s.published(), s.startApplication("link")
	s.run(s.spec, "rotate", "app").Expect(0)

	s.spec = strings.Replace(s.spec, "key: address", "key: dsn", 1)
	wantState(t, s.report(0, s.spec, "apply"), "app", "overlapping")
	s.revokeOnceThePodEnds(app, old)
}

func TestAbandoningObeysTheGuardOnAccounts(t *testing.T) {
	t.Parallel()
	s := newTwins(t)
	s.run(s.spec, "rotate", "app").Expect(0)
	s.run(s.spec, "revoke", "app").Expect(0)
	current := s.published()
	s.first.execute("ALTER ROLE $role NOLOGIN")
	s.run(s.spec, "rotate", "app").Expect(1)
	s.first.execute("ALTER ROLE $role LOGIN")

	oneRole := rootSecret + fmt.Sprintf("- {name: app, rotation: {target: %s}, data: [{key: username, value: %s}, {key: password}]}", s.first.target(), s.first.name)
	s.run(oneRole, "apply").Expect(1).Says("blocked", "account")
	s.run(oneRole, "rotate", "app", "--abandon").Expect(1).Says("account")
	harness.Equal(t, "the published login", s.published(), current)
	harness.Equal(t, "it works", current.works(t), true)
}

func TestAbandoningEndsAPendingPasswordThatTheServiceHas(t *testing.T) {
	t.Parallel()
	s := newTwins(t)
	current := s.published()
	s.second.execute("ALTER ROLE $role NOLOGIN")
	s.run(s.spec, "rotate", "app").Expect(1)
	// This is what a run leaves behind if it dies between telling the service and publishing.
	pending := login{s.second.name, strings.TrimSpace(s.OK("get", "app", "password", "--pending").Stdout)}
	s.second.execute("ALTER ROLE $role LOGIN")
	s.second.setPassword(pending.password)
	harness.Equal(t, "the pending password logs in", pending.works(t), true)

	s.run(s.spec, "rotate", "app", "--abandon").Expect(0)
	harness.Equal(t, "the abandoned password logs in", pending.works(t), false)
	harness.Equal(t, "the published login", s.published(), current)
	harness.Equal(t, "it works", current.works(t), true)
}

func TestAKeyIsNotRotatedAwayFromAnExternalCertificate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	certificate, key, err := postgres.NewCertificate()
	harness.Must(t, err)
	pair := map[string]string{"server.crt": certificate, "server.key": key}
	s.Create(harness.NewSecret("web", pair))
	spec := "- {name: web, data: [{key: server.key, type: privateKey}, {key: server.crt, type: external}]}\n" + unrelated
	s.run(spec, "apply").Expect(0)
	other := s.password("unrelated")

	s.run(spec, "rotate", "web").Expect(1).Says("server.crt", "public half")
	s.run(spec, "rotate", "--all").Expect(1).Says("server.crt", "public half")
	harness.Equal(t, "the pair", s.Values("web"), pair)
	harness.Equal(t, "the other Secret is left as it was", s.password("unrelated") == other, false)
}

func TestAPasswordBesideATargetsIsNotRotatedUntold(t *testing.T) {
	t.Parallel()
	r, superuser := newRole(t), newRole(t)
	s := siteFor(r)
	s.Grant(harness.Rule("", "pods", "list"))
	spec := strings.Replace(r.spec(), "data: [{key: password}], rotation", "data: [{key: password}, {key: postgres-password}], rotation", 1)
	s.run(spec, "apply").Expect(0)
	superuser.setPassword(s.Value("app", "postgres-password"))

	s.makeDue("app")
	for _, command := range [][]string{{"apply"}, {"rotate", "app"}, {"rotate", "--all"}} {
		old := s.password("app")
		s.run(spec, command...).Expect(0)
		harness.Equal(t, fmt.Sprint("the target's password is the same after ", command), s.password("app") == old, false)
		r.wantLogin(s.password("app"))
		superuser.wantLogin(s.Value("app", "postgres-password"))
	}
}

// wantReady checks the state of "app", and that `status --exit-code` goes with it.
func (s *site) wantReady(spec, when string, ready bool) {
	s.t.Helper()
	status := s.run(spec, "status", "--exit-code", "-o", "json")
	state := status.Pass().Secret("app").State
	if (state == "ready") != ready || status.Code != map[bool]int{true: 0, false: 3}[ready] {
		s.t.Errorf("%s, the state is %q and status exits with %d", when, state, status.Code)
	}
}

func TestATargetIsReadyOnlyIfItsLastLoginWorked(t *testing.T) {
	t.Parallel()
	for name, sql := range map[string]struct{ remove, bringBack string }{
		"role":     {"ALTER ROLE $role RENAME TO away_$role", "ALTER ROLE away_$role RENAME TO $role"},
		"database": {"ALTER DATABASE $role RENAME TO away_$role", "ALTER DATABASE away_$role RENAME TO $role"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, s := newRole(t), newSite(t)
			r.database = r.name
			r.execute("CREATE DATABASE $role")
			s.run(r.spec(), "apply").Expect(0)
			r.setPassword(s.password("app"))
			s.wantReady(r.spec(), "before any login", false)

			for _, when := range []string{"at first", "after a login that worked"} {
				r.execute(sql.remove)
				harness.Equal(t, "verify passes with no "+name+" "+when, s.run(r.spec(), "verify").Code == 0, false)
				s.wantReady(r.spec(), "with no "+name+" "+when, false)
				r.execute(sql.bringBack)
				s.run(r.spec(), "verify").Expect(0)
				s.wantReady(r.spec(), "once verify has passed", true)
			}
		})
	}
}
