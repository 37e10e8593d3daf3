package core_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func isBlocked(t *testing.T, pass harness.Pass, name, reason string) {
	t.Helper()
	entries := pass.Secret(name).With("blocked")
	if pass.Secret(name).State != "blocked" || len(entries) == 0 || !strings.Contains(entries[0].Why, reason) {
		t.Errorf("want %s blocked because of %q, got %+v", name, reason, pass.Secret(name))
	}
}

func TestASecretThatCannotBeOursIsBlockedWhileOthersGoAhead(t *testing.T) {
	t.Parallel()
	for reason, arrange := range map[string]func(*corev1.Secret){
		"immutable":  func(s *corev1.Secret) { s.Immutable = new(true) },
		"other-team": func(s *corev1.Secret) { s.Labels = map[string]string{harness.OwnerLabel: "other-team"} },
		"SealedSecret": func(s *corev1.Secret) {
			s.OwnerReferences = []metav1.OwnerReference{{APIVersion: "bitnami.com/v1alpha1", Kind: "SealedSecret", Name: "app", UID: "1", Controller: new(true)}}
		},
		"example.com/custom": func(s *corev1.Secret) { s.Type = "example.com/custom" },
		"newer": func(s *corev1.Secret) {
			s.Labels = map[string]string{harness.OwnerLabel: "default"}
			s.Annotations = map[string]string{harness.StateAnnotation: `{"version": 999}`}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			f := setUp(t)
			theirs := harness.NewSecret("app", map[string]string{"other": "theirs"})
			arrange(theirs)
			before := f.Create(theirs)
			f.Declare(`
- {name: app, type: Opaque, rotation: {every: 90d}, data: [{key: password}]}
- {name: derived, data: [{key: url, template: '{{ key "app/password" }}@db'}]}
- {name: unrelated, data: [{key: password}]}`)

			isBlocked(t, f.Try("plan", "-o", "json").Expect(1).Pass(), "app", reason)
			isBlocked(t, f.Try("apply", "-o", "json").Expect(1).Pass(), "app", reason)
			f.Try("rotate", "app").Expect(1)

			harness.Equal(t, "the blocked Secret", f.Secret("app"), before)
			harness.Equal(t, "values", published(f), map[string]string{"app/other": "theirs", "unrelated/password": f.Value("unrelated", "password")})
			harness.Equal(t, "it has a companion", f.Exists(harness.CompanionName("app")), reason == "immutable")
		})
	}
}

func TestADamagedOrNewerCompanionBlocksItsSecretAndIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	const index = "index.json"
	for name, c := range map[string]struct {
		damage func(*corev1.Secret)
		reason string
	}{
		"emptied":       {func(s *corev1.Secret) { s.Data = nil }, "companion"},
		"cut short":     {func(s *corev1.Secret) { s.Data[index] = s.Data[index][:40] }, "companion"},
		"without value": {func(s *corev1.Secret) { s.Data = map[string][]byte{index: s.Data[index]} }, "companion"},
		"newer":         {func(s *corev1.Secret) { s.Data[index] = []byte(`{"version": 999, "seq": "changed"}`) }, "newer"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.Grant(mayDelete)
			f.Apply(rotatingApp)
			companion := harness.CompanionName("app")
			f.Edit(companion, c.damage)
			before := []*corev1.Secret{f.Secret("app"), f.Secret(companion)}
			other := f.Spec(`[{name: other, data: [{key: password}]}]`)
			f.Declare(rotatingApp)

			isBlocked(t, f.Try("apply", "-o", "json", "-f", other).Expect(1).Pass(), "app", c.reason)
			f.Try("rotate", "--force", "app").Expect(1)
			f.Try("rollback", "app", "--to", "1").Expect(1)
			f.Set("app", "password", "a-value-of-my-own").Expect(1)
			f.Run("history", "app").Expect(1)
			f.Run("prune", "--yes", "-f", other).Expect(1)

			harness.Equal(t, "the Secret and its companion", []*corev1.Secret{f.Secret("app"), f.Secret(companion)}, before)
			harness.Equal(t, "the other Secret exists", f.Exists("other"), true)

			f.Delete("app")
			f.Try("apply").Expect(1)
			harness.Equal(t, "a new value was made up", f.Exists("app"), false)
		})
	}
}

func TestACompanionOlderThanItsSecretBlocksInsteadOfUndoingARotation(t *testing.T) {
	f := setUp(t)
	f.Apply(rotatingApp)
	companion := harness.CompanionName("app")
	old := f.Secret(companion).Data
	f.Do("rotate", "app")
	f.Edit(companion, func(s *corev1.Secret) { s.Data = old })
	before := f.Secret("app")

	isBlocked(t, f.Try("apply", "-o", "json").Expect(1).Pass(), "app", "companion")

	harness.Equal(t, "the Secret", f.Secret("app"), before)
}
