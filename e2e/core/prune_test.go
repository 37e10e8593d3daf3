package core_test

import (
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const beforePruning = `
- {name: app, data: [{key: password}, {key: token}]}
- {name: old, data: [{key: password}]}`

func TestLeavingTheSpecIsReportedAndDeletesNothing(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Apply(beforePruning)
	before := published(f)
	f.Apply(plainApp)
	harness.Equal(t, "values", published(f), before)
	f.ExpectNoWrites(func() {
		for _, command := range []string{"apply", "plan", "status"} {
			pass := f.Do(command, "-o", "json").Pass()
			reports(t, pass, "app", "undeclared")
			harness.Equal(t, command+": state", pass.Secret("old").State, "undeclared")
		}
		f.Do("prune").Says("old", "token")
	})
}

func TestPruneRemovesOnlyWhatThisOwnerOnceDeclaredAndKeepsItsValues(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Create(harness.NewSecret("app", map[string]string{"by-hand": "never declared"}))
	f.Create(harness.NewSecret("stranger", map[string]string{"password": "never declared"}))
	f.Apply(`{owner: other-team, secrets: [{name: theirs, data: [{key: password}]}]}`)
	f.Apply(beforePruning)
	before := published(f)
	f.Declare(plainApp)

	f.Do("prune", "--yes", "app")
	harness.Equal(t, "the Secret that was not named exists", f.Exists("old"), true)
	f.Do("prune", "--yes")

	harness.Equal(t, "the pruned Secret exists", f.Exists("old"), false)
	harness.Equal(t, "app", f.Values("app"), map[string]string{"password": before["app/password"], "by-hand": "never declared"})
	harness.Equal(t, "stranger", f.Value("stranger", "password"), before["stranger/password"])
	harness.Equal(t, "theirs", f.Value("theirs", "password"), before["theirs/password"])
	harness.Equal(t, "the key is saved", saved(f, "app", before["app/token"]), true)
	harness.Equal(t, "the Secret is saved", saved(f, "old", before["old/password"]), true)
	f.ExpectSettled()
	f.ExpectNoWrites(func() { f.Do("prune", "--yes") })
}

func TestPruneSparesAKeyThatWasNeverDeclaredInASecretThatHasLeft(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Apply(beforePruning)
	f.EditValue("old", "by-hand", "never declared")
	f.OK("prune", "--yes", "-f", f.Spec(plainApp))
	harness.Equal(t, "values", f.Values("old"), map[string]string{"by-hand": "never declared"})
}

func TestPruneWithoutTheRightToDeleteSaysSoAndLosesNothing(t *testing.T) {
	f := setUp(t)
	f.Apply(beforePruning)
	want := f.Values("old")
	f.Run("prune", "--yes", "-f", f.Spec(plainApp), "old").Expect(1).Says("delete")
	harness.Equal(t, "values", f.Values("old"), want)
}

func TestWhatWasPrunedComesBackWithItsValueWhenDeclaredAgain(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Apply(beforePruning)
	want := published(f)
	f.OK("prune", "--yes", "-f", f.Spec(plainApp))
	f.Do("apply")
	harness.Equal(t, "values", published(f), want)
}

func TestPruneDeletesNoSecretThatWasReplacedMeanwhile(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Apply(plainApp)
	f.Declare(`[{name: other, data: [{key: password}]}]`)
	interrupted(t, f, replaceApp(f, nil), "prune", "--yes")
	harness.Equal(t, "values", f.Values("app"), map[string]string{"password": "theirs"})
}
