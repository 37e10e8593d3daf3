package core_test

import (
	"net/http"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const afterMoving = `
- {name: app, data: [{key: password}, {key: api-token, movedFrom: app/token}]}
- {name: new, data: [{key: password, movedFrom: old/password}]}`

func TestMovedFromRenamesAKeyOrASecretWithItsValue(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	seed(t, f, beforePruning)
	before := published(f)
	spec := f.Spec(afterMoving)

	pass := apply(t, f, spec)
	reports(t, pass, "app", "moved")
	reports(t, pass, "new", "moved")
	equal(t, "the old name, until it is pruned", f.Value("old", "password"), before["old/password"])

	f.OK("prune", "--yes", "-f", spec)
	equal(t, "app", f.Values("app"), map[string]string{"password": before["app/password"], "api-token": before["app/token"]})
	equal(t, "new", f.Value("new", "password"), before["old/password"])

	f.OK("rotate", "-f", spec, "new")
	isSettled(t, f, spec)
	differs(t, "the moved value after a rotation", f.Value("new", "password"), before["old/password"])
}

func TestMovedFromMakesANewValueOnAnEmptyCluster(t *testing.T) {
	f := setUp(t)
	reports(t, apply(t, f, f.Spec(`[{name: new, data: [{key: password, movedFrom: old/password}]}]`)), "new", "created")
	equal(t, "length", len(f.Value("new", "password")), 32)
}

func TestPruningBeforeApplyingARenameLosesNoValue(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	seed(t, f, beforePruning)
	before := published(f)
	spec := f.Spec(afterMoving)

	f.Run("prune", "--yes", "-f", spec)
	f.OK("apply", "-f", spec)

	equal(t, "the key", f.Value("app", "api-token"), before["app/token"])
	equal(t, "the Secret", f.Value("new", "password"), before["old/password"])
}

func TestASourceThatCannotBeReadIsNotTakenForAnEmptyCluster(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("old", map[string]string{"password": "the only copy"}))
	spec := f.Spec(afterMoving)
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.Name == "old" {
			x.Respond(http.StatusForbidden)
		}
	})

	f.Command("apply", "-f", spec).Via(proxy).Run().Expect(1)
	f.OK("apply", "-f", spec)

	equal(t, "password", f.Value("new", "password"), "the only copy")
}
