package compat_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
	"github.com/secretseed/secretseed/e2e/postgres"
	"github.com/secretseed/secretseed/e2e/released"
)

// workloads has a Deployment that asks for restarts for each of some Secrets, by the Secret's name.
type workloads struct {
	t           *testing.T
	deployments map[string]*harness.Deployment
	// restarts are those that each had had when its pod started.
	restarts map[string]int
}

func (s *site) deploy(secrets ...string) *workloads {
	s.t.Helper()
	w := &workloads{s.t, map[string]*harness.Deployment{}, map[string]int{}}
	harness.NextSecond()
	for _, name := range secrets {
		w.deployments[name] = s.Deploy(name, name)
		w.deployments[name].StartPod(name)
	}
	harness.NextSecond()
	return w
}

// rollOut replaces each pod by one that has the values as they are now.
func (w *workloads) rollOut() {
	w.t.Helper()
	harness.NextSecond()
	for name, deployment := range w.deployments {
		deployment.EndPod(name)
		deployment.StartPod(name)
		w.restarts[name] = deployment.Restarts()
	}
}

// expectRestarted checks that those workloads have been restarted once since their pods started, and no other.
func (w *workloads) expectRestarted(names ...string) {
	w.t.Helper()
	got, want := map[string]int{}, map[string]int{}
	for name, deployment := range w.deployments {
		if n := deployment.Restarts() - w.restarts[name]; n > 0 {
			got[name] = n
		}
	}
	for _, name := range names {
		want[name] = 1
	}
	harness.Equal(w.t, "the restarts", got, want)
}

func TestAnUpgradeChangesNoValueAndRestartsNoPod(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, writer build) {
		if s.Exists(harness.CompanionName("follower")) {
			t.Fatal("the release gave follower a companion, so this does not test a Secret without one")
		}
		// The pods of the first have been through a rotation. Those of the others started after the last one.
		before := s.deploy("rotated", "follower")
		s.withSpec(writer, "rotate", "rotated").Expect(0)
		before.rollOut()
		since := s.deploy("keys", "adopted", "issued", "database", "web", "moved", "trimmed", "late-follower")
		s.withSpec(writer, "apply").Expect(0)
		since.rollOut()

		s.expectNothingDue()
		before.expectRestarted()
		since.expectRestarted()
		for name := range s.published() {
			if !s.Exists(harness.CompanionName(name)) {
				t.Errorf("%s has no companion after the upgrade", name)
			}
		}

		// The same workloads are restarted when there is a reason.
		harness.NextSecond()
		s.Do("rotate", "rotated")
		before.expectRestarted("rotated", "follower")
		since.expectRestarted("late-follower")
	})
}

func TestASecretThatHadNoCompanionComesBackAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, _ build) {
		want := s.published()
		s.Do("apply")
		for name := range want {
			s.Delete(name)
		}
		s.Do("apply")
		got := s.published()
		// A hash has a new salt each time that it is derived.
		for _, values := range []map[string]map[string]string{got, want} {
			delete(values["rotated"], "bcrypt")
			delete(values["moved"], "argon2")
		}
		harness.Equal(t, "the values", got, want)
	})
}

func TestAnUpgradeMidRotationFinishesWithTheSameValues(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, writer build) {
		w := s.deploy("web", "rotated", "follower", "database")
		s.withSpec(writer, "apply").Expect(0)
		w.rollOut()
		harness.NextSecond()

		// One change waits for its service. Another is saved, and its run died before it was published.
		pending, old := s.leavePending(writer, "web"), s.Value("rotated", "password")
		unpublishing := s.Proxy(func(x *harness.Exchange) {
			if x.Verb == "update" && x.Name == "rotated" {
				x.Respond(http.StatusForbidden)
			}
		})
		writer.run(t, s.WithSpec("rotate", "rotated").Via(unpublishing)).Expect(1)
		saved := s.Value(harness.CompanionName("rotated"), "current.password")
		if saved == old || s.Value("rotated", "password") != old {
			t.Fatal("the rotation was not cut short between its two writes")
		}

		want := s.published()
		s.web.SetFrozen(true)
		s.Try("apply").Expect(1)
		s.expectValue("the pending password", s.get(today, "web", "password", "--pending"), pending)
		s.expectValue("the password that was saved", s.Value("rotated", "password"), saved)
		got := s.published()
		for _, name := range []string{"rotated", "follower", "late-follower"} {
			want[name] = got[name]
		}
		harness.Equal(t, "the other values", got, want)
		w.expectRestarted("rotated", "follower")

		// The service has room for one password, and a pod holds the published one.
		s.web.SetFrozen(false)
		s.Try("apply").Expect(1).Says("only one value can be valid")
		s.Do("rotate", "web", "--force")
		s.expectValue("the password that was pending", s.Value("web", "password"), pending)
		s.expectTargetsInStep()
		w.expectRestarted("rotated", "follower", "web")
		w.rollOut()
		s.ExpectSettled()
	})
}

// overlapping has two roles that take turns, and a root with a leaf. The first release has neither.
const overlapping = `
- name: admin
  data: [{key: password}]
- name: db
  rotation:
    overlap: 1h
    target:
      postgres: {host: %[1]s, port: %[2]d, database: postgres, sslmode: disable, userKey: username, passwordKey: password,
        admin: {user: %[3]s_admin, passwordFrom: admin/password}}
  data:
    - {key: username, type: account, accounts: [%[3]s_a, %[3]s_b]}
    - {key: password}
- name: url
  data: [{key: url, template: '{{ key "db/username" }}:{{ key "db/password" }}'}]
- name: ca
  rotation: {overlap: 1h}
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, isCA: true, commonName: root}
- name: leaf
  data:
    - {key: tls.key, type: privateKey, algorithm: ecdsa}
    - {key: tls.crt, type: certificate, from: tls.key, issuer: ca/tls.crt, dnsNames: [leaf.example]}
    - {key: ca.crt, type: trustBundle, from: ca/tls.crt}
`

func TestAnUpgradeMidOverlapKeepsTheOldValuesValid(t *testing.T) {
	t.Parallel()
	s, role := &site{Site: harness.NewSite(t), t: t}, "app_"+strings.ToLower(rand.Text())
	s.Declare(fmt.Sprintf(overlapping, postgres.Host, database.Port, role))
	s.withSpec(release, "apply").Expect(0)
	harness.Must(t, database.Exec(t.Context(), fmt.Sprintf(`CREATE ROLE %[1]s_a LOGIN; CREATE ROLE %[1]s_b LOGIN IN ROLE %[1]s_a;
		ALTER ROLE %[1]s_b SET role = %[1]s_a; CREATE ROLE %[1]s_admin LOGIN SUPERUSER`, role)))
	old := s.Values("db")
	harness.Must(t, database.SetPassword(t.Context(), old["username"], old["password"]))
	harness.Must(t, database.SetPassword(t.Context(), role+"_admin", s.Value("admin", "password")))
	logsIn := func(login map[string]string) bool {
		accepted, err := database.Accepts(t.Context(), login["username"], login["password"])
		harness.Must(t, err)
		return accepted
	}

	w := s.deploy("db", "url", "leaf")
	s.withSpec(release, "rotate", "db").Expect(0)
	s.withSpec(release, "rotate", "ca").Expect(0)
	w.expectRestarted("db", "url", "leaf")
	// The upgrade comes while the old pods are still there, and the next pass finds the new ones.
	s.expectNothingDue()
	w.expectRestarted("db", "url", "leaf")
	w.rollOut()
	s.expectNothingDue()
	w.expectRestarted()

	pass := s.Do("status", "-o", "json").Pass()
	harness.Equal(t, "the states", []string{pass.Secret("db").State, pass.Secret("ca").State}, []string{"overlapping", "overlapping"})
	harness.Equal(t, "the old and the new password log in", []bool{logsIn(old), logsIn(s.Values("db"))}, []bool{true, true})
	harness.Equal(t, "roots in the bundle", strings.Count(s.Value("leaf", "ca.crt"), "BEGIN CERTIFICATE"), 2)
	s.Do("revoke", "db")
	harness.Equal(t, "the old and the new password log in", []bool{logsIn(old), logsIn(s.Values("db"))}, []bool{false, true})
}

func TestAReleaseRefusesWhatIsStoredTodayAndChangesNothing(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, s *site, older build) {
		restore := s.BackUp()
		s.Do("apply")
		// The release would make this one anew, since it never gave it a companion.
		s.Delete("follower")
		s.writeSpec(2, "")
		requests := s.Audit(func() {
			for _, command := range []*harness.Command{
				s.WithSpec("apply"),
				s.WithSpec("rotate", "--all"),
				s.WithSpec("rollback", "rotated", "--to", "1"),
				s.WithSpec("set", "issued", "token").Input("third-token"),
				s.WithSpec("prune", "--yes"),
				s.Command(append(restore, "--overwrite")...),
			} {
				older.run(t, command).Expect(1).Says("newer secretseed")
			}
		})
		if writes := requests.On("secrets").Writes(); len(writes) > 0 {
			t.Errorf("the release made the requests %v", writes)
		}
		s.expectTargetsInStep()
	})
}

// A companion holds each value again, and has no more room than its Secret.
func TestASecretOfOneMebibyteKeepsWorking(t *testing.T) {
	t.Parallel()
	const full, password = 1 << 20, "MadeByHand0MadeByHand0MadeByHand"
	filler := func(size int) string { return strings.Repeat(rand.Text(), size/len(rand.Text())+1)[:size] }
	for name, c := range map[string]struct {
		keys   string
		values map[string]string
	}{
		"one external key":   {`{key: blob, type: external}`, map[string]string{"blob": filler(full)}},
		"beside a password":  {`{key: blob, type: external}, {key: password}`, map[string]string{"blob": filler(full - len(password)), "password": password}},
		"in undeclared keys": {`{key: password}`, map[string]string{"blob": filler(full - len(password)), "password": password}},
	} {
		for _, r := range released.All() {
			t.Run(name+"/"+r.String(), func(t *testing.T) {
				t.Parallel()
				s := &site{Site: harness.NewSite(t), t: t}
				expectWhole := func(when string, f *harness.Fixture) {
					t.Helper()
					if !maps.Equal(f.Values("large"), c.values) {
						t.Fatalf("%s, the Secret has other values", when)
					}
				}
				s.Create(harness.NewSecret("large", c.values))
				s.Declare(`[{name: large, data: [` + c.keys + `]}]`)
				s.withSpec(buildOf(r), "apply").Expect(0)
				key, file := s.NewBackupKey(), filepath.Join(s.Dir, "released.age")
				s.withSpec(buildOf(r), "backup", "--recipient", key.Recipient, file).Expect(0)

				s.Do("apply")
				expectWhole("after the upgrade", s.Fixture)
				s.ExpectSettled()

				s.Delete("large")
				s.Do("apply")
				expectWhole("after its deletion", s.Fixture)
				s.ExpectSettled()

				for _, restore := range [][]string{s.BackUp(), {"restore", "--identity", key.Identity, file}} {
					empty := &harness.Site{Fixture: harness.New(t), SpecFile: s.SpecFile}
					empty.OK(restore...)
					empty.Do("apply")
					expectWhole("after a restore", empty.Fixture)
					empty.ExpectSettled()
				}
			})
		}
	}
}
