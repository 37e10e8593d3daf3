package formats_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

const withPrevious = `
- name: app
  rotation: {keep: 1}
  data:
    - {key: secret}
    - {key: unrelated}
    - {key: old, type: previous, from: secret}
- name: reader
  data:
    - {key: old, type: previous, from: app/secret}
`

func wantPrevious(t *testing.T, f *harness.Fixture, spec, when, want string) {
	t.Helper()
	equal(t, when, f.Value("app", "old"), want)
	equal(t, when+", in another Secret", f.Value("reader", "old"), want)
	settled(t, f, spec)
}

func TestPreviousIsTheCurrentValueUntilARotationAndThenTheOneBefore(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, withPrevious)
	wantPrevious(t, f, spec, "at first", f.Value("app", "secret"))
	for range 3 {
		before := f.Value("app", "secret")
		stored := versions(t, f, "app", func() { f.OK("rotate", "-f", spec, "app") })
		if f.Value("app", "secret") == before {
			t.Fatal("the secret did not rotate")
		}
		for _, version := range stored {
			if version["secret"] != before {
				equal(t, "in the same write", version["old"], before)
			}
		}
		wantPrevious(t, f, spec, "after a rotation", before)
	}
}

func TestPreviousOutlivesRotationsOfOtherKeysAndDeletions(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, withPrevious)
	first := f.Value("app", "secret")
	f.OK("rotate", "-f", spec, "app")

	// More than `keep`, so that the version with the previous value leaves the history.
	for range 3 {
		f.OK("rotate", "-f", spec, "app", "unrelated")
	}
	wantPrevious(t, f, spec, "after another key rotated", first)

	f.Edit("app", func(s *corev1.Secret) { delete(s.Data, "old") })
	f.OK("apply", "-f", spec)
	wantPrevious(t, f, spec, "after the key was deleted", first)

	f.Delete("app")
	f.Delete("reader")
	f.OK("apply", "-f", spec)
	wantPrevious(t, f, spec, "after the Secrets were deleted", first)
}

func TestPreviousDeclaredAfterARotationStillKnowsTheValueBefore(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, `[{name: app, data: [{key: secret}, {key: unrelated}]}]`)
	first := f.Value("app", "secret")
	f.OK("rotate", "-f", spec, "app")
	spec = f.Spec(withPrevious)
	f.OK("apply", "-f", spec)
	wantPrevious(t, f, spec, "declared late", first)
}

// However a value is replaced, what it signed is still out there.
func TestPreviousIsWhatSetARollbackOrAHandEditReplaced(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, withPrevious)
	first := f.Value("app", "secret")
	set(f, spec, "app", "secret", "supplied")
	wantPrevious(t, f, spec, "after set", first)

	f.OK("rollback", "-f", spec, "app", "--to", "1")
	wantPrevious(t, f, spec, "after a rollback", "supplied")

	edit(f, "app", "secret", "edited")
	f.OK("apply", "-f", spec)
	wantPrevious(t, f, spec, "after a hand edit", first)
}

func TestPreviousFollowsAnExternalKeyThatIsSetAgain(t *testing.T) {
	t.Parallel()
	f, spec := applied(t, strings.Replace(withPrevious, "{key: secret}", "{key: secret, type: external}", 1))
	set(f, spec, "app", "secret", "first")
	wantPrevious(t, f, spec, "on arrival", "first")
	set(f, spec, "app", "secret", "second")
	wantPrevious(t, f, spec, "after a second value", "first")
	set(f, spec, "app", "secret", "third")
	wantPrevious(t, f, spec, "after a third value", "second")
}

func TestPreviousRemembersAHandEditInASecretThatNeverRotated(t *testing.T) {
	for name, key := range map[string]string{"random": "{key: secret}", "external": "{key: secret, type: external}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			f.Create(harness.NewSecret("app", map[string]string{"secret": "first"}))
			spec := f.Spec(strings.NewReplacer("{key: secret}", key, "  rotation: {keep: 1}\n", "").Replace(withPrevious))
			f.OK("apply", "-f", spec)
			edit(f, "app", "secret", "second")
			f.OK("apply", "-f", spec)
			wantPrevious(t, f, spec, "after the edit", "first")
		})
	}
}
