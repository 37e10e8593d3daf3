package core_test

import (
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

const operated = `
- name: app
  data:
    - {key: password}
    - {key: token}
    - {key: pinned, rotate: false}
    - {key: issued, type: external}
    - {key: user, value: admin}
    - {key: url, template: "u:{{ .password }}"}
- {name: follower, data: [{key: url, template: '{{ key "app/password" }}@db'}]}
- {name: other, data: [{key: password}]}`

// changedBy returns the SECRET/KEY of each value that work adds, removes or changes.
func changedBy(f *harness.Site, work func()) map[string]bool {
	before := published(f)
	work()
	after, changed := published(f), map[string]bool{}
	for _, values := range []map[string]string{before, after} {
		for ref := range values {
			if before[ref] != after[ref] {
				changed[ref] = true
			}
		}
	}
	return changed
}

func refs(list string) map[string]bool {
	set := map[string]bool{}
	for ref := range strings.FieldsSeq(list) {
		set[ref] = true
	}
	return set
}

func TestRotateChangesWhatItNamesAndWhatDerivesFromThat(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"app":        "app/password app/token app/url follower/url",
		"app token":  "app/token",
		"app pinned": "app/pinned",
		"--all":      "app/password app/token app/url follower/url other/password",
	} {
		t.Run(args, func(t *testing.T) {
			f := setUp(t)
			f.Apply(operated)
			command := append([]string{"rotate", "-f", f.SpecFile}, strings.Fields(args)...)
			f.ExpectNoWrites(func() { f.OK(append(command, "--dry-run")...) })

			harness.Equal(t, "changed", changedBy(f, func() { f.OK(command...) }), refs(want))

			harness.Equal(t, "url", f.Value("follower", "url"), f.Value("app", "password")+"@db")
			f.ExpectSettled()
		})
	}
}

func TestSetSuppliesAnExternalValueOrReplacesARandomOne(t *testing.T) {
	f := setUp(t)
	f.Apply(operated)
	old := f.Value("app", "password")

	f.Set("app", "issued", "from the issuer\n").Expect(0).Says("newline")
	f.Set("app", "password", "my\x00own").Expect(0)

	harness.Equal(t, "issued", f.Value("app", "issued"), "from the issuer")
	harness.Equal(t, "follower", f.Value("follower", "url"), "my\x00own@db")
	harness.Equal(t, "previous", previous(f, "app", "password"), old)
	f.ExpectSettled()
	f.ExpectNoWrites(func() { f.Set("app", "password", "my\x00own").Expect(0) })
}

func TestSetCreatesASecretWhoseKeysAreAllExternal(t *testing.T) {
	f := setUp(t)
	f.Apply(`[{name: app, data: [{key: token, type: external}]}]`)
	f.Set("app", "token", "issued").Expect(0)
	harness.Equal(t, "values", f.Values("app"), map[string]string{"token": "issued"})
	harness.Equal(t, "state", apply(f).Secret("app").State, "ready")
}

func TestRollbackMakesAVersionCurrentAndIsSafeToRepeat(t *testing.T) {
	f := setUp(t)
	f.Apply(operated)
	first := published(f)
	f.Do("rotate", "app")
	second := published(f)
	f.Do("rotate", "app")

	reports(t, f.Do("rollback", "-o", "json", "app", "--to", "1").Pass(), "app", "rolled-back")
	harness.Equal(t, "values", published(f), first)
	f.ExpectNoWrites(func() { f.Do("rollback", "app", "--to", "1") })
	f.ExpectSettled()

	harness.Equal(t, "versions keep their numbers", versions(f, "app"), []int{1, 2, 3})
	f.Do("rollback", "app", "--to", "2")
	harness.Equal(t, "values", published(f), second)
}

func TestAMistakenCommandExits2WithAHintAndWritesNothing(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	f.SpecFile = f.WriteFile("s.yaml", operated)
	f.Do("apply")
	f.Do("rotate", "app")
	for _, c := range []struct{ args, stdin, hint string }{
		{"rotate -f s.yaml othre", "", `"other"`},
		{"rotate -f s.yaml app pasword", "", `"password"`},
		{"rotate -f s.yaml app url", "", "url"},
		{"rotate -f s.yaml app issued", "", "issued"},
		{"set -f s.yaml othre password", "x", `"other"`},
		{"set -f s.yaml app isued", "x", `"issued"`},
		{"set -f s.yaml app issued", "", "empty"},
		{"set -f s.yaml app issued", "\n", "empty"},
		{"set -f s.yaml app url", "x", "derived"},
		{"set -f s.yaml app user", "x", "in the spec"},
		{"get othre password", "", `"other"`},
		{"get app pasword", "", `"password"`},
		{"history othre", "", `"other"`},
		{"rollback -f s.yaml othre --to 1", "", `"other"`},
		{"rollback -f s.yaml app --to 7", "", "2"},
		{"rollback -f s.yaml app", "", "--to"},
		{"prune -f s.yaml --yes othre", "", "othre"},
	} {
		f.ExpectNoWrites(func() {
			if r := f.Command(strings.Fields(c.args)...).Input(c.stdin).Run().Says(c.hint); r.Code != 2 {
				t.Errorf("want exit status 2 from: %s", r)
			}
		})
	}
}
