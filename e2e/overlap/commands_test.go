package overlap

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestTheAccountsTakeTurns(t *testing.T) {
	forEachService(t, func(t *testing.T, s *scene) {
		s.rotation = "overlap: 1s"
		for _, pod := range []string{"first", "second", "third"} {
			s.addPod(pod, "app", "password")
			old, next := s.rotate()
			if next.user == old.user {
				t.Fatalf("%s is in use twice in a row", old.user)
			}
			s.removePod(pod)
			s.applyUntilRevoked()
			s.wantRevoked(old, next)
		}
		s.ok("verify")
		s.ExpectNoWrites(func() { s.ok("apply") })
	})
}

func TestTheOldCredentialLastsUntilOverlapHasPassed(t *testing.T) {
	forEachService(t, func(t *testing.T, s *scene) {
		old, next := s.rotate()
		s.ExpectNoWrites(func() { s.ok("apply").Says("when `overlap` has passed") })
		if phase := s.status().Overlap.Phase; phase != "waiting" {
			t.Errorf("the phase is %s, want waiting", phase)
		}
		s.ok("plan", "--exit-code")
		s.ok("verify")
		s.wantOverlap(old, next)

		s.ok("revoke", "app").Says("revoked")
		s.wantRevoked(old, next)
		s.ExpectNoWrites(func() { s.ok("revoke", "app").Says("no old value") })
	})
}

func TestOnlyAnOlderPodThatReadsTheChangedKeyHoldsIt(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		s.rotation = "overlap: 1s"
		s.more = `  - {name: app.url, data: [{key: url, template: '{{ key "app/password" }}@db'}, {key: host, value: db}]}`
		s.ok("apply")
		s.addPod("direct", "app", "password")
		s.addPod("by-url", "app.url", "url")
		s.addPod("by-host", "app.url", "host")
		old, next := s.rotate()
		nextSecond()
		s.addPod("later", "app", "password")

		s.applyPastTheOverlap()
		s.wantHolders("Pod/direct", "Pod/by-url")
		s.removePod("direct")
		s.run("revoke", "app").Expect(1).Says("by-url", "--force")
		s.ok("status", "--tree").Says("by-url")
		s.wantOverlap(old, next)

		s.removePod("by-url")
		s.applyUntilRevoked()
		s.wantRevoked(old, next)
	})
}

func TestLookingChangesNothing(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		first := s.published()
		s.ExpectNoWrites(func() { s.ok("rotate", "app", "--dry-run").Says("password") })
		s.wantPublished(first)

		old, next := s.rotate()
		s.rotation = "overlap: 1s"
		nextSecond()
		nextSecond()
		s.ExpectNoWrites(func() {
			s.ok("revoke", "app", "--dry-run").Says("revoke")
			s.ok("rollback", "app", "--to=1", "--dry-run")
			s.ok("plan")
		})
		s.wantOverlap(old, next)
	})
}

func TestNoOtherChangeStartsDuringAnOverlap(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		old, next := s.rotate()
		s.run("rotate", "app").Expect(1).Says("revoke")
		s.run("rotate", "app", "--force").Expect(1).Says("revoke")
		s.run("rotate", "--all").Expect(1).Says("revoke")
		s.set("password", "a-supplied-password").Expect(1).Says("revoke")
		s.wantOverlap(old, next)
	})
}

func TestADueRotationFollowsTheRevocation(t *testing.T) {
	forEachService(t, func(t *testing.T, s *scene) {
		s.addPod("first", "app", "password")
		first, second := s.rotate()
		nextSecond()
		s.addPod("second", "app", "password")
		s.rotation = "overlap: 1s, generation: 1"
		s.applyPastTheOverlap()
		s.wantOverlap(first, second)

		s.removePod("first")
		s.ok("apply").Says("revoked", "rotated")
		s.wantOverlap(second, s.published())
		s.wantHolders("Pod/second")
		if s.service.accepts(first) {
			t.Error("the first credential still logs in")
		}
	})
}

func TestSetChangesTheIdleAccount(t *testing.T) {
	forEachService(t, func(t *testing.T, s *scene) {
		old := s.published()
		s.set("password", "a-supplied-password").Expect(0)
		next := s.published()
		if next.user == old.user || next.password != "a-supplied-password" {
			t.Fatalf("%s is in use, with another password or for a second time", next.user)
		}
		s.wantOverlap(old, next)
		s.set("password", "a-supplied-password").Expect(0).Says("already")
		s.ok("revoke", "app")
		s.wantRevoked(old, next)
	})
}

func TestARollbackDuringAnOverlapRevokesTheNewerCredential(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		first, second := s.rotate()
		nextSecond()
		s.addPod("restarted", "app", "password")
		s.ok("rollback", "app", "--to=1")
		s.wantOverlap(second, first)
		s.ok("rollback", "app", "--to=1").Says("already")
		s.run("revoke", "app").Expect(1).Says("restarted")

		s.removePod("restarted")
		s.ok("revoke", "app")
		s.wantRevoked(second, first)
	})
}

func TestARollbackToARevokedVersionIsARotation(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		s.rotation += ", keep: 5"
		first, second := s.rotate()
		s.ok("revoke", "app")
		s.ok("rollback", "app", "--to=1")
		s.wantOverlap(second, first)
		s.ok("revoke", "app")
		s.wantRevoked(second, first)
	})
}

func TestARollbackOnTheAccountInUseTakesForce(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		s.rotation += ", keep: 5"
		first, _ := s.rotate()
		s.ok("revoke", "app")
		second, third := s.rotate()
		s.run("rollback", "app", "--to=1", "--force").Expect(1).Says("revoke")
		s.wantOverlap(second, third)

		s.ok("revoke", "app")
		s.run("rollback", "app", "--to=1").Expect(1).Says("--force")
		s.wantPublished(third)
		s.ok("rollback", "app", "--to=1", "--force")
		s.wantRevoked(third, first)
	})
}

func TestAHandEditDuringAnOverlapIsUndoneAndEndsNoPassword(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		old, next := s.rotate()
		s.Edit("app", func(secret *corev1.Secret) { secret.Data["password"] = []byte("edited-by-hand") })
		s.run("apply").Expect(1).Says("the edit is in history", "secretseed revoke")
		s.wantOverlap(old, next)
		s.ok("revoke", "app")
		s.wantRevoked(old, next)
	})
}

func TestMaxOverlapEndsAnOverlapWhosePodsCannotBeSeen(t *testing.T) {
	forEachService(t, func(_ *testing.T, s *scene) {
		s.User, s.rotation = s.NewUser(secretsOnly), "overlap: 1s, maxOverlap: 1h"
		old, next := s.rotate()
		s.applyPastTheOverlap()
		s.wantHolders("List/pods")
		s.rotation = "overlap: 1s, maxOverlap: 2s"
		s.ok("apply").Says("`maxOverlap` has passed")
		s.wantRevoked(old, next)
	})
}

func TestASessionOfTheOldRoleHoldsItUntilForceEndsBoth(t *testing.T) {
	t.Parallel()
	r := newRoles(t)
	s := newScene(t, r)
	s.rotation = "overlap: 1s"
	session, err := r.server.Connect(t.Context(), r.a, s.published().password)
	harness.Must(t, err)
	defer session.Close(t.Context())
	old, next := s.rotate()

	s.applyPastTheOverlap()
	s.run("revoke", "app").Expect(1).Says("1 open")
	s.wantOverlap(old, next)

	s.ok("revoke", "app", "--force")
	s.wantRevoked(old, next)
	if err := session.Exec(t.Context(), "SELECT pg_sleep(60)").Close(); err == nil {
		t.Error("the old role's session is still open")
	}
}

func TestTheOldCredentialStaysWhileTheNewOneIsRefused(t *testing.T) {
	forEachService(t, func(t *testing.T, s *scene) {
		old, next := s.rotate()
		s.service.setUp(credential{next.user, "changed-behind-our-back"}, s.Value("admin", "password"))
		s.run("revoke", "app").Expect(1).Says("until the new one logs in")
		s.rotation = "overlap: 1s, maxOverlap: 1s"
		nextSecond()
		s.run("apply").Expect(1)
		if !s.service.accepts(old) {
			t.Fatal("the only credential that worked was revoked")
		}

		s.ok("rollback", "app", "--to=1")
		s.wantPublished(old)
	})
}
