package mishaps

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestABackupHoldsWhatItsSpecLeavesOut(t *testing.T) {
	t.Parallel()
	const a, b = "- {name: a, data: [{key: password}]}\n", "- {name: b, data: [{key: password}]}\n"
	for name, spec := range map[string]string{
		"cut off":                     a,
		"renamed and not yet applied": a + "- {name: c, data: [{key: password, movedFrom: b/password}]}\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.run(a+b, "apply").Expect(0)
			original, restore := s.password("b"), s.backUp(spec)
			s.LoseEverything()
			s.OK(restore...)
			harness.Equal(t, "b's password", s.password("b"), original)
		})
	}
}

const (
	beforeRename = "[{name: backup, data: [{key: password, irreplaceable: true}]}]"
	afterRename  = "[{name: restic, data: [{key: password, irreplaceable: true, movedFrom: backup/password}]}]"
)

// lostAfterRename returns a site that has lost everything, the real key, and how to restore it under its old name.
func lostAfterRename(t *testing.T) (s *site, original string, restore []string) {
	t.Helper()
	s = newSite(t)
	s.run(beforeRename, "apply").Expect(0)
	original, restore = s.password("backup"), s.backUp(beforeRename)
	s.run(afterRename, "apply").Expect(0)
	s.LoseEverything()
	return s, original, restore
}

func TestABackupFromBeforeARenameBringsTheKeyBack(t *testing.T) {
	t.Parallel()
	t.Run("before any pass", func(t *testing.T) {
		t.Parallel()
		s, original, restore := lostAfterRename(t)
		s.OK(restore...)
		s.run(afterRename, "apply").Expect(0)
		harness.Equal(t, "the key", s.password("restic"), original)
	})
	t.Run("over a key that was made anew", func(t *testing.T) {
		t.Parallel()
		s, original, restore := lostAfterRename(t)
		s.run(afterRename, "apply").Expect(0)
		invented := s.password("restic")
		s.OK(append(restore, "--overwrite")...)
		s.run(afterRename, "apply").Expect(0)
		harness.Equal(t, "the key", s.password("restic"), original)
		s.wantKept(invented)
		s.run(afterRename, "plan", "--exit-code").Expect(0)
	})
	t.Run("or says that it has not", func(t *testing.T) {
		t.Parallel()
		s, original, restore := lostAfterRename(t)
		s.run(afterRename, "apply").Expect(0)
		s.Run(restore...).Expect(1).Says("--overwrite")
		s.run(afterRename, "apply").Expect(1).Says(" backup password | secretseed set")
		s.command(afterRename, "set", "restic", "password", "--force").Input(original).Run().Expect(0)
		s.run(afterRename, "apply").Expect(0)
	})
}

func TestARenameThatIsRedoneReportsARotationUnderTheOldName(t *testing.T) {
	t.Parallel()
	const old, renamed = "[{name: a, data: [{key: password}]}]", "[{name: b, data: [{key: password, movedFrom: a/password}]}]"
	s := newSite(t)
	for _, spec := range []string{old, renamed, old} {
		s.run(spec, "apply").Expect(0)
	}
	s.run(old, "rotate", "a", "--force").Expect(0)
	s.run(renamed, "apply").Says("has not taken the other value of a/password")
}

func TestARevertedLiteralGivesTheSavedValueBack(t *testing.T) {
	t.Parallel()
	const literal, random = "Debug0Debug0Debug0Debug0Debug0De", "[{name: app, data: [{key: password}]}]"
	s := newSite(t)
	s.run(random, "apply").Expect(0)
	original := s.password("app")
	s.run("[{name: app, data: [{key: password, value: "+literal+"}]}]", "apply").Expect(0)
	harness.Equal(t, "the password", s.password("app"), literal)

	s.run(random, "apply").Expect(0).Says("restored")
	harness.Equal(t, "the password", s.password("app"), original)
	s.ExpectNoWrites(func() { s.run(random, "apply").Expect(0) })
}

func TestALiteralFromGitNeverReachesTheService(t *testing.T) {
	t.Parallel()
	for rotation, code := range map[string]int{"": 1, ", rotation: {target: none}": 0} {
		r := newRole(t)
		s := siteFor(r)
		original := s.password("app")
		s.run("[{name: app, data: [{key: password, value: changeme}]"+rotation+"}]", "apply").Expect(code)
		s.run(r.spec(), "apply").Expect(0)
		harness.Equal(t, "the password", s.password("app"), original)
		r.wantLogin(original)
	}
}

func TestASecretThatSomethingElseCanDeleteGetsACompanion(t *testing.T) {
	t.Parallel()
	const spec, original = "[{name: app, data: [{key: password}]}]", "made-by-an-operator-0123456789AB"
	s := newSite(t)
	secret := harness.NewSecret("app", map[string]string{"password": original})
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "parent", UID: "1"}}
	s.Create(secret)
	for range 2 {
		wantWarning(t, s.report(0, spec, "apply"), "ownerReference")
	}

	s.Delete("app")
	wantNoWarning(t, s.report(0, spec, "plan"))
	s.run(spec, "apply").Expect(0)
	harness.Equal(t, "the password", s.password("app"), original)
}

func TestAProtectedKeyThatIsGoneWithItsCompanionNeedsAllowNew(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	s.Delete(harness.CompanionName("app"))
	s.Edit("app", func(secret *corev1.Secret) { delete(secret.Data, "password") })
	s.run(w.spec(), "apply").Expect(1).Says("--allow-new app")
	s.run(w.spec(), "apply", "--allow-new", "ap").Expect(2)
	s.run(w.spec(), "apply", "--allow-new", "app").Expect(0)
	s.password("app")
}

func TestSetFromSecretTakesOnlyTheKeysThatHaveValuesOfTheirOwn(t *testing.T) {
	t.Parallel()
	const spec = `[{name: app, data: [{key: password, irreplaceable: true}, {key: token, type: external}, {key: user, value: app}, {key: url, template: "db:{{ .password }}"}]}]`
	s := newSite(t)
	s.Create(harness.NewSecret("copy", map[string]string{"password": "first\n", "token": "issued", "user": "theirs", "url": "theirs", "stray": "theirs"}))
	s.Create(harness.NewSecret("unrelated", map[string]string{"stray": "theirs"}))
	take := func(name string, flags ...string) harness.Result {
		t.Helper()
		return s.run(spec, append([]string{"set", "app", "--from-secret", s.Namespace + "/" + name}, flags...)...)
	}
	take("absent").Expect(2)
	take("unrelated").Expect(2).Says("password")
	s.run(spec, "set", "app", "--from-secret", "default/forbidden").Expect(1)
	harness.Equal(t, "the Secret exists", s.Exists("app"), false)

	take("copy").Expect(0)
	for key, want := range map[string]string{"password": "first\n", "token": "issued", "user": "app", "url": "db:first\n", "stray": ""} {
		harness.Equal(t, key, s.Values("app")[key], want)
	}
	s.ExpectNoWrites(func() { take("copy").Expect(0) })

	s.Edit("copy", func(secret *corev1.Secret) { secret.Data["password"] = []byte("second") })
	take("copy").Expect(1).Says("--force")
	take("copy", "--force").Expect(0)
	harness.Equal(t, "the password", s.password("app"), "second")
	s.wantKept("first\n")
}
