package mishaps

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

// withMark ends the key "vault" with the given fields.
func withMark(fields string) string {
	return "[{name: app, rotation: {every: 30d, keep: 1}, data: [{key: session}, {key: vault" + fields + "}]}]"
}

var marked, unmarked, lifted = withMark(", irreplaceable: true"), withMark(""), withMark(", irreplaceable: false")

func TestTheIrreplaceableMarkOutlivesItsLine(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run(marked, "apply").Expect(0)
	original := s.Value("app", "vault")
	s.ExpectNoWrites(func() { wantWarning(t, s.report(0, unmarked, "apply"), "irreplaceable: false") })

	for range 3 {
		session := s.Value("app", "session")
		s.makeDue("app")
		said := s.run(unmarked, "apply").Expect(1).Output()
		harness.Equal(t, "how often the reason is given", strings.Count(said, "put `irreplaceable: true` back"), 1)
		harness.Equal(t, "the other key was rotated", s.Value("app", "session") != session, true)
	}
	s.run(unmarked, "rotate", "--all").Expect(1)
	s.run(unmarked, "rotate", "app", "vault").Expect(1).Says("--force")
	s.command(unmarked, "set", "app", "vault").Input("another").Run().Expect(1)
	harness.Equal(t, "the key", s.Value("app", "vault"), original)
	wantNoWarning(t, s.report(0, marked, "apply"))
}

func TestIrreplaceableFalseLiftsTheMarkForGood(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run(marked, "apply").Expect(0)
	original := s.Value("app", "vault")
	s.run(lifted, "apply").Expect(0).Says("no longer irreplaceable")
	s.makeDue("app")
	wantNoWarning(t, s.report(0, unmarked, "apply"))
	harness.Equal(t, "the key was rotated", s.Value("app", "vault") != original, true)
}

func TestASpecWithoutTheMarkTrimsNoEarlierValue(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run(marked, "apply").Expect(0)
	original := s.Value("app", "vault")
	for range 2 {
		s.run(marked, "rotate", "app", "vault", "--force").Expect(0)
	}
	s.run(unmarked, "apply").Expect(0)
	s.wantKept(original)
}

const withoutTarget = "[{name: app, data: [{key: password}], rotation: {every: 30d}}]"

func TestATargetOutlivesItsLine(t *testing.T) {
	t.Parallel()
	r := newRole(t)
	s := siteFor(r)
	original := s.password("app")
	wantWarning(t, s.report(0, withoutTarget, "apply"), "target: none")

	s.makeDue("app")
	for _, command := range [][]string{{"apply"}, {"rotate", "app"}, {"rotate", "app", "password"}, {"rotate", "--all"}, {"set", "app", "password"}} {
		s.command(withoutTarget, command...).Input("another").Run().Expect(1).Says("target: none")
	}
	harness.Equal(t, "the password", s.password("app"), original)

	s.run(r.spec(), "apply").Expect(0).Says("rotated")
	r.wantLogin(s.password("app"))
}

func TestAHandEditWaitsForTheTargetToComeBack(t *testing.T) {
	t.Parallel()
	const edit = "edited-by-hand-0123456789abcdefg"
	r := newRole(t)
	s := siteFor(r)
	s.Edit("app", func(secret *corev1.Secret) { secret.Data["password"] = []byte(edit) })
	s.run(withoutTarget, "apply").Expect(1).Says("target: none")
	s.run(r.spec(), "apply").Expect(0)
	r.wantLogin(edit)
}

func TestTargetNoneLetsThePasswordRotateAlone(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	original := s.password("app")
	s.run(withTarget("app", "none"), "apply").Expect(0)
	s.makeDue("app")
	wantNoWarning(t, s.report(0, withoutTarget, "apply"))
	harness.Equal(t, "the password was rotated", s.password("app") != original, true)
	harness.Equal(t, "the service's password", w.state().password, original)
}

func TestRotateAllLeavesTheAdminsPasswordAlone(t *testing.T) {
	t.Parallel()
	r := newRoleWithAdmin(t)
	s := siteFor(r)
	root, app := s.password("root"), s.password("app")
	s.run(r.spec(), "rotate", "--all").Expect(0).Says("admin's password")
	harness.Equal(t, "the admin's password", s.password("root"), root)
	harness.Equal(t, "the role's password was rotated", s.password("app") != app, true)
	r.wantLogin(s.password("app"))
}

func TestTheAdminsLastWorkingPasswordIsNeverTrimmed(t *testing.T) {
	t.Parallel()
	r := newRoleWithAdmin(t)
	s := siteFor(r)
	root := s.password("root")
	spec := "- {name: root, rotation: {every: 30d, keep: 1}, data: [{key: password}]}\n" + withTarget("app", r.target())
	s.run(spec, "validate").Expect(0).Says("warning", "without telling the service")
	for range 3 {
		s.run(spec, "rotate", "root").Expect(0)
	}
	s.run(spec, "apply").Expect(0)
	s.wantKept(root)
}

func TestAnOverwritingRestoreLeavesThePasswordThatWorks(t *testing.T) {
	t.Parallel()
	s, w := siteWithWeb(t)
	spec := w.spec("keep: 1")
	restore := s.backUp(spec)
	for range 3 {
		s.run(spec, "rotate", "app").Expect(0)
	}
	s.Run(append(restore, "--overwrite")...).Expect(1).Says("only `rollback` goes back")
	s.run(spec, "verify").Expect(0)
}
