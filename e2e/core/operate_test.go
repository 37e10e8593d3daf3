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
func changedBy(f *harness.Fixture, work func()) map[string]bool {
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
			spec := seed(t, f, operated)
			command := append([]string{"rotate", "-f", spec}, strings.Fields(args)...)
			f.ExpectNoWrites(func() { f.OK(append(command, "--dry-run")...) })

			equal(t, "changed", changedBy(f, func() { f.OK(command...) }), refs(want))

			equal(t, "url", f.Value("follower", "url"), f.Value("app", "password")+"@db")
			isSettled(t, f, spec)
		})
	}
}

func TestSetSuppliesAnExternalValueOrReplacesARandomOne(t *testing.T) {
	f := setUp(t)
	spec := seed(t, f, operated)
	old := f.Value("app", "password")

	f.Command("set", "-f", spec, "app", "issued").Input("from the issuer\n").Run().Expect(0).Says("newline")
	f.Command("set", "-f", spec, "app", "password").Input("my\x00own").Run().Expect(0)

	equal(t, "issued", f.Value("app", "issued"), "from the issuer")
	equal(t, "follower", f.Value("follower", "url"), "my\x00own@db")
	equal(t, "previous", previous(f, "app", "password"), old)
	isSettled(t, f, spec)
	f.ExpectNoWrites(func() { f.Command("set", "-f", spec, "app", "password").Input("my\x00own").Run().Expect(0) })
}

func TestSetCreatesASecretWhoseKeysAreAllExternal(t *testing.T) {
	f := setUp(t)
	spec := seed(t, f, `[{name: app, data: [{key: token, type: external}]}]`)
	f.Command("set", "-f", spec, "app", "token").Input("issued").Run().Expect(0)
	equal(t, "values", f.Values("app"), map[string]string{"token": "issued"})
	equal(t, "state", apply(t, f, spec).Secret("app").State, "ready")
}

func TestRollbackMakesAVersionCurrentAndIsSafeToRepeat(t *testing.T) {
	f := setUp(t)
	spec := seed(t, f, operated)
	first := published(f)
	f.OK("rotate", "-f", spec, "app")
	second := published(f)
	f.OK("rotate", "-f", spec, "app")

	reports(t, f.OK("rollback", "-o", "json", "-f", spec, "app", "--to", "1").Pass(), "app", "rolled-back")
	equal(t, "values", published(f), first)
	f.ExpectNoWrites(func() { f.OK("rollback", "-f", spec, "app", "--to", "1") })
	isSettled(t, f, spec)

	equal(t, "versions keep their numbers", versions(f, "app"), []int{1, 2, 3})
	f.OK("rollback", "-f", spec, "app", "--to", "2")
	equal(t, "values", published(f), second)
}

func TestAMistakenCommandExits2WithAHintAndWritesNothing(t *testing.T) {
	f := setUp(t)
	f.Grant(mayDelete)
	spec := f.WriteFile("s.yaml", operated)
	f.OK("apply", "-f", spec)
	f.OK("rotate", "-f", spec, "app")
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
