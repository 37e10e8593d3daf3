package overlap

import (
	"path/filepath"
	"testing"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// backUp returns a function that restores the backup, with more flags.
func (s *scene) backUp() (restore func(flags ...string) harness.Result) {
	s.t.Helper()
	identity, err := age.GenerateX25519Identity()
	harness.Must(s.t, err)
	file, key := filepath.Join(s.Dir, "backup.age"), s.WriteFile("key.txt", identity.String()+"\n")
	s.ok("backup", "--recipient", identity.Recipient().String(), file)
	return func(flags ...string) harness.Result {
		s.t.Helper()
		return s.start(s.Command(append([]string{"restore", "--identity", key, file}, flags...)...)).Wait()
	}
}

// wantHeldThenRevoked checks that the pod "holder" keeps the old credential valid, and nothing else does.
func (s *scene) wantHeldThenRevoked(old, next credential) {
	s.t.Helper()
	s.rotation = "overlap: 1s"
	s.run("rotate", s.name).Expect(1).Says("revoke")
	s.applyPastTheOverlap()
	s.wantOverlap(old, next)
	s.wantHolders("Pod/holder")
	s.removePod("holder")
	s.applyUntilRevoked()
	s.wantRevoked(old, next)
}

func TestAnOverlapOutlivesWhatIsDeleted(t *testing.T) {
	t.Parallel()
	for what, name := range map[string]string{"the companion": harness.CompanionName("app"), "the Secret": "app"} {
		t.Run(what, func(t *testing.T) {
			forEachService(t, func(_ *testing.T, s *scene) {
				s.addPod("holder", "app", "password")
				old, next := s.rotate()
				s.Delete(name)
				s.ok("apply")
				s.wantHeldThenRevoked(old, next)
			})
		})
	}
}

func TestStatusReportsTheOverlapOfADeletedCompanion(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		s.rotate()
		s.Delete(harness.CompanionName("app"))
		s.ok("status").Says("valid")
	})
}

func TestABackupKeepsAnOverlap(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		s.addPod("holder", "app", "password")
		old, next := s.rotate()
		restore := s.backUp()
		s.Delete("app")
		s.Delete(harness.CompanionName("app"))
		restore().Expect(0)
		s.wantHeldThenRevoked(old, next)
	})
}

func TestRestoringTheOldCredentialDuringAnOverlapRevokesTheNewerOne(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		restore := s.backUp()
		first, second := s.rotate()
		nextSecond()
		s.addPod("holder", "app", "password")
		restore("--overwrite").Expect(1).Says("`rollback`")
		s.wantOverlap(first, second)
		s.LoseEverything()
		restore().Expect(0)
		s.wantHeldThenRevoked(second, first)
	})
}

func TestRestoringARevokedCredentialKeepsTheOneThatWorks(t *testing.T) {
	t.Parallel()
	s := newScene(t, newRoles(t))
	restore := s.backUp()
	first, second := s.rotate()
	s.ok("revoke", "app")
	s.LoseEverything()
	restore().Expect(0)
	s.rotation = "overlap: 1s"
	for range 3 {
		nextSecond()
		s.run("apply").Says("--repair")
	}
	if !s.service.accepts(second) {
		s.fatalf("the only credential that worked was revoked")
	}

	s.ok("verify", "app", "--repair")
	s.applyUntilRevoked()
	s.wantRevoked(second, first)
}

func TestARenameWaitsForTheRevocationAndKeepsTheAccountInUse(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		first, second := s.rotate()
		rename := func() { s.name, s.passwordKey = "renamed", "{key: password, movedFrom: app/password}" }
		rename()
		s.run("apply").Expect(1).Says("still valid")
		s.name, s.passwordKey = "app", "{key: password}"
		s.wantOverlap(first, second)

		s.ok("revoke", "app")
		rename()
		s.ok("apply")
		s.wantRevoked(first, second)

		// Whatever reads the former name has the old credential.
		s.run("rotate", "renamed").Expect(1).Says("app/password contains the value")
		s.ok("rotate", "renamed", "--force")
		third := s.published()
		s.wantHolders("Secret/app")
		s.Grant(harness.Rule("", "secrets", "delete"))
		s.ok("prune", "--yes")
		s.ok("revoke", "renamed")
		s.wantRevoked(second, third)
	})
}

func TestASecretThatLeavesTheSpecDuringAnOverlapIsReportedAndNotPruned(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		s.Grant(harness.Rule("", "secrets", "delete"))
		old, next := s.rotate()
		without := s.Spec(`[{name: admin, export: false, data: [{key: password}]}]`)
		s.OK("apply", "-f", without).Says("stays valid")
		s.OK("status", "-f", without).Says("stays valid")
		s.Run("prune", "-f", without, "--yes", "--force").Expect(1).Says("still valid")
		s.wantOverlap(old, next)
	})
}

func TestAPodStillHoldsAURLWhoseSecretLeftTheSpecDuringTheOverlap(t *testing.T) {
	t.Parallel()
	s := newScene(t, newRoles(t))
	s.more = `  - {name: app.url, data: [{key: url, template: '{{ key "app/password" }}@db'}]}`
	s.ok("apply")
	s.addPod("holder", "app.url", "url")
	old, next := s.rotate()
	s.more = ""
	s.wantHeldThenRevoked(old, next)
}

func TestSwappingTheAccountsDuringAnOverlapRevokesTheRightOne(t *testing.T) {
	t.Parallel()
	r := newRoles(t)
	s := newScene(t, r)
	s.addPod("holder", "app", "password")
	old, next := s.rotate()
	s.userKey = accountKey(r.b, r.a)
	s.wantHeldThenRevoked(old, next)
}

func TestDroppingTheOldRoleEndsItsOverlap(t *testing.T) {
	t.Parallel()
	r := newRoles(t)
	s := newScene(t, r)
	s.rotate()
	s.ok("revoke", "app")
	old, next := s.rotate()
	r.exec("DROP ROLE $b")
	s.ok("revoke", "app")
	s.wantRevoked(old, next)
}

func TestNoOverlapStartsWhileAHandMadeURLHasThePassword(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		first := s.published()
		s.Edit("app", func(secret *corev1.Secret) { secret.Data["url"] = []byte("db://" + first.password + "@db") })
		s.run("rotate", "app").Expect(1).Says("contains the value of password", "declare url as a template")
		s.wantPublished(first)

		s.passwordKey += `, {key: url, template: "db://{{ .password }}@db"}`
		s.ok("apply")
		if _, second := s.rotate(); s.Value("app", "url") != "db://"+second.password+"@db" {
			s.fatalf("the URL has not followed")
		}
	})
}
