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

const withReaders = "- {name: app, data: [{key: password}], readers: [{namespace: gitea, as: app}]}\n"

func TestTheSharedStoreServesNoSecretThatHasReaders(t *testing.T) {
	t.Parallel()
	harness.Equal(t, "what is served", served(t, render(t, withReaders, withStore)), []string{"NONE"})
	template(t, withReaders, withStore, "--set=store.allowFind=true").Expect(1).Says("would serve app")
}

func TestTheRightsForReadersComeOnlyWithTheirPolicy(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"1.29.4": false, "1.30.0": true} {
		m := render(t, withReaders, withStore, "--kube-version="+version)
		for _, kind := range []string{"Role", "ClusterRole", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
			_, has := m[kind+"/secretseed.global-secrets.readers"]
			harness.Equal(t, "the "+kind+" on "+version, has, want)
		}
	}
}

func TestSeedingGoesOnWhileReadersWaitForTheChart(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	f.OK("apply", "-f", f.Spec(withReaders)).Says("1 created", "its readers have no access yet")
}
