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
	f.Apply(beforePruning)
	before := published(f)
	f.Declare(afterMoving)

	pass := apply(f)
	reports(t, pass, "app", "moved")
	reports(t, pass, "new", "moved")
	harness.Equal(t, "the old name, until it is pruned", f.Value("old", "password"), before["old/password"])

	f.Do("prune", "--yes")
	harness.Equal(t, "app", f.Values("app"), map[string]string{"password": before["app/password"], "api-token": before["app/token"]})
	harness.Equal(t, "new", f.Value("new", "password"), before["old/password"])

	f.Do("rotate", "new")
	f.ExpectSettled()
	differs(t, "the moved value after a rotation", f.Value("new", "password"), before["old/password"])
}

func TestMovedFromMakesANewValueOnAnEmptyCluster(t *testing.T) {
	f := setUp(t)
	f.Declare(`[{name: new, data: [{key: password, movedFrom: old/password}]}]`)
	reports(t, apply(f), "new", "created")
	harness.Equal(t, "length", len(f.Value("new", "password")), 32)
}

func TestPruningBeforeApplyingARenameLosesNoValue(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.Apply(beforePruning)
	before := published(f)
	f.Declare(afterMoving)

	f.Try("prune", "--yes")
	f.Do("apply")

	harness.Equal(t, "the key", f.Value("app", "api-token"), before["app/token"])
	harness.Equal(t, "the Secret", f.Value("new", "password"), before["old/password"])
}

func TestASourceThatCannotBeReadIsNotTakenForAnEmptyCluster(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("old", map[string]string{"password": "the only copy"}))
	f.Declare(afterMoving)
	proxy := f.Proxy(func(x *harness.Exchange) {
		if x.Name == "old" {
			x.Respond(http.StatusForbidden)
		}
	})

	f.WithSpec("apply").Via(proxy).Run().Expect(1)
	f.Do("apply")

	harness.Equal(t, "password", f.Value("new", "password"), "the only copy")
}
