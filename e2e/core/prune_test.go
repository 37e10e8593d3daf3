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
	seed(t, f, beforePruning)
	before := published(f)
	spec := seed(t, f, plainApp)
	equal(t, "values", published(f), before)
	f.ExpectNoWrites(func() {
		for _, command := range []string{"apply", "plan", "status"} {
			pass := f.OK(command, "-o", "json", "-f", spec).Pass()
			reports(t, pass, "app", "undeclared")
			equal(t, command+": state", pass.Secret("old").State, "undeclared")
		}
		f.OK("prune", "-f", spec).Says("old", "token")
	})
}

func TestPruneRemovesOnlyWhatThisOwnerOnceDeclaredAndKeepsItsValues(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Create(harness.NewSecret("app", map[string]string{"by-hand": "never declared"}))
	f.Create(harness.NewSecret("stranger", map[string]string{"password": "never declared"}))
	seed(t, f, `{owner: other-team, secrets: [{name: theirs, data: [{key: password}]}]}`)
	seed(t, f, beforePruning)
	before := published(f)
	spec := f.Spec(plainApp)

	f.OK("prune", "--yes", "-f", spec, "app")
	equal(t, "the Secret that was not named exists", f.Exists("old"), true)
	f.OK("prune", "--yes", "-f", spec)

	equal(t, "the pruned Secret exists", f.Exists("old"), false)
	equal(t, "app", f.Values("app"), map[string]string{"password": before["app/password"], "by-hand": "never declared"})
	equal(t, "stranger", f.Value("stranger", "password"), before["stranger/password"])
	equal(t, "theirs", f.Value("theirs", "password"), before["theirs/password"])
	equal(t, "the key is saved", saved(f, "app", before["app/token"]), true)
	equal(t, "the Secret is saved", saved(f, "old", before["old/password"]), true)
	isSettled(t, f, spec)
	f.ExpectNoWrites(func() { f.OK("prune", "--yes", "-f", spec) })
}

func TestPruneSparesAKeyThatWasNeverDeclaredInASecretThatHasLeft(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	seed(t, f, beforePruning)
	editValue(f, "old", "by-hand", "never declared")
	f.OK("prune", "--yes", "-f", f.Spec(plainApp))
	equal(t, "values", f.Values("old"), map[string]string{"by-hand": "never declared"})
}

func TestPruneWithoutTheRightToDeleteSaysSoAndLosesNothing(t *testing.T) {
	f := setUp(t)
	seed(t, f, beforePruning)
	want := f.Values("old")
	f.Run("prune", "--yes", "-f", f.Spec(plainApp), "old").Expect(1).Says("delete")
	equal(t, "values", f.Values("old"), want)
}

func TestWhatWasPrunedComesBackWithItsValueWhenDeclaredAgain(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	spec := seed(t, f, beforePruning)
	want := published(f)
	f.OK("prune", "--yes", "-f", f.Spec(plainApp))
	f.OK("apply", "-f", spec)
	equal(t, "values", published(f), want)
}

func TestPruneDeletesNoSecretThatWasReplacedMeanwhile(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	seed(t, f, plainApp)
	interrupted(t, f, replaceApp(f, nil), "prune", "--yes", "-f", f.Spec(`[{name: other, data: [{key: password}]}]`))
	equal(t, "values", f.Values("app"), map[string]string{"password": "theirs"})
}
