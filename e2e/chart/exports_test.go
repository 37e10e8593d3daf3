package chart_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/secretseed/secretseed/e2e/harness"
)

// The binary's own test reads the same file, so the two agree.
func TestTheStoreWithholdsACAsKeyAndAnAdminsPassword(t *testing.T) {
	t.Parallel()
	spec := harness.ReadFile(t, inCheckout(t, "specs/testdata/exports.yaml"))
	got := served(t, render(t, spec, withStore))
	withheld := func(name string) bool { return !strings.HasPrefix(name, "served.") }
	if slices.ContainsFunc(got, withheld) || len(got) != strings.Count(spec, "name: served.") {
		t.Errorf("the store serves %q, want just the Secrets that are named served", got)
	}
	template(t, spec, withStore, "--set=store.allowFind=true").Expect(1).Says("would serve admin.")
}
