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

func wantPrevious(t *testing.T, f *harness.Site, when, want string) {
	t.Helper()
	harness.Equal(t, when, f.Value("app", "old"), want)
	harness.Equal(t, when+", in another Secret", f.Value("reader", "old"), want)
	f.ExpectSettled()
}

func TestPreviousIsTheCurrentValueUntilARotationAndThenTheOneBefore(t *testing.T) {
	t.Parallel()
	f := applied(t, withPrevious)
	wantPrevious(t, f, "at first", f.Value("app", "secret"))
	for range 3 {
		before := f.Value("app", "secret")
		stored := versions(t, f, "app", func() { f.Do("rotate", "app") })
		if f.Value("app", "secret") == before {
			t.Fatal("the secret did not rotate")
		}
		for _, version := range stored {
			if version["secret"] != before {
				harness.Equal(t, "in the same write", version["old"], before)
			}
		}
		wantPrevious(t, f, "after a rotation", before)
	}
}

func TestPreviousOutlivesRotationsOfOtherKeysAndDeletions(t *testing.T) {
	t.Parallel()
	f := applied(t, withPrevious)
	first := f.Value("app", "secret")
	f.Do("rotate", "app")

	// More than `keep`, so that the version with the previous value leaves the history.
	for range 3 {
		f.Do("rotate", "app", "unrelated")
	}
	wantPrevious(t, f, "after another key rotated", first)

	f.Edit("app", func(s *corev1.Secret) { delete(s.Data, "old") })
	f.Do("apply")
	wantPrevious(t, f, "after the key was deleted", first)

	f.Delete("app")
	f.Delete("reader")
	f.Do("apply")
	wantPrevious(t, f, "after the Secrets were deleted", first)
}

func TestPreviousDeclaredAfterARotationStillKnowsTheValueBefore(t *testing.T) {
	t.Parallel()
	f := applied(t, `[{name: app, data: [{key: secret}, {key: unrelated}]}]`)
	first := f.Value("app", "secret")
	f.Do("rotate", "app")
	f.Apply(withPrevious)
	wantPrevious(t, f, "declared late", first)
}

// However a value is replaced, what it signed is still out there.
func TestPreviousIsWhatSetARollbackOrAHandEditReplaced(t *testing.T) {
	t.Parallel()
	f := applied(t, withPrevious)
	first := f.Value("app", "secret")
	f.Set("app", "secret", "supplied").Expect(0)
	wantPrevious(t, f, "after set", first)

	f.Do("rollback", "app", "--to", "1")
	wantPrevious(t, f, "after a rollback", "supplied")

	f.EditValue("app", "secret", "edited")
	f.Do("apply")
	wantPrevious(t, f, "after a hand edit", first)
}

func TestPreviousFollowsAnExternalKeyThatIsSetAgain(t *testing.T) {
	t.Parallel()
	f := applied(t, strings.Replace(withPrevious, "{key: secret}", "{key: secret, type: external}", 1))
	f.Set("app", "secret", "first").Expect(0)
	wantPrevious(t, f, "on arrival", "first")
	f.Set("app", "secret", "second").Expect(0)
	wantPrevious(t, f, "after a second value", "first")
	f.Set("app", "secret", "third").Expect(0)
	wantPrevious(t, f, "after a third value", "second")
}

func TestPreviousRemembersAHandEditInASecretThatNeverRotated(t *testing.T) {
	for name, key := range map[string]string{"random": "{key: secret}", "external": "{key: secret, type: external}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewSite(t)
			f.Create(harness.NewSecret("app", map[string]string{"secret": "first"}))
			f.Apply(strings.NewReplacer("{key: secret}", key, "  rotation: {keep: 1}\n", "").Replace(withPrevious))
			f.EditValue("app", "secret", "second")
			f.Do("apply")
			wantPrevious(t, f, "after the edit", "first")
		})
	}
}
