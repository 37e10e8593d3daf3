package core_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/e2e/harness"
)

func TestAnIrreplaceableKeySurvivesRotateAllDeletionAndPrune(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Apply(`[{name: app, data: [{key: password}, {key: key, irreplaceable: true}]}]`)
	before := f.Values("app")
	survives := func(what string) {
		t.Helper()
		harness.Equal(t, "the key after "+what, f.Value("app", "key"), before["key"])
	}

	f.Do("rotate", "--all")
	differs(t, "password", f.Value("app", "password"), before["password"])
	survives("rotate --all")

	f.Try("rotate", "--all", "--force")
	survives("rotate --all --force")

	f.Try("rotate", "app", "key").Expect(1).Says("--force")
	survives("being named without --force")

	f.Set("app", "key", "a-value-of-my-own").Expect(1).Says("--force")
	survives("set")

	f.Run("apply", "-f", f.Spec(`[{name: app, data: [{key: password}, {key: key, value: literal}]}]`)).Expect(1).Says("irreplaceable")
	survives("being declared a literal")

	f.Delete("app")
	f.Do("apply")
	survives("deletion")

	f.Run("prune", "--yes", "-f", f.Spec(plainApp)).Expect(1).Says("irreplaceable")
	survives("pruning the key")

	f.Run("prune", "--yes", "-f", f.Spec(`[{name: other, data: [{key: password}]}]`)).Expect(1).Says("irreplaceable")
	survives("pruning the Secret")
}

func TestAnIrreplaceableValueOutlivesForceAndKeep(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Apply(`[{name: app, rotation: {every: 90d, keep: 1}, data: [{key: password}, {key: key, irreplaceable: true}]}]`)
	first := f.Value("app", "key")
	f.Do("rotate", "app", "key", "--force")
	second := f.Value("app", "key")
	differs(t, "key", second, first)
	f.Do("rotate", "app", "key", "--force")
	third := f.Value("app", "key")

	smaller := f.Spec(`[{name: app, rotation: {every: 90d, keep: 1}, data: [{key: password}]}]`)
	f.OK("prune", "--yes", "--force", "-f", smaller)
	for range 3 {
		f.OK("rotate", "-f", smaller, "app")
	}

	harness.Equal(t, "keys", len(f.Values("app")), 1)
	for _, value := range []string{first, second, third} {
		harness.Equal(t, "saved", saved(f, "app", value), true)
	}
}

func TestAnIrreplaceableKeyThatIsKnownToBeLostIsNotMadeAnew(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, data: [{key: password}, {key: key, irreplaceable: true}]}]`)
	f.Delete(harness.CompanionName("app"))
	f.Edit("app", func(s *corev1.Secret) { delete(s.Data, "key") })

	isBlocked(t, f.Try("apply", "-o", "json").Expect(1).Pass(), "app", "restore")

	harness.Equal(t, "keys", len(f.Values("app")), 1)
}
